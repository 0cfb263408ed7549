"""What is remembered of each followed file, and the file in the state folder that holds it.

They are not among the outbox's metadata, since all of that is copied at each commit, and a glob may match thousands.
"""

import json
import logging
import sqlite3
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from asconlink_common.database import COMPANIONS, Damaged, Schema, is_damage, open_database, transaction
from asconlink_common.errors import Failure, TooNew, reason
from asconlink_node.sources.following.log_file import FINGERPRINT_BYTES, Status

log = logging.getLogger(__name__)

CURSORS_FILE = "followed.db"
CURSORS = Schema(
    "list of followed files",
    b"AsFo",
    journal="TRUNCATE",
    pragmas=["synchronous = FULL", "cache_size = -64"],
    migrations=[
        [
            """CREATE TABLE cursors (
                source TEXT, series TEXT, cursor TEXT, checksum INTEGER, PRIMARY KEY (source, series)
            ) WITHOUT ROWID"""
        ]
    ],
)
# A row with no cursor, which says that the source has run before.
_HAS_RUN = ""


class Cursor(NamedTuple):
    """A file as it was last seen, and how far it has been read. It is stored by position.

    Cursors go by their `series`, which stays with a file through rotation and names its rows that have no time.
    """

    path: str
    inode: int
    size: int
    modified: int
    generation: int
    fingerprint: int  # of its first `size` bytes
    is_read: bool = False  # up to `size`
    is_passed_over: bool = False  # a copy, or what was rotated away before the first run
    copy_of: str = ""
    offset: int = 0  # of the first line that has not been read
    offset_fingerprint: int = 0
    has_rows: bool = False
    has_untimed_rows: bool = False
    bookmarks: str = ""  # the tail's own. As text, thousands of them take little memory
    header: str = ""  # of its last table
    inherited_header: str = ""  # for a table that begins without one, that of the file before it

    @property
    def status(self) -> Status:
        return Status(self.inode, self.size, self.modified)

    @property
    def is_distinctive(self) -> bool:
        """Whether a file that begins alike is this one. A few lines such as `{"door": "open"}` do not show that."""
        return self.size >= FINGERPRINT_BYTES or (self.has_rows and not self.has_untimed_rows)

    def rewound(self) -> "Cursor":
        return self._replace(is_read=False, offset=0, offset_fingerprint=0, has_rows=False, bookmarks="")


# By series. None removes a cursor.
Changes: TypeAlias = Mapping[str, Cursor | None]


class CursorStore:
    """The cursors of one source. No fault of the card stops it: rows are then only read again after a restart."""

    def __init__(self, state: Path, source: str) -> None:
        self._path, self._source = state / CURSORS_FILE, source
        self._unsaved: dict[str, Cursor | None] = {}
        self._has_run = self._is_failing = False

    def load(self) -> dict[str, Cursor] | None:
        """None if the source has never run."""
        if not self._path.exists():
            return None
        try:
            cursors = dict(self._rows())
        except TooNew:
            raise
        except (Failure, sqlite3.Error, OSError) as error:
            log.error("%s; the files are read from their start, so rows with no time may be doubled", _cause(error))
            return None
        return cursors if self._has_run else None

    def note(self, changes: Changes) -> None:
        self._unsaved |= changes

    def save(self) -> bool:
        """Return whether all that was noted is on the card."""
        try:
            if self._unsaved or not self._has_run:
                self._write()
        except (Failure, sqlite3.Error, OSError) as error:
            if not self._is_failing:
                log.error("cannot save how far the followed files have been read: %s", _cause(error))
            self._is_failing = True
            return False
        self._unsaved, self._has_run, self._is_failing = {}, True, False
        return True

    def _rows(self) -> Iterator[tuple[str, Cursor]]:
        try:
            with closing(open_database(self._path, CURSORS)) as database:
                query = "SELECT series, cursor, checksum FROM cursors WHERE source = ?"
                for series, text, checksum in database.execute(query, [self._source]):
                    if checksum != _checksum(series, text):
                        raise Damaged(f"the {CURSORS.what} {self._path} is damaged: a row is garbled")
                    if series == _HAS_RUN:
                        self._has_run = True
                    else:
                        yield json.loads(series), Cursor(*(_shared(part) for part in json.loads(text)))
        except (Damaged, sqlite3.Error) as error:
            self._has_run = False
            if isinstance(error, Damaged) or is_damage(error):
                for suffix in (*COMPANIONS, ""):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            raise

    def _write(self) -> None:
        # As JSON, because a file's name need not be UTF-8.
        rows = {json.dumps(series): cursor and json.dumps(cursor) for series, cursor in self._unsaved.items()}
        with closing(open_database(self._path, CURSORS, create=True)) as database, transaction(database):
            if not self._has_run:
                database.execute("DELETE FROM cursors WHERE source = ?", [self._source])
                rows[_HAS_RUN] = "null"
            for series, text in rows.items():
                if text:
                    row = self._source, series, text, _checksum(series, text)
                    database.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?)", row)
                else:
                    database.execute("DELETE FROM cursors WHERE source = ? AND series = ?", [self._source, series])


def _shared(part: Any) -> Any:
    """Thousands of files may have the same header."""
    return sys.intern(part) if isinstance(part, str) else part


def _checksum(series: object, text: object) -> int:
    return zlib.crc32(ascii([series, text]).encode())


def _cause(error: Exception) -> str:
    return error.cause if isinstance(error, Failure) else reason(error)
