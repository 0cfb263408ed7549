"""GPX and GeoJSON, read back by other people's parsers."""

import io

import geojson
import gpxpy
import pytest

from asconlink_common.extras import Written
from asconlink_common.readings import Reading
from asconlink_common.times import parse_instant
from asconlink_gateway.export.formats import FORMATS
from support import asconlink, json_lines, refusal
from support.world import weather

pytestmark = pytest.mark.both_stores

NOON = parse_instant("2024-06-09T12:00:00Z")


@pytest.fixture
def site(world):
    for name in ("van", "bike"):
        node = world.add_node(name)
        node.sample(weather())
        for minute, lat, lon in ((0, 0.0000001, 180), (1, -33.8688197, 151.2), (60, 47.5, -0.5)):
            node.sample(
                Reading("location", {"lat": lat, "lon": lon, "altitude_m": minute}, "R&D <1>", NOON + minute * 60_000)
            )
    world.run(3)
    return world.site.folder


def test_gpx_has_a_track_for_each_node_and_a_segment_after_a_pause(site):
    tracks = gpxpy.parse(asconlink("export", site, "--format=gpx").stdout).tracks
    assert [(track.name, track.source) for track in tracks] == [("bike", "R&D <1>"), ("van", "R&D <1>")]
    assert [[(p.latitude, p.longitude, p.elevation, p.time.hour) for p in s.points] for s in tracks[0].segments] == [
        [(0.0000001, -180, 0, 12), (-33.8688197, 151.2, 1, 12)],
        [(47.5, -0.5, 60, 13)],
    ]


def test_geojson_has_a_point_for_each_location(site):
    collection = geojson.loads(asconlink("export", site, "--format=geojson", "--node=van").stdout)
    assert collection.is_valid
    assert (len(collection.features), collection[2].geometry.coordinates) == (3, [-0.5, 47.5])
    assert {"node": "van", "time": "2024-06-09T13:00:00Z", "altitude_m": 60}.items() <= collection[2].properties.items()


@pytest.mark.sqlite_only
def test_nothing_is_still_a_valid_file_and_weather_is_refused(site):
    assert gpxpy.parse(asconlink("export", site, "--format=gpx", "--node=none").stdout).tracks == []
    assert geojson.loads(asconlink("export", site, "--format=geojson", "--node=none").stdout).features == []
    assert "only locations" in refusal("export", site, "--format=gpx", "--kind=weather")


def test_a_location_s_further_values_come_along():
    def written(form):
        FORMATS[form](
            [{"node": "pi", "source": "gps", "time": None, "lat": 1, "lon": 2, **more}], (), out := io.StringIO()
        )
        return out.getvalue()

    more = {"speed_m_s": 3.5, "battery_pct": 80.0, "extra": {'<a "&">': Written("1.50")}, "units": {'<a "&">': "°"}}
    (point,) = gpxpy.parse(written("gpx")).tracks[0].segments[0].points
    assert [
        (each.tag.removeprefix("{urn:asconlink:gpx:1}"), dict(each.attrib), each.text) for each in point.extensions
    ] == [
        ("speed", {"unit": "m/s"}, "3.5"),
        ("battery", {"unit": "%"}, "80.0"),
        ("_a_____", {"name": '<a "&">', "unit": "°"}, "1.50"),
    ]
    assert more.items() <= geojson.loads(written("geojson"))[0].properties.items()
    assert ": 1.50}" in written("geojson")


def test_gpx_reads_back_with_its_extensions(tmp_path):
    values = {"lat": 1, "lon": 2, "speed_m_s": 3.5, "course_deg": 90, "accuracy_m": 4, "battery_pct": 8.0}
    values |= {"battery_v": 3.7, "signal_dbm": -93}
    values |= {"extra": {"hr": 120, "depth <2>": 1.5}, "units": {"hr": "1/min", "depth <2>": "ft"}}
    with (path := tmp_path / "track.gpx").open("w") as out:
        FORMATS["gpx"]([{"node": "pi", "source": "gps", "time": "2024-06-09T12:00:00Z", **values}], (), out)
    (reading,) = json_lines(asconlink("read", path).stdout)
    assert {name: reading.get(name) for name in values} == values


@pytest.mark.parametrize("form", ["gpx", "geojson"])
def test_each_location_is_written_before_the_next_is_read(form):
    def locations():
        for n in range(3):
            yield {"node": "pi", "source": "gpsd", "time": None, "lat": 10.5 + n, "lon": 0}
            assert str(10.5 + n) in out.getvalue()

    out = io.StringIO()
    assert FORMATS[form](locations(), (), out) == 3
