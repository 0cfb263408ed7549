"""What each process of a node's agent has counted so far. A node's totals grow by the increases of these.

A node may have two at once, if it is cloned, and a broker may bring an old one's status late. So the last few are kept.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from asconlink_common.ciphers import SUITES
from asconlink_common.protocol.status import HISTOGRAM_SIZE, Status
from asconlink_gateway.monitoring import data_use
from asconlink_gateway.monitoring._counts import fill_one
from asconlink_gateway.monitoring.templates import WHOLE, json_array, json_arrays

COUNTS = ("cpu_us", "held_us", "dropped", "damaged_outboxes", "gaps")
GATHERS = "gathers"  # a key in the stored details, by which a query finds the nodes that gather readings
_MAX_PROCESSES = 8
_SUITES = frozenset(SUITES)


class Process(NamedTuple):
    id: int
    counter: int = -1  # of its newest status
    counts: Sequence[int] = (0,) * len(COUNTS)
    round_trips: Mapping[str, Sequence[int]] = {}
    counted: Sequence[int] | None = None  # see `data_use`
    gathers: bool = False

    @classmethod
    def of(cls, status: Status) -> "Process":
        """As far as this one status tells."""
        return _UNHEARD.after(status)

    def after(self, status: Status) -> "Process":
        """What one status leaves out must not count a second time when the next has it again."""
        counts: Sequence[Any] = status.cpu_us, status.held_us, status.dropped, status.damaged_outboxes, status.gaps
        if None in counts:
            counts = tuple([old if new is None else new for old, new in zip(self.counts, counts, strict=True)])
        if (round_trips := status.round_trips) is None:
            round_trips = self.round_trips
        elif not _SUITES.issuperset(round_trips):  # their names become metric labels, so only ours count
            round_trips = {suite: histogram for suite, histogram in round_trips.items() if suite in _SUITES}
        counted = data_use.counted(status) or self.counted
        return Process(status.process, status.counter, counts, round_trips, counted, bool(status.send_every_ms))

    def to_json(self, span: Sequence[int] | None = None) -> str:
        """As a member of an object, under its id."""
        process, counter, counts, round_trips, counted, gathers = self
        template = _template(counted is not None, gathers, span is not None, *round_trips)
        return (
            f'"{process:x}":{fill_one(template, (counter, counts, *round_trips.values(), counted or (), span or ()))}'
        )

    @classmethod
    def from_json(cls, name: str, kept: Mapping[str, Any]) -> "Process":
        counts, counted = tuple([kept[count] for count in COUNTS]), kept.get("counted")
        counted = None if counted is None else tuple(counted)
        return cls(int(name, 16), kept["counter"], counts, kept["round_trips"], counted, GATHERS in kept)


_UNHEARD = Process(0)


def turn_to(process: int, last: Process | None, earlier: str) -> tuple[Process, str]:
    """Another process than the `last` one speaks. Return it, and the ones that are `earlier` from now on.

    Those are kept as the JSON that is stored of them, the last heard first, since they are seldom looked at.
    """
    others = json.loads(f"{{{last.to_json()}{earlier}}}") if last else {}
    kept = others.pop(name := f"{process:x}", None)
    return Process.from_json(name, kept) if kept else Process(process), as_earlier(others)


def as_earlier(processes: Mapping[str, Any]) -> str:
    newest = dict(list(processes.items())[: _MAX_PROCESSES - 1])
    return "," + json.dumps(newest, separators=(",", ":"))[1:-1] if newest else ""


@lru_cache(256)
def _template(is_counted: bool, gathers: bool, has_span: bool, *suites: str) -> bytes:
    members = [f'"{name}":{WHOLE}' for name in ("counter", *COUNTS)]
    members += [f'"round_trips":{json_arrays(suites, HISTOGRAM_SIZE)}']
    members += [f'"counted":{json_array(3)}'] * is_counted + [f'"{GATHERS}":true'] * gathers
    members += [f'"span":{json_array(3)}'] * has_span
    return f"{{{','.join(members)}}}".encode()
