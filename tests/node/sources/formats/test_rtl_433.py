import json

import pytest

from support import asconlink, json_lines


def lines(*messages):
    return "".join(json.dumps({"model": "Tower", "id": 7, "mic": "CRC"} | message) + "\n" for message in messages)


def test_the_real_capture_needs_no_option(shared):
    expected = json.loads((shared / "inputs/expected.json").read_text())["rtl_433/stations.jsonl"]
    readings = json_lines(asconlink("read", shared / "inputs/rtl_433/stations.jsonl").stdout)
    warm = [reading for reading in readings if "temperature_c" in reading]
    assert (len(readings), len(warm)) == (expected["readings"], expected["readings_with_temperature"])
    assert len({reading["sensor"] for reading in readings}) == len(readings)
    assert warm[0]["sensor"].startswith(expected["first_with_temperature"].pop("model"))
    assert expected["first_with_temperature"].items() <= warm[0].items()


def test_units_come_from_the_keys(read):
    message = {
        "channel": "A",
        "temperature_F": 32,
        "wind_avg_mi_h": 10,
        "wind_max_mi_h": 99,
        "rain_in": 1,
        "pressure_inHg": 30,
    }
    assert read(lines(message | {"time": "2026-06-01 14:00:00"}), "timezone=Europe/Vienna") == [
        {"kind": "weather", "time": "2026-06-01T12:00:00Z", "sensor": "Tower/7/A", "temperature_c": 0}
        | {"pressure_hpa": 1015.92, "wind_speed_m_s": 4.47, "rain_total_mm": 25.4, "wind_gust_m_s": 44.26}
    ]


@pytest.mark.parametrize(
    ("times", "count"),
    [
        (["2026-06-01 14:00:00", "2026-06-01 14:00:00", "2026-06-01 14:00:01", "2026-06-01 14:00:16"], 2),
        (["@0.2s", "@0.3s", "@16.2s", "@32.2s"], 3),
        (["1780322400", "1780322400.5", "1780322416"], 2),
        ([None] * 6, 2),
    ],
)
def test_repeats_collapse_and_the_same_weather_later_does_not(read, times, count):
    assert len(read(lines(*({"time": time, "temperature_C": 20} for time in times)))) == count


def test_stations_are_kept_apart_and_one_can_be_chosen(read):
    heard = lines(*[{"time": "@1s", "temperature_C": 20} | other for other in ({}, {"id": 8}, {"model": "Other"})] * 2)
    assert [reading["sensor"] for reading in read(heard)] == ["Tower/7", "Tower/8", "Other/7"]
    assert [reading["sensor"] for reading in read(heard, "sensor=Tower/8")] == ["Tower/8"]
    assert len(read(lines({"temperature_C": 20}, {"id": 77, "temperature_C": 20}), "sensor=Tower/7")) == 1


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ({"uvi": 3.5, "uv": 1400}, {"uv_index": 3.5, "extra": {"uv": 1400}}),
        ({"lux": 900.5, "wm": 1.32}, {"illuminance_lx": 900.5, "solar_radiation_w_m2": 1.32}),
        ({"rain_rate_in_h": 0.5, "battery_mV": 3120}, {"rain_rate_mm_h": 12.7, "battery_v": 3.12}),
        ({"pm2_5_ug_m3": 8, "pm10_0_ug_m3": 9, "co2_ppm": 420}, {"pm2_5_ug_m3": 8, "pm10_ug_m3": 9, "co2_ppm": 420}),
        ({"moisture": 30, "temperature_F": 50}, {"soil_moisture_pct": 30, "soil_temperature_c": 10}),
        ({"storm_dist_km": 12, "flags": 4}, {"extra": {"storm_dist_km": 12}, "units": {"storm_dist_km": "km"}}),
        ({"humidity": 50, "rssi": -0.1}, {"humidity_pct": 50, "extra": {"rssi": -0.1}, "units": {"rssi": "dB"}}),
        ({"humidity": 50, "lat": 51.5, "lon": 7.5}, {"humidity_pct": 50}),
    ],
)
def test_further_quantities_and_extras(read, message, values):
    assert read(lines(message), prefix="rtl_433:") == [{"kind": "weather", "time": None, "sensor": "Tower/7"} | values]


@pytest.mark.parametrize("model", ["Tower", "Nexus-Sauna"])
def test_repeats_collapse_though_their_signal_and_count_differ(read, model):
    heard = [{"rssi": -n, "snr": 20 + n, "freq": 433.9 + n / 100, "sequence_num": n, "new": n} for n in range(3)]
    same = {"model": model, "time": "@1s", "temperature_C": 60}
    first, _ = read(lines(*(same | signal for signal in heard), same | {"temperature_C": 61}))
    assert first["extra"].items() >= {"rssi": 0, "snr": 20, "freq": 433.9}.items()


PROBES = """Acurite-985 Acurite-986 Acurite-01185M RF-T0912 Nexus-Sauna Rubicson-48942 TFA-Marbella TFA-141504v2
Rosstech-Spa Gasmate-BA1008 Florabest-FBTH1 Baldr-HCS528ARF Govee-H5310 BM5-v2 Oria-WA150KM Oregon-AWR129 TFA-Pool"""


@pytest.mark.parametrize("device", [*({"model": model} for model in PROBES.split()), {"sensor_type": 3}], ids=str)
def test_a_probe_s_temperature_is_an_extra_and_never_the_air_s(read, device):
    (reading,) = read(lines({"model": "Bresser-6in1", "temperature_C": 230.5} | device).replace("230.5", "230.500"))
    assert reading.keys() == {"kind", "time", "sensor", "extra", "units"}
    assert (repr(reading["extra"]), reading["units"]) == ("{'temperature_C': 230.500}", {"temperature_C": "°C"})


@pytest.mark.parametrize("model", ["Thermopro-TX2C", "Nexus-TH", "Rubicson-Temperature", "Bresser-6in1", "TFA-303221"])
def test_their_makers_air_thermometers_stay_air(read, model):
    assert read(lines({"model": model, "temperature_C": 4}))[0]["temperature_c"] == 4


def test_tyres_meters_and_impossible_values_are_no_weather(source_of):
    messages = [
        {"type": "TPMS", "temperature_C": 30, "pressure_kPa": 230, "battery_V": 3},
        {"model": "SCMplus", "Consumption": 88123, "rssi": -3},
        {"model": "Door", "battery_mV": 3000, "battery_ok": 1, "open": 1},
        {"model": "Oil-SonicSmart", "temperature_C": 9, "depth_cm": 80},
        {"model": "SRSmith-Pool", "button_press": 2},
        {"temperature_C": 409.5, "battery_ok": 1},
        {"model": "Meter", "temperature_C": 4, "energy_kWh": 5120, "battery_ok": 1},
    ]
    source = source_of(lines(*messages), prefix="rtl_433:")
    (sample,) = source.samples()
    assert (sample.reading.values, sample.reading.extra, source.gaps) == ({"temperature_c": 4}, {}, 1)


def test_on_a_pipe_the_pi_s_own_clock_dates_nothing(pipe):
    samples, write = pipe("rtl_433")
    write(lines(*[{"time": "1970-01-01 00:02:00", "temperature_C": value} for value in (20, 20, 20, 21)]))
    first, second = next(samples).reading, next(samples).reading
    assert (first.time, first.values, second.values) == (None, {"temperature_c": 20}, {"temperature_c": 21})
    samples.close()


def test_a_program_s_own_model_key_stays_custom_data(read):
    assert read('{"model": "T", "wheels": 4}\n')[0]["kind"] == "custom"
