import copy
import json

import pytest

from asconlink_common.errors import BadInput
from asconlink_common.extras import as_written, is_position_name, shortened, to_json
from asconlink_common.protocol.records import content_id
from asconlink_common.readings import Reading, check


def with_extras(extra, units=()):
    return Reading("weather", {}, "csv", 0, extra=extra, units=dict(units))


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        *((same, same) for same in ("0.310", "-0.5", "0", "1.5E-07", "0.12345678901234567890123", str(10**30))),
        ("+007.50", "7.50"),
        ("-.5", "-0.5"),
        ("5.", "5"),
        ("000", "0"),
    ],
)
def test_a_number_keeps_its_digits_in_json(text, digits):
    flat = {"kind": "weather", "extra": copy.deepcopy({'a "b"': as_written(text)}), "units": {'a "b"': "µ"}}
    assert f'"a \\"b\\"": {digits}}}' in to_json(flat)
    assert json.loads(to_json(flat)) == flat
    assert as_written(text) == (int(digits) if digits.isdigit() else float(text))


@pytest.mark.parametrize("text", ["", ".", "-", "nan", "inf", "1e999", "1_000", "٣", "1,5", "1e", "1\n", "1" * 41])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(ValueError, match="number"):
        as_written(text)


@pytest.mark.timeout(60)
def test_a_long_run_of_zeros_does_not_stall_the_reader():
    with pytest.raises(ValueError, match="not a number"):
        as_written("0" * 1_000_000 + "x")


@pytest.mark.parametrize(
    "name",
    [
        "lat",
        "GPS_Lon",
        "homeLatitude",
        "Long",
        "long (deg)",
        "UTM X",
        "Easting",
        "gpslat",
        "Breite",
        "start_long",
        "Long (°E)",
        "position.north",
    ],
)
def test_a_position_is_no_extra(name):
    assert is_position_name(name)
    with pytest.raises(BadInput, match="looks like a position"):
        check(with_extras({name: 47.1}))


@pytest.mark.parametrize("name", ["LongWave", "long wave in", "latent heat", "accel_x", "relative", "latency", "N"])
def test_other_names_are_no_positions(name):
    assert not is_position_name(name)


@pytest.mark.parametrize(
    ("extra", "units", "cause"),
    [
        ({"a": True}, {}, "not a number"),
        ({"a": "1"}, {}, "not a number"),
        ({"a": float("nan")}, {}, "not a finite number"),
        ({"a": 10**400}, {}, "not a finite number"),
        ({"": 1}, {}, "name must be printable"),
        ({"a\n": 1}, {}, "name must be printable"),
        ({"é" * 65: 1}, {}, "1 to 128 bytes"),
        ({"a": 1}, {"b": "m"}, "not in extra"),
        ({"a": 1}, {"a": ""}, "the unit of 'a'"),
        ({str(n): n for n in range(501)}, {}, "at most 500"),
        ({}, {}, "at least one value"),
    ],
)
def test_extras_that_the_link_cannot_carry_are_refused(extra, units, cause):
    with pytest.raises(BadInput, match=cause):
        check(with_extras(extra, units))


def test_a_heading_is_made_fit_to_be_a_name():
    assert shortened(" Soil\n10\0cm ") == "Soil 10 cm"
    assert shortened("é" * 100, 5) == "éé"


def test_the_record_id_follows_the_values_and_not_their_form():
    first = content_id(with_extras({"a": as_written("0.310"), "b": 5}))
    assert first == content_id(with_extras({"b": 5.0, "a": 0.31}))
    assert first != content_id(with_extras({"a": 0.31, "b": 6}))
    assert first != content_id(with_extras({"a": 0.31, "c": 5}))
