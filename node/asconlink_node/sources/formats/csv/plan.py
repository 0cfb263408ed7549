"""How one table's rows become readings.

A plan is made once, from the header and a look at the rows. It fixes the time columns, the column of each field and
their units. Each row is then read by it, so no row changes how another is read.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import islice
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.readings import FIELDS, Reading, check_label, custom_text
from asconlink_node.sources.formats.csv.columns import SAMPLE_CELLS, Column, choose_columns
from asconlink_node.sources.formats.csv.fields import NO_COLUMN
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.publishers import publisher_of
from asconlink_node.sources.formats.csv.scales import settle_decimals, settle_units
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.time_columns import choose_time
from asconlink_node.sources.formats.csv.vocabulary import meaning_of, words_of
from asconlink_node.sources.formats.flat import source_name
from asconlink_node.sources.formats.jsonl import parse_object
from asconlink_node.sources.formats.origin import Line
from asconlink_node.sources.formats.reader import Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.values import is_position, possible, shown
from asconlink_node.sources.formats.zones import Timeline

# A row may give both weather and a location. This bit of its number keeps their record ids apart.
_LOCATION_BIT = 1 << 63
_SENSOR_NAMES = ("sensor", "sensorid", "sensorname", "device", "deviceid", "room", "raum")
_PLACE_NAMES = ("location", "place", "position", "ort", "standort")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")


class Plan:
    """Making one settles every choice, or raises `BadInput` with the option that would."""

    def __init__(self, table: Table, name: str, zone: tzinfo | None, *, extras: bool) -> None:
        self._table, self._name, self._zone, self._extras = table, name, zone, extras
        names = [squashed(name) for name in table.layout.names]
        # Our own export says which kind each row is, and has a column for custom data.
        self._is_export = {"kind", "source"} <= set(names)
        self._source = names.index("source") if "source" in names else None
        self._data = names.index("data") if self._is_export and "data" in names else None
        self._sensor = next((index for index, name in enumerate(names) if name in _SENSOR_NAMES), None)
        if self._sensor is None:
            self._sensor = next(
                (i for i, name in enumerate(names) if name in _PLACE_NAMES and _has_indoor_rows(table, i)), None
            )
        if asked := table.options.get("sensor"):
            self._sensor = None if asked == NO_COLUMN else table.find("sensor", asked)

        publisher, self._time = publisher_of(table.layout.names), choose_time(table)
        self._remarks = [f"the headings are those of {publisher.name}"] if publisher.name else []
        self._columns = choose_columns(table, publisher, self._time.indexes, self._remarks)
        if not self._columns and self._data is None:
            raise _no_columns(table)
        for column in self._columns:
            column.has_marks = not self._is_export  # there, 999 is a measurement
        settle_decimals(table, self._columns)
        self._choices = self._time.notes + settle_units(table, publisher, self._columns)
        if self._sensor is not None:
            self._choices.append(f"sensor from {table.layout.label(self._sensor)}")
        self._reach = 1 + max(
            [*self._time.indexes, *(max(column.side or 0, column.index) for column in self._columns), 0]
        )

    def rows(self, lines: Iterable[Line], report: Report) -> Iterator[Row]:
        timeline, last_position = self._start(report), None
        for line, cells in self._table.rows(lines, report):
            missing = self._table.layout.width - len(cells)
            if len(cells) < self._reach or (missing > 0 and not line.ended and len(cells) == self._reach):
                report.skip(line.number, "the row has fewer cells than the header")
                continue
            cells += [""] * missing
            try:
                moment = self._time.moment(cells, has_zone=self._zone is not None)
                time = None if moment is None else timeline.instant(moment)
            except BadInput as error:
                report.skip(line.number, error.cause, _if_no_position(self._time.text(cells)))
                continue
            try:
                sensor, found = self._sensor_of(cells), self._values(cells, line.number, report)
            except BadInput as error:
                report.skip(line.number, error.cause)
                continue
            # A station's export repeats its position in every row.
            position = found.get("location")
            if position and "weather" in found and (sensor, position) == last_position:
                del found["location"]
            last_position = (sensor, position) if position else last_position
            name = self._name if self._source is None else source_name(self._name, cells[self._source])
            for kind, values in found.items():
                number = line.number | (_LOCATION_BIT if kind == "location" else 0)
                yield Row(Reading(kind, values, name, time, sensor), number, line.raw or b"")

    def _start(self, report: Report) -> Timeline:
        for text in ("; ".join(self._choices), *self._remarks):
            report.note(text)
        stated = self._time.zone
        if self._zone and stated and str(stated) != str(self._zone):
            report.warn(f"timezone= overrides the file, which says that its times are in {stated}")
        return Timeline(self._zone, report) if self._zone or not stated else Timeline(stated, report, "the file")

    def _sensor_of(self, cells: list[str]) -> str | None:
        if self._sensor is None or not (sensor := cells[self._sensor]):
            return None
        # An export puts an apostrophe before text that a spreadsheet would run.
        sensor = _FORMULA_GUARD.sub("", sensor) if self._is_export else sensor
        check_label("sensor", sensor)
        return sensor

    def _values(self, cells: list[str], line: int, report: Report) -> dict[str, dict[str, Any]]:
        """The row's values, by their kind. Raises `BadInput` if it has none."""
        if self._data is not None and cells[self._data]:
            custom_text(data := parse_object(cells[self._data].encode()))
            return {"custom": {"data": data}}
        numbers = {column.field: _number(column, cells, line, report) for column in self._columns}
        values = possible({name: number for name, number in numbers.items() if number is not None}, line, report)
        weather = {name: value for name, value in values.items() if name in FIELDS["weather"]}
        location = {name: value for name, value in values.items() if name not in weather}
        found = ({"weather": weather} if weather else {}) | ({"location": location} if is_position(location) else {})
        if not found:
            raise BadInput("the row has no usable value")
        return found


def _has_indoor_rows(table: Table, index: int) -> bool:
    """They must not pass for the outdoor air of the rows between them."""
    texts = islice(table.column(index), SAMPLE_CELLS)
    return any(meaning_of(word) == "indoor" for text in texts for word in words_of(text))


def _number(column: Column, cells: list[str], line: int, report: Report) -> float | None:
    try:
        return column.value(cells)
    except ValueError as error:
        fault = error.cause if isinstance(error, BadInput) else "is not a number"
        report.leave_out(line, f"{column.field} {fault}", shown(column.field, cells[column.index]))
        return None


def _if_no_position(text: str) -> str | None:
    """A row that is torn, or has another separator, may have a coordinate where its time should be."""
    return None if re.search(r"(?<![\d.:])\d{1,3}[.,]\d{3}", text) else text


def _no_columns(table: Table) -> BadInput:
    if not table.layout.names:
        return BadInput(
            f"{table.label} has no header row", "name its columns by their numbers, as in temperature=2,humidity=3"
        )
    return BadInput(
        f"{table.label} has no column with outdoor weather or a position among {table.listing()}",
        "name one by its heading or number, as in temperature=2, or lat=2,lon=3",
    )
