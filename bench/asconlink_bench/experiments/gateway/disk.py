"""What a gateway writes to its disk for a reading, at 30 a second, with and without the setting `sd_card`.

A new store flatters the figure, because all of its nodes share one page of each index. So each node first gets a past.
What still waits in the store's log at the end is counted too.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import psutil

from asconlink_bench.experiments.gateway.settings import Settings
from asconlink_bench.harness.processes import written_bytes
from asconlink_bench.harness.scratch import scratch_lab
from asconlink_bench.harness.simulated_fleet import SimulatedFleet
from asconlink_bench.results.targets import Figure
from asconlink_common.clock import Clock
from asconlink_common.errors import Failure
from asconlink_deploy.lab.local import Lab
from asconlink_gateway.store.rows import ID, NODE
from asconlink_gateway.store.sqlite.storage import SqliteStorage
from asconlink_gateway.store.writer import Changes, Report

log = logging.getLogger(__name__)

FIGURES = {
    "disk_written_bytes": Figure("30 nodes, a reading each second: written to the disk for one", "kB", 1000),
    "disk_sd_card_written_bytes": Figure("  with sd_card = true", "kB", 1000, most=3000),
}
_SETTINGS = {"disk_written_bytes": "", "disk_sd_card_written_bytes": "sd_card = true\n"}
_NODES, _INTERVAL = 30, 1.0
_PAST = 300  # readings and statuses of each node, which fill more than a page of an index
_TURN = 0.005


class _Station(NamedTuple):
    lab: Lab
    fleet: SimulatedFleet

    def written(self) -> int:
        return written_bytes(psutil.Process(self.lab.children["gateway"].process.pid))

    def delivered(self) -> int:
        return sum(member.delivered for member in self.fleet.members)

    def checkpoint(self) -> int:
        """Copy the log into the store, as the gateway will some time. Return how many bytes that wrote."""
        with closing(SqliteStorage(self.lab.site).writer()) as store:
            return _written_by(store.backend.empty_the_log)


def measure(settings: Settings) -> dict[str, float]:
    """Twice the duration is a minute by default, and so has one round of rollups in it."""
    names = [f"pi-{number}" for number in range(_NODES)]
    with ExitStack() as resources:
        stations = {key: resources.enter_context(_station(names, settings, line)) for key, line in _SETTINGS.items()}
        log.info("counting what two gateways write in %.0f s", 2 * settings.duration)
        _run(list(stations.values()), min(settings.duration, 3))  # the first has fallen behind meanwhile
        before = {}
        for key, station in stations.items():
            station.checkpoint()
            before[key] = station.written(), station.delivered()
        _run(list(stations.values()), 2 * settings.duration)
        results = {}
        for key, station in stations.items():
            written, readings = station.written() - before[key][0], station.delivered() - before[key][1]
            if not readings:
                raise Failure("a gateway acknowledged no reading", "try a longer --duration")
            results[key] = (written + station.checkpoint()) / readings
    return results


@contextmanager
def _station(names: Sequence[str], settings: Settings, setting: str) -> Iterator[_Station]:
    with scratch_lab(names, settings.suite) as lab, closing(SimulatedFleet(lab)) as fleet:
        fleet.gather(names, over=0, interval=_INTERVAL)
        fleet.run_until_all_deliver()
        lab.stop("gateway")
        _add_a_past(lab)
        with lab.site.settings_file.open("a") as file:
            file.write(setting)
        lab.start_gateway()
        fleet.run_until_all_settle(anew=True)
        yield _Station(lab, fleet)


def _add_a_past(lab: Lab) -> None:
    """Copies of each node's first reading, under the record ids before it, and of its status."""
    with closing(SqliteStorage(lab.site).writer(durable=False)) as store:
        firsts = {row[NODE]: row for _, *row in reversed(store.backend.readings_after(0, 100 * _NODES))}
        reports = [Report(node, health, False) for node, health in store.reader.health().items() if health.report]
        for ago in range(_PAST, 0, -1):
            rows = [(*row[:ID], row[ID] - ago, *row[ID + 1 :]) for row in firsts.values()]
            store.commit(Changes(Clock().utc() - 10_000 * ago, rows, reports=reports))


def _run(stations: Sequence[_Station], seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for station in stations:
            station.fleet.run(_TURN)


def _written_by(work: Callable[[], None]) -> int:
    before = psutil.Process().io_counters()
    work()
    after = psutil.Process().io_counters()
    return int(max(after.write_bytes - before.write_bytes, after.write_chars - before.write_chars))
