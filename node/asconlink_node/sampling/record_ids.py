"""Gives each reading of a node's files its record id, by which the gateway knows whether it has that reading.

A reading with a time is known by its content, so a file can be renamed, or overlap another, and nothing is doubled.
One with no time is known by its file's name, its line number and its text. Equal readings must still stay apart, within
a file and among the files of one command. So the first gets the id, the second the id plus 1, and so on, counting
through the files in the order in which they were named.
"""

import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

from asconlink_common.errors import Failure
from asconlink_common.protocol.records import content_id
from asconlink_node.sampling.calibration import Calibration
from asconlink_node.sources.source import Sample, Stream

log = logging.getLogger(__name__)

_KEY = "time = ? AND id = ?"


class Identified(NamedTuple):
    """`row_hash` changes when the file or the id does, but not with the calibration."""

    sample: Sample
    row_hash: int


class Counts:
    """How often each pass over a file has met each id. Files have no limit, so it spills into a temporary file."""

    def __init__(self) -> None:
        self._database, self._lock = sqlite3.connect("", check_same_thread=False), threading.Lock()
        # Most files are in order of time, and then so are the writes.
        self._database.executescript(
            """PRAGMA cache_size = -512; PRAGMA journal_mode = OFF;
            CREATE TABLE met (time INT, id INT, pass INT, times INT, PRIMARY KEY (time, id, pass)) WITHOUT ROWID"""
        )

    def add(self, key: tuple[int, int], this_pass: int) -> int:
        """Return how often this pass has met it before."""
        with self._lock:
            if self._database.execute("INSERT OR IGNORE INTO met VALUES (?, ?, ?, 1)", (*key, this_pass)).rowcount:
                return 0
            self._database.execute(f"UPDATE met SET times = times + 1 WHERE {_KEY} AND pass = ?", (*key, this_pass))
            return self._total("pass = ?", *key, this_pass) - 1

    def before(self, key: tuple[int, int], this_pass: int) -> int:
        with self._lock:
            return self._total("pass < ?", *key, this_pass)

    def close(self) -> None:
        self._database.close()

    def _total(self, passes: str, *arguments: int) -> int:
        ((total,),) = self._database.execute(f"SELECT total(times) FROM met WHERE {_KEY} AND {passes}", arguments)
        return int(total)


class Files:
    """The files of one command, in order. Each may be read in a thread of its own."""

    def __init__(self, files: Sequence[tuple[Stream, Calibration]]) -> None:
        self._files, self._counts = dict(files), Counts()
        self._order = list(self._files)
        self._lengths: dict[Stream, int] = {}
        self._is_counted = {file: threading.Event() for file in self._files}
        self._is_claimed = {file: threading.Lock() for file in self._files}
        self._passes = count(len(files))  # a file's first count has the file's own number
        self._said: set[tuple[Stream, str]] = set()

    def read(self, file: Stream) -> Iterator[Identified]:
        """Its calibrated samples, from the start."""
        try:
            yield from self._read(file)
        except sqlite3.Error as error:
            raise Failure(f"{file.label} is too long to read without temporary space: {error}", "set TMPDIR") from None

    def _read(self, file: Stream) -> Iterator[Identified]:
        number, this_pass = self._order.index(file), next(self._passes)
        earlier = [other for other in self._order[:number] if other.name == file.name]
        if any(other.name == file.name for other in self._order[number + 1 :]):
            self._count(file)
        for other in earlier:
            self._is_counted[other].wait()
        # A row that was added since the count could take the id of a later file's.
        for sample, first_id, row_hash in islice(self._first_ids(file), self._lengths.get(file)):
            key = _key(sample, first_id)
            elsewhere = self._counts.before(key, number) if earlier else 0
            if sample.reading.time is None:
                here = 0
                self._say(file, _NO_TIME)
            else:
                here = self._counts.add(key, this_pass)
                if elsewhere:
                    self._say(file, _IN_ANOTHER_FILE)
            yield Identified(sample._replace(record_id=(first_id + elsewhere + here) % 2**64), row_hash + elsewhere)

    def _count(self, file: Stream) -> None:
        """Once, though the file may be started again meanwhile."""
        if not self._is_claimed[file].acquire(blocking=False):
            self._is_counted[file].wait()
            return
        number, length = self._order.index(file), 0
        try:
            for sample, first_id, _ in self._first_ids(file):
                self._counts.add(_key(sample, first_id), number)
                length += 1
        finally:
            self._lengths[file] = length
            self._is_counted[file].set()

    def _first_ids(self, file: Stream) -> Iterator[tuple[Sample, int, int]]:
        for sample in file.samples():
            calibrated = self._files[file].apply(sample)
            if sample.reading.time is None:
                yield calibrated, sample.record_id or 0, sample.record_id or 0
            else:
                row_hash = content_id(sample.reading)
                yield calibrated, row_hash if calibrated is sample else content_id(calibrated.reading), row_hash

    def _say(self, file: Stream, text: str) -> None:
        if (file, text) not in self._said:
            self._said.add((file, text))
            log.warning("%s: %s", file.label, text)


_NO_TIME = (
    "a line with no time is known only by its file's name, its number and its text. Under another name or number it is"
    " stored again, and an equal line in a later file of this name is not (hint: give the lines a time)"
)
_IN_ANOTHER_FILE = (
    "some readings equal those of another file of this command, and both are stored (hint: if the files are of two"
    " stations, give each a name=; if they overlap, send them in separate commands)"
)


def _key(sample: Sample, first_id: int) -> tuple[int, int]:
    return sample.reading.time or 0, first_id - 2**63
