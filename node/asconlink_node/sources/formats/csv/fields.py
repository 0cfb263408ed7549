"""The fields that a column can fill, and the options that choose its column and unit."""

from typing import NamedTuple


class Target(NamedTuple):
    option: str
    quantity: str
    unit_option: str | None = None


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
}
COLUMN_OPTIONS = ("time", "sensor", *(target.option for target in TARGETS.values()))
UNIT_OPTIONS = {target.unit_option: target.quantity for target in TARGETS.values() if target.unit_option}
NO_COLUMN = "none"
