"""The readings that the experiment's nodes send."""

from collections.abc import Iterator
from random import Random

from asconlink_common.readings import FIELDS, Reading

_MEASURED = {
    "weather": ("temperature_c", "humidity_pct", "pressure_hpa"),
    "location": ("lat", "lon", "altitude_m", "speed_m_s", "course_deg"),
}


def usual_readings(rng: Random) -> Iterator[Reading]:
    """By turns, the fields of a BME280 and of a GPS receiver."""
    while True:
        for kind, names in _MEASURED.items():
            values = {name: rng.uniform(FIELDS[kind][name].low, FIELDS[kind][name].high) for name in names}
            yield Reading(kind, values, f"simulated-{kind}")
