"""No fix is no position, in every format."""

import json

import pytest


def flat(lat=1.25, lon=0, **more):
    return json.dumps({"kind": "location", "lat": lat, "lon": lon} | more) + "\n"


def gpsd(lat=1.25, lon=0, time="2026-01-01T00:00:01Z", **more):
    return json.dumps({"class": "TPV", "mode": 3, "time": time, "lat": lat, "lon": lon} | more) + "\n"


def owntracks(lat=1.25, lon=0, **more):
    return json.dumps({"_type": "location", "tst": 1767225600, "lat": lat, "lon": lon} | more) + "\n"


def point(lat=1.25, children=""):
    return f'<trkpt lat="{lat}" lon="0.0">{children}</trkpt>'


def gpx(*points):
    return f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>"


def rmc(clock, lat):
    return f"$GPRMC,{clock},A,{lat},N,00000.000,E,,,190624,,\n"


EARLIER = "2026-01-01T00:00:00Z"
MARKS = [{"valid": False}, {"fix": 0}, {"fix": "No fix"}, {"gps_fix": "none"}, {"fix_type": 1}, {"status": "V"}]
LOGS = [
    flat(0, 0.0) + flat(),
    *(flat(9.875, **mark) + flat() for mark in MARKS),
    gpx(point(0), point()),
    gpx(point(9.875, "<fix>none</fix>"), point(children="<fix>2d</fix>")),
    gpx(point(9.875, "<extensions><valid>false</valid></extensions>"), point()),
    rmc(120000, "0000.000") + rmc(120001, "0115.000"),
    gpsd(0, 0, EARLIER) + gpsd(),
    gpsd(9.875, 0, EARLIER, mode=1) + gpsd(),
    gpsd(9.875, 0, EARLIER, status=5) + gpsd(),
    gpsd(9.875, 0, None) + gpsd(),
    owntracks(0, 0) + owntracks(),
    owntracks(9.875, acc=-1) + owntracks(),
    owntracks(9.875, t="l") + owntracks(),
]


@pytest.mark.parametrize("log", LOGS, ids=range(len(LOGS)))
def test_it_is_skipped_counted_and_named(source_of, caplog, log):
    source = source_of(log)
    assert [sample.reading.values for sample in source.samples()] == [{"lat": 1.25, "lon": 0}]
    assert source.gaps == 1
    (message,) = caplog.messages
    assert "skipped 1 line (line 1)" in message
    assert message.endswith("no fix")


@pytest.mark.parametrize("mark", [{"valid": True}, {"fix": 1}, {"fix": "3d"}, {"fix_type": 2}, {"status": 0}])
def test_any_other_mark_leaves_the_position(read, mark):
    assert read(flat(**mark))[0]["lat"] == 1.25
