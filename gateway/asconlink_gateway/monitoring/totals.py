"""A node's running totals. Nodes count from the start of their process; these add up the increases, and never go back.

They are stored as JSON: the `COUNTS`, and under `round_trips` a histogram for each suite, under `steady` the node's
usage of each suite, and under `bytes` its `data_use`. See those modules. In memory they are one array in that order,
which takes a third of the room, and a `Layout` that all nodes with the same suites share.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from asconlink_common.ciphers import SUITES
from asconlink_common.protocol.status import HISTOGRAM_SIZE
from asconlink_gateway.monitoring import data_use
from asconlink_gateway.monitoring._counts import add_increase, fill_one
from asconlink_gateway.monitoring._steady import add_steadily
from asconlink_gateway.monitoring.process import COUNTS, Process
from asconlink_gateway.monitoring.steady import NO_USAGE
from asconlink_gateway.monitoring.templates import WHOLE, json_array, json_arrays

_MOST = 2**64 - 1  # a total stays there, which no honest node's reaches
_NO_ROUND_TRIPS = (0,) * HISTOGRAM_SIZE


class Layout:
    """Where each part lies in the array."""

    def __init__(self, timed: Sequence[str], steady: Sequence[str], has_bytes: bool) -> None:
        self.names: list[tuple[object, ...]] = [(name,) for name in COUNTS]  # of each number, its path in the JSON
        self.round_trips = {suite: self._next(HISTOGRAM_SIZE, "round_trips", suite) for suite in timed}
        self.steady = {suite: self._next(len(NO_USAGE), "steady", suite) for suite in steady}
        self.bytes = self._next(data_use.SIZE, "bytes") if has_bytes else None
        members = [f'"{name}":{WHOLE}' for name in COUNTS]
        members += [f'"round_trips":{json_arrays(timed, HISTOGRAM_SIZE)}']
        members += [f'"steady":{json_arrays(steady, len(NO_USAGE))}'] + [
            f'"bytes":{json_array(data_use.SIZE)}'
        ] * has_bytes
        self.template = f"{{{','.join(members)}}}".encode()
        self.starts = {
            suite: (_start(self.round_trips.get(suite)), _start(self.steady.get(suite)), _start(self.bytes))
            for suite in SUITES
        }

    def _next(self, size: int, *path: str) -> slice:
        self.names += [(*path, position) for position in range(size)]
        return slice(len(self.names) - size, len(self.names))


def _start(part: slice | None) -> int:
    return part.start if part else -1


_layout = lru_cache(256)(Layout)


class Totals(NamedTuple):
    layout: Layout = _layout((), (), False)
    numbers: "array[int]" = array("Q", [0] * len(COUNTS))

    def plus(self, before: Process, after: Process, suite: str, usage: Sequence[int] | None, *, anew: bool) -> "Totals":
        """With what a process has added between two statuses, and its steady `usage` of a suite meanwhile.

        `anew` is for `data_use.add_use`.
        """
        layout, numbers = self.layout, self.numbers[:]
        has_bytes = after.counted is not None and after.counted is not before.counted
        if (
            not after.round_trips.keys() <= layout.round_trips.keys()
            or (usage and suite not in layout.steady)
            or (has_bytes and not layout.bytes)
        ):
            layout, numbers = self._with_room(after.round_trips, [suite] if usage else [], has_bytes)
        add_increase(numbers, 0, before.counts, after.counts)
        for name, histogram in after.round_trips.items():
            old = before.round_trips.get(name, _NO_ROUND_TRIPS)
            add_increase(numbers, layout.round_trips[name].start, old, histogram)
        if usage:
            add_increase(numbers, layout.steady[suite].start, NO_USAGE, usage)
        if has_bytes and (part := layout.bytes) and after.counted:
            numbers[part] = _packed(data_use.add_use(numbers[part], before.counted, after.counted, anew=anew))
        return Totals(layout, numbers)

    def plus_steadily(self, before: bytes, after: bytes, suite: str) -> "Totals | None":
        """A short cut for two encoded statuses on one suite, of which the first told all that its process had counted.

        None unless the second is an ordinary sequel, which tells all too.
        """
        layout, numbers = self.layout, self.numbers.__copy__()
        is_steady = suite in layout.starts and add_steadily(numbers, layout.starts[suite], suite, before, after)
        return Totals(layout, numbers) if is_steady else None

    def to_json(self) -> str:
        return fill_one(self.layout.template, self.numbers)

    def as_dict(self) -> dict[str, Any]:
        layout, numbers = self.layout, list(self.numbers)
        return {
            **dict(zip(COUNTS, numbers, strict=False)),
            "round_trips": {suite: numbers[part] for suite, part in layout.round_trips.items()},
            "steady": {suite: numbers[part] for suite, part in layout.steady.items()},
            **({"bytes": numbers[layout.bytes]} if layout.bytes else {}),
        }

    @classmethod
    def from_dict(cls, totals: Mapping[str, Any]) -> "Totals":
        timed, steady = totals["round_trips"], totals.get("steady", {})
        numbers = chain(map(totals.__getitem__, COUNTS), *timed.values(), *steady.values(), totals.get("bytes", ()))
        return cls(_layout(tuple(timed), tuple(steady), "bytes" in totals), _packed(list(numbers)))

    def _with_room(self, timed: Iterable[str], steady: Iterable[str], has_bytes: bool) -> "Totals":
        old = self.layout
        timed, steady = dict.fromkeys([*old.round_trips, *timed]), dict.fromkeys([*old.steady, *steady])
        new = _layout(tuple(timed), tuple(steady), has_bytes or bool(old.bytes))
        numbers = array("Q", [0]) * len(new.names)
        numbers[: len(COUNTS)] = self.numbers[: len(COUNTS)]
        for suite, part in old.round_trips.items():
            numbers[new.round_trips[suite]] = self.numbers[part]
        for suite, part in old.steady.items():
            numbers[new.steady[suite]] = self.numbers[part]
        if old.bytes and new.bytes:
            numbers[new.bytes] = self.numbers[old.bytes]
        return Totals(new, numbers)


def _packed(numbers: list[int]) -> "array[int]":
    try:
        return array("Q", numbers)
    except OverflowError:
        return array("Q", [min(number, _MOST) for number in numbers])
