"""Compares readings that bring their own time with those that are stored for the same times.

The store refuses a record id that it has, and such a reading's id is made from its content, so that settles most
duplicates. Two things remain. Older nodes make ids from a file's name and line instead, and neither kind of node may
double what the other has stored, though the newer one reads more of each row. And a node wants to know when a file
contradicts an earlier one, as that of a second station would.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from asconlink_common.protocol.records import content_id
from asconlink_gateway.store.completion import Completion, is_part, reading_of, values_of
from asconlink_gateway.store.grouping import grouped
from asconlink_gateway.store.interface import Database, placeholders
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
    Row,
)

RECORDED = "clock = 'recorded' AND time IS NOT NULL"
_TIMES_PER_QUERY = 500
# Far more than a file has for so many times. Without a limit, one node could make the others wait.
_ROWS_PER_QUERY = 20_000
# An id this close above the content's own counts equal readings. Any other has nothing to do with the content.
_MOST_EQUALS = 2**32
# Of the stored rows of one time. A file comes again in the same order, so the match is among the first.
_MOST_COMPARED = 100
_OTHER_ID = 1 << 62
_id_of, _time_of = itemgetter(ID), itemgetter(TIME)


class Sifted(NamedTuple):
    rows: list[Row]  # those that may be new
    conflicts: Counter[str]  # by node, how many of them contradict what it sent earlier
    completions: list[Completion]  # to be made after `rows` are inserted


def sift(rows: Sequence[Row], database: Database, sessions_began: Mapping[str, int]) -> Sifted:
    sifted = Sifted([], Counter(), [])
    replaced: dict[int, Row | None] = {}  # by the identity of the row
    for (clock, node, kind, source), some in grouped(rows, CLOCK, NODE, KIND, SOURCE).items():
        if clock != "recorded" or not (group := [row for row in some if row[TIME] is not ABSENT]):
            continue
        times = set(map(_time_of, group))
        moments: dict[object, _Moment] = defaultdict(_Moment)
        for stored in _stored_at(times, database, node, kind, source):
            moments[stored[TIME]].add(_Known(stored), is_earlier=stored[RECEIVED] < sessions_began.get(node, 0))
        # Most readings are alone at their time, or share it only with other sensors, and need no comparing.
        doubtful = moments.keys() | (_contested_times(group) if len(times) < len(group) else ())
        for row in group if doubtful else ():
            if row[TIME] in doubtful:
                replaced[id(row)] = moments[row[TIME]].take(_Known(row), sifted)
    sifted.rows.extend(filter(None, (replaced.get(id(row), row) for row in rows)) if replaced else rows)
    return sifted


def _contested_times(group: list[Row]) -> set[int]:
    """Those that two readings share, unless each has an id and a named sensor of its own."""
    times_of = {sensor: set(map(_time_of, rows)) for (sensor,), rows in grouped(group, SENSOR).items()}
    if len(set(map(_id_of, group))) == sum(map(len, times_of.values())) == len(group):
        unnamed = times_of.pop(ABSENT, None)
        return unnamed.intersection(chain(*times_of.values())) if unnamed else set()
    return {time for time, count in Counter(map(_time_of, group)).items() if count > 1}


def _stored_at(times: set[int], database: Database, *origin: str) -> Iterator[Sequence[Any]]:
    """A file mostly goes on where it stopped. Then one look at the index shows that nothing is stored so late."""
    chosen = f"FROM readings WHERE node = $1 AND kind = $2 AND {RECORDED} AND coalesce(time, received)"
    last = f"SELECT coalesce(time, received) {chosen} BETWEEN $3 AND $4 ORDER BY 1 DESC LIMIT 1"
    if not (found := database.query(last, *origin[:2], min(times), max(times))):
        return
    ordered = sorted(time for time in times if time <= found[0][0])
    for start in range(0, len(ordered), _TIMES_PER_QUERY):
        some = ordered[start : start + _TIMES_PER_QUERY]
        query = f"""SELECT {", ".join(READING_COLUMNS)} {chosen} IN ({placeholders(len(some), after=3)})
            AND source = $3 LIMIT {_ROWS_PER_QUERY}"""
        yield from database.query(query, *origin, *some)


class _Known:
    """A row, and what is worked out about it when that is needed."""

    def __init__(self, row: Sequence[Any]) -> None:
        self.row, self.id = row, row[ID]
        self.sensor = None if row[SENSOR] is ABSENT else row[SENSOR]

    @cached_property
    def values(self) -> dict[object, object]:
        return values_of(self.row)

    @cached_property
    def content(self) -> frozenset[object]:
        return frozenset(self.values.items())

    @cached_property
    def number(self) -> int | None:
        """Its place among equal readings, from 0. None if it has an older id, which tells nothing of its content."""
        with suppress(ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            number: int = (self.id - content_id(reading_of(self.row))) % 2**64
            return number if number < _MOST_EQUALS else None
        return 0  # a garbled row is left alone


class _Sensor:
    """The readings that one sensor has at one moment. They are sorted only when another is compared with them."""

    def __init__(self) -> None:
        self.unsorted: list[_Known] = []
        self.has_earlier = False  # those of the present session are taken to be of the same file
        # By content.
        self.under_content_ids: Counter[object] = Counter()
        self.under_older_ids: Counter[object] = Counter()
        self.matched: Counter[object] = Counter()  # how many that came under an older id were set against the former
        # By id: those that a newer node may complete, and those of which an older node may send a part.
        self.incomplete: dict[int, _Known] = {}
        self.complete: dict[int, _Known] = {}

    def sort(self) -> "_Sensor":
        for known in self.unsorted:
            if known.number is not None:
                self.under_content_ids[known.content] += 1
                self.complete[known.id] = known
            else:
                self.under_older_ids[known.content] += 1
                if known.row[MORE] is None or known.row[MORE] is ABSENT:
                    self.incomplete[known.id] = known
        self.unsorted.clear()
        return self

    def holds(self, new: _Known) -> bool:
        """The third of a file's equal readings is there if three are stored under the other kind of id."""
        if new.number is not None:
            return new.number < self.under_older_ids[new.content]
        self.matched[new.content] += 1
        return self.matched[new.content] <= self.under_content_ids[new.content]

    def claim_whole_of(self, new: _Known) -> bool:
        """Whether a newer node has stored it with more values. Each such reading answers for only one part."""
        for old in islice(self.complete.values(), _MOST_COMPARED):
            if is_part(new.values, old.values):
                del self.complete[old.id]
                return True
        return False

    def contradicts(self, new: _Known) -> bool:
        return self.has_earlier and not self.under_content_ids[new.content] + self.under_older_ids[new.content]


class _Moment:
    """The readings that one node and source have of one kind and time, stored or earlier in the batch."""

    def __init__(self) -> None:
        self._by_id: dict[int, _Known] = {}
        self._sensors: dict[object, _Sensor] = {}

    def add(self, known: _Known, *, is_earlier: bool = False) -> None:
        self._by_id[known.id] = known
        sensor = self._sensors.setdefault(known.sensor, _Sensor())
        sensor.unsorted.append(known)
        sensor.has_earlier |= is_earlier

    def take(self, new: _Known, sifted: Sifted) -> Row | None:
        """Return the row to insert, if any. A conflict or a completion is noted in `sifted`."""
        row = list(new.row)
        if stored := self._by_id.get(new.id):
            if [None if cell is ABSENT else cell for cell in row[SENSOR:]] == list(stored.row[SENSOR:]):
                return None  # a file that is sent again
            # An older gateway got a part of it. `under_the_same_ids` comes too late for the rest of this batch.
            if is_part(stored.values, new.values):
                self._complete(stored, new, sifted)
                return None
            if stored.content == new.content or new.number is None:
                return None
            row[ID] ^= _OTHER_ID  # that part has been completed by another reading, which had all its values too
        own, unnamed = self._sensor(new.sensor), self._sensor(None)
        if row[ID] in self._by_id or (own and own.holds(new)):
            return None
        if own and new.number is None and own.claim_whole_of(new):
            return None
        # An older node may have read a table of several stations without telling them apart.
        if (own or unnamed) and new.number is not None and (part := _largest_part_of(new, own, unnamed)):
            self._complete(part, new, sifted)
            return None
        is_conflict = own.contradicts(new) if own else bool(unnamed and unnamed.has_earlier and unnamed.incomplete)
        sifted.conflicts[row[NODE]] += is_conflict
        self.add(new if row[ID] == new.id else _Known(row))
        return tuple(row)

    def _sensor(self, name: object) -> _Sensor | None:
        return self._sensors[name].sort() if name in self._sensors else None

    def _complete(self, stored: _Known, new: _Known, sifted: Sifted) -> None:
        sensor = self._sensors[stored.sensor].sort()
        (sensor.under_older_ids if stored.number is None else sensor.under_content_ids)[stored.content] -= 1
        self.add(_Known([stored.id if column == ID else cell for column, cell in enumerate(new.row)]))
        for each in (sensor, self._sensors[new.sensor].sort()):
            each.incomplete.pop(stored.id, None)
        sifted.completions.append(Completion(stored.id, tuple(new.row)))


def _largest_part_of(new: _Known, *sensors: _Sensor | None) -> _Known | None:
    """Of the readings that an older node has stored with fewer values."""
    incomplete = (old for sensor in sensors if sensor for old in islice(sensor.incomplete.values(), _MOST_COMPARED))
    parts = (old for old in incomplete if is_part(old.values, new.values))
    return max(parts, key=lambda old: len(old.values), default=None)
