import json

import pytest

from asconlink_common.errors import BadInput
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec

PLACE = {"lat": 51.5, "lon": -0.25}


def tpv(second, **more):
    return json.dumps({"class": "TPV", "mode": 3, "time": f"2026-01-01T00:00:0{second}.000Z"} | PLACE | more) + "\n"


def at(second, **more):
    return {"kind": "location", "time": f"2026-01-01T00:00:0{second}Z"} | PLACE | more


@pytest.mark.parametrize("stamp", ["", "2026-01-01 01:00:00: ", "2026-01-01 01:00:00 1767225600.123456: "])
def test_the_reports_of_one_fix_make_one_reading(read, caplog, stamp):
    log = ['{"class":"VERSION"}\n', tpv(0, speed=1.5), '{"class":"SKY"}\n', tpv(0, altMSL=30, eph=4), tpv(1)]
    assert read("".join(stamp + line for line in log)) == [at(0, altitude_m=30, speed_m_s=1.5, accuracy_m=4), at(1)]
    assert [message.rpartition(": ")[2] for message in caplog.messages] == ["SKY"]


def test_other_numbers_are_extras_but_never_the_position_in_another_frame(read):
    log = tpv(0, climb=0.25, status=2, ecefx=3978000.5, relN=12.5, geoidSep=45.9, magvar=0.8)
    assert read(log) == [at(0, extra={"climb": 0.25}, units={"climb": "m/s"})]


def test_two_receivers_are_kept_apart(read):
    log = "".join(tpv(second, device=device) for second in (0, 1) for device in ("/dev/a", "/dev/b"))
    assert read(log) == [at(second, sensor=device) for second in (0, 1) for device in ("/dev/a", "/dev/b")]


def test_a_receiver_that_never_had_a_fix_is_no_error(read, refusal, caplog):
    assert read(tpv(0, mode=1)) == []
    assert "never had a fix" in caplog.text
    assert "has no TPV report" in refusal('{"class":"VERSION"}\n{"class":"DEVICES","devices":[]}\n')


def test_on_a_pipe_a_fix_comes_once_it_is_as_full_as_the_one_before(pipe):
    samples, write = pipe("jsonl", "format=gpsd")
    write(tpv(0))
    assert next(samples).reading.values == PLACE
    write(tpv(0, speed=2) + tpv(1) + tpv(1, speed=3))
    assert next(samples).reading.values == PLACE | {"speed_m_s": 3}
    samples.close()


@pytest.mark.parametrize(
    ("spec", "hint"),
    [("gpsd:-", "jsonl:-,format=gpsd"), ("gpsd:a.json", "jsonl:a.json,format=gpsd"), ("jsonl:-,format=gps", "'gpsd'")],
)
def test_a_wrong_name_for_it_is_told_the_right_one(spec, hint):
    with pytest.raises(BadInput, match=hint):
        open_source(parse_spec(spec))
