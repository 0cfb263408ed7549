"""Sensors behind the kernel's industrial I/O drivers: BME280, BMP280, DHT11 and 22, the Sense HAT's two, and more."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from asconlink_common.errors import Failure, reason
from asconlink_node.sources.devices.polled import (
    BadMeasurement,
    Measure,
    Polled,
    Values,
    bus_folder,
    entries,
    read_text,
)
from asconlink_node.sources.spec import SourceSpec

# The kernel's channel types, in milli-degrees, milli-percent and kilopascals.
_CHANNELS = {
    "temp": ("temperature_c", 0.001),
    "humidityrelative": ("humidity_pct", 0.001),
    "pressure": ("pressure_hpa", 10),
}
_VALUE_FILE = re.compile(r"in_([a-z]+)(\d*(?:_ambient)?|\w+)_(input|raw)")
_BUS_ADDRESS = re.compile(r"\d+-[0-9a-f]{4}|spi\d+\.\d+")
# What these chips can report at all. Anything else is a garbled transfer.
_TEMPERATURE_RANGES = {"bm": (-40, 85), "dht": (-40, 80)}


class Iio(Polled):
    TYPE = "iio"

    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options([])
        super().__init__(spec)
        self._where = spec.where
        self._wanted = spec.where if spec.where and "/" not in spec.where else ""

    def devices(self) -> Mapping[str, Measure]:
        """The number in `iio:deviceN` can change at any boot, so a device goes by its chip's name and bus address."""
        folder = bus_folder(self._where, "iio")
        absent = Failure(
            f"no {self._wanted or 'weather'} sensor is in {folder}",
            "check the wiring, and its dtoverlay line in /boot/firmware/config.txt",
        )
        found = [
            device
            for path in ([folder] if (folder / "name").exists() else entries(folder, absent))
            if (device := _inspect(path))
        ]
        counts = Counter(label for label, _, _ in found)
        devices = {
            (label if counts[label] == 1 else f"{label}/{path.name}"): measure
            for label, path, measure in found
            if label.startswith(self._wanted) or path.name == self._wanted
        }
        if not devices:
            raise absent
        return devices


def _inspect(path: Path) -> tuple[str, Path, Measure] | None:
    try:
        chip = read_text(path / "name")
        files = [match for file in sorted(path.iterdir()) if (match := _VALUE_FILE.fullmatch(file.name))]
    except OSError:
        return None
    types = {match[1] for match in files}
    # The thermometer of a gyroscope or a converter measures its own die.
    if not (types & {"pressure", "humidityrelative"} or types == {"temp"}):
        return None
    channels: dict[str, str] = {}
    for match in files:
        if match[1] in _CHANNELS and re.fullmatch(r"\d*(_ambient)?", match[2]):
            channels.setdefault(match[1], match[0])
    address = path.resolve().parent.name
    label = f"{chip or path.name}@{address}" if _BUS_ADDRESS.fullmatch(address) else chip or path.name
    return (label, path, partial(_measure, path, chip, channels)) if channels else None


def _measure(path: Path, chip: str, channels: dict[str, str]) -> Values:
    values: Values = {}
    for channel, file in channels.items():
        name, _ = _CHANNELS[channel]
        try:
            values[name] = _read_channel(path, chip, channel, file)
        except (BadMeasurement, OSError) as error:
            if chip.startswith("dht"):  # one transfer holds both values, and the next must wait 2 s
                raise
            values[name] = f"{file}: {reason(error)}"
    low, high = next((limits for start, limits in _TEMPERATURE_RANGES.items() if chip.startswith(start)), (-273, 999))
    if isinstance(temperature := values.get("temperature_c"), float) and not low <= temperature <= high:
        raise BadMeasurement(f"{temperature:g} °C is outside the chip's range")  # and it compensates the others
    if chip.startswith("dht") and values.get("humidity_pct") == 0:
        raise BadMeasurement("it sent only zeros, which pass its checksum")
    return values


def _read_channel(path: Path, chip: str, channel: str, file: str) -> float:
    _, factor = _CHANNELS[channel]
    value = _number(path / file)
    if file.endswith("_input"):
        # Older bmp280 drivers and bme680's give plain percent, where 0.1 % would be no weather.
        return value if channel == "humidityrelative" and chip.startswith("bme") and value <= 100 else value * factor
    offset, scale = (_shared_number(path, file.removesuffix("raw"), channel, part) for part in ("offset", "scale"))
    if scale is None:
        raise BadMeasurement("it has no scale")
    # The hts221 driver scales to plain degrees and percent. In thousandths, its 16 bits would span too little.
    plain = chip.startswith("hts221") and abs(scale) < 0.2
    return (value + (offset or 0)) * scale * (1 if plain else factor)


def _shared_number(path: Path, own_prefix: str, channel: str, part: str) -> float | None:
    """A channel has its own offset and scale, or shares those of its type."""
    files = (path / f"{prefix}{part}" for prefix in (own_prefix, f"in_{channel}_"))
    return next((_number(file) for file in files if file.exists()), None)


def _number(path: Path) -> float:
    try:
        return float(read_text(path))
    except ValueError:
        raise BadMeasurement("it is not a number") from None
