import csv
import io
import json
from contextlib import closing

import pytest

from asconlink_common.readings import Reading
from asconlink_gateway.queries import Selection, StoreReader
from support import asconlink, exported, json_lines, refusal
from support.world import numbered

pytestmark = pytest.mark.both_stores

JUNE_9 = 1717933200000
HOUR = 3_600_000


@pytest.fixture
def site(world):
    roof, van = world.add_node("roof"), world.add_node("van")
    roof.sample(Reading("weather", {"temperature_c": 0, "rain_mm": 1.25}, "=1+1", JUNE_9 + HOUR, "28-0a"))
    roof.sample(Reading("custom", {"data": {"door": "auf, öfter", "n": [1]}}, "jsonl", JUNE_9 + 2 * HOUR))
    van.sample(Reading("location", {"lat": -45.8775672, "lon": 170.5001113}, "nmea", JUNE_9 + 1))
    world.run(1)
    return world.site.folder


def test_a_reading_is_one_flat_object_with_only_what_was_measured(site):
    fix, weather, custom = exported(site)
    assert len(weather.pop("id")) == 16
    assert weather.pop("received").startswith("2027-01-15T08:00:00.")
    assert weather == {
        **{"node": "roof", "kind": "weather", "time": "2024-06-09T12:40:00Z", "clock": "recorded"},
        **{"source": "=1+1", "sensor": "28-0a", "temperature_c": 0, "rain_mm": 1.25},
    }
    assert (fix["time"], fix["lat"], fix["lon"]) == ("2024-06-09T11:40:00.001Z", -45.8775672, 170.5001113)
    assert custom["data"] == {"door": "auf, öfter", "n": [1]}


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        (["--node", "roof"], ["weather", "custom"]),
        (["--kind", "location"], ["location"]),
        (["--node", "roof", "--node", "van"], ["location", "weather", "custom"]),
        (["--kind", "custom", "--kind", "location"], ["location", "custom"]),
        (["--kind", "status", "--kind", "location", "--node", "van"], ["location", "status"]),
        (["--since", "2024-06-09T14:40+02:00"], ["weather", "custom"]),
        (["--since", "2024-06-09", "--until", "2024-06-09T12:40:00Z"], ["location"]),
        (["--node", "nobody"], []),
        (["--kind", "status", "--node", "van"], ["status"]),
    ],
)
def test_filters(site, options, kinds):
    assert [row["kind"] for row in exported(site, *options)] == kinds


def test_csv_has_empty_cells_for_absent_values_and_keeps_formulas_as_text(site):
    fix, weather, custom = csv.DictReader(
        io.StringIO(asconlink("export", site, "--format", "csv", env={"PYTHONIOENCODING": "ascii"}).stdout)
    )
    assert (fix["lat"], fix["temperature_c"]) == ("-45.8775672", "")
    assert (fix["time"], weather["time"]) == ("2024-06-09T11:40:00.001Z", "2024-06-09T12:40:00.000Z")
    assert (weather["temperature_c"], weather["source"]) == ("0.0", "'=1+1")
    assert json.loads(custom["data"]) == {"door": "auf, öfter", "n": [1]}


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_export_reads_back_as_a_source(site, tmp_path, form):
    def measured(rows):
        return [
            {k: v for k, v in row.items() if k not in ("node", "id", "received", "clock", "source")} for row in rows
        ]

    (path := tmp_path / "export").write_text(asconlink("export", site, "--format", form).stdout)
    assert measured(json_lines(asconlink("read", path).stdout)) == measured(exported(site))


@pytest.mark.sqlite_only
def test_it_never_opens_the_keystore(site):
    (site / "keystore.db").rename(site / "elsewhere")
    assert len(exported(site)) == 3


def test_a_bad_time_is_named(site):
    assert "--since: 'yesterday' is not an ISO 8601 time" in refusal("export", site, "--since", "yesterday")


@pytest.mark.sqlite_only
def test_a_stalled_export_holds_no_snapshot_open(world):
    node = world.add_node()
    for n in range(2500):
        node.sample(numbered(n))
    world.run(3)
    with closing(StoreReader(world.site.store_file)) as store:
        readings = store.readings(Selection())
        first = next(readings)
        node.sample(numbered(2500))
        world.run(1)
        assert world.gateway.store._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
        assert [reading["data"]["n"] for reading in (first, *readings)] == list(range(2500))


@pytest.mark.sqlite_only
def test_a_site_that_cannot_be_written_still_exports(site, world, monkeypatch):
    world.close()
    monkeypatch.setattr("os.access", lambda path, mode: False)  # no mode bit would stop root
    assert len(world.readings()) == 3
    assert [path.name for path in site.glob("store.db*")] == ["store.db"]


def test_a_repeated_option_never_loses_a_value_silently(site):
    done = asconlink("export", site, "--format=csv", "--format", "jsonl", "--since=2020-01-01", "--since=2020-01-01")
    assert (len(json_lines(done.stdout)), done.stderr) == (
        3,
        "warning: --format takes one value, so only the last one counts\n",
    )
    assert "nothing was erased" in refusal("erase", site, "--node", "roof", "--node", "van")
    assert len(exported(site)) == 3


@pytest.mark.parametrize("form", ["gpx", "geojson", "jsonl", "csv"])
def test_an_impossible_position_reaches_no_map(site, world, form):
    world.gateway.store.database.execute("UPDATE readings SET lat = 109951 WHERE kind = 'location'")
    done, is_map = asconlink("export", site, "--format", form), form in ("gpx", "geojson")
    assert ("109951" in done.stdout, "of van is impossible" in done.stderr) == (not is_map, is_map)
