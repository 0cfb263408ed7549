"""The Sense HAT's two weather chips over I2C, because a stock kernel drives neither.

Both are left measuring continuously. Raspberry Pi's own library expects that, so a program that uses it can run too.
"""

import logging
import struct
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from smbus2 import SMBus

from asconlink_common.errors import Failure
from asconlink_node.sources.devices.i2c import Bus
from asconlink_node.sources.devices.polled import BadMeasurement, Measure, Polled, Values
from asconlink_node.sources.source import Sample
from asconlink_node.sources.spec import SourceSpec

log = logging.getLogger(__name__)

# These are the same in both chips.
_WHO_AM_I, _CTRL_REG1, _CTRL_REG2, _STATUS, _OUTPUT = 0x0F, 0x20, 0x21, 0x27, 0x28
_POWER_ON, _BLOCK_UPDATE, _BOTH_READY = 0x80, 0x04, 0x03
# Without this bit in the register's address, a read of several bytes repeats the first.
_AUTO_INCREMENT = 0x80
_HTS221_CALIBRATION, _HTS221_HEATER = 0x30, 0x02
# Another program may have chosen the slowest rate, which is 1 Hz.
_READY_SECONDS, _POLL_SECONDS = 1.5, 0.03


class _Model(NamedTuple):
    label: str
    id: int
    rate_mask: int  # in CTRL_REG1
    seven_hertz: int
    output_size: int
    convert: Callable[["_Chip", bytes], dict[str, float]]
    limits: dict[str, tuple[float, float]]  # outside them, the transfer was garbled


class SenseHat(Polled):
    TYPE = "sense-hat"

    def __init__(self, spec: SourceSpec) -> None:
        super().__init__(spec)
        self._bus = Bus(spec, "a Sense HAT", _MODELS)
        self._claimed: list[int] = []
        self._told: set[int] = set()

    def devices(self) -> Mapping[str, Measure]:
        """While one chip answers, the other is expected too, unless a kernel driver has it."""
        ids, self._claimed = self._bus.probe(_WHO_AM_I)
        present = [address for address, chip_id in ids.items() if chip_id == _MODELS[address].id]
        if not present:
            hint = "a kernel driver has it, so use the source iio" if self._claimed else "check that the HAT is seated"
            raise Failure(f"no Sense HAT answers at {self._bus}", hint)
        return {
            _MODELS[address].label: partial(self._measure if address in present else _absent, address)
            for address in self._bus.addresses
            if address not in self._claimed
        }

    def measure(self) -> Iterator[Sample]:
        yield from super().measure()
        for address in set(self._claimed) - self._told:
            self._told.add(address)
            log.warning("%s: a kernel driver has the %s, so only the source iio reads it", self.name, _name(address))

    def _measure(self, address: int) -> Values:
        with self._bus.opened() as bus:
            return _Chip(bus, address).measure()


def _absent(address: int) -> Values:
    raise BadMeasurement(f"no {_name(address)} answers at {address:#x}")


def _name(address: int) -> str:
    return _MODELS[address].label.upper()


class _Chip:
    def __init__(self, bus: SMBus, address: int) -> None:
        self._bus, self._address, self._model = bus, address, _MODELS[address]

    def measure(self) -> Values:
        """The median of three, because these chips give a wild value now and then."""
        if self._start():
            self._next_output()  # the first after power-up is often wrong
        samples = [self._model.convert(self, self._next_output()) for _ in range(3)]
        values = {name: sorted(sample[name] for sample in samples)[1] for name in samples[0]}
        if any(not low <= values[name] <= high for name, (low, high) in self._model.limits.items()):
            raise BadMeasurement("its values are outside its range")
        if "humidity_pct" in values:  # the calibration line runs on past both ends
            values["humidity_pct"] = min(max(values["humidity_pct"], 0), 100)
        return {**values}

    def read(self, register: int, size: int = 1) -> bytes:
        return bytes(self._bus.read_i2c_block_data(self._address, register | _AUTO_INCREMENT, size))

    def _start(self) -> bool:
        """Whether it had to be started. A rate that another program has set stays."""
        (control,) = self.read(_CTRL_REG1)
        is_running = bool(control & _POWER_ON and control & self._model.rate_mask)
        wanted = (control if is_running else _POWER_ON | self._model.seven_hertz) | _BLOCK_UPDATE
        if not is_running:
            self.read(_OUTPUT, self._model.output_size)  # clears the ready flags of an old measurement
        if wanted != control:
            self._bus.write_i2c_block_data(self._address, _CTRL_REG1, [wanted])
        return not is_running

    def _next_output(self) -> bytes:
        deadline = time.monotonic() + _READY_SECONDS
        while self.read(_STATUS)[0] & _BOTH_READY != _BOTH_READY:
            if time.monotonic() > deadline:
                raise BadMeasurement("it finishes no measurement")
            time.sleep(_POLL_SECONDS)
        output = self.read(_OUTPUT, self._model.output_size)
        if set(output) in ({0x00}, {0xFF}):
            raise BadMeasurement("it sent only zeros or only ones")
        return output


def _hts221(chip: _Chip, output: bytes) -> dict[str, float]:
    """Each value lies on the line through two points that were calibrated in the factory."""
    if chip.read(_CTRL_REG2)[0] & _HTS221_HEATER:
        raise BadMeasurement("its heater is on")
    calibration = struct.unpack("<4BxBh2x3h", chip.read(_HTS221_CALIBRATION, 16))
    h0_x2, h1_x2, t0_x8, t1_x8, t_high_bits, h0_raw, h1_raw, t0_raw, t1_raw = calibration
    if h0_raw == h1_raw or t0_raw == t1_raw:
        raise BadMeasurement("its calibration is garbled")
    t0, t1 = ((t_high_bits & 3) << 8 | t0_x8) / 8, ((t_high_bits >> 2 & 3) << 8 | t1_x8) / 8
    h_raw, t_raw = struct.unpack("<2h", output)
    temperature = t0 + (t1 - t0) * (t_raw - t0_raw) / (t1_raw - t0_raw)
    humidity = (h0_x2 + (h1_x2 - h0_x2) * (h_raw - h0_raw) / (h1_raw - h0_raw)) / 2
    return {"temperature_c": temperature, "humidity_pct": humidity}


def _lps25h(_: _Chip, output: bytes) -> dict[str, float]:
    pressure, temperature = (int.from_bytes(part, "little", signed=True) for part in (output[:3], output[3:]))
    return {"temperature_c": 42.5 + temperature / 480, "pressure_hpa": pressure / 4096}


_LPS25H_LIMITS: dict[str, tuple[float, float]] = {"temperature_c": (-40, 105), "pressure_hpa": (260, 1260)}
_HTS221_LIMITS: dict[str, tuple[float, float]] = {"temperature_c": (-40, 120), "humidity_pct": (-20, 120)}
_MODELS = {
    0x5C: _Model("lps25h", 0xBD, 0x70, seven_hertz=0x20, output_size=5, convert=_lps25h, limits=_LPS25H_LIMITS),
    0x5F: _Model("hts221", 0xBC, 0x03, seven_hertz=0x02, output_size=4, convert=_hts221, limits=_HTS221_LIMITS),
}
