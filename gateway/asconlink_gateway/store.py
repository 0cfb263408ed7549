"""The gateway's writes to the store. They belong inside `transaction`."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, reduce
from operator import iadd
from pathlib import Path
from typing import Any

from asconlink_common.database import transaction
from asconlink_gateway.health import NodeHealth
from asconlink_gateway.queries import StoreReader
from asconlink_gateway.retention import Retention, Swept, sweep
from asconlink_gateway.rows import READING_COLUMNS, Row, node_and_kind
from asconlink_gateway.schema import FINE_TRAFFIC_MS, HOUR_MS

_RECORDED = "clock = 'recorded' AND time IS NOT NULL"
# It changes no format: a release that does not know it keeps it up all the same.
_RECORDED_INDEX = f"""CREATE INDEX IF NOT EXISTS recorded_in_time
    ON readings (node, kind, coalesce(time, received)) WHERE {_RECORDED}"""
# A statement costs more than a row in it.
_ROWS_PER_STATEMENT = (64, 8, 1)


class Store(StoreReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, create=True)
        # A batch that waited longer for `erase` could be stored more than a second after its node's revocation.
        self._database.execute("PRAGMA busy_timeout = 500")
        with suppress(sqlite3.Error):  # on a full disk, `recorded_at` is only slower
            self._database.execute(_RECORDED_INDEX)

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._database)

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Take the block's writes back. It only shows whether they can be made."""
        self._database.execute("SAVEPOINT rehearsal")
        yield
        self._database.execute("ROLLBACK TO rehearsal")

    def add_readings(self, rows: Sequence[Row]) -> Counter[tuple[str, str]]:
        """Return how many of them were new, by node and kind."""
        added = start = 0
        for size in _ROWS_PER_STATEMENT:
            starts = range(start, len(rows) - size + 1, size)
            if starts:
                groups: Iterator[Row] = (reduce(iadd, rows[at : at + size], []) for at in starts)
                added += self._database.executemany(_insert(size), groups).rowcount
                start = starts[-1] + size
        if added == len(rows):
            return Counter(map(node_and_kind, rows))
        return Counter(self._database.execute("SELECT node, kind FROM readings ORDER BY place DESC LIMIT ?", [added]))

    def recorded_at(self, node: str, kind: str, times: Sequence[int], most: int) -> list[tuple[Any, ...]]:
        """The rows of readings that brought one of these times along."""
        query = f"""SELECT {", ".join(READING_COLUMNS)} FROM readings WHERE node = ? AND kind = ? AND {_RECORDED}
            AND coalesce(time, received) IN ({", ".join("?" * len(times))}) LIMIT {most}"""
        return list(self._database.execute(query, [node, kind, *times]))

    def quarantine(self, puzzles: Iterable[tuple[str, str | None, bytes]], received: int) -> None:
        """Keep each node's plaintext of each kind, once. Like readings, they are bounded only by retention."""
        self._database.executemany(
            """INSERT INTO quarantine (node, received, kind, digest, plaintext) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO NOTHING""",
            [(node, received, kind, hashlib.sha256(text).digest()[:16], text) for node, kind, text in puzzles],
        )

    def in_quarantine(self, after: int, most: int) -> list[tuple[int, str, int, bytes]]:
        """Each one's place, node, time of arrival and plaintext."""
        query = "SELECT place, node, received, plaintext FROM quarantine WHERE place > ? ORDER BY place LIMIT ?"
        return list(self._database.execute(query, [after, most]))

    def release(self, place: int) -> None:
        self._database.execute("DELETE FROM quarantine WHERE place = ?", [place])

    def add_status(self, node: str, health: NodeHealth, received: int) -> None:
        """Each row holds the node's running totals, so thinning the history loses no CPU time and no round trip."""
        hour = received // HOUR_MS
        totals = json.dumps(health.totals, separators=(",", ":"))
        row = (node, received, hour != health.history_hour, health.suite, health.report, totals)
        insert = "INSERT INTO statuses (node, received, hourly, suite, report, totals) VALUES (?, ?, ?, ?, ?, ?)"
        self._database.execute(insert, row)
        health.history_hour = hour

    def sweep(self, retention: Retention, utc: int, *, gently: bool) -> Swept:
        return sweep(self._database, retention, utc, gently=gently)

    def empty_the_log(self) -> None:
        """Outside a transaction. The next one then writes over the log's space, and needs no more."""
        with suppress(sqlite3.Error):
            self._database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def save_health(self, node: str, health: NodeHealth) -> None:
        row = (node, health.last_seen, health.report, health.to_json())
        self._database.execute(
            """INSERT INTO nodes VALUES (?, ?, ?, ?) ON CONFLICT (node)
            DO UPDATE SET last_seen = excluded.last_seen, report = excluded.report, details = excluded.details""",
            row,
        )

    def save_last_seen(self, times: Mapping[str, int]) -> None:
        self._database.executemany("UPDATE nodes SET last_seen = ? WHERE node = ?", [(t, n) for n, t in times.items()])

    def count_frames(self, frames: Mapping[str, int], utc: int) -> None:
        """By outcome."""
        self._database.executemany(
            """INSERT INTO traffic VALUES (?, ?, ?, ?)
            ON CONFLICT (length, start, outcome) DO UPDATE SET frames = traffic.frames + excluded.frames""",
            # Always in one order, or two gateways could lock each other out.
            sorted(
                (length, utc - utc % length, str(outcome), count)
                for length in (FINE_TRAFFIC_MS, HOUR_MS)
                for outcome, count in frames.items()
            ),
        )

    def beat(self, utc: int, ballast: int = 0) -> None:
        """Note that the gateway is alive. `ballast` bytes more show whether the disk has room."""
        self._database.execute("INSERT OR REPLACE INTO gateway VALUES (1, ?, zeroblob(?))", (utc, ballast))
        # Kept, it would count against retention. Its pages are written all the same, because they are wiped.
        self._database.execute("UPDATE gateway SET ballast = NULL")
        # A cache that takes hours to fill looks like a leak, and the kernel keeps the pages anyway.
        self._database.execute("PRAGMA shrink_memory")


@cache
def _insert(rows: int) -> str:
    """`OR FAIL` spares SQLite a journal for each statement. After a failure the whole transaction is undone anyway."""
    values = ", ".join([f"({', '.join('?' * len(READING_COLUMNS))})"] * rows)
    return f"INSERT OR FAIL INTO readings ({', '.join(READING_COLUMNS)}) VALUES {values} ON CONFLICT DO NOTHING"
