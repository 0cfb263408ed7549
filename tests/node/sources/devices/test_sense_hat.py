"""`sense-hat`, on stand-ins for the registers of its two chips."""

import errno
import struct

import pytest

from asconlink_common.errors import BadInput, Failure
from asconlink_node.sources.devices import sense_hat
from asconlink_node.sources.devices.discovery import Discovery
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec
from support.hardware import hts221, lps25h

HUMIDITY = {"hts221": {"temperature_c": 15, "humidity_pct": 30}}
PRESSURE = {"lps25h": {"temperature_c": 25, "pressure_hpa": 1005}}
CLAIMED = OSError(errno.EBUSY, "Device or resource busy")


@pytest.fixture
def hat(chips, monkeypatch):
    monkeypatch.setattr(sense_hat, "_POLL_SECONDS", 0)
    chips.update({0x5F: hts221(), 0x5C: lps25h()})
    return open_source(parse_spec("sense-hat"))


def measure(source):
    return {sample.reading.sensor: sample.reading.values for sample in source.measure()}


def test_both_chips_are_started_and_started_again_after_a_brown_out(hat, chips):
    for _ in range(2):
        # With the wrong first measurement, this one would be the median.
        chips[0x5C].queued.append(chips[0x5C].first)
        assert measure(hat) == HUMIDITY | PRESSURE
        assert (chips[0x5F].registers[0x20], chips[0x5C].registers[0x20]) == (0x86, 0xA4)
        chips.update({0x5F: hts221(), 0x5C: lps25h()})
    assert (hat.gaps, hat.error) == (0, "")


def test_another_program_s_rate_stays_and_a_spike_is_left_out(hat, chips):
    chips[0x5C].registers[0x20], chips[0x5F].registers[0x20] = 0xC4, 0x83
    chips[0x5F].queued.append(struct.pack("<2h", -30000, 30000))
    assert measure(hat) == HUMIDITY | PRESSURE
    assert (chips[0x5C].registers[0x20], chips[0x5F].registers[0x20]) == (0xC4, 0x87)


def test_frost_and_a_falling_calibration_line_that_passes_100_percent(hat, chips):
    chips[0x5F].registers[0x36:0x3C] = struct.pack("<h2xh", -1000, -3000)
    chips[0x5F].output = struct.pack("<2h", -9300, -100)
    assert measure(hat)["hts221"] == {"temperature_c": -10, "humidity_pct": 100}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda chip: setattr(chip, "output", b"\xff" * 4), "only ones"),
        (lambda chip: setattr(chip, "output", struct.pack("<2h", 0x5000, 30000)), "outside its range"),
        (lambda chip: setattr(chip, "rate_mask", 0), "finishes no measurement"),
        (lambda chip: chip.write(0x21, 0x02), "heater"),
        (lambda chip: chip.registers.__setitem__(slice(0x30, 0x40), bytes(16)), "calibration"),
    ],
)
def test_a_fault_of_one_chip_is_a_gap_and_the_other_is_read(hat, chips, fault, cause):
    fault(chips[0x5F])
    assert (measure(hat), hat.gaps) == (PRESSURE, 1)
    assert cause in hat.faults["hts221"]


def test_a_missing_chip_is_named_unless_only_the_other_is_asked_for(hat, chips):
    del chips[0x5F]
    assert [measure(hat) for _ in range(3)] == [PRESSURE] * 3
    assert hat.error == "hts221: no HTS221 answers at 0x5f"
    alone = open_source(parse_spec("sense-hat:1,address=0x5c"))
    assert (measure(alone), alone.gaps) == (PRESSURE, 0)
    with pytest.raises(BadInput, match="0x5c or 0x5f"):
        open_source(parse_spec("sense-hat,address=0x76"))


def test_another_chip_at_the_address_is_not_written_to(hat, chips):
    del chips[0x5F]
    chips[0x5C].registers[0x0F] = 0xB1  # an LPS22HB
    with pytest.raises(Failure, match="no Sense HAT answers at 0x5c or 0x5f on /dev/i2c-1"):
        measure(hat)
    assert chips[0x5C].registers[0x20] == 0


def test_auto_reads_each_chip_once_whichever_the_kernel_drives(hat, chips, sysfs, caplog):
    def found():
        specs = Discovery(parse_spec(f"auto:{sysfs.root},gpsd=none")).new_sources()
        return {spec.type: list(measure(open_source(spec))) for spec in specs}

    sysfs.write({"dev/i2c-1": ""})
    assert found() == {"sense-hat": ["hts221", "lps25h"]}
    chips[0x5F] = CLAIMED
    sysfs.iio(0, "hts221", {"in_humidityrelative_input": 30000}, parent="platform/soc/i2c-1/1-005f")
    assert found() == {"iio": ["hts221@1-005f"], "sense-hat": ["lps25h"]}
    assert "a kernel driver has the HTS221" in caplog.text
    chips[0x5C] = CLAIMED
    assert list(found()) == ["iio"]
    with pytest.raises(Failure, match="use the source iio"):
        measure(hat)
