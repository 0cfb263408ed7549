"""A BME280 or BMP280 on the I2C bus, with no kernel driver, through Pimoroni's library."""

import time
from collections.abc import Mapping
from functools import partial

from smbus2 import SMBus

from asconlink_common.errors import Failure
from asconlink_node.sources.devices.i2c import Bus
from asconlink_node.sources.devices.polled import BadMeasurement, Measure, Polled, Values
from asconlink_node.sources.spec import SourceSpec

_ADDRESSES = (0x76, 0x77)
_CHIP_ID, _HUMIDITY_CONTROL, _CONTROL, _CONFIG, _DATA = 0xD0, 0xF2, 0xF4, 0xF5, 0xF7
_FILTER_BITS = 0b00011100
_BME280, _BMP280 = 0x60, 0x58
# What a data register holds after a reset, and what a bus with a loose wire reads.
_NO_MEASUREMENTS = ([0x80, 0, 0], [0, 0, 0], [0xFF] * 3)
_CONVERSION_SECONDS = 0.015


class Bme280(Polled):
    TYPE = "bme280"

    def __init__(self, spec: SourceSpec) -> None:
        super().__init__(spec)
        self._bus = Bus(spec, "a BME280", _ADDRESSES)
        self._chips: dict[int, _Chip] = {}

    def devices(self) -> Mapping[str, Measure]:
        ids, claimed = self._bus.probe(_CHIP_ID)
        for address in self._bus.addresses:
            self._recognise(address, ids.get(address))
        if not self._chips:
            hint = "a kernel driver has it, so use the source iio" if claimed else "check the wiring"
            raise Failure(f"no BME280 or BMP280 answers at {self._bus}", hint)
        return {f"{address:#x}": partial(self._measure, address) for address in self._chips}

    def _recognise(self, address: int, chip_id: int | None) -> None:
        if chip_id is None or chip_id not in (_BME280, _BMP280):
            self._chips.pop(address, None)
        elif address not in self._chips or self._chips[address].id != chip_id:
            self._chips[address] = _Chip(address, chip_id)

    def _measure(self, address: int) -> Values:
        chip = self._chips.pop(address)  # so that after any fault it is reset, and its calibration read again
        try:
            with self._bus.opened() as bus:
                values = chip.measure(bus)
        except (ArithmeticError, RuntimeError, ValueError):
            raise BadMeasurement("its registers are garbled") from None
        self._chips[address] = chip
        return values


class _Chip:
    """Stands between the library and the bus. It catches data that is no measurement, which the library would convert.

    It also passes a BMP280 off as a BME280. Boards are often sold as the wrong one, and they differ only in humidity.
    """

    _bus: SMBus

    def __init__(self, address: int, chip_id: int) -> None:
        from bme280 import BME280  # not for `auto`, which only looks for the chip

        self.id = chip_id
        self._library = BME280(address, i2c_dev=self)

    def measure(self, bus: SMBus) -> Values:
        self._bus, library = bus, self._library
        # Asleep between measurements, and with no oversampling, the chip does not warm itself.
        library.setup("forced", temperature_oversampling=1, pressure_oversampling=1, humidity_oversampling=1)
        library.update_sensor()
        if not (-40 <= library.temperature <= 85 and 250 <= library.pressure <= 1150):
            raise BadMeasurement("its values are outside its range")
        values: Values = {"temperature_c": library.temperature, "pressure_hpa": library.pressure}
        return values | ({"humidity_pct": library.humidity} if self.id == _BME280 else {})

    def read_i2c_block_data(self, address: int, register: int, length: int) -> list[int]:
        if register == _CHIP_ID:
            return [_BME280]
        data: list[int] = self._bus.read_i2c_block_data(address, register, length)
        if register == _DATA and (
            data[:3] in _NO_MEASUREMENTS
            or data[3:6] in _NO_MEASUREMENTS
            or (self.id == _BME280 and data[6:] == [0x80, 0])
        ):
            raise BadMeasurement("it skipped the measurement")
        return data

    def write_i2c_block_data(self, address: int, register: int, data: list[int]) -> None:
        if register == _CONFIG:
            # The library turns the smoothing filter on, and a change would then take many readings to show in full.
            # Its own write is the one to change: the chip sleeps then, and may ignore one while it measures.
            data = [data[0] & ~_FILTER_BITS]
        if register != _HUMIDITY_CONTROL or self.id == _BME280:
            self._bus.write_i2c_block_data(address, register, data)
        if register == _CONTROL:  # its busy flag rises late, and the library would read the measurement before
            time.sleep(_CONVERSION_SECONDS)
