"""The series of each node. Label values come only from the keystore and from fixed lists.

Each family is written for some hundred nodes at a time, from a template. To fetch a node from memory costs more than to
write a line, so the values of the families with one line for each node are gathered into columns in one visit.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

from asconlink_common.ciphers import SUITES
from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.protocol.status import ROUND_TRIP_BOUNDS, Status
from asconlink_gateway.monitoring._counts import fill
from asconlink_gateway.monitoring.data_use import RECEIVED, SENT
from asconlink_gateway.monitoring.exposition import NODES_PER_CHUNK, Family
from asconlink_gateway.monitoring.fleet import UNKNOWN_NODES
from asconlink_gateway.monitoring.health import FATES, LOSSES, NodeHealth
from asconlink_gateway.monitoring.process import COUNTS
from asconlink_gateway.monitoring.templates import NAME, RUNNING_SUM, SCALED, SUM_AGAIN, WHOLE

FRAMES = Family("asconlink_frames_total", "counter", "Frames from the broker, by outcome.")
READINGS = Family("asconlink_readings_total", "counter", "Authentic readings.")
ROUND_TRIPS = Family("asconlink_round_trip_seconds", "histogram", "From sealing a frame to its ack, timed by the node.")
# The name after `asconlink_node_`, its help, its key in the totals, and how many of those make a base unit.
COUNTERS = (
    ("cpu_seconds", "CPU time of the agent, added up over its restarts.", "cpu_us", 10**6),
    ("commit_wait_seconds", "The part of the round trips that frames waited in the gateway.", "held_us", 10**6),
    ("dropped_readings", "Readings that a full or garbled outbox dropped.", "dropped", 1),
    ("damaged_outboxes", "Outbox files that were corrupt and set aside.", "damaged_outboxes", 1),
    ("source_gaps", "Lines and measurements that gave no reading.", "gaps", 1),
)
# Likewise, with the attribute of the status.
_GAUGES = (
    ("resident_memory_bytes", "Resident memory of the agent.", "memory_bytes", 1),
    ("outbox_readings", "Readings that await an ack.", "outbox", 1),
    ("outbox_failing", "1 while the outbox cannot be written.", "outbox_failing", 1),
    ("failing_sources", "Sources that are failing.", "failing_source_count", 1),
    ("uptime_seconds", "Time since the agent started.", "uptime_s", 1),
    ("status_interval_seconds", "Time between the agent's statuses.", "interval_ms", 1000),
    ("send_every_seconds", "How long it gathers readings.", "send_every_ms", 1000),
    ("temperature_celsius", "Temperature of a Pi's processor.", "temperature_mc", 1000),
    ("undervoltage", "1 while a Pi's supply is too low.", "undervoltage", 1),
)
_FLAGS = (("metered", "1 for a node on a metered link."), ("sleeps", "1 for a node that sleeps between statuses."))
# The families with one line for a node: the name, the help and the units, in the order of their columns.
_REPORTED = (
    *((f"{name}_total", text, per_unit) for name, text, _, per_unit in COUNTERS),
    *((f"{way}_bytes_total", f"IP bytes that the node's link has {way}.", 1) for way in ("sent", "received")),
    *((name, text, per_unit) for name, text, _, per_unit in _GAUGES),
    *((name, text, 1) for name, text in _FLAGS),
)
_KEYS = (
    ("secret_timestamp_seconds", "When the node's secret came into force.", 1000),
    ("rotation_pending", "1 while the node has two secrets.", 1),
    ("clone_alarm", "1 if two agents ran on its secret of late.", 1),
)
_BOUND_LABELS = [*(str(float(bound)) for bound in ROUND_TRIP_BOUNDS), "+Inf"]
_WAYS = len((SENT, RECEIVED))
_NO_BYTES = array("Q", [0] * _WAYS)
_counts_of = attrgetter(*COUNTS)


class _Chunk(NamedTuple):
    """Some nodes."""

    names: list[bytes]
    healths: list[NodeHealth]

    def only(self, mask: Sequence[object]) -> "_Chunk":
        return self if all(mask) else _Chunk(list(compress(self.names, mask)), list(compress(self.healths, mask)))


class _Table(NamedTuple):
    """Of some nodes, a column for each of several families: integers, and None for a node that has no such series."""

    names: list[bytes]
    columns: Sequence[Sequence[int | None]]


def node_series(nodes: Mapping[str, NodeHealth], utc: int) -> Iterator[bytes]:
    enrolled = dict(nodes)
    unknown = _Chunk([b""], [enrolled.pop(UNKNOWN_NODES)])
    names, healths = list(map(str.encode, enrolled)), list(enrolled.values())
    parts = (slice(start, start + NODES_PER_CHUNK) for start in range(0, len(names), NODES_PER_CHUNK))
    chunks = [_Chunk(names[part], healths[part]) for part in parts]
    yield from _frames([unknown, *chunks])
    yield from _readings(chunks)
    yield ROUND_TRIPS.head
    lines = {suite: histogram_lines(node=NAME, suite=suite) for suite in SUITES}
    seen, reports, keys = list[_Table](), list[_Table](), list[_Table]()
    for chunk in chunks:
        reporting = chunk.only([health.status for health in chunk.healths])
        yield from _round_trips(reporting, lines)
        seen.append(_Table(chunk.names, [[health.last_seen for health in chunk.healths]]))
        reports.append(_reports(reporting))
        keys.append(_keys(chunk, utc))
    yield from _families([("last_seen_timestamp_seconds", "When the last authentic frame arrived.", 1000)], seen)
    yield from _families(_REPORTED, reports)
    yield from _families(_KEYS, keys)


def histogram_lines(**labels: str) -> bytes:
    """A template for a node's histogram."""
    buckets = b"".join(ROUND_TRIPS.series("_bucket", RUNNING_SUM, le=bound, **labels) for bound in _BOUND_LABELS)
    count, total = (
        ROUND_TRIPS.series("_count", SUM_AGAIN, **labels),
        ROUND_TRIPS.series("_sum", SCALED[10**6], **labels),
    )
    return buckets + count + total


def _frames(chunks: Sequence[_Chunk]) -> Iterator[bytes]:
    """Every series starts at 0, or `increase()` would miss its first event."""
    yield FRAMES.head
    others = [outcome for outcome in Outcome if outcome != Outcome.ACCEPTED]
    lines = b"".join(FRAMES.series("", WHOLE, node=NAME, outcome=outcome) for outcome in (Outcome.ACCEPTED, *others))
    zeros = [0] * len(others)
    for names, healths in chunks:
        rows = [
            (health.accepted, list(map(rejected.get, others, zeros)) if (rejected := health.rejected) else zeros)
            for health in healths
        ]
        yield fill(lines, names, rows)


def _readings(chunks: Sequence[_Chunk]) -> Iterator[bytes]:
    yield READINGS.head
    lines = b"".join(READINGS.series("", WHOLE, node=NAME, kind=kind, outcome=outcome) for kind, outcome in FATES)
    for names, healths in chunks:
        yield fill(lines, names, [health.fates for health in healths])


def _round_trips(chunk: _Chunk, lines: Mapping[str, bytes]) -> Iterator[bytes]:
    names, rows = defaultdict[str, list[bytes]](list), defaultdict[str, list[Sequence[int]]](list)
    for name, health in zip(chunk.names, chunk.healths, strict=True):
        layout, numbers = health.sums
        for suite, part in layout.round_trips.items():
            names[suite].append(name)
            rows[suite].append(numbers[part])
    return (fill(lines[suite], names[suite], rows[suite]) for suite in names if suite in lines)


def _reports(chunk: _Chunk) -> _Table:
    """The columns of `_REPORTED`."""
    statuses: list[Any] = [health.status for health in chunk.healths]
    gauges = [list(map(attrgetter(attribute), statuses)) for _, _, attribute, _ in _GAUGES]
    flags = [[flag or None for flag in map(attrgetter(name), statuses)] for name, _ in _FLAGS]
    return _Table(chunk.names, [*_totals(chunk.healths, statuses), *gauges, *flags])


def _totals(healths: Sequence[NodeHealth], statuses: Sequence[Status]) -> list[Sequence[int | None]]:
    """As `reported_total`, for the `COUNTERS` and the bytes."""
    totals, absent, counts = array("Q"), defaultdict[int, list[int]](list), slice(len(COUNTS))
    for node, (health, reported) in enumerate(zip(healths, map(_counts_of, statuses), strict=True)):
        layout, numbers = health.sums
        totals += numbers[counts]
        totals += numbers[part.start : part.start + _WAYS] if (part := layout.bytes) else _NO_BYTES
        if None in reported:
            for position, key in enumerate(COUNTS):
                if reported[position] is None and not (key in LOSSES and numbers[position]):
                    absent[position].append(node)
        if not part:
            for way in SENT, RECEIVED:
                absent[len(COUNTS) + way].append(node)
    positions = *(COUNTS.index(key) for _, _, key, _ in COUNTERS), len(COUNTS) + SENT, len(COUNTS) + RECEIVED
    return [_without(totals[position :: len(COUNTS) + _WAYS], absent[position]) for position in positions]


def _without(numbers: Sequence[int], absent: Sequence[int]) -> Sequence[int | None]:
    if not absent:
        return numbers
    column: list[int | None] = list(numbers)
    for node in absent:
        column[node] = None
    return column


def _keys(chunk: _Chunk, utc: int) -> _Table:
    """The columns of `_KEYS`."""
    names, healths = chunk.only([health.enrolment and not health.enrolment.revoked for health in chunk.healths])
    since, rotating = (list(map(attrgetter(f"enrolment.{name}"), healths)) for name in ("since", "rotating"))
    return _Table(names, [since, rotating, [health.is_cloned(utc) for health in healths]])


def _families(families: Sequence[tuple[str, str, int]], tables: Sequence[_Table]) -> Iterator[bytes]:
    for position, (name, text, per_unit) in enumerate(families):
        family = Family(f"asconlink_node_{name}", "counter" if name.endswith("_total") else "gauge", text)
        yield family.head
        line = family.series("", SCALED[per_unit], node=NAME)
        for names, columns in tables:
            yield fill(line, names, list(columns[position]))
