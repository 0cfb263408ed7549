"""One node of a simulated fleet: the agent's own logic, with its handshakes, statuses and retries, but no disk."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from asconlink_bench.harness.packets import BareConnection, publish_packet
from asconlink_common.bundle import Bundle
from asconlink_common.protocol.frames import DATA
from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.readings import Reading
from asconlink_node.core import Core
from asconlink_node.outbox import Entry, Outbox
from asconlink_node.settings import NodeSettings
from asconlink_node.sources.source import Sample

_DAY = 86_400


class _MemoryOutbox(Outbox):
    """It is never flushed, so it needs no file."""

    def __init__(self, path: Path, capacity: int) -> None:
        super().__init__(path, capacity, in_memory=True)

    def add(self, entry: Entry, sampled_at: float, *, repeatable: bool = False) -> None:
        self.last_id = entry.record_id
        super().add(entry, sampled_at, repeatable=repeatable)


class Member:
    """It samples at an `interval`, or keeps a `backlog` full."""

    def __init__(self, bundle: Bundle, settings: NodeSettings, readings: Iterator[Reading], rng: Random) -> None:
        self.core = Core(bundle, settings, "a boot", self._vitals, rng, _MemoryOutbox)
        self.core.reporter.journal = rng.getrandbits(63)
        self._board, self._started, self._rng = rng.getrandbits(48), time.monotonic() - _DAY, rng
        self.name, self.login, self.route = bundle.node, bundle.login, bundle.route
        self.connection: BareConnection | None = None
        self.sampled = self.backlog = 0
        self.sample_due = self.turn_due = self.interval = math.inf
        self.settled_at = -math.inf  # when an ack last left it without a reading that waits
        self._up, self._readings = bundle.route.up, readings

    @property
    def delivered(self) -> int:
        return self.sampled - len(self.core.outbox)

    def has_sampled(self, record_id: int) -> bool:
        assert isinstance(self.core.outbox, _MemoryOutbox)
        return bool(self.sampled) and (self.core.outbox.last_id - record_id) % 2**64 < self.sampled

    def turn(self, now: float, unsent: list[tuple[BareConnection, bytes]]) -> float:
        """Do what is due, and return when more will be."""
        assert self.connection
        client, outbox = self.core.client, self.core.outbox
        if now >= self.sample_due:
            self.sample_due += self.interval
            self._sample(now)
        while self.backlog and len(outbox) < self.backlog:
            self._sample(now)
        if outbox or now >= (due := client.due):
            if frames := client.poll(now):
                unsent.append((self.connection, b"".join([publish_packet(self._up, frame) for frame in frames])))
            due = client.due
        return min(self.sample_due, due)

    def receive(self, topic: str, frame: bytes, now: float) -> None:
        outcome = self.core.client.receive(topic, frame, now)
        if outcome is Outcome.ACCEPTED and frame.startswith(DATA) and not self.core.outbox:
            self.settled_at = now

    def _sample(self, now: float) -> None:
        self.core.collector.add_live(Sample(next(self._readings)), now, 0, expendable=False)
        self.sampled += 1

    def _vitals(self) -> dict[str, object]:
        """A Pi's, after a day. They change as its do, or a gateway could get away with storing less."""
        uptime, noise = time.monotonic() - self._started, self._rng.getrandbits(8)
        return {
            "uptime_s": int(uptime),
            "cpu_us": int(2000 * uptime),
            "memory_bytes": 39_000_000 + 4096 * (noise & 3),
            "board": self._board,
            "temperature_mc": 45_000 + 20 * noise,
            "throttled": 0,
            "gaps": 0,
            "sources": {"bme280": 0},
            "sent_bytes": int(60 * uptime),
            "received_bytes": int(35 * uptime),
        }
