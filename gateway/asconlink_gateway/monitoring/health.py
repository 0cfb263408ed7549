"""What the gateway knows of how one node is doing. It keeps one for each node, and makes a new one at each status."""

import json
from array import array
from collections import Counter
from collections.abc import Mapping, MutableSequence, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import Any

from asconlink_common.ciphers import SUITES
from asconlink_common.protocol import cbor
from asconlink_common.protocol.messages import pack
from asconlink_common.protocol.status import HISTOGRAM_SIZE, Status, decode_status
from asconlink_common.readings import KINDS
from asconlink_common.times import INSTANTS
from asconlink_gateway.keys.key import Enrolment
from asconlink_gateway.link.clones import Life
from asconlink_gateway.link.fast_status import fast_status
from asconlink_gateway.monitoring import data_use
from asconlink_gateway.monitoring._steady import process_json
from asconlink_gateway.monitoring.process import COUNTS, Process, as_earlier, turn_to
from asconlink_gateway.monitoring.process import GATHERS as GATHERS
from asconlink_gateway.monitoring.steady import NO_USAGE, steady_usage
from asconlink_gateway.monitoring.totals import Totals
from asconlink_gateway.store.damage import require
from asconlink_gateway.store.node_spans import NodeSpan

LOSSES = ("dropped", "damaged_outboxes")
# What can become of a reading, by its kind. The kind of one that is quarantined may be unknown.
FATES = [(kind, outcome) for kind in KINDS for outcome in ("stored", "duplicate", "quarantined")]
FATES.append(("unknown", "quarantined"))
_MOST_SUITES = 56  # whose numbers `_counts` can write at once
_CLONE_ALARM_MS = 3_600_000
_NO_TOTALS = Totals()
_rhythm = attrgetter("interval_ms", "send_every_ms", "metered")
_quoted = lru_cache(256)(json.dumps)


@dataclass(slots=True)
class NodeHealth:
    last_seen: int | None = None
    suite: str = ""
    report: bytes | None = None  # the newest status, as it came
    status: Status | None = None  # and as it was understood
    sums: Totals = _NO_TOTALS
    kept_process: Process | None = None  # the one that sent it, unless the status tells all that it has counted
    earlier_processes: str = ""
    history_hour: int = 0  # the last hour of which a status is kept for good
    cloned_at: int | None = None  # when two agents were last known to run on its secret at once
    enrolment: Enrolment | None = None
    # These three count from the start of the gateway: frames, the other frames by outcome, and readings by `FATES`.
    accepted: int = 0
    rejected: Mapping[str, int] | None = None  # replaced whole at each change
    fates: MutableSequence[int] = field(default_factory=array("Q", [0] * len(FATES)).__copy__)
    life: Life | None = None  # of the process that this gateway has heard last
    open_span: Sequence[int] | None = None  # its start, its end so far, and the backlog at its start

    @property
    def process(self) -> Process | None:
        """The one that sent its newest status."""
        return self.kept_process or (Process.of(self.status) if self.status else None)

    @property
    def totals(self) -> dict[str, Any]:
        """In the form in which they are stored."""
        return self.sums.as_dict()

    @property
    def frames(self) -> Counter[str]:
        return +Counter({**(self.rejected or {}), "accepted": self.accepted})

    @property
    def readings(self) -> Counter[tuple[str, str]]:
        return +Counter(dict(zip(FATES, self.fates, strict=True)))

    def is_cloned(self, utc: int) -> bool:
        if self.cloned_at is None:
            return False
        # Only a status of each proves that two agents run. On a metered link, that proof is old when it comes.
        proof_ms = 2 * self.status.interval_ms if self.status and self.status.metered else 0
        return utc - self.cloned_at < _CLONE_ALARM_MS + proof_ms

    @property
    def span(self) -> NodeSpan | None:
        """The one that its newest status belongs to."""
        if not (self.status and self.open_span):
            return None
        since, until, backlog = self.open_span
        return NodeSpan(
            since, until, self.status.process, self.suite, self.status.version or "", backlog, self.status.stopping
        )

    def extend_span(self, before: "NodeHealth", utc: int) -> NodeSpan | None:
        """Call it on what `before.after` has given. Return the span that the new status has ended, if any."""
        assert self.status
        if before.open_span and before.status and self.suite == before.suite:
            since, until, backlog = before.open_span
            process = self.status.process
            # Two clones take turns, and must not begin a span each time.
            is_known = process == before.status.process or f'"{process:x}":{{' in before.earlier_processes
            if is_known and 0 <= utc - until <= before.status.overdue_after_ms:
                self.open_span = since, utc, backlog
                return None
        self.open_span = utc, utc, self.status.outbox or 0
        return before.span

    def after(self, status: Status, report: bytes, suite: str, hour: int) -> "NodeHealth | None":
        """A copy that has taken the status in. None if a later status of that process has come already."""
        process, earlier, sums = self.kept_process, self.earlier_processes, None
        if self.report and not process and suite == self.suite:
            sums = self.sums.plus_steadily(self.report, report, suite)
        if not sums:
            if not (found := self._count(status, suite)):
                return None
            process, earlier, sums = found
        kept = self.cloned_at, self.enrolment, self.accepted, self.rejected, self.fates, self.life
        return NodeHealth(self.last_seen, suite, report, status, sums, process, earlier, hour, *kept)

    def _count(self, status: Status, suite: str) -> tuple[Process | None, str, Totals] | None:
        """The next `kept_process`, `earlier_processes` and `sums`, whatever the status is."""
        before, earlier, last = self.process, self.earlier_processes, self.status
        if before is None or before.id != status.process:
            before, earlier = turn_to(status.process, before, earlier)
        if status.counter <= before.counter:
            return None
        process = before.after(status)
        usage = steady_usage(last, status, suite) if last and suite == self.suite else None
        sums = self.sums.plus(before, process, suite, usage, anew=not last or _rhythm(last) != _rhythm(status))
        return None if before.counter < 0 or process == Process.of(status) else process, earlier, sums

    def totals_json(self) -> str:
        return self.sums.to_json()

    def to_json(self, totals_json: str = "") -> str:
        """Pass `totals_json` if it is at hand.

        The open span goes with the newest process, since a gateway of an earlier release may be reading the same store.
        """
        span, newest = self.open_span, None
        if span and self.report and not self.kept_process and self.suite in SUITES:
            newest = process_json(self.report, self.suite, span)
        if not newest:
            newest = process.to_json(span) if (process := self.process) else ""
        frames = f'"accepted":{self.accepted}'
        if self.rejected:
            for outcome, count in self.rejected.items():
                frames += f",{_quoted(outcome)}:{count}"
        return (
            f'{{"suite":{_quoted(self.suite)},"totals":{totals_json or self.sums.to_json()},'
            f'"processes":{{{newest}{self.earlier_processes}}},"history_hour":{self.history_hour},'
            f'"cloned_at":{"null" if self.cloned_at is None else self.cloned_at},'
            f'"enrolment":{_enrolment_json(self.enrolment)},"frames":{{{frames}}}}}'
        )

    @classmethod
    def from_row(cls, last_seen: int | None, report: bytes | None, details: str) -> "NodeHealth":
        """Raise if a cell is garbled, rather than let it fail later, at the node's next status or at a scrape."""
        fields = json.loads(details)
        totals, processes, frames = fields["totals"], fields["processes"], fields["frames"]
        for each in (totals, *processes.values()):
            check_totals(each)
        counts = (fields["history_hour"], *frames.values(), *(each["counter"] for each in processes.values()))
        require(type(fields["suite"]) is str, *map(_is_count, counts), *(int(name, 16) >= 0 for name in processes))
        require(*(instant is None or is_instant(instant) for instant in (last_seen, fields["cloned_at"])))
        status = None if report is None else _status(report)
        health = cls(last_seen, fields["suite"], report, status, Totals.from_dict(totals))
        health.history_hour, health.cloned_at = fields["history_hour"], fields["cloned_at"]
        health.accepted, health.rejected = frames.pop("accepted", 0), frames or None
        if processes:
            newest = processes.pop(name := next(iter(processes)))
            process, health.earlier_processes = Process.from_json(name, newest), as_earlier(processes)
            health.kept_process = None if status and process == Process.of(status) else process
            if newest.get("span"):
                health.open_span = since, until, backlog = newest["span"]
                require(is_instant(since), is_instant(until), _is_count(backlog))
        if fields["enrolment"] is not None:
            health.enrolment = Enrolment(*fields["enrolment"])
            require(list(map(type, health.enrolment)) == [str, bool, int, bool, str])
        return health


def _status(report: bytes) -> Status:
    return usual[0] if (usual := fast_status(pack([report], padded=False))) else decode_status(cbor.loads(report))


def _enrolment_json(enrolment: Enrolment | None) -> str:
    if enrolment is None:
        return "null"
    suite, revoked, since, rotating, handshake = enrolment
    return _enrolment_template(suite, revoked, rotating, handshake) % since


@lru_cache(256)
def _enrolment_template(suite: str, revoked: bool, rotating: bool, handshake: str) -> str:
    """Only the instant differs from node to node."""
    cells = [json.dumps(cell).replace("%", "%%") for cell in Enrolment(suite, revoked, 0, rotating, handshake).stored()]
    return f"[{','.join([*cells[:2], '%d', *cells[3:]])}]"


def reported_total(name: str, status: Status | None, totals: Mapping[str, Any]) -> int | None:
    """None for a count that the node does not report. A loss that it once reported stays."""
    is_absent = status and getattr(status, name) is None and not (name in LOSSES and totals[name])
    return None if is_absent else int(totals[name])


def is_instant(value: object) -> bool:
    return type(value) is int and value in INSTANTS


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**128


def check_totals(totals: dict[str, Any]) -> None:
    """Of a node or of a process, as they were stored."""
    counts = [totals[name] for name in COUNTS]
    for key, size in (("bytes", data_use.SIZE), ("counted", 3)):
        if key in totals:
            require(type(totals[key]) is list, len(totals[key]) == size)
            counts += totals[key]
    require(set(map(type, counts)) == {int}, min(counts) >= 0, max(counts) < 2**128)
    require(len(totals["round_trips"]) <= _MOST_SUITES, len(totals.get("steady", ())) <= _MOST_SUITES)
    for histogram in totals["round_trips"].values():
        require(len(histogram) == HISTOGRAM_SIZE, set(map(type, histogram)) == {int})
    for usage in totals.get("steady", {}).values():
        require(len(usage) == len(NO_USAGE), set(map(type, usage)) == {int})
