"""`bench gateway`: what a real gateway costs beside bare paho, and how it bears overload and a large fleet."""

from collections.abc import Sequence
from typing import Any

from asconlink_bench.experiments.gateway import large_fleet, latency, overload, throughput
from asconlink_bench.results.targets import MIB, Figure, judge, tabulate

_US = 1e-6
_FIGURES = {
    "paho_cpu_seconds": Figure("bare paho, MQTT 5 and QoS 1: CPU a message", "µs", _US),
    "single_cpu_seconds": Figure("one reading a frame: gateway CPU a reading", "µs", _US),
    "single_cpu_ratio": Figure("  as a share of paho's", "%", 0.01, most=1 / 2),
    "single_readings_a_second": Figure("  readings a second"),
    "packed_cpu_seconds": Figure("packed backlog: gateway CPU a reading", "µs", _US),
    "packed_cpu_ratio": Figure("  as a share of paho's", "%", 0.01, most=1 / 8),
    "packed_readings_a_second": Figure("  readings a second"),
    "echo_seconds": Figure("bare paho echo: median round trip", "µs", _US),
    "probe_seconds": Figure("probe: median round trip", "µs", _US),
    "probe_ratio": Figure("  against the echo", "x", most=1.5),
    "overload_readings_a_second": Figure("a tenth of a core: readings a second"),
    "overload_goodput_ratio": Figure("  readings a CPU second, against a whole core", "x", least=0.5),
    "overload_duplicate_share": Figure("  readings that came again", "%", 0.01),
    "overload_starved_nodes": Figure("  nodes that delivered nothing", most=0),
    "overload_growth_bytes": Figure("  growth of the gateway's peak memory", "MiB", MIB, most=10 * MIB),
    "fleet_readings": Figure("large fleet: readings sent"),
    "fleet_lost": Figure("  lost", most=0),
    "fleet_cpu_share": Figure("  gateway CPU, of one core", "%", 0.01),
    "fleet_memory_bytes": Figure("  peak memory", "MiB", MIB, most=300 * MIB),
    "fleet_scrape_seconds": Figure("  slowest /metrics", "s", most=2),
    "fleet_return_seconds": Figure("  all nodes deliver again after SIGKILL", "s", most=60),
}


def measure(
    parts: Sequence[str], nodes: int, frames: int, probes: int, fleet: int, duration: float, suite: str
) -> dict[str, Any]:
    experiments = {
        "cpu": lambda: throughput.measure(nodes, frames, suite),
        "probe": lambda: latency.measure(probes, suite),
        "overload": lambda: overload.measure(nodes, duration, suite),
        "fleet": lambda: large_fleet.measure(fleet, duration, suite),
    }
    if "fleet" in parts:
        large_fleet.check_open_files(fleet)
    return judge(_FIGURES, {key: value for part in parts for key, value in experiments[part]().items()})


def describe(record: dict[str, Any]) -> str:
    return tabulate(_FIGURES, record["results"])
