"""Fills a store as a year of one station and a day of a large fleet would."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice
from random import Random

from asconlink_common.clock import Clock
from asconlink_common.protocol.status import HISTOGRAM_SIZE, Status, encode_status
from asconlink_gateway.keys.key import Enrolment
from asconlink_gateway.monitoring.health import NodeHealth
from asconlink_gateway.site import Site
from asconlink_gateway.store.link_spans import GatewayState, LinkSpan
from asconlink_gateway.store.rows import ABSENT, HOUR_MS, READING_COLUMNS, RECEIVED, Row
from asconlink_gateway.store.sqlite.storage import SqliteStorage
from asconlink_gateway.store.writer import Changes, Report, Store, Unsaved

log = logging.getLogger(__name__)

BUSY, ORDINARY, STATION = "pi-0", "pi-1", "station"
_DAY_MS, _STEP_MS, _MINUTE_MS = 24 * HOUR_MS, 10_000, 60_000
_YEAR_MS = 365 * _DAY_MS
# Of 10 million readings, that gives the station one a minute.
_STATIONS_SHARE = 0.05256
_ROWS_PER_COMMIT = 100_000
# Only the nodes that get a line have a whole day's statuses, since no page reads those of the others.
_CHARTED, _OTHERS_EVERY = 6, 360


def fill(site: Site, nodes: int, readings: int) -> None:
    log.info("storing %d readings of %d nodes and a station", readings, nodes)
    names, now, rng = [f"pi-{number}" for number in range(nodes)] + [STATION], Clock().utc(), Random(1)
    of_station = round(readings * _STATIONS_SHARE)
    rows = chain(_year(of_station, now, rng), _day(names[:-1], readings - of_station, now, rng))
    with closing(SqliteStorage(site).writer(durable=False)) as store:
        # A running gateway leaves up to a minute's readings outside the rollups, which makes each answer slower.
        last_minute: list[Row] = []
        while batch := list(islice(rows, _ROWS_PER_COMMIT)):
            last_minute += [row for row in batch if row[RECEIVED] > now - _MINUTE_MS]
            store.commit(Changes(now, [row for row in batch if row[RECEIVED] <= now - _MINUTE_MS]))
            while store.roll_up():
                pass
        store.commit(Changes(now, last_minute))
        _add_traffic(store, names, readings, now, rng)
        _add_statuses(store, names, now)


def _year(count: int, now: int, rng: Random) -> Iterator[Row]:
    total = 0.0
    for number in range(count):
        at, rain = now - _YEAR_MS + number * _YEAR_MS // count, 0.2 if rng.random() < 0.01 else 0.0
        total += rain
        values = _air(at, rng) | {"rain_mm": rain, "rain_total_mm": round(total, 1)}
        values |= {"wind_speed_m_s": rng.randrange(150) / 10, "wind_direction_deg": float(rng.randrange(360))}
        yield _row(STATION, number, at, "weather", values | {"sea_level_pressure_hpa": values["pressure_hpa"] + 20})


def _day(names: Sequence[str], count: int, now: int, rng: Random) -> Iterator[Row]:
    """Interleaved, as they arrive. The busy node has a tenth of them."""
    for number in range(count):
        index = rng.randrange(len(names)) if number % 10 else 0
        at = now - _DAY_MS + number * _DAY_MS // count
        kind, values = ("weather", _air(at, rng)) if rng.random() < 0.5 else ("location", _fix(index, at, rng))
        yield _row(names[index], number, at, kind, values)


def _air(at: int, rng: Random) -> dict[str, float]:
    wave, noise = math.sin(math.tau * at / _DAY_MS), rng.randrange(50) / 100
    values = {"temperature_c": 10 + 8 * wave, "humidity_pct": 60 - 20 * wave, "pressure_hpa": 990 + wave}
    return {name: round(value + noise, 2) for name, value in values.items()}


def _fix(van: int, at: int, rng: Random) -> dict[str, float]:
    """A van drives for 40 minutes of each hour, and its receiver is off by some metres."""
    hours, ms = divmod(at, HOUR_MS)
    turn, off = van + 2 * (hours + min(ms / (40 * _MINUTE_MS), 1)), rng.randrange(50) / 1e6
    speed = 10.0 if ms < 40 * _MINUTE_MS else 0.0
    position = {"lat": 47 + 0.1 * math.sin(turn) + off, "lon": 15 + 0.1 * math.cos(0.7 * turn) - off}
    return position | {"altitude_m": 350.0, "speed_m_s": speed, "course_deg": math.degrees(turn) % 360}


def _row(node: str, number: int, at: int, kind: str, values: Mapping[str, float]) -> Row:
    cells = {"node": node, "id": number, "kind": kind, "time": at, "received": at, "clock": "gateway", **values}
    cells["source"] = f"simulated-{kind}"
    return tuple(cells.get(column, ABSENT) for column in READING_COLUMNS)


def _add_traffic(store: Store, names: Sequence[str], readings: int, now: int, rng: Random) -> None:
    """Every 10 s, a frame in some node's name is forged."""
    frames = {"accepted": readings * _STEP_MS // _DAY_MS + 1, "bad_tag": 1}
    for utc in range(now - _DAY_MS, now + 1, _STEP_MS):
        span = LinkSpan("bench", now - _DAY_MS, utc, GatewayState.UP, "")
        store.save(Unsaved({}, {}, frames, {(rng.choice(names), "bad_tag"): 1}), utc, heartbeat=utc, span=span)


def _add_statuses(store: Store, names: Sequence[str], now: int) -> None:
    healths = {name: NodeHealth(now, enrolment=Enrolment("ascon-128", False, 0, False)) for name in names}
    charted = sorted(names)[:_CHARTED]
    for number in range(1, _DAY_MS // _STEP_MS + 1):
        age, trips, reports = number * _STEP_MS, {"ascon-128": [number] * HISTOGRAM_SIZE}, []
        status = Status(1, number, age, uptime_s=age // 1000, cpu_us=age, memory_bytes=37 << 20, round_trips=trips)
        utc, report = now - _DAY_MS + age, encode_status(status)
        for name in charted if number % _OTHERS_EVERY else names:
            before = healths[name]
            health = healths[name] = before.after(status, report, "ascon-128", utc // HOUR_MS) or before
            reports.append(
                Report(name, health, health.history_hour != before.history_hour, health.extend_span(before, utc))
            )
        store.commit(Changes(utc, reports=reports))
