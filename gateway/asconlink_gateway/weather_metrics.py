"""Each node's latest weather as gauges, in Prometheus's base units."""

import logging
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import closing

from asconlink_common.errors import Failure
from asconlink_gateway.exposition import Family, fill
from asconlink_gateway.freshness import Freshness, measured_at, possible_values
from asconlink_gateway.storage import Storage

log = logging.getLogger(__name__)

# A field's gauge, and how many of the gauge's units make one of its own.
_GAUGES = {
    "temperature_c": ("temperature_celsius", 1),
    "humidity_pct": ("relative_humidity_ratio", 0.01),
    "pressure_hpa": ("pressure_pascals", 100),
    "sea_level_pressure_hpa": ("sea_level_pressure_pascals", 100),
    "wind_speed_m_s": ("wind_speed_meters_per_second", 1),
    "wind_direction_deg": ("wind_direction_degrees", 1),
    "rain_mm": ("rain_meters", 0.001),
    "rain_total_mm": ("rain_running_meters", 0.001),
}
# Prometheus dates a value by the scrape, so an older one would pass for the present.
_FRESHNESS = Freshness(900)


class WeatherGauges:
    """It follows the store from scrape to scrape, so the gateway's loop does nothing for it."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._place, self._lock = storage, 0, threading.Lock()
        self._latest: dict[str, dict[str, tuple[int, float]]] = {field: {} for field in _GAUGES}  # then by node

    def text(self, nodes: Collection[str], utc: int) -> Iterator[bytes]:
        try:
            self._catch_up(utc)
        except (Failure, sqlite3.Error) as error:  # the other metrics matter most just then
            log.warning("no new weather in this scrape: %s", error)
        for field, (name, unit) in _GAUGES.items():
            family = Family(f"asconlink_weather_{name}", "gauge", f"The node's latest {field}.")
            line, latest = family.series(), self._latest[field]
            fresh = (node for node in nodes if node in latest and _FRESHNESS.holds(latest[node][0], utc))
            yield from family.text(fill(line, node, [round(latest[node][1] * unit, 8)]) for node in fresh)

    def _catch_up(self, utc: int) -> None:
        with self._lock, closing(self._storage.reader()) as store:
            for place, reading in store.lately(self._place):
                self._place = place
                if reading["kind"] == "weather" and reading["time"] and (at := measured_at(reading)) is not None:
                    node, values = reading["node"], possible_values(reading)
                    for field in _GAUGES.keys() & values.keys():
                        if _FRESHNESS.replaces(at, self._latest[field].get(node, (None,))[0], utc):
                            self._latest[field][node] = at, values[field]
