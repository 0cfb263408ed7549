"""A file's type is told from its content."""

import json

import pytest

from asconlink_common.errors import BadInput
from asconlink_node.sources.formats.content import tell_type
from asconlink_node.sources.formats.origin import Origin


@pytest.fixture
def type_of(tmp_path):
    def tell(content, stated=None):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tell_type(Origin(str(path)), stated)

    return tell


def test_cells_padded_with_nul_are_text(type_of):
    assert type_of(b"n,lat,lon,note\r\n" + b"1\0\0\0\0\0,\0\0\x0051.5,7.25\0\0,\0\0\0\0\0\0\0\0\0\r\n" * 9) == "csv"


def test_nul_within_cells_is_not_padding(type_of):
    with pytest.raises(BadInput, match="a binary file"):
        type_of(b"ab\0\0cd,e\0\0\0f\n" * 9)


TPV = '{"class":"TPV","mode":1}\n'
LOCATION = '{"_type":"location","lat":1,"lon":2}\n'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"class":"VERSION"}\n' + TPV, "gpsd"),
        ('"used":true}]}\n' + TPV, "gpsd"),
        (f"2026-01-01 10:00:00.123456: {TPV}" * 3, "gpsd"),
        (LOCATION, "owntracks"),
        (f"2026-01-01T10:00:00Z\t*       \t{LOCATION}", "owntracks"),
        (TPV + "$GPRMC,120000,V,,,,,,,190624,,\n", "nmea"),
        ('{"class":"VERSION"}\n' + '{"class":"AIS","mmsi":1}\n' * 3, "jsonl"),
        ('{"class":"4b","pupils":21}\n', "jsonl"),
        ('{"class":["TPV"]}\n', "jsonl"),
        ('{"host":"pi","gps":{"class":"TPV"}}\n', "jsonl"),
        ('{"kind":"custom","data":{"_type":"location"}}\n', "jsonl"),
    ],
)
def test_a_program_s_json_is_told_from_any_other(type_of, content, expected):
    assert type_of(content) == expected


@pytest.mark.parametrize("line", [TPV, LOCATION])
def test_an_explicit_jsonl_gives_custom_readings(read, line):
    assert read(line, prefix="jsonl:") == [{"kind": "custom", "time": None, "data": json.loads(line)}]
