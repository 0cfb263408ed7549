"""Thermometers and hygrometers behind the kernel's hardware monitoring drivers: SHT3x, SHT4x, AHT10, LM75 and kin."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from asconlink_common.errors import Failure
from asconlink_node.sources.devices.polled import BadMeasurement, Measure, Polled, Values
from asconlink_node.sources.devices.sysfs import Device, chosen, device_folder, device_paths, read_number, read_text
from asconlink_node.sources.spec import SourceSpec

# Most of hwmon measures processors, disks and power chips. So a chip with no hygrometer must be known by name.
_THERMOMETER = re.compile(
    r"(lm|ds|adt|stds|stlm|tcn)75[a-c]?|tmp(10[0-358]|112|[12]?75[bc]?|1075)|sts3x|pct2075|mcp980x|adt7[34][12]0"
    r"|ds(16[23]1|1775|7505)|max(662[56]|3172[56])"
)
# The MCP9808's driver also finds the thermometers on a PC's memory modules.
_ONLY_ON_REQUEST = "jc42"
_CHANNELS = {"temperature_c": "temp1_input", "humidity_pct": "humidity1_input"}
# The formula of the SHT2x and SHT4x spans -6 to 119 %. In fog they pass 100, and their drivers do not crop that.
_UNCROPPED = ("sht2", "sht4")


class Hwmon(Polled):
    TYPE = "hwmon"

    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options([])
        super().__init__(spec)
        self._where = spec.where
        self._wanted = spec.where if spec.where and "/" not in spec.where else ""

    def devices(self) -> Mapping[str, Measure]:
        folder = device_folder(self._where, "class/hwmon")
        everything = [Device.at(path) for path in device_paths(folder, "name")]
        named = chosen(everything, self._wanted)
        is_requested = bool(self._wanted) or (folder / "name").exists()
        if found := {label: device for label, device in named.items() if _measures_air(device, is_requested)}:
            return {label: partial(_measure, device) for label, device in found.items()}
        if named and is_requested:
            raise Failure(f"{min(named)} is no sensor for the air", "name a chip such as sht3x, sht4x or aht10")

        from asconlink_node.sources.devices.pi_setup import driver_hint

        raise Failure(
            f"no {self._wanted or 'weather'} sensor is in {folder}", driver_hint(folder, self._wanted, "sht3x")
        )


def _measures_air(device: Device, is_requested: bool) -> bool:
    if device.chip == "iio_hwmon":  # it repeats what the source iio reads
        return False
    is_thermometer = bool(_THERMOMETER.fullmatch(device.chip)) or (is_requested and device.chip == _ONLY_ON_REQUEST)
    return is_thermometer or (device.path / _CHANNELS["humidity_pct"]).exists()


def _measure(device: Device) -> Values:
    if _is_heated(device.path):
        raise BadMeasurement("its heater is on")
    # Both are in thousandths, and come from one transfer, so they fail together.
    files = {name: device.path / file for name, file in _CHANNELS.items()}
    values = {name: read_number(file) / 1000 for name, file in files.items() if file.exists()}
    if not values:
        raise BadMeasurement("it offers no temperature")
    # A hygrometer that answers with zeros shows -45 °C or less.
    low, high = (-44.9, 125) if "humidity_pct" in values else (-55, 150)
    if not low <= (temperature := values.get("temperature_c", 0)) <= high:
        raise BadMeasurement(f"{temperature:g} °C is outside the chip's range")
    if device.chip.startswith(_UNCROPPED) and -6 <= values.get("humidity_pct", -99) <= 119:
        values["humidity_pct"] = min(max(values["humidity_pct"], 0), 100)
    return {**values}


def _is_heated(path: Path) -> bool:
    return (switch := path / "heater_enable").exists() and read_text(switch) == "1"
