"""The gateway's counts, for each enrolled node and for all other topics together.

The server reports each frame and each commit here. Counts that need not be durable at once are collected, and saved
with the next heartbeat.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.protocol.status import Status
from asconlink_common.throttle import Throttle
from asconlink_gateway.keys.key import Enrolment, NodeKey
from asconlink_gateway.link.clones import Life
from asconlink_gateway.link.peer import Link
from asconlink_gateway.monitoring.health import FATES, NodeHealth
from asconlink_gateway.monitoring.snapshot import Figures
from asconlink_gateway.monitoring.sums import Sums, add_up
from asconlink_gateway.store.reader import StoreReader
from asconlink_gateway.store.rows import HOUR_MS
from asconlink_gateway.store.writer import Report, Unsaved

log = logging.getLogger(__name__)

UNKNOWN_NODES = ""  # the name under which all that are not enrolled are counted
_FATES = {fate: position for position, fate in enumerate(FATES)}


class Fleet:
    """Its keys come from the keystore alone, so no frame can make it grow."""

    def __init__(self) -> None:
        self.nodes = {UNKNOWN_NODES: NodeHealth()}  # replaced whole when a node comes or goes
        self.served: Collection[str] = ()  # replaced whole at each change
        self._changed = {UNKNOWN_NODES}
        self._lately_heard: dict[str, int] = {}  # of these, only the time is unsaved
        self._unsaved_accepted = 0
        self._unsaved_rejections: Counter[tuple[str, str]] = Counter()  # by node and outcome
        self.handshakes = self.expired_readings = 0
        self._inherited: Sums = Counter()
        self._log_limits = {outcome: Throttle(60, burst=3) for outcome in Outcome}

    def serve(self, keys: Mapping[str, NodeKey], store: StoreReader) -> None:
        """A node that is new here may have a past, with an earlier gateway or another one."""
        new = [name for name in keys if name not in self.nodes]
        gone = self.nodes.keys() - keys.keys() - {UNKNOWN_NODES}
        if new or gone:
            self._exchange(new, dict(store.health_of(new)), gone)
        self.served = list(keys)
        self.note_keys(keys.values())

    def note_keys(self, keys: Iterable[NodeKey]) -> None:
        """Of nodes that it serves already."""
        for key in keys:
            health = self.nodes[key.name]
            if health.enrolment != (enrolment := Enrolment.of(key)):
                # Not by comparing the alarm's time with the secret's, since the clock may have been wrong for either.
                if health.enrolment and health.enrolment.since != enrolment.since:  # that secret is gone
                    health.cloned_at = health.life = None
                self._changed.add(key.name)
            health.enrolment = enrolment  # which shares its parts with the key

    def _exchange(self, new: Iterable[str], remembered: Mapping[str, NodeHealth], gone: Collection[str]) -> None:
        nodes, inherited = self.nodes.copy(), self._inherited.copy()
        inherited.subtract(add_up(map(nodes.pop, gone)))
        for name in gone:
            self._changed.discard(name)
            self._lately_heard.pop(name, None)
        for name in new:
            health = nodes[name] = remembered.get(name) or NodeHealth()
            if health.rejected:  # `status` shows those since the gateway's start
                self._changed.add(name)
            health.accepted, health.rejected = 0, None
        inherited.update(add_up(remembered.values()))
        self.nodes, self._inherited = nodes, inherited

    def reports(self, statuses: Iterable[tuple[Link, Status, bytes]], utc: int) -> list[Report]:
        """What the statuses would make of their nodes' health. It counts only once it is committed."""
        reports, latest, hour = [], dict[str, NodeHealth](), utc // HOUR_MS
        for link, status, report in statuses:
            before = latest.get(node := link.route.node) or self.nodes[node]
            if health := before.after(status, report, link.session.suite, hour):
                latest[node] = health
                reports.append(Report(node, health, hour != before.history_hour, health.extend_span(before, utc)))
        return reports

    def count(self, readings: Mapping[tuple[str, str, str], int], reports: Iterable[Report]) -> None:
        """Take in the result of a commit."""
        nodes = self.nodes
        for node, health, _, _ in reports:
            nodes[node] = health
            self._changed.discard(node)  # all of its health was stored with the status
            self._lately_heard.pop(node, None)
        for (node, kind, outcome), count in readings.items():
            nodes[node].fates[_FATES[kind, outcome]] += count

    def unsaved(self) -> Unsaved:
        healths = {node: self.nodes[node] for node in self._changed}
        frames = +Counter[str]({Outcome.ACCEPTED: self._unsaved_accepted})
        for (_, outcome), count in self._unsaved_rejections.items():
            frames[outcome] += count
        return Unsaved(healths, self._lately_heard, frames, self._unsaved_rejections, self._last_reported)

    def _last_reported(self, node: str) -> int:
        return span[1] if (span := self.nodes[node].open_span) else 0

    def mark_saved(self) -> None:
        self._changed, self._lately_heard, self._unsaved_accepted = set(), {}, 0
        self._unsaved_rejections = Counter()

    def figures(self, utc: int) -> Figures:
        return Figures(self.nodes, self._inherited, utc)

    def watch_for_clones(self, link: Link, status: Status, now: float, utc: int) -> None:
        health, alive_after = self.nodes[node := link.route.node], link.alive_after(status, now)
        if not (life := health.life):
            life = health.life = Life(status.process, now, alive_after)
        elif life.process != status.process:
            life = health.life = life.turn_to(status.process, alive_after, now)
        if (together := life.extend(alive_after)) is not None:
            was_cloned, health.cloned_at = health.is_cloned(utc), utc - round((now - together) * 1000)
            self._changed.add(node)
            if health.is_cloned(utc) and not was_cloned:
                log.warning("clone alarm: two agents run as %s (hint: enroll --replace, and one name for each)", node)

    def heard(self, node: str, frames: int, utc: int) -> None:
        health = self.nodes[node]
        health.accepted += frames
        self._unsaved_accepted += frames
        health.last_seen = utc
        self._lately_heard[node] = utc

    def rejected(self, node: str, outcome: Outcome, now: float) -> None:
        health = self.nodes[node]
        frames = dict(health.rejected or ())
        frames[outcome] = frames.get(outcome, 0) + 1
        health.rejected = frames
        self._unsaved_rejections[node, outcome] += 1
        self._changed.add(node)
        if self._log_limits[outcome].allows(now):
            log.warning("rejected a frame: node=%s outcome=%s count=%d", node or "(unknown)", outcome, frames[outcome])
