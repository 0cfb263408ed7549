"""Compares readings that bring their own time with those that are stored for the same times.

The store refuses a record id that it has, and such a reading's id is made from its content, so that settles most
duplicates. Two things remain. Older nodes make ids from a file's name and line instead, and neither kind of node may
double what the other has stored. And a node wants to know when a file contradicts an earlier one, as that of a second
station would.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from asconlink_common.protocol.records import content_id
from asconlink_common.readings import Reading
from asconlink_gateway.store.interface import Cells, Database, placeholders
from asconlink_gateway.store.rows import (
    ABSENT,
    CLOCK,
    ID,
    KIND,
    NODE,
    READING_COLUMNS,
    RECEIVED,
    SENSOR,
    SOURCE,
    TIME,
    VALUES,
    Row,
)

RECORDED = "clock = 'recorded' AND time IS NOT NULL"
_TIMES_PER_QUERY = 500
# Far more than a file has for so many times. Without a limit, one node could make the others wait.
_ROWS_PER_QUERY = 20_000
# An id this close above the content's own counts equal readings. Any other has nothing to do with the content.
_MOST_EQUALS = 2**32


def sift(
    rows: Sequence[Row], database: Database, sessions_began: Mapping[str, int]
) -> tuple[Sequence[Row], Counter[str]]:
    """Return the rows that may be new, and for each node how many of them contradict what it sent earlier."""
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        if row[CLOCK] == "recorded" and row[TIME] is not ABSENT:
            groups[row[NODE], row[KIND]].append(row)

    known: set[int] = set()
    conflicts: Counter[str] = Counter()
    for (node, kind), group in groups.items():
        stored = _Stored(_at_the_times_of(group, database, node, kind), sessions_began.get(node, 0))
        for row in group:
            if stored.holds(row):
                known.add(id(row))
            else:
                conflicts[node] += stored.contradicts(row)
                stored.add(row)
    return [row for row in rows if id(row) not in known] if known else rows, conflicts


def _at_the_times_of(group: list[Row], database: Database, node: str, kind: str) -> Iterator[Sequence[Any]]:
    times = sorted({row[TIME] for row in group})
    for start in range(0, len(times), _TIMES_PER_QUERY):
        some = times[start : start + _TIMES_PER_QUERY]
        query = f"""SELECT {", ".join(READING_COLUMNS)} FROM readings WHERE node = $1 AND kind = $2 AND {RECORDED}
            AND coalesce(time, received) IN ({placeholders(len(some), after=2)}) LIMIT {_ROWS_PER_QUERY}"""
        yield from database.query(query, node, kind, *some)


@dataclass
class _Counts:
    """Of the stored readings that have one content."""

    first_id: int
    under_content_ids: int = 0
    under_older_ids: int = 0
    matched: int = 0  # how many that came under an older id have been set against the former

    def number_of(self, record_id: int) -> int | None:
        number = (record_id - self.first_id) % 2**64
        return number if number < _MOST_EQUALS else None

    def add(self, record_id: int) -> None:
        if self.number_of(record_id) is None:
            self.under_older_ids += 1
        else:
            self.under_content_ids += 1


class _Stored:
    """Rows of one node and kind. Those that came in the present session are taken to be of the same file."""

    def __init__(self, rows: Iterator[Sequence[Any]], session_began: int) -> None:
        self._ids: set[int] = set()
        self._equals: dict[Cells, list[int]] = defaultdict(list)  # the ids, by content
        self._counts: dict[Cells, _Counts] = {}  # the same, made when it is needed
        self._earlier: set[Cells] = set()
        for row in rows:
            self.add(row)
            if row[RECEIVED] < session_began:
                self._earlier.add(_content(row)[:3])

    def add(self, row: Sequence[Any]) -> None:
        self._ids.add(row[ID])
        self._equals[content := _content(row)].append(row[ID])
        if counts := self._counts.get(content):
            counts.add(row[ID])

    def holds(self, row: Row) -> bool:
        """The third of a file's equal readings is there if three are stored under the other kind of id."""
        if row[ID] in self._ids:
            return True
        if (content := _content(row)) not in self._equals:
            return False
        if not (counts := self._counts.get(content)):
            counts = self._counts[content] = _Counts(content_id(_reading(row)))
            for each in self._equals[content]:
                counts.add(each)
        if (number := counts.number_of(row[ID])) is not None:
            return number < counts.under_older_ids
        counts.matched += 1
        return counts.matched <= counts.under_content_ids

    def contradicts(self, row: Row) -> bool:
        return (content := _content(row))[:3] in self._earlier and content not in self._equals


def _content(row: Sequence[Any]) -> tuple[Any, ...]:
    """Its time, source and sensor, and then its values."""
    cells = (row[TIME], row[SOURCE], row[SENSOR], *row[VALUES:])
    return tuple([None if cell is ABSENT else cell for cell in cells])


def _reading(row: Row) -> Reading:
    time, source, sensor, *cells = _content(row)
    values = {name: cell for name, cell in zip(READING_COLUMNS[VALUES:], cells, strict=True) if cell is not None}
    return Reading(
        row[KIND], {"data": json.loads(values["data"])} if "data" in values else values, source, time, sensor
    )
