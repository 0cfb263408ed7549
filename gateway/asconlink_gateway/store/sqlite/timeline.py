"""The readings in order of node, kind and time, as the view `timed`, and of each series apart, as `serial`.

PostgreSQL has indexes for that. In SQLite the gateway itself would keep them up, and pay double for each
reading. So the dashboard keeps its own in a temporary file. It holds no values, only where to find them.
"""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asconlink_common.times import INSTANTS
from asconlink_gateway.store.errors import StoreError
from asconlink_gateway.store.reader import StoreReader
from asconlink_gateway.store.sqlite.backend import SqliteBackend
from asconlink_gateway.store.sqlite.schema import SERIES

log = logging.getLogger(__name__)

# A longer read would keep the gateway's log growing.
_ROWS_PER_STEP = 500_000
_SET_UP = (
    "PRAGMA temp_store = FILE",
    "PRAGMA temp.cache_size = -32768",
    "CREATE TEMP TABLE by_time (node TEXT, kind TEXT, at INT, place INT, PRIMARY KEY (node, kind, at, place))"
    " WITHOUT ROWID",
    """CREATE TEMP TABLE by_series (node TEXT, kind TEXT, series TEXT, at INT, place INT,
        PRIMARY KEY (node, kind, series, at, place)) WITHOUT ROWID""",
)
_VIEW = """CREATE TEMP VIEW {view} AS SELECT {index}.*, {others}
    FROM {index} CROSS JOIN readings ON readings.place = {index}.place"""
# A garbled time counts as 1970, where a lookup comes upon the row and names it.
_AT = f"""CASE WHEN typeof(coalesce(time, received)) = 'integer'
    AND coalesce(time, received) BETWEEN {INSTANTS[0]} AND {INSTANTS[-1]} THEN coalesce(time, received) ELSE 0 END"""
_ADD = {"by_time": f"node, kind, {_AT}, place", "by_series": f"node, kind, {SERIES}, {_AT}, place"}


class Timeline:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._index: _Index | None = None

    @contextmanager
    def reader(self) -> Iterator[StoreReader]:
        with self._lock:
            if self._index and self._index.is_outdated():
                self._index.store.close()
                self._index = None
            self._index = self._index or _Index(self._path)
            self._index.catch_up()
            yield self._index.store


class _Index:
    def __init__(self, path: Path) -> None:
        self._path, self._log = path, Path(f"{path}-wal")
        # On a read-only disk, a store with no log is opened as one that never changes.
        self._frozen = not (os.access(path.parent, os.W_OK) or self._has_log())
        self._written = self._last_write()
        self.store = StoreReader(SqliteBackend(path))
        self._query = self.store.backend.database.query
        for statement in _SET_UP:
            self._query(statement)
        others = ", ".join(name for name in self.store.backend.reading_columns if name not in ("node", "kind"))
        for view, index in (("timed", "by_time"), ("serial", "by_series")):
            self._query(_VIEW.format(view=view, index=index, others=others))
        self._identity, self._first = self._identify(), self._first_row_id()
        self._last = self._first - 1
        if (count := self.store.last_row_id() - self._last) > _ROWS_PER_STEP:
            log.info("indexing about %s readings", f"{count:,}")

    def is_outdated(self) -> bool:
        """Whether the store was restored, rewritten by `erase`, or changed unseen."""
        before, self._written = self._written, self._last_write()
        # A gateway writes through the log. With none, the file has changed only if it was copied over.
        if self._frozen if self._has_log() else self._written != before:
            return True
        try:
            return self._identify() != self._identity
        except StoreError:
            return True

    def catch_up(self) -> None:
        while self._last < (end := min(self.store.last_row_id(), self._last + _ROWS_PER_STEP)):
            for index, key in _ADD.items():
                rows = f"SELECT {key} FROM readings WHERE place > $1 AND place <= $2 ORDER BY {key}"
                self._query(f"INSERT OR IGNORE INTO {index} {rows}", self._last, end)
            self._last = end
        # What retention has removed is passed over, until there is enough of it to be worth a sweep.
        if (first := self._first_row_id()) - self._first > (self._last - self._first) / 20:
            for index in _ADD:
                self._query(f"DELETE FROM {index} WHERE place < $1", first)
            self._first = first

    def _first_row_id(self) -> int:
        return int(self._query("SELECT coalesce(min(place), 1) FROM readings")[0][0])

    def _has_log(self) -> bool:
        return self._log.exists() and self._log.stat().st_size > 0

    def _last_write(self) -> int:
        return self._path.stat().st_mtime_ns if self._path.exists() else 0

    def _identify(self) -> list[object]:
        files: list[object] = []
        for path in (self._path, self._log):
            with suppress(FileNotFoundError):
                files.append(path.stat().st_ino)
        return [*files, self._query("PRAGMA schema_version")]
