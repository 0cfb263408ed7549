"""What the files of an IIO device mean: the units of the kernel's ABI, and the drivers that depart from them.

A channel's file is `in_TYPE[INDEX][_MODIFIER]_input`, which is in the ABI's unit, or `..._raw`, which comes to that
unit as (raw + offset) * scale.
"""

import re
import time
from pathlib import Path
from typing import NamedTuple

from asconlink_node.sources.devices.polled import BadMeasurement
from asconlink_node.sources.devices.sysfs import BUS_ADDRESS, Device, read_number, read_text

_FILE = re.compile(r"in_([a-z]+)(\d*)(?:_(\w+))?_(input|raw)")
_STATISTIC = re.compile(r"(^|_)(peak|trough|mean)$")
# For each type: what an extra of it is called, our unit, and how many of those make one of the ABI's.
_TYPES = {
    "temp": ("temperature", "°C", 0.001),  # from millidegrees
    "humidityrelative": ("humidity", "%", 0.001),  # from thousandths of a percent
    "pressure": ("pressure", "hPa", 10),  # from kilopascals
    "illuminance": ("illuminance", "lx", 1),
    "uvindex": ("uv_index", "", 1),
    "concentration": ("concentration", "ppm", 10_000),  # from percent
    "massconcentration": ("mass_concentration", "μg/m³", 1),
    "resistance": ("gas_resistance", "Ω", 1),
    "intensity": ("intensity", "", 1),  # a photodiode's count
}
_QUANTITIES = {
    ("temp", ""): "temperature_c",
    ("temp", "ambient"): "temperature_c",
    ("humidityrelative", ""): "humidity_pct",
    ("pressure", ""): "pressure_hpa",
    ("illuminance", ""): "illuminance_lx",
    ("uvindex", ""): "uv_index",
    ("concentration", "co2"): "co2_ppm",
    ("massconcentration", "pm1"): "pm1_ug_m3",
    ("massconcentration", "pm2p5"): "pm2_5_ug_m3",
    ("massconcentration", "pm10"): "pm10_ug_m3",
}
_WEATHER = {"humidityrelative", "pressure"}
_LIGHT_AND_AIR = {"illuminance", "uvindex", "intensity", "concentration", "massconcentration"}
_LTR390_SECONDS = 0.25


class Channel(NamedTuple):
    model: str
    file: Path
    type: str
    name: str  # a known quantity, or an extra
    unit: str | None  # None for a known quantity, and empty for an extra that has no unit
    factor: float | None  # None for a count that nothing converts

    def read(self) -> float:
        if self.model == "ltr390":
            # A read switches it between light and UV, and returns what it last measured in that mode.
            read_number(self.file)
            time.sleep(_LTR390_SECONDS)
        value = read_number(self.file)
        if self.factor is None:
            return value
        if self.file.name.endswith("_input"):
            return value * (1 if self._is_plain(value) else self.factor)
        offset, scale = (_attribute(self.file, self.type, part) for part in ("offset", "scale"))
        if scale is None:
            raise BadMeasurement("it has no scale")
        return (value + (read_number(offset) if offset else 0)) * self._corrected(read_number(scale), self.factor)

    def _is_plain(self, value: float) -> bool:
        """Some Bosch drivers give percent or hPa. In the ABI's units, those values would be no weather."""
        if self.type == "humidityrelative":
            return self.model.startswith("bme") and value <= 100
        return self.type == "pressure" and self.model.startswith("bme68") and value > 200

    def _corrected(self, scale: float, factor: float) -> float:
        # Some kernels scale these to plain degrees and percent. In thousandths, their 16 bits would span too little.
        if self.model.startswith(("hts221", "hdc")) and abs(scale) < 0.2:
            return scale
        if self.model == "ltr390" and (file := self.file.with_name("integration_time")).exists():
            # Some kernels' scales are off by 100. At gains of 1 to 18, the datasheet's scale times the microseconds
            # is 3,333 to 60,000 for light, and 174 to 3,130 for UV.
            product = scale * read_number(file)
            if self.type == "illuminance" and 10 < product < 1000:
                return scale * 100
            if self.type == "uvindex" and product > 10_000:
                return scale / 100
        return scale * factor


def model_of(device: Device) -> str:
    """Some drivers name a device by its bus address. Its chip's name is then with the bus."""
    try:
        return read_text(device.path.resolve().parent / "name") if BUS_ADDRESS.fullmatch(device.chip) else device.chip
    except OSError:
        return device.chip


def channels_of(path: Path, model: str) -> list[Channel]:
    """Known quantities come first, since measuring a gas heats the chip. An instrument such as a gyroscope has none."""
    try:
        files = [match for file in sorted(path.iterdir()) if (match := _FILE.fullmatch(file.name))]
    except OSError:
        return []
    types = {match[1] for match in files}
    # The thermometer of any other chip measures its own die.
    measures_air = bool(types & _WEATHER) or types == {"temp"}
    if not (measures_air or types & _LIGHT_AND_AIR):
        return []
    # A chip that measures organic vapours only estimates CO2 from them.
    estimates_co2 = any(match[3] == "voc" for match in files)
    channels: dict[str, Channel] = {}
    seen = set()
    for match in files:  # in this order, `_input` comes before its `_raw`
        kind, index, modifier = key = match[1], match[2], match[3] or ""
        if kind not in _TYPES or key in seen or _STATISTIC.search(modifier):
            continue
        seen.add(key)
        if kind == "temp" and not measures_air:
            modifier = "chip"
        elif modifier == "co2" and estimates_co2:
            modifier = "eco2"
        channel = _channel(model, path / match[0], kind, modifier, may_be_known=True)
        if channel.name in channels:
            channel = _channel(model, path / match[0], kind, modifier, may_be_known=False)
            channel = channel._replace(name=f"{channel.name}{index}")
        channels.setdefault(channel.name, channel)
    return sorted(channels.values(), key=lambda channel: channel.unit is not None)


def _channel(model: str, file: Path, kind: str, modifier: str, *, may_be_known: bool) -> Channel:
    name, unit, factor = _TYPES[kind]
    known = _QUANTITIES.get((kind, modifier)) if may_be_known else None
    if modifier:
        name = modifier if kind.endswith("concentration") else f"{name}_{modifier}"
    if file.name.endswith("_raw") and not _attribute(file, kind, "scale") and kind not in ("temp", *_WEATHER):
        if model.startswith("scd4") and known:  # its first driver had no scale, and the count is ppm
            return Channel(model, file, kind, known, None, None)
        return Channel(model, file, kind, name if kind == "intensity" else f"{name}_raw", "", None)
    if kind == "concentration":
        if model == "sgp40":
            return Channel(model, file, kind, "voc_index", "", None)
        if model.startswith(("sgp30", "sgpc3")) or model.endswith("iaq-core"):  # they give a fraction, not percent
            factor *= 100
        if modifier == "voc":
            unit, factor = "ppb", factor * 1000
    return Channel(model, file, kind, known or name, None if known else unit, factor)


def _attribute(file: Path, kind: str, part: str) -> Path | None:
    """A channel has its own offset and scale, or shares those of its type."""
    names = (file.name.removesuffix("raw") + part, f"in_{kind}_{part}")
    return next((path for path in map(file.with_name, names) if path.exists()), None)
