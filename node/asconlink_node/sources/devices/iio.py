"""Sensors behind the kernel's industrial I/O drivers: weather, light and air quality."""

from collections.abc import Mapping, Sequence
from functools import partial

from asconlink_common.errors import Failure, reason
from asconlink_node.sources.devices.iio_channels import Channel, channels_of, model_of
from asconlink_node.sources.devices.polled import BadMeasurement, Extra, Measure, Polled, Values
from asconlink_node.sources.devices.sysfs import Device, chosen, device_folder, device_paths
from asconlink_node.sources.spec import SourceSpec

# What these chips can report at all. Anything else is a garbled transfer.
_TEMPERATURE_RANGES = {"bm": (-40, 85), "dht": (-40, 80)}
# These drivers wait for a new measurement at each channel that is read, up to so many seconds.
_SECONDS_PER_CHANNEL = {"scd4": 6.0, "scd30": 2.5, "sps30": 1.5, "ccs811": 1.1, "pms": 2.5}


class Iio(Polled):
    TYPE = "iio"

    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options([])
        super().__init__(spec)
        self._where, self._extras = spec.where, spec.extras
        self._wanted = spec.where if spec.where and "/" not in spec.where else ""

    def devices(self) -> Mapping[str, Measure]:
        folder = device_folder(self._where, "bus/iio/devices")
        devices: dict[str, Measure] = {}
        for label, device in chosen([Device.at(path) for path in device_paths(folder, "name")], self._wanted).items():
            model = model_of(device)
            if channels := [each for each in channels_of(device.path, model) if self._extras or each.unit is None]:
                devices[label] = partial(_measure, model, channels)
                waits = (seconds for start, seconds in _SECONDS_PER_CHANNEL.items() if model.startswith(start))
                self.usual_seconds[label] = next(waits, 0) * len(channels)
        if devices:
            return devices

        from asconlink_node.sources.devices.pi_setup import driver_hint

        hint = driver_hint(folder, self._wanted, "bme280")
        raise Failure(f"no {self._wanted or 'weather'} sensor is in {folder}", hint)


def _measure(model: str, channels: Sequence[Channel]) -> Values:
    values: Values = {}
    for channel in channels:
        try:
            value = channel.read()
            values[channel.name] = value if channel.unit is None else Extra(value, channel.unit)
        except (BadMeasurement, OSError) as error:
            if model.startswith("dht"):  # one transfer holds both values, and the next must wait 2 s
                raise
            values[channel.name] = f"{channel.file.name}: {reason(error)}"
    low, high = next((limits for start, limits in _TEMPERATURE_RANGES.items() if model.startswith(start)), (-273, 999))
    if isinstance(temperature := values.get("temperature_c"), float) and not low <= temperature <= high:
        raise BadMeasurement(f"{temperature:g} °C is outside the chip's range")  # and it compensates the others
    if model.startswith("dht") and values.get("humidity_pct") == 0:
        raise BadMeasurement("it sent only zeros, which pass its checksum")
    if values.get("co2_ppm") == 0:
        values["co2_ppm"] = "it gives 0 ppm of CO2, which no air has"
    return values
