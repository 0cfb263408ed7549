"""Tables of weather or positions, as stations, agencies, loggers and spreadsheets write them.

`layout` finds the separator and the header. `time_columns`, `columns` and `scales` settle what the cells mean,
and `plan` reads them. Whatever cannot be settled stops the reading, with the option that settles it.
"""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from asconlink_common.errors import BadInput, unknown
from asconlink_node.sources.formats.csv.fields import COLUMN_OPTIONS, UNIT_OPTIONS
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.layout import Layout, find_layout, find_separator, is_header
from asconlink_node.sources.formats.csv.plan import Plan
from asconlink_node.sources.formats.csv.records import MAX_COLUMNS, SPACE
from asconlink_node.sources.formats.csv.scales import DECIMAL_MARKS
from asconlink_node.sources.formats.csv.stamps import ORDERS
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.units import find_unit, units_of
from asconlink_node.sources.formats.origin import Line
from asconlink_node.sources.formats.reader import FileSource, Row
from asconlink_node.sources.formats.report import Report

MAX_HEAD_LINES = 200
_MAX_HEAD_BYTES = 128 * 1024
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACE, "pipe": "|"}


class CsvSource(FileSource):
    TYPE = "csv"
    OPTIONS = ("timezone", "separator", "decimal", "encoding", "date_order", *COLUMN_OPTIONS, *UNIT_OPTIONS)

    def _prepare(self) -> None:
        _check_options(self._options)
        separator = self._options.get("separator")
        self._separator = _SEPARATORS.get(separator or "", separator)
        self._encoding = _encoding(self._options.get("encoding"))
        asked = (self._options.get(option, "") for option in COLUMN_OPTIONS)
        self._named = {squashed(name) for name in asked if not name.isdecimal()} - {"", "none"}
        if self._origin.regular:
            self._plan = self._make_plan(list(_head(self._origin.lines())), self._origin.lines)

    def _rows(self, report: Report) -> Iterator[Row]:
        lines = self._origin.lines()
        if self._origin.regular:
            yield from self._plan.rows(lines, report)
            return
        head: list[Line] = []
        for line in _head(lines):
            head.append(line)
            if self._is_enough(self._layout(head)):
                break
        if head:
            yield from self._make_plan(head, lambda: head).rows(chain(head, lines), report)

    def _is_enough(self, layout: Layout | None) -> bool:
        """A pipe's first row must not wait for a second, unless it only describes the station."""
        if layout is None or "utc_offset_seconds" in layout.names:
            return False
        return is_header(layout.headings, self._named) or any(name.isdecimal() for name in self._options.values())

    def _layout(self, head: list[Line]) -> Layout | None:
        return find_layout(head, self._separator or find_separator(head, self._encoding), self._encoding, self._named)

    def _make_plan(self, head: list[Line], preview: Callable[[], Iterable[Line]]) -> Plan:
        label = self._origin.label
        if (layout := self._layout(head)) is None:
            raise BadInput(
                f"{label} has no row of values" + (f" in its first {len(head)} lines" if len(head) > 20 else ""),
                f"a table has a header and at most {MAX_COLUMNS} columns; separator= names an unusual separator",
            )
        table = Table(label, layout, self._options, self._encoding, preview, is_whole=self._origin.regular)
        return Plan(table, self.name, self._zone)


def _head(lines: Iterator[Line]) -> Iterator[Line]:
    size = 0
    for line in lines:
        yield line
        size += len(line.raw or b"")
        if line.number >= MAX_HEAD_LINES or size > _MAX_HEAD_BYTES:
            return


def _check_options(options: Mapping[str, str]) -> None:
    for option, value in options.items():
        if not value:
            raise BadInput(f"the source option {option} has no value")
        if option == "date_order" and value not in ORDERS:
            raise BadInput(f"unknown date order {value!r}", f"choose from {', '.join(ORDERS)}")
        if option == "decimal" and value not in DECIMAL_MARKS:
            raise unknown("decimal mark", value, ["point", "comma"])
        if option == "separator" and value not in _SEPARATORS and (len(value) > 1 or value.isalnum() or value == '"'):
            raise BadInput(f"unknown separator {value!r}", "write comma, semicolon, tab, space, pipe or one sign")
        if option in UNIT_OPTIONS and not find_unit(UNIT_OPTIONS[option], value):
            names = ", ".join(unit.name for unit in units_of(UNIT_OPTIONS[option]))
            raise BadInput(f"unknown unit {value!r} in {option}", f"choose from {names}")


def _encoding(name: str | None) -> str | None:
    if name is None:
        return None
    try:
        b"a,1 ".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise BadInput(f"unknown encoding {name!r}", "write for instance utf-8, cp1252 or cp850") from None
    # Lines arrive with UTF-16 and UTF-32 already turned into UTF-8.
    return "utf-8" if codecs.lookup(name).name.startswith(("utf-16", "utf-32")) else name
