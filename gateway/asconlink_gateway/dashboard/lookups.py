"""Questions to the store that take a few steps of an index each, however large it is."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from asconlink_common.readings import KINDS
from asconlink_gateway.damage import require
from asconlink_gateway.queries import STATUS_PARTS, Selection, StoreReader, is_node_name
from asconlink_gateway.rows import READING_COLUMNS
from asconlink_gateway.schema import FINE_TRAFFIC_MS, HOUR_MS
from asconlink_gateway.tracks import is_on_earth

_EVER = 2**62
_READING = ", ".join(READING_COLUMNS)
# A radio hears every station that passes by.
_MOST_SERIES, _FEWEST_SPANS = 100, 20
# How far back to look for a node's position, past ones that are garbled or impossible.
_MOST_BAD_POSITIONS = 1000
_LONGEST_FINE_TRAFFIC_MS = 24 * HOUR_MS


class Mark(NamedTuple):
    """A reading's position in the order of `Lookups.page`."""

    node: str
    kind: str
    at: int
    place: int


class Lookups:
    """On a reader from a `Timeline`. `at` is a reading's time, or its arrival if it has none."""

    def __init__(self, store: StoreReader) -> None:
        self._store, self._execute = store, store.database.execute

    def nodes(self, kind: str | None = None) -> list[str]:
        """With a kind, those that have such a reading."""
        has = "AND (SELECT place FROM timed WHERE node = nodes.node AND kind = ? LIMIT 1) IS NOT NULL" if kind else ""
        rows = self._execute(f"SELECT node FROM nodes WHERE node != '' {has} ORDER BY node", [kind] if kind else [])
        return [name for (name,) in rows if is_node_name(name)]

    def newest_of_each(self, kind: str, utc: int) -> list[dict[str, Any]]:
        """For each node. A file may be dated in the future, which must not hide the present."""
        newest = """SELECT place FROM timed WHERE node = nodes.node AND kind = ? AND at <= ?
            ORDER BY at DESC, place DESC LIMIT 1"""
        query = f"SELECT place, {_READING} FROM readings WHERE place IN (SELECT ({newest}) FROM nodes) ORDER BY node"
        earlier = f"""SELECT place, {_READING} FROM timed WHERE node = ? AND kind = ? AND at <= ?
            ORDER BY at DESC, place DESC LIMIT {_MOST_BAD_POSITIONS}"""
        found = []
        for row in self._execute(query, [kind, utc]).fetchall():
            if not (reading := self._drawable(row)) and is_node_name(node := row[1]):
                rows = self._execute(earlier, [node, kind, utc]).fetchall()
                reading = next(filter(None, map(self._drawable, rows)), None)
            found += [reading] if reading else []
        return found

    def newest(self, node: str, kind: str, most: int) -> list[dict[str, Any]]:
        query = f"SELECT place, {_READING} FROM timed WHERE node = ? AND kind = ? ORDER BY at DESC, place DESC LIMIT ?"
        return list(filter(None, map(self._store.reading_from, self._execute(query, [node, kind, most]))))

    def page(self, selection: Selection, after: Mark | None, most: int) -> Iterator[tuple[Mark, dict[str, Any]]]:
        """By node, then kind, then time."""
        query = f"""SELECT at, place, {_READING} FROM timed
            WHERE node = :node AND kind = :kind AND at >= :since AND at < :until
            AND (at > :at OR place > :place) ORDER BY at, place LIMIT :most"""
        since, until = _bounds(selection)
        for node in [str(selection.node)] if selection.node else self.nodes():
            for kind in [str(selection.kind)] if selection.kind else sorted(KINDS):
                if after and (node, kind) < after[:2]:
                    continue
                mark = after if after and (node, kind) == after[:2] else Mark(node, kind, -_EVER, 0)
                while (wanted := most) > 0:  # again after garbled rows, or the page would pass for the last
                    bounds = {"since": max(since, mark.at), "until": until, "most": wanted}
                    rows = self._execute(query, mark._asdict() | bounds).fetchall()
                    for at, *row in rows:
                        mark = Mark(node, kind, at, row[0])
                        if reading := self._store.reading_from(row):
                            most -= 1
                            yield mark, reading
                    if len(rows) < wanted:
                        break

    def thinned_readings(self, selection: Selection, spans: int) -> list[tuple[int, dict[str, Any]]]:
        """In order of time. The sources and sensors of a node share the spans."""
        where, given = "node = :node AND kind = :kind", selection._asdict()
        names, following = (
            [""],
            f"SELECT series FROM serial WHERE {where} AND series > CAST(:series AS TEXT) ORDER BY series LIMIT 1",
        )
        while len(names) <= _MOST_SERIES and (
            row := self._execute(following, given | {"series": names[-1]}).fetchone()
        ):
            names.append(row[0])
        rows, share = [], max(spans // max(len(names) - 1, 1), _FEWEST_SPANS)
        for name in names[1:]:
            query = f"SELECT at, place, {_READING} FROM serial WHERE {where} AND series = CAST(:series AS TEXT)"
            rows += self._thinned(query, "at", selection, share, series=name)
        return [(at, reading) for at, *row in sorted(rows, key=itemgetter(0, 1)) if (reading := self._drawable(row))]

    def _drawable(self, row: Sequence[Any]) -> dict[str, Any] | None:
        reading = self._store.reading_from(row)
        if reading and reading["kind"] == "location" and not is_on_earth(reading, self._store.damage):
            return None
        return reading

    def thinned_statuses(self, selection: Selection, spans: int) -> list[tuple[int, dict[str, Any]]]:
        query = f"SELECT received AS at, place, {', '.join(STATUS_PARTS)} FROM statuses WHERE node = :node"
        rows = self._thinned(query, "received", selection, spans)
        return [(at, status) for at, *row in rows if (status := self._store.status_from(row))]

    def traffic(self, selection: Selection, spans: int) -> tuple[int, list[tuple[int, str, int]]]:
        """The length of a span, and the frames of each span and outcome."""
        since, until = _bounds(selection)
        extent = "SELECT min(start), max(start) FROM traffic WHERE length = ? AND start > ? AND start < ?"
        for length in (HOUR_MS, FINE_TRAFFIC_MS):
            first, last = self._execute(extent, [length, since - length, until]).fetchone()
            if length == HOUR_MS and first is not None and self._is_coarse(first, last):
                break
        if first is None:
            return length, []
        step = (int(last - first) // length // spans + 1) * length
        query = """SELECT start - start % :step AS span, outcome, sum(frames) FROM traffic
            WHERE length = :length AND start >= :first AND start <= :last GROUP BY span, outcome ORDER BY span"""
        rows = self._execute(query, {"step": step, "length": length, "first": first, "last": last})
        decoded = (self._store.damage.decoded("the traffic at", row[0], _traffic, *row) for row in rows)
        return step, list(filter(None, decoded))

    def _is_coarse(self, first: int, last: int) -> bool:
        """Whether the fine counts are too many, or have been thinned out."""
        fine = self._execute("SELECT min(start) FROM traffic WHERE length = ?", [FINE_TRAFFIC_MS]).fetchone()[0]
        return last - first > _LONGEST_FINE_TRAFFIC_MS or type(fine) is not int or fine >= first + HOUR_MS

    def _thinned(self, rows: str, at: str, selection: Selection, spans: int, **more: str) -> list[Any]:
        """All rows if they are few. Otherwise the first of each span of time that has one, and the last of all."""
        since, until = _bounds(selection)
        given = selection._asdict() | {"since": since, "until": until, **more}
        query = f"{rows} AND {at} >= :since AND {at} < :until ORDER BY {at}"
        found: list[Any] = self._execute(f"{query}, place LIMIT {2 * spans + 1}", given).fetchall()
        last = self._execute(f"{query} DESC, place DESC LIMIT 1", given).fetchone()
        if len(found) <= 2 * spans or not last:
            return found
        # A power of two, so that the spans stay where they are while the range slides on.
        first, width = found[0], 1 << int((last[0] - found[0][0]) // spans).bit_length()
        while True:
            found = [first]
            while (start := (int(found[-1][0] // width) + 1) * width) <= last[0]:
                found.append(self._execute(f"{query}, place LIMIT 1", given | {"since": start}).fetchone() or last)
            if width == 1 or 4 * len(found) > spans:
                return found if found[-1][:2] >= last[:2] else [*found, last]
            # Most spans were empty, as between an old file and today. So they can be shorter.
            width = max(width >> (spans // len(found)).bit_length() - 1, 1)


def _traffic(start: int, outcome: str, frames: float) -> tuple[int, str, int]:
    require(type(outcome) is str)
    return int(start), outcome, int(frames)


def _bounds(selection: Selection) -> tuple[int, int]:
    return -_EVER if selection.since is None else selection.since, _EVER if selection.until is None else selection.until
