"""The gateway's counts, for each enrolled node and for all other topics together."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.protocol.status import Status
from asconlink_common.throttle import Throttle
from asconlink_gateway.clones import CloneWatch
from asconlink_gateway.health import NodeHealth
from asconlink_gateway.keys import Enrolment, NodeKey
from asconlink_gateway.peer import Link
from asconlink_gateway.queries import StoreReader

log = logging.getLogger(__name__)

STRANGER = ""


class Fleet:
    """Its keys come from the keystore alone, so no frame can make it grow."""

    def __init__(self) -> None:
        self.nodes = {STRANGER: NodeHealth()}
        self.served: Collection[str] = ()  # replaced whole at each change
        self.unsaved = {STRANGER}
        self.lately_heard: dict[str, int] = {}  # of these, only the time is unsaved
        self.unsaved_frames: Counter[str] = Counter()  # of all nodes, by outcome
        self.handshakes = self.expired_readings = 0
        self._log_limits = {outcome: Throttle(60, burst=3) for outcome in Outcome}

    def serve(self, keys: Mapping[str, NodeKey], store: StoreReader) -> None:
        """A node that is new here may have a past, with an earlier gateway or another one."""
        remembered = dict(store.health_of([name for name in keys if name not in self.nodes]))
        for name in self.nodes.keys() - keys.keys() - {STRANGER}:
            del self.nodes[name]
            self.unsaved.discard(name)
            self.lately_heard.pop(name, None)
        self.served = list(keys)
        for key in keys.values():
            if key.name not in self.nodes:
                self.nodes[key.name] = replace(remembered.get(key.name) or NodeHealth(), frames=Counter())
                self.unsaved.add(key.name)
            health = self.nodes[key.name]
            if health.enrolment != (enrolment := Enrolment.of(key)):
                health.enrolment = enrolment
                self.unsaved.add(key.name)
            if health.cloned_at is not None and health.cloned_at < key.since:  # that secret is gone
                health.cloned_at, health.clone_watch = None, CloneWatch()
                self.unsaved.add(key.name)

    def watch_for_clones(self, link: Link, status: Status, now: float, utc: int) -> None:
        node = link.route.node
        health = self.nodes[node]
        if (together := health.clone_watch.observe(status.process, link.alive_after(status, now), now)) is not None:
            was_cloned, health.cloned_at = health.is_cloned(utc), utc - round((now - together) * 1000)
            if health.is_cloned(utc) and not was_cloned:
                log.warning("clone alarm: two agents run as %s (hint: enroll --replace, and one name for each)", node)

    def heard(self, node: str, frames: int, utc: int) -> None:
        health = self.nodes[node]
        health.frames[Outcome.ACCEPTED] += frames
        self.unsaved_frames[Outcome.ACCEPTED] += frames
        health.last_seen = utc
        self.lately_heard[node] = utc

    def rejected(self, node: str, outcome: Outcome, now: float) -> None:
        frames = self.nodes[node].frames
        frames[outcome] += 1
        self.unsaved_frames[outcome] += 1
        self.unsaved.add(node)
        if self._log_limits[outcome].allows(now):
            log.warning("rejected a frame: node=%s outcome=%s count=%d", node or "(unknown)", outcome, frames[outcome])
