"""The quantities that asconlink knows by name. Readers, the link, exports, gauges and Home Assistant all follow it.

To add one, append its line, and never reorder: its place among the quantities of a kind is its number on the wire.
"""

from typing import Literal, NamedTuple

_WEATHER, _LOCATION, _BOTH = ("weather",), ("location",), ("weather", "location")


class Quantity(NamedTuple):
    name: str
    title: str
    unit: str  # as Home Assistant spells it
    low: float  # outside `low` to `high`, a value is no measurement
    high: float
    gauge: str | None = None  # Prometheus's name for it, in base units
    gauge_factor: float = 1  # how many of those make one of `unit`
    device_class: str | None = None  # Home Assistant's
    # How the values of a period are summed up. A `counter` is a running total, of which the increase counts.
    summary: Literal["mean", "min", "max", "sum", "counter", "angle"] = "mean"
    scale: int = 100  # the link carries a whole number of 1/`scale`
    kinds: tuple[str, ...] = _WEATHER


_Q = Quantity
# fmt: off
_TABLE = (
    _Q("temperature_c", "Temperature", "°C", -95, 150, "temperature_celsius", 1, "temperature"),
    _Q("humidity_pct", "Humidity", "%", 0, 100, "relative_humidity_ratio", 0.01, "humidity"),
    _Q("pressure_hpa", "Pressure", "hPa", 1, 1300, "pressure_pascals", 100, "atmospheric_pressure"),
    _Q("sea_level_pressure_hpa", "Sea-level pressure", "hPa", 800, 1150, "sea_level_pressure_pascals", 100,
       "atmospheric_pressure"),
    _Q("wind_speed_m_s", "Wind speed", "m/s", 0, 150, "wind_speed_meters_per_second", 1, "wind_speed"),
    _Q("wind_direction_deg", "Wind direction", "°", 0, 360, "wind_direction_degrees", 1, "wind_direction", "angle"),
    _Q("rain_mm", "Rain", "mm", 0, 3000, "rain_meters", 0.001, "precipitation", "sum"),
    _Q("rain_total_mm", "Rain total", "mm", 0, 10_000_000, "rain_running_meters", 0.001, "precipitation", "counter"),
    _Q("lat", "Latitude", "°", -90, 90, scale=10_000_000, kinds=_LOCATION),
    _Q("lon", "Longitude", "°", -180, 180, scale=10_000_000, kinds=_LOCATION),
    _Q("altitude_m", "Altitude", "m", -11_000, 1_000_000, kinds=_LOCATION),
    _Q("speed_m_s", "Speed", "m/s", 0, 10_000, kinds=_LOCATION),
    _Q("course_deg", "Course", "°", 0, 360, summary="angle", kinds=_LOCATION),
    _Q("accuracy_m", "Accuracy", "m", 0, 10_000_000, kinds=_LOCATION),
    _Q("wind_gust_m_s", "Wind gust", "m/s", 0, 150, "wind_gust_meters_per_second", 1, "wind_speed", "max"),
    _Q("dew_point_c", "Dew point", "°C", -120, 100, "dew_point_celsius", 1, "temperature"),
    _Q("temperature_min_c", "Lowest temperature", "°C", -95, 150, "temperature_min_celsius", 1, "temperature", "min"),
    _Q("temperature_max_c", "Highest temperature", "°C", -95, 150, "temperature_max_celsius", 1, "temperature", "max"),
    _Q("rain_rate_mm_h", "Rain rate", "mm/h", 0, 3000, "rain_rate_meters_per_second", 1 / 3_600_000,
       "precipitation_intensity"),
    _Q("snow_depth_mm", "Snow depth", "mm", 0, 30_000, "snow_depth_meters", 0.001, "distance"),
    # A pyranometer reads a little below zero at night.
    _Q("solar_radiation_w_m2", "Solar radiation", "W/m²", -50, 2500, "solar_radiation_watts_per_square_meter", 1,
       "irradiance"),
    _Q("illuminance_lx", "Illuminance", "lx", 0, 300_000, "illuminance_lux", 1, "illuminance"),
    _Q("uv_index", "UV index", "", 0, 50, "uv_index"),
    _Q("soil_temperature_c", "Soil temperature", "°C", -70, 100, "soil_temperature_celsius", 1, "temperature"),
    _Q("soil_moisture_pct", "Soil moisture", "%", 0, 100, "soil_moisture_ratio", 0.01, "moisture"),
    _Q("indoor_temperature_c", "Indoor temperature", "°C", -95, 150, "indoor_temperature_celsius", 1, "temperature"),
    _Q("indoor_humidity_pct", "Indoor humidity", "%", 0, 100, "indoor_relative_humidity_ratio", 0.01, "humidity"),
    _Q("co2_ppm", "Carbon dioxide", "ppm", 0, 1_000_000, "co2_ratio", 1e-6, "carbon_dioxide"),
    _Q("pm1_ug_m3", "PM1", "μg/m³", 0, 100_000, "pm1_grams_per_cubic_meter", 1e-6, "pm1"),
    _Q("pm2_5_ug_m3", "PM2.5", "μg/m³", 0, 100_000, "pm2_5_grams_per_cubic_meter", 1e-6, "pm25"),
    _Q("pm10_ug_m3", "PM10", "μg/m³", 0, 100_000, "pm10_grams_per_cubic_meter", 1e-6, "pm10"),
    _Q("battery_v", "Battery voltage", "V", 0, 1000, "battery_volts", 1, "voltage", scale=1000, kinds=_BOTH),
    _Q("battery_pct", "Battery", "%", 0, 100, "battery_ratio", 0.01, "battery", kinds=_BOTH),
    _Q("signal_dbm", "Signal strength", "dBm", -200, 30, "signal_dbm", 1, "signal_strength", kinds=_BOTH),
)
# fmt: on

QUANTITIES = {quantity.name: quantity for quantity in _TABLE}
# Those of the first release. Every gateway understands them, and stores and CSV exports have them before `data`.
FIRST_FIELDS = tuple(QUANTITIES)[:14]
LATER_FIELDS = tuple(QUANTITIES)[14:]
