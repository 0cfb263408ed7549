"""`iio` and `w1`, on trees laid out as the kernel documents them."""

import os

import pytest

from asconlink_common.errors import Failure
from asconlink_common.readings import check
from asconlink_node.sources.devices import polled
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec
from support import asconlink, json_lines, refusal, wait_for
from support.hardware import BME280

ROOM_AIR = {"temperature_c": 25.08, "pressure_hpa": 1006.52, "humidity_pct": 47.29}


def sensor(kind, where):
    return open_source(parse_spec(f"{kind}:{where}"))


def measure(source):
    readings = [sample.reading for sample in source.measure()]
    for reading in readings:
        check(reading)
    return {reading.sensor: reading.values for reading in readings}


def raw(channel, value, offset, scale):
    return {f"in_{channel}_raw": value, f"in_{channel}_scale": scale} | (
        {f"in_{channel}_offset": offset} if offset else {}
    )


@pytest.mark.parametrize(
    ("chip", "files", "values"),
    [
        ("bme280", BME280, ROOM_AIR),
        ("bme280", BME280 | {"in_humidityrelative_input": "47.292968750"}, ROOM_AIR),  # an older driver
        ("bmp280", {"in_temp_input": "0", "in_pressure_input": "95.5"}, {"temperature_c": 0, "pressure_hpa": 955}),
        (
            "dht11@4",
            {"in_temp_input": "-10100", "in_humidityrelative_input": "65200"},
            {"temperature_c": -10.1, "humidity_pct": 65.2},
        ),
        # The Sense HAT: its HTS221 in the driver's plain units and in the documented ones, and its LPS25H.
        (
            "hts221",
            raw("temp", 300, 950, 0.02) | raw("humidityrelative", -5000, -7500, -0.004),
            {"temperature_c": 25, "humidity_pct": 50},
        ),
        (
            "hts221",
            raw("temp", 300, 950, 20) | raw("humidityrelative", 5000, 7500, 4),
            {"temperature_c": 25, "humidity_pct": 50},
        ),
        (
            "lps25h",
            raw("temp", -8400, 20400, 2.083333333) | raw("pressure", 4150272, 0, 0.000024414),
            {"temperature_c": 25, "pressure_hpa": 1013.25},
        ),
        ("tmp117", {"in_temp0_raw": 2560, "in_temp_scale": 7.8125}, {"temperature_c": 20}),
    ],
)
def test_iio_gives_the_right_values(sysfs, chip, files, values):
    sysfs.iio(0, chip, files)
    source = sensor("iio", sysfs.root)
    assert measure(source) == {f"{chip}@1-0076": values}
    assert (source.gaps, source.trouble) == (0, "")


@pytest.mark.parametrize(
    ("chip", "changes", "left"),
    [
        ("bme280", {"in_pressure_input": "0"}, {"temperature_c", "humidity_pct"}),  # a zero divisor in the driver
        ("bme280", {"in_humidityrelative_input": ""}, {"temperature_c", "pressure_hpa"}),
        ("bme280", {"in_humidityrelative_input": "nan"}, {"temperature_c", "pressure_hpa"}),
        ("bme280", {"in_temp_input": "-142500"}, set()),
        ("dht11", {"in_temp_input": "0", "in_humidityrelative_input": "0"}, set()),
    ],
)
def test_a_failure_value_is_a_counted_gap(sysfs, chip, changes, left):
    sysfs.iio(0, chip, BME280 | changes)
    source = sensor("iio", sysfs.root)
    assert {name for values in measure(source).values() for name in values} == left
    assert source.gaps == 1


def test_a_read_error_is_routine_at_first_and_trouble_after_three(sysfs):
    device = sysfs.iio(0, "dht11@4", {"in_temp_input": "21000"}, parent="platform/dht11@4")
    (device / "in_humidityrelative_input").symlink_to("/proc/self/mem")  # reading its start fails with EIO
    source, troubles = sensor("iio", device), []
    for _ in range(3):
        assert measure(source) == {}
        troubles.append(source.trouble)
    assert (troubles, source.gaps) == (["", "", "dht11@4: Input/output error"], 3)
    sysfs.iio(0, "dht11@4", {"in_humidityrelative_input": "40000"}, parent="platform/dht11@4")
    assert (measure(source), source.trouble) == ({"dht11@4": {"temperature_c": 21, "humidity_pct": 40}}, "")


def test_devices_are_kept_apart_across_renumbering_and_instruments_are_no_weather(sysfs):
    first = sysfs.iio(0, "bme280", BME280)
    sysfs.iio(1, "bme280", BME280 | {"in_temp_input": "5000"}, parent="platform/soc/i2c-1/1-0077")
    sysfs.iio(2, "mpu6050", {"in_temp_input": "40000", "in_accel_x_raw": "1"}, parent="platform/soc/i2c-1/1-0068")
    source = sensor("iio", sysfs.root / "sys/bus/iio/devices")
    expected = {"bme280@1-0076": ROOM_AIR, "bme280@1-0077": ROOM_AIR | {"temperature_c": 5}}
    assert measure(source) == expected
    sysfs.unplug(first)
    assert (list(measure(source)), source.trouble) == (["bme280@1-0077"], "bme280@1-0076: it is unplugged")
    sysfs.iio(7, "bme280", BME280)
    assert (measure(source), source.trouble) == (expected, "")


def test_a_device_is_chosen_by_its_chip_or_id(sysfs, monkeypatch):
    sysfs.iio(0, "bme280", BME280)
    sysfs.iio(1, "dht11@4", {"in_temp_input": "1000"}, parent="platform/dht11@4")
    sysfs.w1("28-0001")
    sysfs.w1("28-0002")
    monkeypatch.setattr(polled, "_SYS", sysfs.root / "sys")
    assert list(measure(sensor("iio", "dht11"))) == ["dht11@4"]
    assert list(measure(sensor("w1", "28-0002"))) == ["28-0002"]
    with pytest.raises(Failure, match="no hts221 sensor"):
        measure(sensor("iio", "hts221"))


def test_w1_keeps_real_values_and_counts_each_kind_of_failure(sysfs):
    sysfs.w1("28-00a1")
    sysfs.w1("28-00a2", 0, "00 00 4b 46 7f ff 10 10 c8")
    sysfs.w1("28-00a3", 85000, "50 05 4b 46 7f ff 10 10 bd")
    sysfs.w1("10-00a4", -10125)
    sysfs.w1("28-00b1", verdict="NO")
    sysfs.w1("28-00b2", 0, "00 00 00 00 00 00 00 00 00")
    sysfs.w1("28-00b3", 85000, "50 05 4b 46 7f ff 0c 10 1c")
    sysfs.w1("28-00b4", 127937, "ff 07 4b 46 7f ff 01 10 2f")
    (sysfs.w1("28-00b5") / "w1_slave").write_text("")
    sysfs.w1("00-8000")
    (sysfs.root / "sys/bus/w1/devices/w1_bus_master1").mkdir()
    source = sensor("w1", sysfs.root)
    found = {name: values["temperature_c"] for name, values in measure(source).items()}
    assert (found, source.gaps) == ({"28-00a1": 20.69, "28-00a2": 0, "28-00a3": 85, "10-00a4": -10.12}, 5)


def test_a_device_that_hangs_stops_no_other_and_its_late_answer_is_not_used(sysfs, monkeypatch):
    monkeypatch.setattr(polled, "_HANG_SECONDS", 1)
    file = sysfs.w1("28-0001") / "w1_slave"
    stale = file.read_text()
    file.unlink()
    os.mkfifo(file)
    sysfs.w1("28-0002")
    source = sensor("w1", sysfs.root)
    assert (list(measure(source)), source.trouble) == (["28-0002"], "28-0001: it hangs")
    file.write_text(stale)
    sysfs.w1("28-0001", 5000)
    found = wait_for(lambda: measure(source).get("28-0001"))
    assert (found, source.trouble) == ({"temperature_c": 5}, "")


def test_read_prints_a_sensor_with_its_calibration_or_says_what_is_missing(sysfs):
    assert "dtoverlay=w1-gpio" in refusal("read", f"w1:{sysfs.root}", status=1)
    sysfs.iio(0, "bme280", BME280)
    offsets = "temperature_offset=-1.5,humidity_offset=60,pressure_offset=-52.52"
    spec = f"iio:{sysfs.root},name=shed,{offsets},station_altitude=500"
    (reading,) = json_lines(asconlink("read", spec, "--count=1").stdout)
    assert reading.pop("time")
    assert reading == {
        **{"kind": "weather", "source": "shed", "sensor": "bme280@1-0076", "temperature_c": 23.58, "humidity_pct": 100},
        # The standard atmosphere has 954.61 hPa at 500 m.
        **{"pressure_hpa": 954, "sea_level_pressure_hpa": pytest.approx(954 * 1013.25 / 954.61, abs=0.01)},
    }
    assert "temperature_offset must be a number" in refusal("read", "w1,temperature_offset=warm")
