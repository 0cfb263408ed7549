import csv
import io
import json
from contextlib import closing

import pytest

from asconlink_common.extras import Written
from asconlink_common.quantities import LATER_FIELDS
from asconlink_common.readings import Reading
from asconlink_gateway.export.table import reading_columns, write_csv
from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.selection import Selection
from support import asconlink, exported, json_lines, refusal
from support.world import numbered

pytestmark = pytest.mark.both_stores

JUNE_9 = 1717933200000
HOUR = 3_600_000
FIRST_HEADINGS = [
    "node",
    "id",
    "kind",
    "time",
    "received",
    "clock",
    "source",
    "sensor",
    "temperature_c",
    "humidity_pct",
    "pressure_hpa",
    "sea_level_pressure_hpa",
    "wind_speed_m_s",
    "wind_direction_deg",
    "rain_mm",
    "rain_total_mm",
    "lat",
    "lon",
    "altitude_m",
    "speed_m_s",
    "course_deg",
    "accuracy_m",
    "data",
]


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


@pytest.fixture
def farm(world):
    extra = {"VWC, 10cm": Written("0.310"), "=cmd()": Written("-1.50"), "time": 7}
    node = world.add_node("farm")
    node.sample(Reading("weather", {"wind_gust_m_s": 9.5}, "log", JUNE_9, extra=extra, units={"=cmd()": "=A1"}))
    node.sample(Reading("weather", {}, "log", JUNE_9 + HOUR, extra={"leaf": 0}))
    world.run(3)
    return world.site.folder


def test_json_lines_keep_an_extra_s_digits(farm):
    assert asconlink("export", farm).stdout.splitlines()[0].split('"log", ')[1] == (
        '"wind_gust_m_s": 9.5, "extra": {"VWC, 10cm": 0.310, "=cmd()": -1.50, "time": 7}, "units": {"=cmd()": "=A1"}}'
    )


def test_csv_has_new_columns_after_the_first_ones_and_one_for_each_extra(farm):
    def table(*options):
        return list(csv.reader(io.StringIO(asconlink("export", farm, "--format=csv", *options).stdout)))

    later = [*LATER_FIELDS, "extra", "units", "extra.VWC, 10cm", "extra.=cmd()", "extra.time", "extra.leaf"]
    headings, first, second = table()
    assert headings == [*FIRST_HEADINGS, *later]
    assert (first[23], first[-6:]) == ("9.5", ["", '{"=cmd()": "=A1"}', "0.310", "-1.50", "7", ""])
    assert second[8:] == [""] * (len(headings) - 9) + ["0"]
    statuses = [heading for heading in table("--kind=status")[0] if heading not in FIRST_HEADINGS]
    assert table("--kind=status", "--kind=weather")[0] == [*FIRST_HEADINGS, *statuses, *later]


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_extras_read_back_with_their_digits_and_units(farm, tmp_path, form):
    def values(text):
        rows = [json.loads(line, parse_float=str) for line in text.splitlines()]
        return [[row.get(key) for key in ("time", "wind_gust_m_s", "extra", "units")] for row in rows]

    (path := tmp_path / "export").write_text(asconlink("export", farm, "--format", form).stdout)
    assert values(asconlink("read", path).stdout) == values(asconlink("export", farm).stdout)


def test_extras_past_500_columns_and_late_ones_share_one_cell():
    names, out = [f"c{n}" for n in range(457)], io.StringIO()
    extra = dict.fromkeys([*names, "late"], Written("1.0"))
    write_csv([{"time": None, "extra": extra}], reading_columns(names), out)
    (row,) = csv.DictReader(io.StringIO(out.getvalue()))
    assert (len(row), row["extra.c454"], row["extra"]) == (500, "1.0", '{"c455": 1.0, "c456": 1.0, "late": 1.0}')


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
    with closing(storage_of(world.site).reader()) as store:
        readings = store.readings(Selection())
        first = next(readings)
        node.sample(numbered(2500))
        world.run(1)
        assert world.gateway.sql("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
        assert [reading["data"]["n"] for reading in (first, *readings)] == list(range(2500))


@pytest.mark.sqlite_only
def test_a_site_that_cannot_be_written_still_exports(site, world, monkeypatch):
    world.close()
    monkeypatch.setattr("os.access", lambda path, mode: False)  # no mode bit would stop root
    assert len(world.readings()) == 3
    assert [path.name for path in site.glob("store.db*")] == ["store.db", "store.db.mark"]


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
    world.gateway.sql("UPDATE readings SET lat = 109951 WHERE kind = 'location'")
    done, is_map = asconlink("export", site, "--format", form), form in ("gpx", "geojson")
    assert ("109951" in done.stdout, "of van is impossible" in done.stderr) == (not is_map, is_map)
