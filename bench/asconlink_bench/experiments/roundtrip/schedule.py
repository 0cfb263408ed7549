"""Sends probes at fixed times, whether or not the earlier ones were answered, so that no stall is hidden."""

import random
import select
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import count, product

from asconlink_bench.experiments.roundtrip.senders import Sender, bytes_written
from asconlink_bench.harness.progress import Progress
from asconlink_bench.results.runs import Journal
from asconlink_bench.results.samples import Probe
from asconlink_deploy.lab.local import Lab

# A probe that is not answered by then is lost.
TIMEOUT = 10.0
_TIMEOUT_WHEN_STOPPED = 2.0
# The timer's own lateness is not the link's. Beyond this, the sender was held up, and the delay counts.
_TIMER_SLACK = 0.001
_HOUSEKEEPING_INTERVAL = 0.25


class Schedule:
    def __init__(self, senders: Mapping[str, Sender], journal: Journal, lab: Lab | None) -> None:
        self._lab = lab
        self._senders, self._journal, self._settings = senders, journal, journal.record["settings"]
        self._flying: dict[tuple[str, int], Probe] = {}
        self._answered_at: dict[tuple[str, int], float] = {}
        self._housekeeping_due = -self._settings["warm_up"]
        self._sent = self._lost = 0

    def run(self, stop: threading.Event) -> bool:
        """Return False if it was stopped before its end."""
        duration, slot = self._settings["duration"], 1 / self._settings["rate"]
        first = -int(self._settings["warm_up"] / slot)
        self._journal.start_clock(first * slot)
        with closing(Progress(duration)) as progress:
            for number, (name, size) in zip(count(first), self._turns()):
                if (due := number * slot) >= duration or stop.is_set():
                    break
                self._probe(name, size, due, slot, stop)
                progress.show(due, f"{self._sent:,} probes, {self._lost:,} lost")
        finished = not stop.is_set()
        deadline = self._journal.elapsed + (TIMEOUT if finished else _TIMEOUT_WHEN_STOPPED)
        while self._flying and self._journal.elapsed < deadline:
            self._listen(self._journal.elapsed + 0.05)
            self._settle(self._journal.elapsed - TIMEOUT)
        self._settle(deadline)
        return finished

    def _turns(self) -> Iterator[tuple[str, int]]:
        """Every suite and size once, in a new order each time, so that none always follows the same other."""
        turns, rng = list(product(self._senders, self._settings["sizes"])), random.Random(0)
        while True:
            rng.shuffle(turns)
            yield from turns

    def _probe(self, name: str, size: int, due: float, slot: float, stop: threading.Event) -> None:
        sender = self._senders[name]
        before = bytes_written(sender.connection)
        self._listen(due, stop)
        began = now if (now := self._journal.elapsed) - due < _TIMER_SLACK else due
        key = name, sender.send(size)
        self._listen(due + slot / 2, stop)  # on a quick link, all else is done after the ack
        after = bytes_written(sender.connection)
        wire_bytes = after - before if before is not None and after is not None and after > before else None
        encrypt_s, decrypt_s = sender.time_cipher(size)
        if due >= 0:  # the warm-up is over
            self._flying[key] = Probe(began, name, size, encrypt_s, decrypt_s, None, wire_bytes)
            self._sent += 1
        self._settle(self._journal.elapsed - TIMEOUT)

    def _listen(self, until: float, stop: threading.Event | None = None) -> None:
        while True:
            lines = {name: each.connection.socket for name, each in self._senders.items()}
            wait = min(max(until - self._journal.elapsed, 0), _HOUSEKEEPING_INTERVAL)
            # Unlike `poll`, `select` can wait for less than a millisecond.
            ready = select.select([line for line in lines.values() if line], [], [], wait)[0]
            housekeeping = not ready and self._journal.elapsed >= self._housekeeping_due
            for name, sender in self._senders.items():
                if housekeeping or lines[name] in ready:
                    numbers, now = sender.answered(), self._journal.elapsed
                    self._answered_at.update({(name, number): now for number in numbers})
            if housekeeping:
                self._housekeeping_due = self._journal.elapsed + _HOUSEKEEPING_INTERVAL
                self._journal.flush()
                if self._lab:
                    self._lab.check_servers()
            if self._journal.elapsed >= until or (stop and stop.is_set()):
                return

    def _settle(self, lost_before: float) -> None:
        answers, self._answered_at = self._answered_at, {}
        for key, answered_at in answers.items():
            if probe := self._flying.pop(key, None):
                self._journal.add([probe._replace(round_trip_s=answered_at - probe.elapsed_s)])
        while self._flying and self._flying[oldest := next(iter(self._flying))].elapsed_s < lost_before:
            self._journal.add([self._flying.pop(oldest)])
            self._lost += 1
