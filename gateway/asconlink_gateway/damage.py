"""Reading past damage in a database, and saying what was passed over."""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from asconlink_common.database import Damaged, Database, is_damage

log = logging.getLogger(__name__)

T = TypeVar("T")

SALVAGE = "save what can be read with asconlink export, and then run asconlink restore"
_MOST_WARNINGS = 50
_LAST_PLACE = 2**63 - 1
# By database. It outlives each reader, since a follower opens a new one for each poll.
_warned: defaultdict[str, set[str]] = defaultdict(set)


class Damage:
    """What one reader has had to pass over. No text here may quote a value: it could be a secret or a position."""

    def __init__(self, database: str) -> None:
        self.database, self.quiet = database, False
        self.found: dict[str, None] = {}  # a set that keeps its order

    def note(self, text: str) -> None:
        self.found[text] = None
        self.warn(text)

    def warn(self, text: str) -> None:
        """Once in the life of the process."""
        warned = _warned[self.database]
        if not self.quiet and text not in warned and len(warned) <= _MOST_WARNINGS:
            warned.add(text)
            log.warning("%s: %s", self.database, text if len(warned) <= _MOST_WARNINGS else "no more rows are named")

    def decoded(self, what: str, key: object, decode: Callable[..., T], *cells: Any) -> T | None:
        """None if the cells are garbled."""
        try:
            return decode(*cells)
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
            self.note(f"{what} {key} is garbled")
            return None

    @contextmanager
    def passing_over(self, what: str) -> Iterator[None]:
        """End the block early if it meets a broken page."""
        try:
            yield
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self.note(f"{what} cannot be read")

    def raise_if_any(self, hint: str) -> None:
        if self.found:
            first, *others = self.found
            more = f", and {len(others)} more" if others else ""
            raise Damaged(f"{self.database} is damaged: {first}{more}", hint)


def require(*conditions: object) -> None:
    """For the functions that `Damage.decoded` calls."""
    if not all(conditions):
        raise ValueError("garbled")


def readable_rows(
    database: Database, table: str, columns: Sequence[str], after: int, damage: Damage
) -> Iterator[tuple[Any, ...]]:
    """Each row after a place, with its own place first. It uses no index, and goes on behind a broken page."""
    query = f"SELECT place, {', '.join(columns)} FROM {table} NOT INDEXED WHERE place >= ? ORDER BY place"

    def next_row(place: int) -> list[tuple[Any, ...]] | None:
        """None if it cannot be read, and no row at the table's end."""
        try:
            rows = list(database.execute(f"{query} LIMIT 1", [place]))
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            return None
        return None if rows and rows[0][0] < place else rows

    while True:
        try:
            for row in database.execute(query, [min(after + 1, _LAST_PLACE)]):
                yield row
                after = max(after, row[0])
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
        else:
            return
        place = min(after + 1, _LAST_PLACE)
        while (rows := next_row(place)) is None and place < _LAST_PLACE:
            place = min(place + 1 + (place - after) // 1024, _LAST_PLACE)  # so that a table with no root ends too
        if place > after + 1:
            end = f"to {rows[0][0] - 1}" if rows else "on"
            damage.note(f"the {table} from {after + 1} {end} cannot be read")
        if not rows or after == _LAST_PLACE:
            return
        yield rows[0]
        after = rows[0][0]
