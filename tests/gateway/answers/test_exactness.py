"""Whatever happens to a store, its summaries equal a computation over every raw reading."""

import math
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from asconlink_common.times import parse_instant
from asconlink_gateway.answers.periods import Periods, parse_every
from asconlink_gateway.answers.summary import summary_rows
from asconlink_gateway.series import measurements
from asconlink_gateway.store import erasure
from asconlink_gateway.store.blocks import block, changes, follower
from asconlink_gateway.store.completion import Completion, complete
from asconlink_gateway.store.history import history_of
from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.retention import Retention
from asconlink_gateway.store.rows import ID, MORE, SENSOR
from asconlink_gateway.store.selection import Selection
from support.stores import put, row
from support.world import EPOCH

pytestmark = pytest.mark.both_stores

# Around changes of the clocks in these zones, and around a new year.
ZONES = ["UTC", "Europe/Berlin", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"]
DAYS = [parse_instant(day) for day in ("2024-03-30", "2024-04-06", "2024-10-26", "2024-11-02", "2024-12-31")]
HOUR = 3_600_000
instants = st.builds(
    lambda day, quarter, off: day + quarter * HOUR // 4 + off,
    st.sampled_from(DAYS),
    st.integers(60, 130),
    st.sampled_from([0, 0, -1, 1234]),
)
numbers = st.integers(0, 36000).map(lambda number: number / 100)
gauge = st.fixed_dictionaries(
    {"rain_total_mm": numbers}, optional={"temperature_c": numbers, "wind_direction_deg": numbers}
)
values = st.one_of(
    gauge,
    st.fixed_dictionaries({"battery_v": numbers}, optional={"extra": st.fixed_dictionaries({"VWC": numbers})}),
    st.fixed_dictionaries({"lat": st.sampled_from([47.0, 99.0]), "lon": st.just(15.0), "battery_v": numbers}),
    st.fixed_dictionaries({"data": st.dictionaries(st.sampled_from(["a", "b"]), numbers | st.just("text"))}),
)
nodes, sources = st.sampled_from(["pi", "pi", "pi", "van"]), st.sampled_from(["roof", "roof", "roof", "shed"])
readings = st.tuples(instants | instants | st.none(), nodes, sources, values)
plain_readings = st.tuples(instants, nodes, sources, gauge)  # which take the short cut
steps = st.sampled_from([0, 1, 2, 100, 100])
events = st.one_of(
    st.tuples(st.just("arrive"), st.lists(readings, min_size=5, max_size=40), steps),
    st.tuples(st.just("arrive"), st.lists(readings, max_size=3), steps),
    st.tuples(st.just("arrive"), st.lists(plain_readings, min_size=5, max_size=20), steps),
    st.tuples(st.just("erase"), nodes, st.sampled_from([None, "weather"]), st.sampled_from([None, "shed"])),
    st.tuples(st.just("expire"), st.integers(0, 6), st.booleans()),
    st.tuples(st.just("complete"), st.integers(0, 100), st.sampled_from(["", "north"])),
)
questions = st.tuples(
    st.sampled_from(["15m", "1h", "1d", "1mo", "1y"]),
    st.sampled_from(ZONES),
    st.none() | instants,
    st.none() | instants,
)


def computed(readings, every, zone, since, until):
    groups, totals = defaultdict(list), {}
    for reading in readings:
        at = parse_instant(reading["time"] or reading["received"])
        wall = datetime.fromtimestamp(at // 1000, zone)
        period = {
            "15m": at // 900_000,
            "1h": (wall.date(), wall.hour, wall.utcoffset() if "Howe" not in zone.key else None),
            "1d": wall.date(),
            "1mo": (wall.year, wall.month),
            "1y": wall.year,
        }[every]
        for series, value, _ in measurements(reading, locations=True):
            before, totals[series] = totals.get(series, value), value
            rain = value if value < 0.9 * before else value - before
            if (since is None or since <= at) and (until is None or at < until):
                groups[series, period].append((value, rain))
    for (series, _), found in sorted(groups.items(), key=lambda item: item[0][0]):
        each, rain = zip(*found, strict=True)
        mean = math.fsum(each) / len(each)
        if series.field == "wind_direction_deg":
            mean = sum(complex(math.cos(math.radians(angle)), math.sin(math.radians(angle))) for angle in each)
        total = max(math.fsum(rain), 0) if series.field == "rain_total_mm" else math.fsum(each)
        yield series, len(each), min(each), max(each), mean, total


def happen(store, event, step, stored):
    """Each step is an hour. `stored` collects the rows."""
    database = store.backend.database
    match event:
        case "arrive", arrivals, steps:
            rows = [
                row(time, node=node, source=source, received=EPOCH + step * HOUR, **each)
                for time, node, source, each in arrivals
            ]
            put(store, rows, roll_up=False)
            while steps and store.roll_up():  # it may stop in the middle of a round
                steps -= 1
            stored += [each for each in rows if each[2] == "weather"]
        case "erase", node, kind, source:
            put(store, [row(0, node=node, source="anchor", temperature_c=0)], roll_up=False)  # so that it is known
            erasure.delete(database, "the store", node, kind, source)
        case "expire", hours, clock_is_behind:
            # A clock that is behind leaves the readings that seem to lie in the future.
            store.sweep(Retention(age=3600), EPOCH + (hours if clock_is_behind else step + hours) * HOUR, gently=False)
        case "complete", index, sensor if stored:
            fuller = list(stored[index % len(stored)])
            fuller[MORE], fuller[SENSOR] = '{"battery_v":1.5,"wind_gust_m_s":9}', sensor or fuller[SENSOR]
            with store.backend.transaction():
                complete([Completion(fuller[ID], tuple(fuller))], store.backend)
            store.follower.note(None)


def test_summaries_equal_a_computation_over_every_reading(world, monkeypatch):
    """The blocks are tiny here, so that a few dozen readings fill, split and trim many of them."""
    monkeypatch.setattr(block, "MOST_READINGS", 4)
    monkeypatch.setattr(follower, "_STREAMS_PER_STEP", 2)
    monkeypatch.setattr(changes, "_MOST_RECENT", 3)
    monkeypatch.setattr(changes, "_MOST_EXPIRED_SHARE", 1)
    store, seen = world.gateway.store, {"rows": 0, "blocks": 0}
    database = store.backend.database
    database.execute("SET synchronous_commit = off" if world.site.postgres_address() else "PRAGMA synchronous = OFF")

    @settings(max_examples=60, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(events, questions), min_size=4, max_size=12))
    def check(story):
        for table in ("readings", "streams", "blocks", "coverage"):
            database.execute(f"DELETE FROM {table}")
        stored = []
        put(store, [])
        put(store, [])
        for step, (event, (every, zone, since, until)) in enumerate(story):
            happen(store, event, step, stored)
            raw = list(reader.readings(Selection()))
            with history_of(reader) as history:
                periods = Periods(parse_every(every), ZoneInfo(zone))
                found = list(summary_rows(history, Selection(since=since, until=until), (), periods))
                paged = [reading for _, reading in history.page(Selection(), None, 1000)]
                newest = history.newest_of_each("weather", DAYS[2])
            expected = list(computed(raw, every, ZoneInfo(zone), since, until))
            assert [(s.series, s.rollup.count, s.rollup.min, s.rollup.max) for s in found] == [e[:4] for e in expected]
            for summary, (*_, mean, total) in zip(found, expected, strict=True):
                assert summary.sum == pytest.approx(total, abs=1e-6)
                if not isinstance(mean, complex):
                    assert summary.mean == pytest.approx(mean)
                elif abs(mean) > 1e-6:
                    direction = complex(math.cos(math.radians(summary.mean)), math.sin(math.radians(summary.mean)))
                    assert direction == pytest.approx(mean / abs(mean), abs=1e-6)
            assert paged == sorted(raw, key=lambda reading: (reading["node"], reading["kind"]))
            past = [r for r in raw if r["kind"] == "weather" and parse_instant(r["time"] or r["received"]) <= DAYS[2]]
            assert newest == [reading for _, reading in sorted({r["node"]: r for r in past}.items())]
            seen["rows"] += len(found)
            seen["blocks"] += database.query("SELECT count(*) FROM blocks")[0][0]

    with closing(storage_of(world.site).reader()) as reader:
        check()
    assert min(seen.values()) > 50, "the stories must reach the blocks"
