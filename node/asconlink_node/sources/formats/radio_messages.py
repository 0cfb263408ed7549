"""What a message of rtl_433 means: which sort of device sent it, and which quantity each of its keys holds."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from asconlink_common.quantities import FIRST_FIELDS, QUANTITIES
from asconlink_node.sources.formats.values import is_number

# A `probe` is in food, water or a machine. An `appliance` is a meter or a thermostat. `other` measures no weather.
Device = Literal["air", "soil", "probe", "appliance", "other"]

_MILE_AN_HOUR = 0.44704
# rtl_433 puts the unit in the key. Each has its field, and an offset and a factor that lead to our unit. Of two keys
# for one field, the later wins. `rssi` is not here: it is in dB below the receiver's full scale, and not in dBm.
_KEYS: dict[str, tuple[str, float, float]] = {
    "temperature_C": ("temperature_c", 0, 1),
    "temperature_F": ("temperature_c", -32, 5 / 9),
    "humidity": ("humidity_pct", 0, 1),
    "pressure_hPa": ("pressure_hpa", 0, 1),
    "pressure_inHg": ("pressure_hpa", 0, 33.8639),
    "wind_avg_m_s": ("wind_speed_m_s", 0, 1),
    "wind_avg_km_h": ("wind_speed_m_s", 0, 1 / 3.6),
    "wind_avg_mi_h": ("wind_speed_m_s", 0, _MILE_AN_HOUR),
    "wind_dir_deg": ("wind_direction_deg", 0, 1),
    "wind_gust_km_h": ("wind_gust_m_s", 0, 1 / 3.6),
    "wind_max_m_s": ("wind_gust_m_s", 0, 1),
    "wind_max_km_h": ("wind_gust_m_s", 0, 1 / 3.6),
    "wind_max_mi_h": ("wind_gust_m_s", 0, _MILE_AN_HOUR),
    "rain_mm": ("rain_total_mm", 0, 1),
    "rain_in": ("rain_total_mm", 0, 25.4),
    "rain_rate_mm_h": ("rain_rate_mm_h", 0, 1),
    "rain_rate_in_h": ("rain_rate_mm_h", 0, 25.4),
    "uv_index": ("uv_index", 0, 1),
    "uvi": ("uv_index", 0, 1),  # `uv` is a sensor's raw count
    "light_klx": ("illuminance_lx", 0, 1000),
    "lux": ("illuminance_lx", 0, 1),
    "light_lux": ("illuminance_lx", 0, 1),
    "wm": ("solar_radiation_w_m2", 0, 1),
    "moisture": ("soil_moisture_pct", 0, 1),
    "co2_ppm": ("co2_ppm", 0, 1),
    "pm1_ug_m3": ("pm1_ug_m3", 0, 1),
    "pm2_5_ug_m3": ("pm2_5_ug_m3", 0, 1),
    "pm10_0_ug_m3": ("pm10_ug_m3", 0, 1),
    "pm10_ug_m3": ("pm10_ug_m3", 0, 1),
    "battery_mV": ("battery_v", 0, 0.001),
    "battery_V": ("battery_v", 0, 1),
    "battery_pct": ("battery_pct", 0, 1),
}
_OF_ANY_DEVICE = {name for name, quantity in QUANTITIES.items() if "location" in quantity.kinds}
_FIELDS: dict[Device, Mapping[str, str]] = {
    "air": {name: name for name in QUANTITIES},
    "soil": {name: name for name in QUANTITIES if name != "humidity_pct"} | {"temperature_c": "soil_temperature_c"},
    "probe": {name: name for name in _OF_ANY_DEVICE},
    "appliance": {name: name for name in FIRST_FIELDS},
    "other": {},
}
_UNITS = {
    **{"C": "°C", "F": "°F", "hPa": "hPa", "kPa": "kPa", "inHg": "inHg", "deg": "°", "pct": "%", "dB": "dB"},
    **{"m_s": "m/s", "km_h": "km/h", "mi_h": "mph", "mm_h": "mm/h", "in_h": "in/h", "ug_m3": "μg/m³"},
    **{"mm": "mm", "cm": "cm", "km": "km", "in": "in", "lux": "lx", "klx": "klx", "ppm": "ppm", "ppb": "ppb"},
    **{"V": "V", "mV": "mV", "s": "s"},
}
_UNIT_SUFFIX = re.compile(f"_({'|'.join(_UNITS)})$")
_IMPLIED_UNITS = {"humidity": "%", "rssi": "dB", "snr": "dB", "noise": "dB"} | dict.fromkeys(
    ("freq", "freq1", "freq2"), "MHz"
)

_NO_WEATHER = re.compile(r"tpms|water|\boil", re.IGNORECASE)
_PROBES = re.compile(
    r"pool|\bspa\b|sauna|bbq|meat|grill|fridge|freezer|maverick|typhur|en205[38]"
    r"|thermopro-(?:tp(?:0?8|1[12]|28)|tempspike)|rubicson-48(?:659|942)|acurite-(?:98[56]|515|01185)"
    r"|fineoffset-wn3[48]|tfa-(?:marbella|141504)|govee-h5(?:112|310)|rf-t0912|gasmate-ba1008|florabest-fbth1"
    r"|baldr-hcs528|bm5-v2|oria-wa150|oregon-awr129",
    re.IGNORECASE,
)
_BRESSER_POOL = 3
_APPLIANCES = re.compile(r"m-?bus|knx-rf|radian|powercost|emontx|ts-ft002|danfoss|watts-|deltadore", re.IGNORECASE)
_APPLIANCE_KEYS = re.compile(r"energy|consumption|volume|setpoint|impulses|power\d?_W")
# Keys of no known quantity that still show a message to be about the weather.
_WEATHER_KEYS = re.compile(
    r"temperature_?(?:\d|amb|int)?_[CF]$|humidity(?:_\d)?$|rain\d?(?:_raw|_count|_mm)?$|wind_|uv$"
    r"|strike_|storm_dist|pm\d|hcho_|voc_"
)
# These number, address or flag a message, and measure nothing.
_BOOKKEEPING = re.compile(
    r"(?:id|channel|time|timestamp|protocol|(?:sub)?type|test|sync|status|startup|button|firmware|exception|sendmode"
    r"|counter|cycle|retry|retransmit|data|(?:seq|msg|message|flags|unknown)\w*|sensor_num\w*|\w+_(?:id|type|flags))"
)


class Measured(NamedTuple):
    """`values` are known quantities in our units, and `others` are numbers under their own keys."""

    values: dict[str, float]
    others: dict[str, float]
    bookkeeping: list[str]

    @property
    def weather(self) -> dict[str, float]:
        """What a repeated transmission has in common with the first, whose signal and count differ."""
        known = {name: value for name, value in self.values.items() if name not in _OF_ANY_DEVICE}
        return known | {key: value for key, value in self.others.items() if _WEATHER_KEYS.match(key)}


def is_air_model(model: str, device_type: str = "") -> bool:
    """Whether a device's `temperature_C` is that of the air, as far as its `model` and `type` show."""
    return device_of({"model": model, "type": device_type}) in ("air", "appliance")


def device_of(message: Mapping[str, Any]) -> Device:
    name = f"{message['model']} {message.get('type')}"
    if _NO_WEATHER.search(name):
        return "other"
    if "moisture" in message or "soil" in name.lower():
        return "soil"
    if _PROBES.search(name) or (message["model"], message.get("sensor_type")) == ("Bresser-6in1", _BRESSER_POOL):
        return "probe"
    return "appliance" if _APPLIANCES.search(name) or any(map(_APPLIANCE_KEYS.match, message)) else "air"


def measured(message: Mapping[str, Any]) -> Measured:
    """An appliance gives only the weather around it: what it meters is the business of a household."""
    device = device_of(message)
    fields = _FIELDS[device]
    numbers = {key: value for key, value in message.items() if is_number(value) and abs(value) < 1e12}
    keys = {fields[name]: key for key, (name, _, _) in _KEYS.items() if key in numbers and name in fields}
    values = {field: (numbers[key] + _KEYS[key][1]) * _KEYS[key][2] for field, key in keys.items()}
    if device in ("appliance", "other"):
        return Measured(values, {}, [])
    rest = [key for key in numbers if key not in keys.values()]
    others = {key: numbers[key] for key in rest if not _BOOKKEEPING.fullmatch(key)}
    return Measured(values, others, [key for key in rest if key not in (*others, "id", "channel", "time")])


def unit_of(key: str) -> str | None:
    match = _UNIT_SUFFIX.search(key)
    return _UNITS[match[1]] if match else _IMPLIED_UNITS.get(key)
