"""`iio`, `hwmon` and `w1`, on trees laid out as the kernel documents them."""

import os
import threading

import pytest

from asconlink_common.errors import Failure
from asconlink_common.readings import check
from asconlink_node.sources.devices import polled
from asconlink_node.sources.devices import sysfs as sysfs_module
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
        # 26214 / 65536 is 0.4 of the span. Older kernels scale it to plain units.
        (
            "hdc3020",
            raw("temp", 26214, -16852, 0.002670288) | raw("humidityrelative", 26214, 0, 0.001525878),
            {"temperature_c": 25, "humidity_pct": 40},
        ),
        (
            "hdc3020",
            raw("temp", 26214, -16852, 2.670288085)
            | raw("humidityrelative", 26214, 0, 1.525878906)
            | {"in_temp_peak_raw": 30000, "in_humidityrelative_trough_raw": 1, "out_current_raw": 0},
            {"temperature_c": 25, "humidity_pct": 40},
        ),
        ("bme680", BME280 | {"in_pressure_input": "1006.52"}, ROOM_AIR),  # an older driver
        ("bme680", BME280, ROOM_AIR),
        ("bh1750", raw("illuminance", 600, 0, 0.833333), {"illuminance_lx": 500}),
        ("tsl2591", {"in_illuminance_input": "12.5", "in_illuminance_raw": 9}, {"illuminance_lx": 12.5}),
        # At gain 3 and 100 ms, the datasheet has 0.2 lx a count, and 96 counts to a step of the UV index.
        *(
            (
                "ltr390",
                raw("illuminance", 5000, 0, lux) | raw("uvindex", 288, 0, uv) | {"integration_time": 100_000},
                {"illuminance_lx": 1000, "uv_index": 3},
            )
            for lux, uv in [(0.2, 0.010416666), (0.002, 1.041666666)]
        ),
        (
            "scd41",
            raw("concentration_co2", 612, 0, 0.0001)
            | raw("temp", 26214, -16852.114286, 2.670288085)
            | raw("humidityrelative", 26214, 0, 1.525878906),
            {"co2_ppm": 612, "temperature_c": 25, "humidity_pct": 40},
        ),
        ("scd40", {"in_concentration_co2_raw": 612}, {"co2_ppm": 612}),  # its first driver
        ("scd30", raw("concentration_co2", 43912, 0, 0.000001) | {"out_pressure_raw": 1013}, {"co2_ppm": 439.12}),
        ("tmp117", {"in_temp0_raw": 2560, "in_temp_scale": 7.8125}, {"temperature_c": 20}),
    ],
)
def test_iio_gives_the_right_values(sysfs, chip, files, values):
    sysfs.iio(0, chip, files)
    source = sensor("iio", sysfs.root)
    assert measure(source) == {f"{chip}@1-0076": values}
    assert (source.gaps, source.error) == (0, "")


@pytest.mark.parametrize(
    ("chip", "files", "values", "extras"),
    [
        ("bme680", BME280 | {"in_resistance_input": 84213}, ROOM_AIR, {"gas_resistance": (84213, "Ω")}),
        (
            "sps30",
            {
                f"in_massconcentration_{size}_input": n
                for size, n in {"pm1": 3.1, "pm2p5": 5, "pm4": 6.25, "pm10": 7}.items()
            }
            | {"in_massconcentration_scale": 0.01},
            {"pm1_ug_m3": 3.1, "pm2_5_ug_m3": 5, "pm10_ug_m3": 7},
            {"pm4": (6.25, "μg/m³")},
        ),
        (
            "ccs811",
            raw("concentration_co2", 450, 0, 0.0001) | raw("concentration_voc", 7, 0, 1e-7) | raw("voltage", 9, 0, 1.6),
            {},
            {"eco2": (450, "ppm"), "voc": (7, "ppb")},
        ),
        (
            "sgp30",
            {"in_concentration_co2_input": "0.000450", "in_concentration_voc_input": "0.000000007"}
            | {"in_concentration_h2_raw": 13600},
            {},
            {"eco2": (450, "ppm"), "voc": (7, "ppb"), "h2_raw": (13600, None)},
        ),
        (
            "sgp40",
            {"in_concentration_input": "250.5", "in_resistance_raw": 30000, "out_temp_raw": 25000},
            {},
            {"voc_index": (250.5, None), "gas_resistance_raw": (30000, None)},
        ),
        (
            "veml6070",
            {"in_uvindex_input": 2, "in_intensity_uv_raw": 500},
            {"uv_index": 2},
            {"intensity_uv": (500, None)},
        ),
        (
            "sunrise_co2",
            raw("concentration_co2", 500, 0, 0.0001) | raw("temp", 3100, 0, 10),
            {"co2_ppm": 500},
            {"temperature_chip": (31, "°C")},
        ),
        (
            "mlx90614",
            {"in_temp_ambient_raw": 14657, "in_temp_object_raw": 12657, "in_temp_offset": -13657, "in_temp_scale": 20},
            {"temperature_c": 20},
            {"temperature_object": (-20, "°C")},
        ),
    ],
)
def test_other_numbers_are_extras_unless_they_are_declined(sysfs, chip, files, values, extras):
    sysfs.iio(0, chip, files)
    sysfs.iio(1, "tmp117", {"in_temp_input": 1000}, parent="platform/soc/i2c-1/1-0048")
    (reading,) = (sample.reading for sample in sensor("iio", sysfs.root).measure() if chip in sample.reading.sensor)
    check(reading)
    assert reading.values == values
    assert {name: (value, reading.units.get(name)) for name, value in reading.extra.items()} == extras
    plain = [sample.reading for sample in sensor("iio", f"{sysfs.root},extra=none").measure()]
    assert [(r.values, r.extra) for r in plain if chip in r.sensor] == ([(values, {})] if values else [])


def test_a_chip_that_waits_for_its_next_measurement_does_not_hang(sysfs, monkeypatch):
    monkeypatch.setattr(polled, "_HANG_SECONDS", 0.01)
    file = sysfs.iio(0, "scd41", {"in_concentration_co2_scale": 0.0001}) / "in_concentration_co2_raw"
    os.mkfifo(file)
    answer = threading.Timer(0.3, file.write_text, ["612"])
    answer.daemon = True
    answer.start()
    assert measure(sensor("iio", sysfs.root)) == {"scd41@1-0076": {"co2_ppm": 612}}


def hygrometer(millidegrees, millipercent):
    return {"temp1_input": millidegrees, "humidity1_input": millipercent}


@pytest.mark.parametrize(
    ("chip", "files", "values"),
    [
        ("sht3x", hygrometer(21374, 48512) | {"heater_enable": 0}, {"temperature_c": 21.37, "humidity_pct": 48.51}),
        ("sht4x", hygrometer(-3500, 103200), {"temperature_c": -3.5, "humidity_pct": 100}),  # fog
        ("aht10", hygrometer(0, 61000), {"temperature_c": 0, "humidity_pct": 61}),
        ("shtc3", hygrometer(20000, 50000), {"temperature_c": 20, "humidity_pct": 50}),
        ("lm75", {"temp1_input": -50500, "temp1_max": 80000}, {"temperature_c": -50.5}),
        ("tmp102", {"temp1_input": 19062}, {"temperature_c": 19.06}),
        ("aht10", hygrometer(-50000, 0), None),  # all zeros, with no checksum to catch them
        ("sht3x", hygrometer(35000, 20000) | {"heater_enable": 1}, None),
        ("sht4x", hygrometer("", 50000), None),
    ],
)
def test_hwmon_gives_the_right_values_or_a_gap(sysfs, chip, files, values):
    sysfs.hwmon(2, chip, files)
    source = sensor("hwmon", sysfs.root)
    assert (measure(source), source.gaps) == (({f"{chip}@1-0044": values}, 0) if values else ({}, 1))


def test_hwmon_takes_no_part_of_the_computer_for_the_air(sysfs, monkeypatch):
    monkeypatch.setattr(sysfs_module, "_SYS", sysfs.root / "sys")
    for number, chip in enumerate(["cpu_thermal", "nvme", "drivetemp", "rp1_adc", "w1_slave_temp", "tmp421", "jc42"]):
        sysfs.hwmon(number, chip, {"temp1_input": 45000}, parent=f"platform/{chip}/hwmon")
    with pytest.raises(Failure, match=r"no weather sensor .*dtoverlay=i2c-sensor,sht3x"):
        measure(sensor("hwmon", sysfs.root))
    for where in ("cpu_thermal", "hwmon1", sysfs.root / "sys/class/hwmon/hwmon2"):
        with pytest.raises(Failure, match="is no sensor for the air"):
            measure(sensor("hwmon", where))
    assert measure(sensor("hwmon", "jc42")) == {"jc42": {"temperature_c": 45}}
    sysfs.hwmon(7, "sht3x", hygrometer(1000, 2000))
    sysfs.hwmon(8, "sht3x", hygrometer(3000, 4000), parent="platform/soc/i2c-1/1-0045/hwmon")
    assert list(measure(sensor("hwmon", sysfs.root))) == ["sht3x@1-0044", "sht3x@1-0045"]
    assert list(measure(sensor("hwmon", "sht3x@1-0045"))) == ["sht3x@1-0045"]
    found = json_lines(asconlink("read", f"auto:{sysfs.root},gpsd=none", "--count=2").stdout)
    assert [(reading["source"], reading["temperature_c"]) for reading in found] == [("hwmon", 1), ("hwmon", 3)]


@pytest.mark.parametrize(
    ("chip", "changes", "left"),
    [
        ("bme280", {"in_pressure_input": "0"}, {"temperature_c", "humidity_pct"}),  # a zero divisor in the driver
        ("bme280", {"in_humidityrelative_input": ""}, {"temperature_c", "pressure_hpa"}),
        ("bme280", {"in_humidityrelative_input": "nan"}, {"temperature_c", "pressure_hpa"}),
        ("bme280", {"in_temp_input": "-142500"}, set()),
        ("bme680", {"in_resistance_input": "inf"}, set(ROOM_AIR)),
        ("scd41", raw("concentration_co2", 0, 0, 0.0001), set(ROOM_AIR)),
        ("dht11", {"in_temp_input": "0", "in_humidityrelative_input": "0"}, set()),
    ],
)
def test_a_failure_value_is_a_counted_gap(sysfs, chip, changes, left):
    sysfs.iio(0, chip, BME280 | changes)
    source = sensor("iio", sysfs.root)
    assert {name for values in measure(source).values() for name in values} == left
    assert source.gaps == 1


def test_a_read_error_is_routine_at_first_and_reported_after_three(sysfs):
    device = sysfs.iio(0, "dht11@4", {"in_temp_input": "21000"}, parent="platform/dht11@4")
    (device / "in_humidityrelative_input").symlink_to("/proc/self/mem")  # reading its start fails with EIO
    source, problems = sensor("iio", device), []
    for _ in range(3):
        assert measure(source) == {}
        problems.append(source.error)
    assert (problems, source.gaps) == (["", "", "dht11@4: Input/output error"], 3)
    sysfs.iio(0, "dht11@4", {"in_humidityrelative_input": "40000"}, parent="platform/dht11@4")
    assert (measure(source), source.error) == ({"dht11@4": {"temperature_c": 21, "humidity_pct": 40}}, "")


def test_devices_are_kept_apart_across_renumbering_and_instruments_are_no_weather(sysfs):
    first = sysfs.iio(0, "bme280", BME280)
    sysfs.iio(1, "bme280", BME280 | {"in_temp_input": "5000"}, parent="platform/soc/i2c-1/1-0077")
    sysfs.iio(2, "mpu6050", {"in_temp_input": "40000", "in_accel_x_raw": "1"}, parent="platform/soc/i2c-1/1-0068")
    source = sensor("iio", sysfs.root / "sys/bus/iio/devices")
    expected = {"bme280@1-0076": ROOM_AIR, "bme280@1-0077": ROOM_AIR | {"temperature_c": 5}}
    assert measure(source) == expected
    sysfs.unplug(first)
    assert (list(measure(source)), source.error) == (["bme280@1-0077"], "bme280@1-0076: it is unplugged")
    sysfs.iio(7, "bme280", BME280)
    assert (measure(source), source.error) == (expected, "")


def test_a_device_is_chosen_by_its_chip_or_id(sysfs, monkeypatch):
    sysfs.iio(0, "bme280", BME280)
    sysfs.iio(1, "dht11@4", {"in_temp_input": "1000"}, parent="platform/dht11@4")
    sysfs.w1("28-0001")
    sysfs.w1("28-0002")
    monkeypatch.setattr(sysfs_module, "_SYS", sysfs.root / "sys")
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
    assert (list(measure(source)), source.error) == (["28-0002"], "28-0001: it hangs")
    file.write_text(stale)
    sysfs.w1("28-0001", 5000)
    found = wait_for(lambda: measure(source).get("28-0001"))
    assert (found, source.error) == ({"temperature_c": 5}, "")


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
