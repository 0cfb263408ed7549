import json

import pytest

READING = {"kind": "location", "time": "2026-01-01T00:00:00Z", "lat": 51.5, "lon": -0.25}
RECORDER = "2026-01-01T00:05:00Z\t*                 \t"


def message(**more):
    return json.dumps({"_type": "location", "tst": 1767225600, "lat": 51.5, "lon": -0.25} | more) + "\n"


def test_a_recorder_s_line_has_the_time_of_its_fix_and_our_units(read):
    line = message(vel=36, cog=45, alt=12, acc=5, batt=80, p=100.125, vac=3, tid="ab", conn="w", created_at=1767225900)
    assert read(RECORDER + line) == [
        READING
        | {"speed_m_s": 10, "course_deg": 45, "altitude_m": 12, "accuracy_m": 5, "battery_pct": 80}
        | {"extra": {"p": 100.125, "vac": 3}, "units": {"p": "kPa", "vac": "m"}}
    ]


def test_quoted_numbers_are_read_and_minus_one_is_unknown(read, caplog):
    assert read(message(tst="1767225600", lat="51.5", lon="-0.25", vel=-1, cog=-1, batt=-1, vac=-1)) == [READING]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("line", "sensor"),
    [
        (message(tid="ab"), "ab"),
        (message(tid="ab", topic="owntracks/ann/phone"), "ann/phone"),
        ("owntracks/ann/phone " + message(tid="ab"), "ann/phone"),
    ],
)
def test_a_log_that_may_mix_devices_names_each(read, line, sensor):
    assert read(line) == [READING | {"sensor": sensor}]


def test_only_locations_are_where_someone_was(source_of, caplog):
    others = message(_type="waypoint") + message(_type="lwt") + message(_type="encrypted") + message(tst=None)
    source = source_of(others + message(cid=4711))
    assert ([sample.reading.extra for sample in source.samples()], source.gaps) == ([{}], 2)
    for said in ("passed over: waypoint", "(line 3): it is encrypted", "(line 4): tst is not", "'cid' (first on"):
        assert said in caplog.text


def test_a_pipe_gives_each_location_at_once(pipe):
    samples, write = pipe("owntracks")
    write(message())
    assert next(samples).reading.as_json() == READING | {"source": "owntracks"}
    samples.close()
