"""Keeps the store bounded. Age counts from a row's arrival, so an import of old data is not lost at once."""

from itertools import takewhile
from typing import NamedTuple

from asconlink_common.database import Database
from asconlink_gateway.schema import FINE_TRAFFIC_MS, HOUR_MS

WHOLE_HISTORY_MS = 7 * 86_400_000
# Small steps keep a commit short, and the store from falling far below its limit.
_ROWS_PER_STEP, _PAGES_PER_STEP, _STEPS_PER_SWEEP = 200, 40, 50


class Retention(NamedTuple):
    """In seconds and bytes. With neither, no reading is ever removed."""

    age: float | None = None
    size: int | None = None


KEEP_EVERYTHING = Retention()


class Swept(NamedTuple):
    readings: int
    unfinished: bool


def sweep(database: Database, retention: Retention, utc: int, *, gently: bool) -> Swept:
    """Remove a bounded number of rows, inside the caller's transaction. `gently` is for a log that cannot grow."""
    readings, steps = 0, 1 if gently else _STEPS_PER_SWEEP
    too_large = retention.size is not None and _shrink(database, retention.size, steps * _PAGES_PER_STEP)
    old_traffic = "DELETE FROM traffic WHERE length = ? AND start < ?"
    database.execute(old_traffic, (FINE_TRAFFIC_MS, utc - (WHOLE_HISTORY_MS if retention.size is None else HOUR_MS)))
    for _ in range(steps):
        others = _thin_history(database, before=utc - WHOLE_HISTORY_MS)
        expired = 0
        if retention.age is not None:
            cutoff = utc - round(retention.age * 1000)
            expired += _expire(database, "readings", cutoff, utc)
            others += _expire(database, "statuses", cutoff, utc) + _expire(database, "quarantine", cutoff, utc)
        if retention.size is not None and not expired + others and _space(database).in_use > retention.size:
            # The whole history is the least valuable, so it goes before any reading does.
            others = _thin_history(database, before=2**62)
            if not others:
                table = _with_the_oldest_row(database)
                removed = _expire(database, table, 2**62, 2**62)
                expired, others = (removed, 0) if table == "readings" else (0, removed)
        readings += expired
        if not expired + others:
            return Swept(readings, unfinished=too_large)
    return Swept(readings, unfinished=True)


def _thin_history(database: Database, before: int) -> int:
    old = "SELECT place FROM statuses WHERE NOT hourly AND received < ? ORDER BY received LIMIT ?"
    return int(database.execute(f"DELETE FROM statuses WHERE place IN ({old})", (before, _ROWS_PER_STEP)).rowcount)


def _expire(database: Database, table: str, cutoff: int, utc: int) -> int:
    """Rows lie in order of arrival, so this needs no index. Those that a wrong clock put in the future are passed.

    It stops at the first row that is not due: one behind it came later, whatever a clock that was late has written.
    """
    first = f"SELECT place, received FROM {table} WHERE received <= ? ORDER BY place LIMIT ?"
    due = list(takewhile(lambda row: row[1] < cutoff, database.execute(first, (utc, _ROWS_PER_STEP)).fetchall()))
    query = f"DELETE FROM {table} WHERE place <= ? AND received <= ?"
    return int(database.execute(query, (due[-1][0], utc)).rowcount) if due else 0


def _with_the_oldest_row(database: Database) -> str:
    def first_arrival(table: str) -> int:
        row = database.execute(f"SELECT received FROM {table} ORDER BY place LIMIT 1").fetchone()
        return 2**62 if row is None else row[0] if type(row[0]) is int else 2**61

    return min(("statuses", "quarantine", "readings"), key=first_arrival)


class _Space(NamedTuple):
    in_use: int
    free_pages: int
    page_size: int


def _space(database: Database) -> _Space:
    query = "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    pages, free, page_size = database.execute(query).fetchone()
    return _Space((pages - free) * page_size, free, page_size)


def _shrink(database: Database, size: int, most: int) -> bool:
    """Hand back free pages that make the file larger than `size`, and return True if more such are left."""
    in_use, free_pages, page_size = _space(database)
    surplus = free_pages - max(size - in_use, 0) // page_size
    for _ in range(min(surplus, most)):
        # Python's sqlite3 runs only the first step of this pragma, which is one page.
        database.execute("PRAGMA incremental_vacuum(1)").fetchall()
    return surplus > most
