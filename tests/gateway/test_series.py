"""What series a reading holds, and how many a node may have."""

import pytest

from asconlink_gateway.series import MOST_OPEN_SERIES, MOST_SERIES, Series, SeriesLimit, measurements, title


def held(kind, locations=False, **values):
    reading = {"node": "pi", "kind": kind, "source": "log", **values}
    return {series.field: (value, unit) for series, value, unit in measurements(reading, locations=locations)}


def test_weather_has_its_possible_quantities_and_its_extras():
    extras = {"extra": {"VWC": 0.3, "rec": 7}, "units": {"VWC": "m3/m3"}}
    assert held("weather", temperature_c=-2, humidity_pct=140, uv_index=3, **extras) == {
        "temperature_c": (-2, "°C"),
        "uv_index": (3, ""),
        "extra.VWC": (0.3, "m3/m3"),
        "extra.rec": (7, ""),
    }
    assert [title(field) for field in ("uv_index", "extra.a.b", "data.x\ny")] == ["UV index", "a.b", "x y"]


def test_a_location_has_no_series_of_its_position_and_its_extras_only_where_it_may_be_seen():
    fix = {"lat": 47, "lon": 15, "altitude_m": 3, "speed_m_s": 4, "course_deg": 5, "accuracy_m": 6}
    fix |= {"battery_pct": 80, "extra": {"cell": 1234}}
    assert held("location", **fix) == {"battery_pct": (80, "%")}
    assert held("location", locations=True, **fix) == {"battery_pct": (80, "%"), "extra.cell": (1234, "")}


@pytest.mark.parametrize(
    ("data", "paths"),
    [
        (
            {"tank": {"levels": [1, {"top": 1.0}]}, "open": True, "note": "1", "none": None},
            "tank.levels.0 tank.levels.1.top",
        ),
        ({"n": 1, "huge": 10**400}, "n"),
        ({"valve": {"position": 1}, "speed": 1, "height": 1, "long_wave": 1}, "valve.position speed height long_wave"),
        ({"class": "TPV", "mode": 1, "lat": 9, "lon": 9, "altHAE": 9, "track": 9, "ecefvx": 9, "eph": 9}, "mode"),
        ({"class": "SKY", "hdop": 1, "satellites": [{"el": 9, "az": 9}]}, "hdop"),
        ({"_type": "location", "lat": 9, "lon": 9, "alt": 9, "vel": 9, "cog": 9, "acc": 9, "batt": 1}, "batt"),
        ({"geometry": {"coordinates": [[9, 9]]}, "bbox": [9, 9], "properties": {"speed": 9, "n": 1}}, "properties.n"),
        ({"coord": {"lon": 9, "lat": 9}, "wind": {"speed": 1}}, "wind.speed"),
        ({"van": {"long": 9, "position": [9, 9], "location": {"x": 9, "y": 9}, "fuel": 1}}, "van.fuel"),
        ({"latitudeE7": "9", "speed_kmh": 9, "gps": {"x": 9, "sats": 1}}, "gps.sats"),
    ],
)
def test_custom_data_has_its_numbers_but_nothing_of_a_position(data, paths):
    assert held("custom", locations=True, data=data) == {f"data.{path}": (1, "") for path in paths.split()}


def test_the_limit_is_for_each_node_keeps_room_for_known_quantities_and_is_logged_once(caplog):
    limit = SeriesLimit("the test")
    made_up = [Series("pi", "log", "", f"data.{n}") for n in range(MOST_SERIES)]
    assert sum(map(limit.admits, made_up)) == MOST_OPEN_SERIES
    radios = [Series("pi", "rtl_433", str(n), "temperature_c") for n in range(MOST_SERIES)]
    assert sum(map(limit.admits, radios)) == MOST_SERIES - MOST_OPEN_SERIES
    assert (limit.admits(made_up[0]), limit.admits(made_up[-1]._replace(node="other"))) == (True, True)
    limit.release(made_up[0])
    assert (limit.admits(made_up[-1]), limit.admits(made_up[-2])) == (True, False)
    (line,) = caplog.messages
    assert line.startswith("pi has reached the limit of 1000 series")
