"""The gateway's side of a soak: it keeps the servers up, and tells what they rejected and stored."""

import logging
from collections import Counter, defaultdict
from contextlib import suppress

import psutil

from asconlink_bench.results.runs import Journal
from asconlink_bench.results.samples import Rejection
from asconlink_common.protocol.outcomes import Outcome
from asconlink_deploy.lab.local import Lab
from asconlink_gateway.store.opening import storage_of

log = logging.getLogger(__name__)


class Servers:
    """It reads the store, because a scrape would add to the gateway's own figures."""

    def __init__(self, lab: Lab, journal: Journal) -> None:
        self._lab, self._journal, self._store = lab, journal, storage_of(lab.site).reader()
        self._rejected: Counter[tuple[str, str]] = Counter()
        self._mosquitto: psutil.Process | None = None

    def close(self) -> None:
        self._store.close()

    def revive(self) -> None:
        for name, child in list(self._lab.children.items()):
            if not child.running:
                log.warning("%s; it is started again", child.failure())
                self._lab.restart(name)

    def pids(self) -> dict[tuple[str, str], int]:
        pids = {("gateway", "gateway"): self._lab.children["gateway"].process.pid}
        if (launcher := self._lab.children.get("broker")) and not (self._mosquitto and self._mosquitto.is_running()):
            with suppress(psutil.Error):
                self._mosquitto = next(iter(psutil.Process(launcher.process.pid).children()), None)
        return pids | ({("broker", "broker"): self._mosquitto.pid} if self._mosquitto else {})

    def note_rejections(self) -> None:
        elapsed = round(self._journal.elapsed, 3)
        for node, health in self._store.health().items():
            for outcome, frames in health.frames.items():
                before, self._rejected[node, outcome] = self._rejected[node, outcome], frames
                if outcome != Outcome.ACCEPTED and frames != before:  # a new gateway counts from 0
                    self._journal.add([Rejection(elapsed, node, outcome, frames - before * (frames > before))])

    @property
    def last_row_id(self) -> int:
        return self._store.last_row_id()

    def stop(self) -> dict[str, list[tuple[str, int]]]:
        """Return each node's runs of consecutive ids among its simulated readings: the first in hex, and how many."""
        self._lab.stop("gateway")  # it saves its last counts
        self.note_rejections()
        runs: dict[str, list[range]] = defaultdict(list)
        for node, number in self._store.simulated_ids():
            joins = runs[node] and runs[node][-1].stop == number
            runs[node].append(range(runs[node].pop().start if joins else number, number + 1))
        return {node: [(f"{run.start:016x}", len(run)) for run in each] for node, each in runs.items()}
