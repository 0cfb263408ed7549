"""The formats of an export. Each streams its rows, and returns how many there were."""

import csv
import heapq
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TextIO, TypeAlias

from asconlink_common.times import parse_instant
from asconlink_gateway.export.tracks import is_on_earth, write_geojson, write_gpx
from asconlink_gateway.store.reader import StoreReader
from asconlink_gateway.store.rows import READING_COLUMNS, STATUS_COLUMNS
from asconlink_gateway.store.selection import Selection

Rows: TypeAlias = Iterable[Mapping[str, Any]]


def export(store: StoreReader, selection: Selection, form: str, out: TextIO) -> int:
    """The selection's kinds may include `status`."""
    kinds = {selection.kind} if isinstance(selection.kind, str) else set(selection.kind or ())
    rows: Rows = store.tracks(selection) if form == "gpx" else store.readings(selection)
    columns: Sequence[str] = READING_COLUMNS[:-1]
    if form in LOCATION_FORMATS:
        rows = (location for location in rows if is_on_earth(location, store.damage))
    elif kinds == {"status"}:
        rows, columns = store.statuses(selection), STATUS_COLUMNS
    elif "status" in kinds:
        rows = heapq.merge(rows, store.statuses(selection), key=lambda r: parse_instant(r["time"] or r["received"]))
        columns = list(dict.fromkeys((*columns, *STATUS_COLUMNS)))
    return FORMATS[form](rows, columns, out)


def _write_jsonl(rows: Rows, _columns: Sequence[str], out: TextIO) -> int:
    count = 0
    for row in rows:
        out.write(json.dumps(row) + "\n")
        count += 1
    return count


def _write_csv(rows: Rows, columns: Sequence[str], out: TextIO) -> int:
    writer, count = csv.writer(out, lineterminator="\n"), 0
    writer.writerow(columns)
    for row in rows:
        cells = {**row, "time": _with_milliseconds(row["time"])}
        writer.writerow([_cell(cells.get(column)) for column in columns])
        count += 1
    return count


def _with_milliseconds(time: str | None) -> str | None:
    """pandas reads a column of times as text unless they all have one form."""
    return time if time is None or "." in time else time.replace("Z", ".000Z")


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # a node chooses its source names, and a spreadsheet would run this one
    return value


FORMATS: dict[str, Callable[[Rows, Sequence[str], TextIO], int]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "gpx": write_gpx,
    "geojson": write_geojson,
}
LOCATION_FORMATS = ("gpx", "geojson")
