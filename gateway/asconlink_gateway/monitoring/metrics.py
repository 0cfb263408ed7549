"""The gateway's figures in Prometheus's terms."""

import platform
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from asconlink_common.clock import Clock
from asconlink_common.version import VERSION
from asconlink_gateway.monitoring.fleet_metrics import fleet_series
from asconlink_gateway.monitoring.node_metrics import node_series
from asconlink_gateway.monitoring.snapshot import Snapshot


def scrape(snapshot: Snapshot, *, summed: bool = False) -> Iterator[bytes]:
    """The text of /metrics, in pieces."""
    registry = CollectorRegistry(auto_describe=False)
    ProcessCollector(registry=registry)
    registry.register(_GatewayCollector(snapshot))
    yield generate_latest(registry)
    figures = snapshot.nodes
    yield from fleet_series(figures, snapshot.link) if summed else node_series(figures.nodes, figures.utc)


class _GatewayCollector(Collector):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def collect(self) -> Iterator[Metric]:
        now = self._snapshot
        build = GaugeMetricFamily("asconlink_build_info", "The gateway's version.", labels=["version", "python"])
        build.add_metric([VERSION, platform.python_version()], 1)
        yield build
        for name, text, count in (
            ("handshakes", "HELLOs that were answered.", now.handshakes),
            ("commits", "Durable commits of a batch of frames.", now.commits),
            ("expired_readings", "Readings that retention has removed.", now.expired_readings),
            ("store_failures", "Writes to the store that failed.", now.store_failures),
            ("quarantine_overflows", "Always 0: the quarantine keeps all that it is given.", 0),
        ):
            yield CounterMetricFamily(f"asconlink_{name}", text, count)
        for name, text, value in (
            ("served_nodes", "Nodes that this gateway serves, revoked ones included.", len(now.served)),
            ("sessions", "Sessions in memory, pending and active.", now.sessions),
            ("broker_connected", "1 while the gateway is subscribed.", now.subscribed),
            ("store_failing", "1 while the store cannot be written.", now.store_failing),
            ("clock_synchronised", "1 if the kernel calls the gateway's clock synchronised.", Clock().synchronised()),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"asconlink_{name}", text, value)
