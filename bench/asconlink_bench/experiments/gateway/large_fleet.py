"""One gateway and thousands of nodes, each with a reading and a status every 10 s. It is killed on the way."""

import logging
import time
from contextlib import closing

import psutil

from asconlink_bench.experiments.gateway import steady
from asconlink_bench.experiments.gateway.settings import Settings
from asconlink_bench.harness.prepared_hellos import PreparedHellos
from asconlink_bench.harness.processes import cpu_seconds
from asconlink_bench.harness.releases import lab_of
from asconlink_bench.harness.simulated_fleet import SimulatedFleet
from asconlink_bench.results.targets import MIB, Figure
from asconlink_common import children
from asconlink_common.bundle import Bundle
from asconlink_common.errors import BadInput
from asconlink_deploy.lab.local import Lab

log = logging.getLogger(__name__)

FIGURES = {
    "fleet_readings": Figure("large fleet: readings sent"),
    "fleet_lost": Figure("  lost", most=0),
    "fleet_memory_bytes": Figure("  peak memory", "MiB", MIB, most=300 * MIB),
    "fleet_cpu_share": Figure("  gateway CPU, of one core", "%", 0.01),
    "fleet_nodes_cpu_share": Figure("    the simulated nodes'", "%", 0.01),
    "fleet_against_cpu_share": Figure("    the other release", "%", 0.01),
    "fleet_cpu_against_ratio": Figure("    as a share of the other release's", "%", 0.01, most=1 / 4),
    "fleet_scrape_seconds": Figure("  slowest /metrics", "s", most=2),
    "fleet_against_scrape_seconds": Figure("    the other release", "s"),
    "fleet_scrape_against_ratio": Figure("    as a share of the other release's", "%", 0.01, most=0.333),
    "fleet_resume_seconds": Figure("  after SIGKILL, all have delivered what they held", "s"),
    "fleet_resume_nodes_seconds": Figure("    the simulated nodes' CPU meanwhile", "s"),
    "fleet_against_resume_seconds": Figure("    the other release", "s"),
    "fleet_resume_against_ratio": Figure("    as a share of the other release's", "%", 0.01, most=1 / 2),
    "fleet_resume_cpu_seconds": Figure("  the gateway's CPU from its start until then", "s"),
    "fleet_against_resume_cpu_seconds": Figure("    the other release", "s"),
    "fleet_resume_cpu_against_ratio": Figure("    as a share of the other release's", "%", 0.01),
    "fleet_return_seconds": Figure("  all have delivered a reading, of one each 10 s", "s", most=60),
    "fleet_against_return_seconds": Figure("    the other release", "s"),
}
_COMPARED = {"cpu": "share", "scrape": "seconds", "resume": "seconds", "resume_cpu": "seconds"}
_INTERVAL = 10
_SPARE_FILES = 100
_SCRAPES = 3
_HELLOS = 3  # that a node is likely to need after the kill


def check(settings: Settings) -> None:
    if (limit := children.allow_open_files()) < (nodes := settings.fleet) + _SPARE_FILES:
        raise BadInput(f"{nodes} nodes need more open files than the limit of {limit}", "lower --fleet, or raise it")


def measure(settings: Settings) -> dict[str, float]:
    results = _measure(None, settings)
    if settings.against:
        other = _measure(settings.against, settings)
        results["fleet_against_return_seconds"] = other["fleet_return_seconds"]
        for what, unit in _COMPARED.items():
            results[f"fleet_against_{what}_{unit}"] = theirs = other[f"fleet_{what}_{unit}"]
            results[f"fleet_{what}_against_ratio"] = results[f"fleet_{what}_{unit}"] / theirs
    return results


def _measure(release: str | None, settings: Settings) -> dict[str, float]:
    log.info("enrolling %d nodes%s", settings.fleet, " with the other release" if release else "")
    names = [f"pi-{number}" for number in range(settings.fleet)]
    with lab_of(release, names, settings.suite) as lab, closing(SimulatedFleet(lab)) as fleet:
        log.info("connecting them")
        bundles = [Bundle.load(lab.site.bundle_file(name)) for name in names]
        hellos = PreparedHellos(bundles, _HELLOS)
        fleet.gather_bundles(bundles, over=_INTERVAL * round(len(names) / 5000), interval=_INTERVAL)
        fleet.run_until_all_settle()
        log.info("all deliver; going on for %.0f s", settings.duration)
        before = steady.usage(lab, fleet, settings.duration, _SCRAPES)
        with hellos.in_use():
            results = _kill(lab, fleet)
        longer = 2 * settings.duration  # by default a minute, in which the gateway makes its rollups once
        log.info("all deliver again; going on for %.0f s", longer)
        after = steady.usage(lab, fleet, longer, 2 * _SCRAPES)
        results["fleet_readings"], results["fleet_lost"] = steady.sent_and_lost(lab, fleet)
    return results | {f"fleet_{key}": max(both) for key, *both in zip(steady.Usage._fields, before, after, strict=True)}


def _kill(lab: Lab, fleet: SimulatedFleet) -> dict[str, float]:
    """Both times count from the new gateway's start. The second has a floor, since it waits for nodes to sample."""
    log.info("killing the gateway")
    lab.kill("gateway")
    fleet.run(1)  # for the last acks that it sent
    began, delivered = time.monotonic(), {member: member.delivered for member in fleet.members}
    own_cpu = time.process_time()
    lab.start_gateway()
    fleet.run_until_all_settle(anew=True)
    results = {
        "fleet_resume_seconds": time.monotonic() - began,
        "fleet_resume_nodes_seconds": time.process_time() - own_cpu,
        "fleet_resume_cpu_seconds": cpu_seconds(psutil.Process(lab.children["gateway"].process.pid)),
    }
    fleet.run_until_all_deliver(more_than=delivered)
    return results | {"fleet_return_seconds": time.monotonic() - began}
