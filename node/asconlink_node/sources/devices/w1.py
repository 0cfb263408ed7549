"""DS18B20 thermometers and their relatives, on the kernel's 1-Wire bus."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from asconlink_common.errors import Failure
from asconlink_node.sources.devices.polled import BadMeasurement, Measure, Polled, Values
from asconlink_node.sources.devices.sysfs import device_folder, device_paths, read_text
from asconlink_node.sources.spec import SourceSpec

# The families of thermometers. A loose wire also makes ghosts of family 00.
_THERMOMETER = re.compile(r"(?:10|22|28|3b|42)-[0-9a-f]+", re.IGNORECASE)
_ANSWER = re.compile(r"((?:[0-9a-f]{2} ){9}): crc=[0-9a-f]{2} (YES|NO)\n.*t=(-?\d{1,9})")
_POWER_ON_VALUE, _NEVER_CONVERTED = 85_000, 0x0C
_LOWEST, _HIGHEST = -55_000, 125_000


class OneWire(Polled):
    TYPE = "w1"

    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options([])
        super().__init__(spec)
        self._where = spec.where and spec.where.removesuffix("/w1_slave")
        self._wanted = spec.where if spec.where and "/" not in spec.where else None

    def devices(self) -> Mapping[str, Measure]:
        folder = device_folder(self._where, "bus/w1/devices")
        devices = {
            path.name: partial(_measure, path)
            for path in device_paths(folder, "w1_slave")
            if _THERMOMETER.fullmatch(path.name) and self._wanted in (None, path.name)
        }
        if devices:
            return devices

        from asconlink_node.sources.devices.pi_setup import one_wire_hint

        raise Failure(
            f"no thermometer {self._wanted + ' ' if self._wanted else ''}is in {folder}", one_wire_hint(folder)
        )


def _measure(path: Path) -> Values:
    """From `w1_slave`, because only the scratchpad in it tells a failure from a real 0 or 85 °C."""
    if not (match := _ANSWER.fullmatch(read_text(path / "w1_slave"))):
        raise BadMeasurement("its answer is empty or garbled")
    scratchpad, temperature = bytes.fromhex(match[1]), int(match[3])
    if match[2] == "NO":  # the second line may then hold an old value
        raise BadMeasurement("its CRC failed")
    if not any(scratchpad):
        raise BadMeasurement("it sent only zeros, which pass the CRC")
    if temperature == _POWER_ON_VALUE and scratchpad[6] == _NEVER_CONVERTED:
        raise BadMeasurement("it gave its power-on value of 85 °C")
    if not _LOWEST <= temperature <= _HIGHEST:
        raise BadMeasurement(f"{temperature / 1000:g} °C is outside its range, as when it has too little power")
    return {"temperature_c": temperature / 1000}
