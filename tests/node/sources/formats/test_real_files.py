"""Files as receivers and stations wrote them, against what other programs make of them."""

import json

import pytest

from asconlink_common.readings import check
from asconlink_common.times import parse_instant
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import SourceSpec


def cases(shared, folder):
    expectations = json.loads((shared / "inputs" / "expected.json").read_text())
    names = [name for name in expectations if name.startswith(folder)]
    assert names
    for name in names:
        samples = list(open_source(SourceSpec(None, str(shared / "inputs" / name))).samples())
        assert len({sample.record_id for sample in samples}) == len(samples), name
        for sample in samples:
            check(sample.reading)
        yield name, [sample.reading for sample in samples], expectations[name]


def is_at(reading, point):
    position = pytest.approx((point["lat"], point["lon"]), abs=1e-6)
    return reading.time == parse_instant(point["time"]) and (reading.values["lat"], reading.values["lon"]) == position


def test_nmea_logs(shared):
    for name, readings, expected in cases(shared, "nmea/"):
        assert expected["fixes"] <= len(readings) <= expected.get("rmc_only_fixes_pynmea2", expected["fixes"]), name
        if readings:
            assert is_at(readings[-expected["fixes"]], expected["first"]), name
            assert is_at(readings[-1], expected["last"]), name


def test_gpx_tracks(shared):
    for name, readings, expected in cases(shared, "gpx/"):
        assert len(readings) == expected["points"], name
        for reading, point in ((readings[0], expected["first"]), (readings[-1], expected["last"])):
            assert is_at(reading, point), name
            assert reading.values["altitude_m"] == round(point["ele"], 2), name


@pytest.mark.parametrize("name", ["gpx_extension_speed.gpx", "owntracks.rec", "gpspipe.jsonl"])
def test_reported_tracks(shared, name):
    folder = shared / "inputs" / "reported"
    if not folder.is_dir():
        pytest.skip("the reported files are absent")
    expected = json.loads((folder / "expected.json").read_text())[name]
    readings = [sample.reading for sample in open_source(SourceSpec(None, str(folder / name))).samples()]
    assert len(readings) == expected["count"]
    assert readings[0].as_json().items() >= expected["first"].items()


def test_weather_tables(shared):
    for name, readings, expected in cases(shared, "weather/"):
        assert len(readings) == expected["rows"], name
        assert [readings[0].time, readings[-1].time] == list(map(parse_instant, expected["times_read_as_utc"])), name
        for reading, values in ((readings[0], expected["first"]), (readings[-1], expected["last"])):
            assert {field: reading.values.get(field) for field in values} == pytest.approx(values, abs=0.006), name
