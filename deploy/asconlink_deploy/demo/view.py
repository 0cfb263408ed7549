"""What the demo prints: readings as the store gets them, and figures as /metrics has them."""

import json
import time
from collections import Counter, defaultdict, deque
from typing import Any

from asconlink_common.protocol.frames import DATA, DATA_HEADER_SIZE
from asconlink_deploy.lab.local import Lab, Metrics
from asconlink_deploy.lab.wiretap import Wiretap
from asconlink_gateway.store.opening import storage_of

_FIGURES_INTERVAL = 3
_READINGS_PER_REFRESH = 3
_MIB = 2**20
_SHOWN = {
    "temperature_c": "{:.2f} °C",
    "humidity_pct": "{:.0f} %",
    "pressure_hpa": "{:.1f} hPa",
    "sea_level_pressure_hpa": "{:.1f} hPa at sea level",
    "wind_speed_m_s": "wind {:.1f} m/s",
    "lat": "lat {:.6f}",
    "lon": "lon {:.6f}",
    "speed_m_s": "{:.1f} m/s",
}


class View:
    def __init__(self, lab: Lab, tap: Wiretap, nodes: list[str]) -> None:
        self._lab, self._tap, self._nodes = lab, tap, nodes
        self._store, self._row_id = storage_of(lab.site).reader(), 0
        self._width = max(map(len, [*nodes, "gateway"]))
        self._figures_due = time.monotonic() + _FIGURES_INTERVAL

    def close(self) -> None:
        self._store.close()

    def refresh(self) -> None:
        self._show_readings()
        if time.monotonic() >= self._figures_due:
            self._figures_due = time.monotonic() + _FIGURES_INTERVAL
            self._show_figures()
            self._show_frame()

    def conclude(self) -> None:
        self._show_readings()
        self._show_figures()
        self._show_frame()

    def _show_readings(self) -> None:
        newest: dict[str, deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=_READINGS_PER_REFRESH))
        counts: Counter[str] = Counter()
        for row_id, reading in self._store.arrivals(self._row_id):
            self._row_id = row_id
            newest[reading["node"]].append(reading)
            counts[reading["node"]] += 1
        for node, readings in newest.items():
            if more := counts[node] - len(readings):
                _say(f"{node:{self._width}}  ... {more:,} readings, and then")
            for reading in readings:
                _say(f"{node:{self._width}}  {reading['time'] or 'no time':24}  {_describe(reading)}")

    def _show_figures(self) -> None:
        metrics = self._lab.metrics()
        _say(f"\n  {'':{self._width}}  readings  frames  bytes on the wire  round trip  CPU time       RAM")
        for node in self._nodes:
            stored = metrics.total("asconlink_readings_total", node=node, outcome="stored")
            wire = f"{self._tap.frame_counts[node]:6,}  {self._tap.byte_counts[node]:17,}"
            cost = _cost(metrics, "asconlink_node_", node=node)
            _say(f"  {node:{self._width}}  {stored:8,.0f}  {wire}  {_round_trip(metrics, node):>10}  {cost}")
        _say(f"  {'gateway':{self._width}}  {'':47}  {_cost(metrics, 'process_')}")

    def _show_frame(self) -> None:
        """The shortest of the latest frames, since a status takes more than one reading does."""
        if frames := [item for item in list(self._tap.frames)[-8:] if item[1].startswith(DATA)]:
            node, frame = min(reversed(frames), key=lambda item: len(item[1]))
            header, sealed = frame[:DATA_HEADER_SIZE], frame[DATA_HEADER_SIZE:]
            _say(f"  The broker sees {len(frame)} bytes from {node}: {header.hex()} {sealed[:16].hex()}...")
        _say("")


def _describe(reading: dict[str, Any]) -> str:
    if "data" in reading:
        return json.dumps(reading["data"])[:80]
    return "  ".join(form.format(reading[name]) for name, form in _SHOWN.items() if name in reading)


def _round_trip(metrics: Metrics, node: str) -> str:
    """The mean, which includes the gateway's commit."""
    count = metrics.total("asconlink_round_trip_seconds_count", node=node)
    return f"{metrics.total('asconlink_round_trip_seconds_sum', node=node) / count * 1000:.2f} ms" if count else "-"


def _cost(metrics: Metrics, prefix: str, **labels: str) -> str:
    cpu, memory = (metrics.total(prefix + name, **labels) for name in ("cpu_seconds_total", "resident_memory_bytes"))
    return f"{cpu:6.2f} s  {memory / _MIB:4.1f} MiB" if memory else f"{'-':>8}  {'-':>8}"


def _say(line: str) -> None:
    print(line, flush=True)
