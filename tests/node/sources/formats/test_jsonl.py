import json

import pytest

from asconlink_common.readings import Reading

GOOD = '{"kind": "weather", "temperature_c": 0}\n'


def test_a_line_with_no_kind_comes_back_whole(read):
    data = {"time": "noon", "source": "door", "open": True, "list": [1, 2.125, None], "text": "Grüße\u2028"}
    assert read(json.dumps(data, ensure_ascii=False)) == [{"kind": "custom", "time": None, "data": data}]


@pytest.mark.parametrize(
    "reading",
    [
        Reading("weather", {"temperature_c": -3.25, "rain_mm": 0}, "jsonl", 1718798400123, "28-01"),
        Reading("location", {"lat": 47.1234567, "lon": -15.0}, "jsonl"),
        Reading("custom", {"data": {"kind": "door"}}, "jsonl", 0),
    ],
)
def test_what_export_prints_reads_back(source_of, reading):
    added = {"node": "pi", "id": "00ff", "received": "2025-01-01T00:00:00Z", "clock": "gateway", "source": "w1"}
    assert [sample.reading for sample in source_of(json.dumps(reading.as_json() | added)).samples()] == [reading]


@pytest.mark.parametrize(("name", "marked"), [("roof", "simulated-roof"), ("r" * 64, "simulated-" + "r" * 54)])
def test_simulated_data_stays_marked(source_of, name, marked):
    source = source_of(GOOD + GOOD.replace("{", '{"source": "simulated-weather", '), f"name={name}")
    assert [sample.reading.source for sample in source.samples()] == [name, marked]


def test_null_and_impossible_values_are_absent(read):
    line = '{"kind": "weather", "time": 1718798400, "temperature_c": 20.004, "humidity_pct": 140, "rain_mm": null}'
    assert read(line) == [{"kind": "weather", "time": "2024-06-19T12:00:00Z", "temperature_c": 20}]


BAD_LINES = {
    "not valid JSON": b'{"a": ',
    "not a JSON object": b"[1]",
    "not UTF-8": b'{"a": "\xff"}',
    "such as NaN": b'{"a": NaN}',
    "over 1024 bytes": b'{"a": "' + b"x" * 1024 + b'"}',
    "nested over 64": b'{"a": ' + b"[" * 20_000 + b"]" * 20_000 + b"}",
    "over 65536 bytes": b" " * 70_000 + b"{}",
    "kind is not weather": b'{"kind": ["door"]}',
    "unknown weather field 'temp'": b'{"kind": "weather", "temp": 1}',
    "temperature_c is not a number": b'{"kind": "weather", "temperature_c": true}',
    "at least one value": b'{"kind": "weather", "temperature_c": NaN}',
    "both lat and lon": b'{"kind": "location", "lat": 91.2345, "lon": 15.2345}',
    "time is neither": b'{"kind": "weather", "time": "noon", "temperature_c": 1}',
    "a sensor name must be": b'{"kind": "weather", "sensor": [], "temperature_c": 1}',
}


@pytest.mark.parametrize("cause", BAD_LINES)
def test_a_bad_line_is_counted_and_named(source_of, caplog, cause):
    source = source_of(GOOD.encode() + b"\n" + BAD_LINES[cause] + b"\n" + GOOD.encode())
    assert len(list(source.samples())) == 2
    assert source.gaps == 1
    assert "skipped 1 line (line 3)" in caplog.text
    assert cause in caplog.text
    assert ".2345" not in caplog.text


def test_a_file_with_no_good_line_is_refused(refusal):
    assert "usable as jsonl; line 1: not valid JSON" in refusal("a,b\n1,2\n", prefix="jsonl:")
    assert "a JSON document" in refusal('[\n{"a": 1},\n{"a": 2}\n]\n')
