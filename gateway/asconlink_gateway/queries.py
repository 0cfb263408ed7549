"""Reading the store. It works beside a running gateway, and never opens the keystore.

What is garbled is passed over with a warning, and `StoreReader.damage` keeps the list.
"""

import json
import sqlite3
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from asconlink_common.database import Database, is_damage, open_database, passes
from asconlink_common.protocol import cbor
from asconlink_common.protocol.records import CLOCKS
from asconlink_common.protocol.status import ROUND_TRIP_BOUNDS, SOURCE_STATES, decode_status
from asconlink_common.protocol.topics import parse_node_name
from asconlink_common.readings import FIELDS, check_label, custom_text
from asconlink_common.times import format_instant
from asconlink_gateway.damage import Damage, readable_rows, require
from asconlink_gateway.health import NodeHealth, check_totals, is_instant
from asconlink_gateway.rows import READING_COLUMNS
from asconlink_gateway.schema import STORE
from asconlink_gateway.watermark import Watermark

STATUS_COLUMNS = (
    *("node", "kind", "time", "suite", "version", "uptime_s", "cpu_s", "memory_bytes"),
    *("round_trips", "round_trip_s", "commit_wait_s", "outbox_readings", "dropped_readings", "source_gaps"),
    *("processor_temperature_c", "throttled", "sources", "round_trip_histograms"),
)
STATUS_PARTS = ("node", "received", "suite", "report", "totals")
_BOUND_NAMES = [*map(str, ROUND_TRIP_BOUNDS), "inf"]
_PAGE, _NAMES_PER_QUERY, _LATELY = 1000, 500, 50_000
_FIRST_VALUE = READING_COLUMNS.index("sensor") + 1
_LARGEST_VALUE = 2**40  # that a frame can carry


class Selection(NamedTuple):
    """None selects everything. `since` is the first instant inside, and `until` the first outside."""

    node: str | tuple[str, ...] | None = None
    kind: str | tuple[str, ...] | None = None
    since: int | None = None
    until: int | None = None

    def where(self, time: str) -> tuple[str, list[object]]:
        """The condition and its parameters."""
        tests: dict[str, Sequence[object]] = {}
        for column, chosen in (("node", self.node), ("kind", self.kind)):
            if chosen is not None:
                names = [chosen] if isinstance(chosen, str) else chosen
                tests[f"{column} IN ({', '.join('?' * len(names))})"] = names
        for sign, bound in ((">=", self.since), ("<", self.until)):
            if bound is not None:
                tests[f"{time} {sign} ?"] = [bound]
        return " AND ".join(tests) or "true", [value for values in tests.values() for value in values]


class StoreReader:
    _database: Database

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self._database = open_database(path, STORE, create=create, reading_suffices=not create)
        self.damage = Damage(f"the store {path}")
        self.watermark = Watermark(path, self._database)

    @property
    def database(self) -> Database:
        return self._database

    def close(self) -> None:
        self._database.close()

    def readings(self, selection: Selection) -> Iterator[dict[str, Any]]:
        """In order of time. A reading that has none counts as of its arrival."""
        rows = self._select("readings", READING_COLUMNS, selection, "coalesce(time, received)")
        return filter(None, map(self.reading_from, rows))

    def tracks(self, selection: Selection) -> Iterator[dict[str, Any]]:
        """Locations in order of node, source and time."""
        chosen = selection._replace(kind="location")
        rows = self._select("readings", READING_COLUMNS, chosen, "coalesce(time, received)", "node, source, ")
        return filter(None, map(self.reading_from, rows))

    def statuses(self, selection: Selection) -> Iterator[dict[str, Any]]:
        rows = self._select("statuses", STATUS_PARTS, selection._replace(kind=None), "received")
        return filter(None, map(self.status_from, rows))

    def reading_from(self, row: Sequence[Any]) -> dict[str, Any] | None:
        """From its place and its `READING_COLUMNS`. None if it is garbled."""
        return self.damage.decoded("reading", row[0], flat_reading, row[1:])

    def status_from(self, row: Sequence[Any]) -> dict[str, Any] | None:
        """From its place and its `STATUS_PARTS`. None if it is garbled."""
        return self.damage.decoded("status", row[0], flat_status, *row[1:])

    def arrivals(self, after: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """The readings that were stored after the one at a place, each with its own place."""
        last = self.last_place()
        while after < last and (rows := [row for row in self._page_after(after) if row[0] <= last]):
            yield from ((row[0], reading) for row in rows if (reading := self.reading_from(row)))
            after = rows[-1][0]

    def _page_after(self, place: int) -> Iterator[tuple[Any, ...]]:
        """A row whose place is garbled is left out, since it would send a follower's cursor astray."""
        query = f"SELECT place, {', '.join(READING_COLUMNS)} FROM readings WHERE place > ? ORDER BY place LIMIT ?"
        try:
            rows = self._database.execute(query, [place, _PAGE + 1]).fetchall()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            readable = readable_rows(self._database, "readings", READING_COLUMNS, place, self.damage)
            rows = list(islice(readable, _PAGE + 1))
        for row, following in zip(rows[:_PAGE], [*rows[1:], None], strict=False):
            if row[0] <= place or (following and place < following[0] < row[0]):
                self.damage.note(f"reading {row[0]} is out of its place")
            else:
                place = row[0]
                yield row

    def lately(self, after: int = 0) -> Iterator[tuple[int, dict[str, Any]]]:
        """Like `arrivals`, but never more than a moment's work."""
        return self.arrivals(max(after, self.last_place() - _LATELY))

    def simulated_ids(self) -> Iterator[tuple[str, int]]:
        """Each live, simulated reading's node and record id, in order."""
        query = "SELECT node, id FROM readings WHERE substr(source, 1, 9) = 'simulated' AND clock != 'recorded'"
        return ((node, number % 2**64) for node, number in self._database.execute(f"{query} ORDER BY node, id"))

    def last_place(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(place), 0) FROM readings").fetchone()[0])

    def _select(
        self, table: str, columns: Sequence[str], selection: Selection, time: str, first: str = ""
    ) -> Iterator[tuple[Any, ...]]:
        """Chooses the rows at once and fetches them in pages: one long read would keep the gateway's log growing.

        Each has its place first. A broken page can hide rows with no error, so the table is checked, unless
        nodes are chosen: their index spares reading the whole of it.
        """
        execute, (where, parameters) = self._database.execute, selection.where(time)
        chosen, source, order = f"temp.chosen_{table}", f"main.{table}", f"{first}{time}, place"
        execute(f"DROP TABLE IF EXISTS {chosen}")
        indexes = "" if selection.node else "NOT INDEXED"
        try:
            # Reading each row's last cell now means that no page fails once the first has been handed out.
            choice = f"""SELECT place FROM {source} {indexes} WHERE {where}
                AND coalesce(length({columns[-1]}), 0) >= 0 ORDER BY {order}"""
            execute(f"CREATE TABLE {chosen} AS {choice}", parameters)
            whole = bool(selection.node) or passes(self._database, f"main.quick_check({table})")
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            whole = False
        if not whole:
            yield from execute(
                f"SELECT * FROM {self._salvage(table, columns)} WHERE {where} ORDER BY {order}", parameters
            )
            return
        page = f"""SELECT place, {", ".join(columns)} FROM {chosen} AS chosen CROSS JOIN {source} USING (place)
            WHERE chosen.rowid > :start AND chosen.rowid <= :start + {_PAGE} ORDER BY chosen.rowid"""
        for start in range(0, execute(f"SELECT count(*) FROM {chosen}").fetchone()[0], _PAGE):
            yield from execute(page, {"start": start}).fetchall()

    def _salvage(self, table: str, columns: Sequence[str]) -> str:
        """Copy what can be read into a temporary table, and return a query of it."""
        self.damage.note(f"the table of {table} or its index is broken")
        copy, marks = f"temp.salvaged_{table}", ", ".join("?" * (1 + len(columns)))
        self._database.execute(f"DROP TABLE IF EXISTS {copy}")
        self._database.execute(f"CREATE TABLE {copy} (place, {', '.join(columns)})")
        rows = readable_rows(self._database, table, columns, 0, self.damage)
        self._database.executemany(f"INSERT INTO {copy} VALUES ({marks})", rows)
        return f"(SELECT DISTINCT * FROM {copy})"  # a garbled pointer can lead to one page twice

    def health(self) -> dict[str, NodeHealth]:
        return dict(self._healths("", []))

    def health_of(self, nodes: Sequence[str]) -> Iterator[tuple[str, NodeHealth]]:
        for start in range(0, len(nodes), _NAMES_PER_QUERY):
            names = nodes[start : start + _NAMES_PER_QUERY]
            yield from self._healths(f"WHERE node IN ({', '.join('?' * len(names))})", names)

    def _healths(self, where: str, names: Sequence[str]) -> Iterator[tuple[str, NodeHealth]]:
        with self.damage.passing_over("the table of nodes"):
            query = f"SELECT node, last_seen, report, details FROM nodes {where}"
            for node, *cells in self._database.execute(query, names):
                if node != "" and not is_node_name(node):  # the empty name stands for all strangers
                    self.damage.note("the name of a node is garbled")
                elif health := self.damage.decoded("the state of", node or "strangers", NodeHealth.from_row, *cells):
                    yield node, health

    def quarantined(self) -> dict[str, int]:
        with self.damage.passing_over("the quarantine"):
            return dict(self._database.execute("SELECT node, count(*) FROM quarantine GROUP BY node").fetchall())
        return {}

    def heartbeat(self) -> int | None:
        """When a gateway last found that it can store."""
        with self.damage.passing_over("the gateway's heartbeat"):
            heartbeat = self._database.execute("SELECT max(heartbeat) FROM gateway").fetchone()[0]
            return heartbeat if type(heartbeat) is int else None
        return None

    def look_for_lost_readings(self) -> None:
        if loss := self.watermark.loss():
            self.damage.note(loss)

    def read_every_row(self) -> None:
        """For the sake of what `damage` then holds."""
        self.look_for_lost_readings()
        self.health()
        for _ in chain(self.arrivals(0), self.statuses(Selection())):
            pass


def is_node_name(name: object) -> bool:
    try:
        return type(name) is str and bool(parse_node_name(name))
    except ValueError:
        return False


def flat_reading(row: Sequence[Any]) -> dict[str, Any]:
    """Raise unless each cell is one that a gateway could have written."""
    node, number, kind, time, received, clock, source, sensor = row[:_FIRST_VALUE]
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
    for name, value in zip(READING_COLUMNS[_FIRST_VALUE:], row[_FIRST_VALUE:], strict=True):
        if value is not None:
            if name == "data":
                require(kind == "custom", type(value) is str)
                custom_text(value := json.loads(value))
            elif name not in fields or not abs(value) < _LARGEST_VALUE:
                raise ValueError("garbled")
            reading[name] = value
    require(kind != "custom" or "data" in reading, kind != "location" or ("lat" in reading and "lon" in reading))
    return reading


@lru_cache(maxsize=4096)
def _fields_of(node: object, kind: str, clock: object, source: object, sensor: object) -> Container[str]:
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
    row = {
        "node": node,
        "kind": "status",
        "time": format_instant(received),
        "suite": suite,
        "version": status.version,
        "uptime_s": status.uptime_s,
        "cpu_s": totals["cpu_us"] / 1e6,
        "memory_bytes": status.memory_bytes,
        "round_trips": sum(sum(histogram[:-1]) for histogram in histograms.values()),
        "round_trip_s": sum(histogram[-1] for histogram in histograms.values()) / 1e6,
        "commit_wait_s": totals["held_us"] / 1e6,
        "outbox_readings": status.outbox,
        "dropped_readings": totals["dropped"],
        "source_gaps": totals["gaps"],
        "processor_temperature_c": status.temperature_mc and status.temperature_mc / 1000,
        "throttled": status.throttled,
        "sources": {name: SOURCE_STATES[state] for name, state in status.sources.items()},
        "round_trip_histograms": {
            name: dict(zip(_BOUND_NAMES, histogram[:-1], strict=True)) for name, histogram in histograms.items()
        },
    }
    return {name: value for name, value in row.items() if value is not None}
