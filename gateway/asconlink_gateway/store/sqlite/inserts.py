"""The statements that insert a batch of readings into SQLite.

A statement costs more than a row in it, and binding a row's 24 cells costs more than storing them. So a statement takes
many rows. It leaves out the columns that are empty in all of them, and binds once those that never change.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import iadd
from typing import Any

from asconlink_gateway.store.blocks._loops import cells_to_bind
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS, Row

_MOST_ROWS, _FEWER_ROWS = 64, 8
_ALL_COLUMNS = bytes(range(len(READING_COLUMNS)))
# A layout's statement must be compiled, which pays only if it comes again. Where two nodes' rows meet, it seldom does.
_USUAL_AFTER, _MOST_LAYOUTS = 3, 64
_uses = Counter[tuple[bytes, bytes]]()


def inserts(rows: Sequence[Row]) -> Iterator[tuple[str, Sequence[Any]]]:
    """Statements with their parameters. They keep the order of the rows."""
    rows, start = rows if type(rows) is list else list(rows), 0
    while left := len(rows) - start:
        if left >= _MOST_ROWS:
            size, (layout, cells) = _MOST_ROWS, cells_to_bind(rows, start, _MOST_ROWS, ABSENT)
        else:
            size = _FEWER_ROWS if left >= _FEWER_ROWS else 1
        if size == _MOST_ROWS and _is_usual(layout):
            yield _statement(size, *layout), cells
        else:
            yield _statement(size, b"", _ALL_COLUMNS), reduce(iadd, rows[start : start + size], [])
        start += size


def _is_usual(layout: tuple[bytes, bytes]) -> bool:
    if len(_uses) > _MOST_LAYOUTS:  # nodes choose which columns they fill
        _uses.clear()
    _uses[layout] += 1
    return _uses[layout] > _USUAL_AFTER


@lru_cache(_MOST_LAYOUTS)
def _statement(rows: int, constant: bytes, varying: bytes) -> str:
    """`OR FAIL` spares SQLite a journal for each statement. After a failure the whole transaction is undone anyway."""
    names = ", ".join(READING_COLUMNS[column] for column in constant + varying)
    values = "VALUES " + ", ".join([f"({', '.join('?' * len(varying))})"] * rows)
    if constant:
        values = f"SELECT {'?, ' * len(constant)}* FROM ({values}) WHERE true"
    return f"INSERT OR FAIL INTO readings ({names}) {values} ON CONFLICT DO NOTHING"
