"""The fields that a column can fill, and the options that choose its column and unit."""

import re
from typing import NamedTuple

from asconlink_common.quantities import LATER_FIELDS, QUANTITIES


class Target(NamedTuple):
    """`quantity` says which units fit. `like` is the field that a station gives in the same unit."""

    option: str
    quantity: str
    unit_option: str | None = None
    like: str | None = None


# By a field's own unit: its quantity, how the unit ends the field's name, and the field that it is like.
_BY_UNIT = {
    "°C": ("temperature", "_c", "temperature_c"),
    "m/s": ("speed", "_m_s", "wind_speed_m_s"),
    "mm/h": ("rain rate", "_mm_h", "rain_mm"),
    "mm": ("depth", "_mm", None),
    "%": ("share", "(?<!battery)_pct", None),
    "W/m²": ("irradiance", "_w_m2", None),
    "lx": ("illuminance", "_lx", None),
    "ppm": ("gas", "_ppm", None),
    "μg/m³": ("dust", "_ug_m3", None),
    "V": ("voltage", "_v", None),
    "dBm": ("signal", "_dbm", None),
    "": ("index", "", None),
}


def _further(field: str) -> Target:
    quantity, ending, like = _BY_UNIT[QUANTITIES[field].unit]
    option = re.sub(f"{ending}$", "", field)
    return Target(option, quantity, f"{option}_unit" if ending else None, like)


TARGETS = {
    "temperature_c": Target("temperature", "temperature", "temperature_unit"),
    "humidity_pct": Target("humidity", "humidity", "humidity_unit"),
    "pressure_hpa": Target("pressure", "pressure", "pressure_unit"),
    "sea_level_pressure_hpa": Target("sea_level_pressure", "pressure", "pressure_unit"),
    "wind_speed_m_s": Target("wind_speed", "speed", "wind_speed_unit"),
    "wind_direction_deg": Target("wind_direction", "angle"),
    "rain_mm": Target("rain", "rain", "rain_unit"),
    "rain_total_mm": Target("rain_total", "rain", "rain_unit"),
    "lat": Target("lat", "angle"),
    "lon": Target("lon", "angle"),
    "altitude_m": Target("altitude", "length", "altitude_unit"),
    "speed_m_s": Target("speed", "speed", "speed_unit"),
    "course_deg": Target("course", "angle"),
    "accuracy_m": Target("accuracy", "length"),
} | {field: _further(field) for field in LATER_FIELDS}
COLUMN_OPTIONS = ("time", "sensor", "fix", "position", *(target.option for target in TARGETS.values()))
UNIT_OPTIONS = {target.unit_option: target.quantity for target in TARGETS.values() if target.unit_option}
NO_COLUMN = "none"
WEATHER_ONLY = frozenset(name for name, known in QUANTITIES.items() if known.kinds == ("weather",))
LOCATION_ONLY = frozenset(name for name, known in QUANTITIES.items() if known.kinds == ("location",))
