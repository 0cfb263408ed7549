"""An SQLite file as a `Database`."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path

from asconlink_common.database import Schema, is_damage, open_database, transaction
from asconlink_gateway.store.errors import StoreDamaged, StoreError
from asconlink_gateway.store.interface import Cells

_ROWS_PER_INSERT = 32


class SqliteDatabase:
    def __init__(self, path: Path, schema: Schema, *, create: bool = False, reading: bool = False) -> None:
        self.connection = open_database(path, schema, create=create, reading_suffices=reading)
        ((self.version,),) = self.query("PRAGMA user_version")

    def close(self) -> None:
        self.connection.close()

    def query(self, statement: str, *parameters: object) -> list[Cells]:
        with store_errors():
            return self.connection.execute(statement, _named(parameters)).fetchall()

    def stream(self, statement: str, *parameters: object) -> Iterator[Cells]:
        with store_errors():
            rows = self.connection.execute(statement, _named(parameters))
            yield from iter(rows.fetchone, None)

    def execute(self, statement: str, *parameters: object) -> int:
        with store_errors():
            return self.connection.execute(statement, _named(parameters)).rowcount

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        with store_errors():
            return self.connection.executemany(statement, map(_named, rows)).rowcount

    def insert_many(
        self, table: str, columns: Sequence[str], rows: Sequence[Sequence[object]], on_conflict: str = ""
    ) -> None:
        """A statement costs more than a row in it. But one that may fail halfway would need a journal of its own."""
        target, values = f"{table} ({', '.join(columns)})", f"({', '.join('?' * len(columns))})"
        in_bulk = 0 if on_conflict else len(rows) - len(rows) % _ROWS_PER_INSERT
        with store_errors():
            if in_bulk:
                starts = range(0, in_bulk, _ROWS_PER_INSERT)
                groups = (list(chain.from_iterable(rows[at : at + _ROWS_PER_INSERT])) for at in starts)
                many = ", ".join([values] * _ROWS_PER_INSERT)
                self.connection.executemany(f"INSERT OR FAIL INTO {target} VALUES {many}", groups)
            self.connection.executemany(f"INSERT INTO {target} VALUES {values} {on_conflict}", rows[in_bulk:])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with store_errors(), transaction(self.connection):
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.execute("BEGIN")
        try:
            yield
        finally:
            self.connection.rollback()

    def passes(self, check: str) -> bool:
        """Run one of SQLite's own checks, such as `quick_check`."""
        try:
            return self.query(f"PRAGMA {check}") == [("ok",)]
        except StoreDamaged:
            return False


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise (StoreDamaged if is_damage(error) else StoreError)(str(error)) from error


def _named(parameters: Sequence[object]) -> dict[str, object]:
    """To SQLite, `$1` is a parameter named 1."""
    return dict(zip(_names(len(parameters)), parameters, strict=True))


@cache
def _names(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
