"""Compares readings that bring their own time with those that are stored for the same times.

The store refuses a record id that it has, and such a reading's id is made from its content, so that settles most
duplicates. Two things remain. Older nodes make ids from a file's name and line instead, and neither kind of node may
double what the other has stored, though the newer one reads more of each row. And a node wants to know when a file
contradicts an earlier one, as that of a second station would.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from asconlink_common.protocol.records import content_id
from asconlink_common.readings import Reading
from asconlink_gateway.store.completion import Completion, is_part, values_of
from asconlink_gateway.store.interface import Cells, Database, placeholders
from asconlink_gateway.store.rows import (
    ABSENT,
    CLOCK,
    ID,
    KIND,
    MORE,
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
# Of the stored rows of one time. A file comes again in the same order, so the match is among the first.
_MOST_COMPARED = 500


class Sifted(NamedTuple):
    rows: Sequence[Row]  # those that may be new
    conflicts: Counter[str]  # by node, how many of them contradict what it sent earlier
    completions: list[Completion]


def sift(rows: Sequence[Row], database: Database, sessions_began: Mapping[str, int]) -> Sifted:
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        if row[CLOCK] == "recorded" and row[TIME] is not ABSENT:
            groups[row[NODE], row[KIND]].append(row)

    known: set[int] = set()
    conflicts: Counter[str] = Counter()
    completions: list[Completion] = []
    for (node, kind), group in groups.items():
        stored = _Stored(_at_the_times_of(group, database, node, kind), sessions_began.get(node, 0))
        for row in group:
            if completion := stored.completion_by(row):
                completions.append(completion)
                known.add(id(row))
            elif stored.holds(row):
                known.add(id(row))
            else:
                conflicts[node] += stored.contradicts(row)
                stored.add(row)
    return Sifted([row for row in rows if id(row) not in known] if known else rows, conflicts, completions)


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
        return _number_among_equals(record_id, self.first_id)

    def add(self, record_id: int) -> None:
        if self.number_of(record_id) is None:
            self.under_older_ids += 1
        else:
            self.under_content_ids += 1


@dataclass
class _Compared:
    row: Sequence[Any]

    @cached_property
    def values(self) -> dict[object, object]:
        return values_of(self.row)

    @cached_property
    def has_older_id(self) -> bool:
        with suppress(ArithmeticError, AttributeError, TypeError, ValueError):  # a garbled row is left alone
            return _number_among_equals(self.row[ID], content_id(_reading(self.row))) is None
        return False


class _Stored:
    """Rows of one node and kind. Those that came in the present session are taken to be of the same file."""

    def __init__(self, rows: Iterator[Sequence[Any]], session_began: int) -> None:
        self._contents: dict[int, Cells] = {}  # by id
        self._equals: dict[Cells, list[int]] = defaultdict(list)  # the ids, by content
        self._counts: dict[Cells, _Counts] = {}  # the same, made when it is needed
        self._earlier: set[Cells] = set()
        self._unmatched: dict[Cells, dict[int, _Compared]] = defaultdict(dict)  # by time and source, then id
        for row in rows:
            self.add(row)
            self._unmatched[row[TIME], row[SOURCE]][row[ID]] = _Compared(row)
            if row[RECEIVED] < session_began:
                self._earlier.add((row[TIME], row[SOURCE], row[SENSOR]))

    def add(self, row: Sequence[Any]) -> None:
        self._add(row[ID], _content(row))

    def completion_by(self, row: Row) -> Completion | None:
        """If the store has this reading with less in it: under its own id, or as an older node has sent it."""
        content = _content(row)
        if not (unmatched := self._unmatched.get(content[:2])) or self._contents.get(row[ID]) == content:
            return None
        new = _Compared(row)
        if row[ID] in self._contents:
            candidates = [unmatched[row[ID]]] if row[ID] in unmatched else []
        elif new.has_older_id or self._has_equal(row, content):
            return None
        else:
            older = (old for old in unmatched.values() if old.row[MORE] is None and old.has_older_id)
            candidates = list(islice(older, _MOST_COMPARED))
        if not (parts := [old for old in candidates if is_part(old.values, new.values)]):
            return None
        del unmatched[stored_id := max(parts, key=lambda old: len(old.values)).row[ID]]
        self._equals[before := self._contents[stored_id]].remove(stored_id)
        self._counts.pop(before, None)
        self._add(stored_id, content)
        return Completion(stored_id, row)

    def holds(self, row: Row) -> bool:
        content = _content(row)
        return row[ID] in self._contents or self._has_equal(row, content) or self._has_more_of(row, content)

    def _add(self, record_id: int, content: Cells) -> None:
        self._contents[record_id] = content
        self._equals[content].append(record_id)
        if counts := self._counts.get(content):
            counts.add(record_id)

    def _has_equal(self, row: Row, content: Cells) -> bool:
        """The third of a file's equal readings is there if three are stored under the other kind of id."""
        if not self._equals.get(content):
            return False
        if not (counts := self._counts.get(content)):
            counts = self._counts[content] = _Counts(content_id(_reading(row)))
            for each in self._equals[content]:
                counts.add(each)
        if (number := counts.number_of(row[ID])) is not None:
            return number < counts.under_older_ids
        counts.matched += 1
        return counts.matched <= counts.under_content_ids

    def _has_more_of(self, row: Row, content: Cells) -> bool:
        """Whether it comes from an older node, and a newer one has stored it with more values."""
        if not (unmatched := self._unmatched.get(content[:2])) or not (new := _Compared(row)).has_older_id:
            return False
        for stored_id, old in islice(unmatched.items(), _MOST_COMPARED):
            if is_part(new.values, old.values) and not old.has_older_id:
                del unmatched[stored_id]
                return True
        return False

    def contradicts(self, row: Row) -> bool:
        return (content := _content(row))[:3] in self._earlier and not self._equals.get(content)


def _content(row: Sequence[Any]) -> tuple[Any, ...]:
    """Its time, source and sensor, and then its values."""
    cells = (row[TIME], row[SOURCE], row[SENSOR], *row[VALUES:])
    return tuple([None if cell is ABSENT else cell for cell in cells])


def _number_among_equals(record_id: int, first_id: int) -> int | None:
    number = (record_id - first_id) % 2**64
    return number if number < _MOST_EQUALS else None


def _reading(row: Sequence[Any]) -> Reading:
    time, source, sensor, *cells = _content(row)
    values = {name: cell for name, cell in zip(READING_COLUMNS[VALUES:], cells, strict=True) if cell is not None}
    if "data" in values:
        values = {"data": json.loads(values["data"])}
    values |= json.loads(values.pop("more", "{}"))
    return Reading(row[KIND], values, source, time, sensor, extra=values.pop("extra", {}))
