"""Thousands of nodes in one process. Each runs the agent's own logic, on a connection of its own, without a disk."""

import gc
import heapq
import logging
import math
import selectors
from collections.abc import Callable, Sequence
from random import Random

from paho.mqtt.client import MQTTMessage

from asconlink_bench.gateway.traffic import usual_readings
from asconlink_common.bundle import Bundle
from asconlink_common.clock import Clock
from asconlink_common.errors import Failure
from asconlink_common.mqtt import new_client, subscribe_on_connect
from asconlink_common.protocol.topics import hint_topic
from asconlink_deploy.lab import Lab
from asconlink_node.core import Core
from asconlink_node.outbox import Entry, Outbox
from asconlink_node.settings import NodeSettings
from asconlink_node.sources.source import Sample

_CLOCK = Clock()
_VITALS = {"uptime_s": 86_400, "cpu_us": 170_000_000, "memory_bytes": 39_000_000, "sources": {"bme280": 0}}
# Sockets and timers take turns, so that a rush of one does not starve the other.
_TIMERS_PER_TURN = 200
_JOINING_TOGETHER = 50
_KEEPALIVE = 3600
_PATIENCE = 300


class _MemoryOutbox(Outbox):
    """It is never flushed, so it needs no file."""

    def _load(self) -> None:
        pass

    def add(self, entry: Entry, sampled_at: float, *, from_file: bool = False) -> None:
        self.last_id = entry.record_id
        super().add(entry, sampled_at, from_file=from_file)


class Member:
    def __init__(self, lab: Lab, name: str, rng: Random) -> None:
        bundle = Bundle.load(lab.site.bundle_file(name))
        self.core = Core(bundle, NodeSettings(state=lab.site.folder), "a boot", lambda: _VITALS, rng, _MemoryOutbox)
        self.name, self.sampled, self.backlog = name, 0, 0
        self.sample_due = self.turn_due = self.interval = math.inf
        self._up, self._readings = bundle.route.up, usual_readings(rng)
        self.client = new_client(bundle.login)
        subscribe_on_connect(self.client, [bundle.route.down, hint_topic(bundle.prefix)])
        self.client.on_subscribe = lambda *_: self.core.client.connected(_CLOCK.now())
        self.client.on_message = self._receive
        self.client.connect(*lab.settings.broker, keepalive=_KEEPALIVE)

    @property
    def delivered(self) -> int:
        return self.sampled - len(self.core.outbox)

    def has_sampled(self, record_id: int) -> bool:
        assert isinstance(self.core.outbox, _MemoryOutbox)
        return bool(self.sampled) and (self.core.outbox.last_id - record_id) % 2**64 < self.sampled

    def turn(self) -> float:
        """Do what is due, and return when more will be."""
        now = _CLOCK.now()
        if now >= self.sample_due:
            self.sample_due += self.interval
            self._sample(now)
        while len(self.core.outbox) < self.backlog:
            self._sample(now)
        for frame in self.core.client.poll(now):
            self.client.publish(self._up, frame)
        return min(self.sample_due, self.core.client.due)

    def _sample(self, now: float) -> None:
        self.core.collector.add_live(Sample(next(self._readings)), now, 0, expendable=False)
        self.sampled += 1

    def _receive(self, _client: object, _data: object, message: MQTTMessage) -> None:
        self.core.client.receive(message.topic, bytes(message.payload), _CLOCK.now())


class Crowd:
    def __init__(self, lab: Lab) -> None:
        self.members: list[Member] = []
        self._lab, self._rng = lab, Random()
        self._selector = selectors.DefaultSelector()
        self._timers: list[tuple[float, int]] = []
        logging.getLogger("asconlink_node").setLevel(logging.ERROR)

    def close(self) -> None:
        self._selector.close()
        for member in self.members:
            member.client.disconnect()

    def gather(self, names: Sequence[str], over: float, *, interval: float = math.inf, backlog: int = 0) -> None:
        """They come evenly `over` so many seconds. Each samples at an `interval`, or keeps a `backlog` full."""
        began = _CLOCK.now()
        for place, name in enumerate(names):
            if place % _JOINING_TOGETHER == 0:
                self.run(began + over * place / len(names) - _CLOCK.now())
            member = Member(self._lab, name, self._rng)
            member.interval, member.backlog = interval, backlog
            member.sample_due = _CLOCK.now() + self._rng.uniform(0, interval) if interval < math.inf else math.inf
            self._selector.register(member.client.socket(), selectors.EVENT_READ, len(self.members))  # type: ignore[arg-type]
            self.members.append(member)
            gc.freeze()  # a full collection would stall every node at once

    def run(self, seconds: float) -> None:
        end = _CLOCK.now() + seconds
        while True:
            next_due = min(self._timers[0][0], end) if self._timers else end
            for key, _ in self._selector.select(max(next_due - _CLOCK.now(), 0)):
                client = self.members[key.data].client
                if client.loop_read() or (client.want_write() and client.loop_write()):
                    raise Failure("the broker dropped a node's connection", "check its limit of open files")
                self._turn(key.data)
            for _ in range(_TIMERS_PER_TURN):
                if not self._timers or self._timers[0][0] > _CLOCK.now():
                    break
                due, place = heapq.heappop(self._timers)
                if due == self.members[place].turn_due:
                    self.members[place].turn_due = math.inf
                    self._turn(place)
            if _CLOCK.now() >= end:
                return

    def run_until(self, holds: Callable[[], bool]) -> bool:
        end = _CLOCK.now() + _PATIENCE
        while not holds() and _CLOCK.now() < end:
            self._lab.check_servers()
            self.run(0.25)
        return holds()

    def run_until_all_deliver(self) -> None:
        before = [(member, member.delivered) for member in self.members]
        if not self.run_until(lambda: all(member.delivered > count for member, count in before)):
            raise Failure(f"some nodes delivered nothing for {_PATIENCE} s")

    def finish(self) -> int:
        """Stop sampling and wait for the last acks. Return how many readings there were."""
        for member in self.members:
            member.sample_due = math.inf
        self.run_until(lambda: not any(member.core.outbox for member in self.members))
        return sum(member.sampled for member in self.members)

    def _turn(self, place: int) -> None:
        member = self.members[place]
        if (due := member.turn()) < member.turn_due:
            member.turn_due = due
            heapq.heappush(self._timers, (due, place))
