"""The rows of the store, and the flat form in which users see them.

The first 14 quantities have a column each. All other values are one JSON object in the column `more`, as in
`{"battery_v":12.6,"extra":{"VWC":0.310},"units":{"VWC":"m3/m3"}}`. So a new quantity needs no migration.
A carried message has its flat form in the column `data`.
"""

import json
import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from asconlink_common.carried import Carried
from asconlink_common.extras import Written, check_extras
from asconlink_common.protocol import cbor
from asconlink_common.protocol.records import CLOCKS
from asconlink_common.protocol.status import ROUND_TRIP_BOUNDS, decode_status
from asconlink_common.protocol.topics import parse_node_name
from asconlink_common.quantities import FIRST_FIELDS, LATER_FIELDS
from asconlink_common.readings import FIELDS, check_label, custom_text
from asconlink_common.times import format_instant
from asconlink_gateway.monitoring.health import check_totals, is_instant, reported_total
from asconlink_gateway.store.damage import require

# _fast_decode.c and _loops_rows.h rely on the places of the first eight, and of the last two.
READING_COLUMNS = ("node", "id", "kind", "time", "received", "clock", "source", "sensor", *FIRST_FIELDS, "data", "more")
# A store of format 1 is read as it is, until a gateway migrates it.
FORMAT_1_COLUMNS = (*READING_COLUMNS[:-1], "NULL")
NODE, ID, KIND, TIME, RECEIVED, CLOCK, SOURCE, SENSOR, VALUES = range(9)
MORE = len(READING_COLUMNS) - 1
# A page of messages would otherwise take a third of a gigabyte.
LARGE_BYTES, LARGE_PER_PAGE = 8192, 32
# SQLite stores NaN as NULL, and Python binds it several times as fast as None.
ABSENT = math.nan
Row: TypeAlias = tuple[Any, ...]
STATUS_COLUMNS = (
    *("node", "kind", "time", "suite", "version", "uptime_s", "cpu_s", "memory_bytes"),
    *("round_trips", "round_trip_s", "commit_wait_s", "outbox_readings", "dropped_readings", "source_gaps"),
    *("processor_temperature_c", "throttled", "sources", "round_trip_histograms"),
)
STATUS_PARTS = ("node", "received", "suite", "report", "totals")
_BOUND_NAMES = [*map(str, ROUND_TRIP_BOUNDS), "inf"]
_LARGEST_VALUE = 2**40  # that a frame can carry


def is_node_name(name: object) -> bool:
    try:
        return type(name) is str and bool(parse_node_name(name))
    except ValueError:
        return False


def flat_reading(row: Sequence[Any]) -> dict[str, Any]:
    """Raise unless each cell is one that a gateway could have written."""
    node, number, kind, time, received, clock, source, sensor = row[:VALUES]
    fields = _fields_of(node, kind, clock, source, sensor)
    require(type(number) is int, is_instant(received), time is None or is_instant(time))
    reading = {
        "node": node,
        "id": f"{number % 2**64:016x}",
        "kind": kind,
        "time": None if time is None else format_instant(time, short=clock == "recorded"),
        "received": format_instant(received),
        "clock": clock,
        "source": source,
    }
    if sensor is not None:
        reading["sensor"] = sensor
    for name, value in zip(READING_COLUMNS[VALUES:MORE], row[VALUES:MORE], strict=True):
        if value is not None:
            if name == "data" and kind == "message":
                require(type(value) is str, type(message := json.loads(value)) is dict)
                reading |= Carried.from_flat(message).flat()
                continue
            if name == "data":
                require(kind == "custom", type(value) is str)
                custom_text(value := json.loads(value))
            elif name not in fields or not abs(value) < _LARGEST_VALUE:
                raise ValueError("garbled")
            reading[name] = value
    if row[MORE] is not None:
        reading |= _more(row[MORE], fields)
    require(kind != "custom" or "data" in reading, kind != "location" or ("lat" in reading and "lon" in reading))
    require(kind != "message" or "topic" in reading)
    return reading


def _more(text: str, fields: Collection[str]) -> dict[str, Any]:
    require(type(text) is str, fields)
    more = json.loads(text, parse_float=Written)
    extra, units = more.pop("extra", {}), more.pop("units", {})
    check_extras(extra, units)
    require(*(name in fields and abs(value) < _LARGEST_VALUE for name, value in more.items()))
    known = {name: float(more[name]) for name in LATER_FIELDS if name in more}
    return known | {key: part for key, part in (("extra", extra), ("units", units)) if part}


@lru_cache(maxsize=4096)
def _fields_of(node: object, kind: str, clock: object, source: object, sensor: object) -> Collection[str]:
    """Checks the cells that a source's readings have in common."""
    require(is_node_name(node), clock in CLOCKS)
    check_label("source", source)
    if sensor is not None:
        check_label("sensor", sensor)
    return FIELDS[kind]


def flat_status(node: str, received: int, suite: str, report: bytes, totals_json: str) -> dict[str, Any]:
    status, totals = decode_status(cbor.loads(report)), json.loads(totals_json)
    require(is_node_name(node), is_instant(received), type(suite) is str)
    check_totals(totals)
    histograms = totals["round_trips"]
    cpu_us, held_us, dropped, gaps = (
        reported_total(name, status, totals) for name in ("cpu_us", "held_us", "dropped", "gaps")
    )
    row = {
        "node": node,
        "kind": "status",
        "time": format_instant(received),
        "suite": suite,
        "version": status.version,
        "uptime_s": status.uptime_s,
        "cpu_s": None if cpu_us is None else cpu_us / 1e6,
        "memory_bytes": status.memory_bytes,
        "round_trips": sum(sum(histogram[:-1]) for histogram in histograms.values()),
        "round_trip_s": sum(histogram[-1] for histogram in histograms.values()) / 1e6,
        "commit_wait_s": None if held_us is None else held_us / 1e6,
        "outbox_readings": status.outbox,
        "dropped_readings": dropped,
        "source_gaps": gaps,
        "processor_temperature_c": status.temperature_mc and status.temperature_mc / 1000,
        "throttled": status.throttled,
        "sources": None if status.sources is None else status.source_states,
        "round_trip_histograms": {
            name: dict(zip(_BOUND_NAMES, histogram[:-1], strict=True)) for name, histogram in histograms.items()
        },
    }
    if status.round_trips is None:
        row |= dict.fromkeys(("round_trips", "round_trip_s", "round_trip_histograms"))
    return {name: value for name, value in row.items() if value is not None}


HOUR_MS, FINE_TRAFFIC_MS = 3_600_000, 10_000
