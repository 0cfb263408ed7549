import json

import pytest

from asconlink_common.extras import Written, to_json
from asconlink_common.readings import FIELDS, Reading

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
        Reading("weather", {name: known.high for name, known in FIELDS["weather"].items()}, "jsonl"),
        Reading("weather", {}, "jsonl", extra={"VWC 10 cm": 0.312, "time": 7}, units={"VWC 10 cm": "m³/m³"}),
        Reading("location", {"lat": 0, "lon": 1, "battery_v": 3.712}, "jsonl", extra={"fix": 0}),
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


def test_extras_keep_their_digits(read):
    extra = '"extra": {"a": 0.310, "b": 1E-7, "c": 12345678901234567890, "d": 0.12345678901234567890'
    (reading,) = read(f'{{"kind": "weather", "temperature_c": 20.10, {extra}}}, "e": 2.50}}')
    assert to_json(reading) == f'{{"kind": "weather", "time": null, "temperature_c": 20.1, {extra}, "e": 2.50}}}}'


@pytest.mark.parametrize("line", ['{"a": 0.310}', '{"kind": "custom", "data": {"a": 0.310}}'])
def test_custom_data_stays_plain_json(read, line):
    number = read(line)[0]["data"]["a"]
    assert (repr(number), isinstance(number, Written)) == ("0.31", False)


def test_quotes_hide_no_number_where_one_is_expected(read):
    line = '{"kind": "weather", "temperature_c": "21.5", "extra": {"leaf": " 7"}, "postcode": "01234"}'
    assert read(line) == [{"kind": "weather", "time": None, "temperature_c": 21.5, "extra": {"leaf": 7}}]


def test_an_unknown_number_is_an_extra_and_that_is_said_once(read, caplog):
    line = '{"kind": "weather", "temperature_c": 1, "leaf": 7, "gone": null, "units": {"leaf": "%"}}\n'
    reading = {"kind": "weather", "time": None, "temperature_c": 1, "extra": {"leaf": 7}, "units": {"leaf": "%"}}
    assert read(line * 3) == [reading] * 3
    assert [message.partition(": ")[2] for message in caplog.messages] == ["carried as extras: leaf"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('"site": "roof"', "'site' (first on line 1): it is not a number"),
        ('"on": true', "'on' (first on line 1): it is not a number"),
        ('"humidity_pct": "wet"', "humidity_pct is not a number"),
        ('"lat": 51.2345', "'lat' (first on line 1): it looks like a position"),
        ('"extra": {"GPS_Longitude": 1.2345}', "'GPS_Longitude' (first on line 1): it looks like a position"),
        ('"big": 1e999', "not a finite number"),
        ('"big": NaN', "not a finite number"),
        (f'"big": {"9" * 40}', "not a finite number"),
        ('"": 1', "name must be printable"),
        ('"\\ud800": 1', "name must be printable"),
        ('"extra": [1]', "'extra' (first on line 1): it is not an object"),
        ('"units": {"temperature_c": "F"}', "'units.temperature_c' (first on line 1): only an extra"),
    ],
)
def test_a_key_that_cannot_be_carried_is_named_and_costs_nothing_else(read, caplog, keys, said):
    assert read(GOOD.replace("}", f", {keys}}}") * 2) == [{"kind": "weather", "time": None, "temperature_c": 0}] * 2
    (message,) = caplog.messages
    assert said in message
    assert ".2345" not in message


def test_a_bad_unit_or_too_many_extras_cost_only_themselves(read, caplog):
    (reading,) = read(json.dumps({"kind": "weather", "units": {"n0": 5}} | {f"n{n}": n for n in range(501)}))
    assert reading == {"kind": "weather", "time": None, "extra": {f"n{n}": n for n in range(500)}}
    assert "'n500' (first on line 1): a reading has at most 500 extras" in caplog.text
    assert "the unit of 'n0' must be" in caplog.text


def test_endless_new_keys_are_carried_but_not_named_for_ever(read, caplog):
    assert len(read("".join(f'{{"kind": "weather", "n{n}": 1}}\n' for n in range(1500)))) == 1500
    assert len(caplog.messages) == 1001


BAD_LINES = {
    "not valid JSON": b'{"a": ',
    "not a JSON object": b"[1]",
    "not UTF-8": b'{"a": "\xff"}',
    "such as NaN": b'{"a": NaN}',
    "over 1024 bytes": b'{"a": "' + b"x" * 1024 + b'"}',
    "nested over 64": b'{"a": ' + b"[" * 20_000 + b"]" * 20_000 + b"}",
    "over 65536 bytes": b" " * 70_000 + b"{}",
    "kind is not weather": b'{"kind": ["door"]}',
    "under 'data', and nothing else": b'{"kind": "custom", "data": {}, "extra": {"n": 1}}',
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


def test_a_position_under_other_keys_is_no_extra(read, caplog):
    (reading,) = read('{"kind": "location", "lat": 47.1234, "lon": 8.2345, "y": 47.1236, "x": 8.2341, "hdop": 8.2}')
    assert reading["extra"] == {"hdop": 8.2}
    assert "left out 'y'" in caplog.text
