"""The real library on a stand-in for the bus, with the worked example of the BMP280's datasheet."""

import errno
import struct

import pytest

from asconlink_common.errors import BadInput, Failure
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec

CALIBRATION = struct.pack("<HhhHhhhhhhhh", 27504, 26435, -1000, 36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000)
MEASURED, AFTER_RESET = bytes.fromhex("655AC0 7EED00 8200"), bytes.fromhex("800000 800000 8000")
# With only H2 = 256 and H4 = 320 set, the datasheet's formula is (raw - 320 * 64) / 256 percent.
HUMIDITY_CALIBRATION = bytes.fromhex("0001 00 14 00 00 00")
EXAMPLE = {"temperature_c": 25.08, "pressure_hpa": 1006.53}


class Chip:
    def __init__(self, chip_id=0x60):
        self.id, self.result, self.registers = chip_id, MEASURED, bytearray(256)
        self.reset()

    def reset(self):
        self.registers[:] = bytes(256)
        for start, data in {0x88: CALIBRATION, 0xD0: [self.id], 0xE1: HUMIDITY_CALIBRATION, 0xF7: AFTER_RESET}.items():
            self.registers[start : start + len(data)] = data

    def read(self, register, length):
        return self.registers[register : register + length]

    def write(self, register, value):
        if register == 0xF5 and self.registers[0xF4] & 3:  # only a sleeping chip is sure to take it
            return
        self.registers[register] = value
        if (register, value) == (0xE0, 0xB6):
            self.reset()
        elif register == 0xF4 and value & 3 and value & 0xE0:
            self.registers[0xF7:0xFF] = self.result
            self.registers[0xF4] &= 0xFC


def measure(source):
    return {sample.reading.sensor: sample.reading.values for sample in source.measure()}


def test_a_bme280_and_a_bmp280_on_one_bus(chips):
    chips.update({0x76: Chip(0x60), 0x77: Chip(0x58)})
    assert measure(open_source(parse_spec("bme280"))) == {"0x76": EXAMPLE | {"humidity_pct": 50}, "0x77": EXAMPLE}
    assert chips[0x77].registers[0xF2] == 0
    for address in ("0x77", "77", "119"):
        assert list(measure(open_source(parse_spec(f"bme280:1,address={address}")))) == ["0x77"]


@pytest.mark.parametrize("fault", ["brown-out", AFTER_RESET, bytes(8), b"\xff" * 8])
def test_no_measurement_is_a_gap_and_the_chip_is_set_up_again(chips, fault):
    chip, source = chips.setdefault(0x76, Chip()), open_source(parse_spec("bme280"))
    assert measure(source)
    if fault == "brown-out":
        chip.reset()
    else:
        chip.result = fault
    assert (measure(source), source.gaps) == ({}, 1)
    chip.result = MEASURED
    assert measure(source) == {"0x76": EXAMPLE | {"humidity_pct": 50}}


def test_the_smoothing_filter_is_off_also_if_another_program_left_it_running(chips):
    chip = chips.setdefault(0x76, Chip())
    chip.registers[0xF4:0xF6] = 0x27, 0x10
    assert measure(open_source(parse_spec("bme280")))
    assert chip.registers[0xF5] & 0b11100 == 0


def test_what_is_missing_is_named(chips):
    source = open_source(parse_spec("bme280"))
    chips[0x77] = Chip(0x61)
    with pytest.raises(Failure, match=r"no BME280 or BMP280 answers at 0x76 or 0x77 .*wiring"):
        measure(source)
    chips[0x76] = OSError(errno.EBUSY, "Device or resource busy")
    with pytest.raises(Failure, match="use the source iio"):
        measure(source)
    with pytest.raises(BadInput, match="0x76 or 0x77"):
        open_source(parse_spec("bme280,address=0x40"))
