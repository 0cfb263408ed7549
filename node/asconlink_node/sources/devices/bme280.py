"""A BME280 or BMP280 on the I2C bus, with no kernel driver, through Pimoroni's library."""

import errno
import re
import time
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from bme280 import BME280
from smbus2 import SMBus

from asconlink_common.errors import BadInput, Failure, reason
from asconlink_node.sources.devices.polled import BadMeasurement, Measure, Polled, Values
from asconlink_node.sources.spec import SourceSpec

DEFAULT_BUS = "/dev/i2c-1"
_ADDRESSES = (0x76, 0x77)
_CHIP_ID, _HUMIDITY_CONTROL, _CONTROL, _DATA = 0xD0, 0xF2, 0xF4, 0xF7
_BME280, _BMP280 = 0x60, 0x58
# What a data register holds after a reset, and what a bus with a loose wire reads.
_NO_MEASUREMENTS = ([0x80, 0, 0], [0, 0, 0], [0xFF] * 3)
_CONVERSION_SECONDS = 0.015


class Bme280(Polled):
    TYPE = "bme280"

    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options(["address"])
        super().__init__(spec)
        where = spec.where or DEFAULT_BUS
        self._bus = f"/dev/i2c-{where}" if re.fullmatch(r"[0-9]+", where) else where
        written = spec.options.get("address", "").lower()
        # TOML turns 0x76 into 118, and i2cdetect prints it as 76.
        self._addresses = [a for a in _ADDRESSES if written in ("", f"{a:#x}", f"{a:x}", str(a))]
        if not self._addresses:
            raise BadInput(f"a BME280 cannot have the address {written}", "write 0x76 or 0x77")
        self._chips: dict[int, _Chip] = {}

    def devices(self) -> Mapping[str, Measure]:
        errors = []
        try:
            with closing(SMBus(self._bus)) as bus:
                for address in self._addresses:
                    try:
                        self._recognise(address, bus.read_i2c_block_data(address, _CHIP_ID, 1)[0])
                    except OSError as error:
                        self._chips.pop(address, None)
                        errors.append(error.errno)
        except OSError as error:
            hint = "join the group i2c" if Path(self._bus).exists() else "turn I2C on with raspi-config"
            raise Failure(f"cannot open {self._bus}: {reason(error)}", hint) from None
        if not self._chips:
            addresses = " or ".join(f"{address:#x}" for address in self._addresses)
            hint = "a kernel driver has it, so use the source iio" if errno.EBUSY in errors else "check the wiring"
            raise Failure(f"no BME280 or BMP280 answers at {addresses} on {self._bus}", hint)
        return {f"{address:#x}": partial(self._measure, address) for address in self._chips}

    def _recognise(self, address: int, chip_id: int) -> None:
        if chip_id not in (_BME280, _BMP280):
            self._chips.pop(address, None)
        elif address not in self._chips or self._chips[address].id != chip_id:
            self._chips[address] = _Chip(address, chip_id)

    def _measure(self, address: int) -> Values:
        chip = self._chips.pop(address)  # so that after any fault it is reset, and its calibration read again
        try:
            with closing(SMBus(self._bus)) as bus:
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
        if register != _HUMIDITY_CONTROL or self.id == _BME280:
            self._bus.write_i2c_block_data(address, register, data)
        if register == _CONTROL:  # its busy flag rises late, and the library would read the measurement before
            time.sleep(_CONVERSION_SECONDS)
