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
        | {"pressure_hpa": 1015.92, "wind_speed_m_s": 4.47, "rain_total_mm": 25.4}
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


def test_tyres_soil_and_impossible_values_are_no_weather(source_of):
    others = [
        {"type": "TPMS"},
        {"moisture": 30},
        {"model": "Acurite-986"},
        {"temperature_C": 409.5},
        {"temperature_C": 4},
    ]
    source = source_of(lines(*({"temperature_C": 30} | other for other in others)))
    assert ([sample.reading.values for sample in source.samples()], source.gaps) == ([{"temperature_c": 4}], 1)


def test_on_a_pipe_the_pi_s_own_clock_dates_nothing(pipe):
    samples, write = pipe("rtl_433")
    write(lines(*[{"time": "1970-01-01 00:02:00", "temperature_C": value} for value in (20, 20, 20, 21)]))
    first, second = next(samples).reading, next(samples).reading
    assert (first.time, first.values, second.values) == (None, {"temperature_c": 20}, {"temperature_c": 21})
    samples.close()


def test_a_program_s_own_model_key_stays_custom_data(read):
    assert read('{"model": "T", "wheels": 4}\n')[0]["kind"] == "custom"
