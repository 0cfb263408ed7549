"""Thousands of nodes in one process. Those with the same login share a connection, which no gateway can tell."""

import gc
import heapq
import logging
import math
import selectors
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from random import Random

from asconlink_bench.harness.packets import PUBLISH, SUBACK, BareConnection, topic_and_payload
from asconlink_bench.harness.simulated_node import Member
from asconlink_bench.harness.traffic import usual_readings
from asconlink_common.bundle import Bundle
from asconlink_common.clock import Clock
from asconlink_common.errors import Failure
from asconlink_common.login import Login
from asconlink_common.protocol.topics import hint_topic
from asconlink_common.readings import Reading
from asconlink_deploy.lab.local import Lab
from asconlink_node.settings import NodeSettings

_CLOCK = Clock()
_READINGS = 10_000  # that the nodes take in turn, since to make one costs more than to send it
_TIMEOUT = 300
_BURST = 100  # when it falls behind, so many send together. To wake the broker for each costs more than the packet


class _Line:
    """A connection, and the members on it."""

    def __init__(self, connection: BareConnection) -> None:
        self.connection = connection
        self.subscribing: deque[Member] = deque()
        self.by_topic: dict[str, Member] = {}


class SimulatedFleet:
    def __init__(self, lab: Lab) -> None:
        self.members: list[Member] = []
        self._lab, self._rng, self._hint = lab, Random(), hint_topic(lab.settings.prefix)
        self._readings = list(islice(usual_readings(self._rng), _READINGS))
        self._selector = selectors.DefaultSelector()
        self._lines: dict[Login, _Line] = {}
        self._timers: list[tuple[float, int, Member]] = []
        self._unsent: list[tuple[BareConnection, bytes]] = []
        self._tickets = count()  # of the timers, so that two of one time need not compare their members
        logging.getLogger("asconlink_node").setLevel(logging.ERROR)
        gc.disable()  # the nodes make no cycles, and a collection would stall all of them at once

    def close(self) -> None:
        self._selector.close()
        for line in self._lines.values():
            line.connection.close()
        gc.enable()

    def gather(self, names: Sequence[str], over: float, *, interval: float = math.inf, backlog: int = 0) -> None:
        """They come `over` so many seconds. Each samples at an `interval`, or keeps a `backlog` full."""
        self.gather_bundles(map(Bundle.load, map(self._lab.site.bundle_file, names)), over, interval, backlog)

    def gather_bundles(
        self,
        bundles: Iterable[Bundle],
        over: float,
        interval: float,
        backlog: int = 0,
        status_interval: float | None = None,
    ) -> None:
        settings, rng = NodeSettings(state=self._lab.site.folder, status_interval=status_interval), self._rng
        members = [Member(bundle, settings, self._some_readings(), rng) for bundle in bundles]
        began = _CLOCK.now()
        for member in members:
            member.interval, member.backlog = interval, backlog
            self._wake(member, began + rng.uniform(0, over))
        self.members += members
        self.run(over)

    def run(self, seconds: float) -> None:
        """Events keep their order when it falls behind: a timer fires after all that arrived before it was due."""
        end, timers = _CLOCK.now() + seconds, self._timers
        while True:
            next_due = min(timers[0][0], end) if timers else end
            ready = self._selector.select(max(next_due - _CLOCK.now(), 0))
            looked = _CLOCK.now()
            for key, _ in ready:
                self._receive(key.data)
            while timers and timers[0][0] <= looked:
                due, _, member = heapq.heappop(timers)
                if due != member.turn_due:
                    continue
                member.turn_due = math.inf
                if member.connection:
                    self._turn(member, _CLOCK.now())
                else:
                    self._join(member)
            self._send()
            if _CLOCK.now() >= end:
                return

    def run_until(self, holds: Callable[[], bool]) -> bool:
        end = _CLOCK.now() + _TIMEOUT
        while not holds() and _CLOCK.now() < end:
            self._lab.check_servers()
            self.run(0.1)
        return holds()

    def run_until_each(self, holds: Callable[[Member], bool]) -> bool:
        """Until it has held for each member once. To ask all of them every time would hold a large fleet up."""
        waiting = list(self.members)

        def none_waits() -> bool:
            while waiting and holds(waiting[-1]):
                waiting.pop()
            return not waiting

        return self.run_until(none_waits)

    def run_until_all_deliver(self, more_than: Mapping[Member, int] | None = None) -> None:
        before = more_than or {member: member.delivered for member in self.members}
        if not self.run_until_each(lambda member: member.delivered > before[member]):
            raise Failure(f"some nodes delivered nothing for {_TIMEOUT} s")

    def run_until_all_settle(self, *, anew: bool = False) -> None:
        """Until each has had an ack, of a status at least, that left none of its readings waiting."""
        since = _CLOCK.now() if anew else -math.inf
        if not self.run_until_each(lambda member: member.settled_at > since):
            raise Failure(f"some nodes had no ack for {_TIMEOUT} s")

    def finish(self) -> int:
        """Stop sampling and wait for the last acks. Return how many readings there were."""
        for member in self.members:
            member.sample_due = math.inf
        self.run_until_each(lambda member: not member.core.outbox)
        return sum(member.sampled for member in self.members)

    def _some_readings(self) -> Iterator[Reading]:
        readings = self._readings
        return (readings[place % _READINGS] for place in count(self._rng.randrange(_READINGS)))

    def _join(self, member: Member) -> None:
        if not (line := self._lines.get(member.login)):
            line = self._lines[member.login] = _Line(BareConnection(self._lab.settings.broker, member.login))
            self._selector.register(line.connection.socket, selectors.EVENT_READ, line)
        line.connection.subscribe(member.route.down, self._hint)
        line.subscribing.append(member)

    def _receive(self, line: _Line) -> None:
        for kind, body in line.connection.receive():
            now = _CLOCK.now()
            if kind == PUBLISH:
                topic, frame = topic_and_payload(body)
                for member in line.by_topic.values() if topic == self._hint else (line.by_topic[topic],):
                    member.receive(topic, frame, now)
                    self._turn(member, now)
            elif kind == SUBACK:
                member = line.subscribing.popleft()
                line.by_topic[member.route.down], member.connection = member, line.connection
                if member.interval < math.inf:
                    member.sample_due = now + self._rng.uniform(0, member.interval)
                member.core.client.connected(now)
                self._turn(member, now)

    def _turn(self, member: Member, now: float) -> None:
        self._wake(member, member.turn(now, self._unsent))
        if len(self._unsent) >= _BURST:
            self._send()

    def _send(self) -> None:
        for connection, packets in self._unsent:
            connection.send(packets)
        self._unsent.clear()

    def _wake(self, member: Member, due: float) -> None:
        if due < member.turn_due:
            member.turn_due = due
            heapq.heappush(self._timers, (due, next(self._tickets), member))
