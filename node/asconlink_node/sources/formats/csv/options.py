"""The options of a CSV source, and what can be checked of them without the file."""

import codecs
from collections.abc import Mapping

from asconlink_common.errors import BadInput, unknown
from asconlink_node.sources.formats.csv import position_cell
from asconlink_node.sources.formats.csv.fields import COLUMN_OPTIONS, UNIT_OPTIONS
from asconlink_node.sources.formats.csv.records import SPACE
from asconlink_node.sources.formats.csv.scales import DECIMAL_MARKS
from asconlink_node.sources.formats.csv.stamps import ORDERS
from asconlink_node.sources.formats.csv.units import find_unit, units_of

OPTIONS = (
    "timezone",
    "separator",
    "decimal",
    "encoding",
    "date_order",
    "position_order",
    *COLUMN_OPTIONS,
    *UNIT_OPTIONS,
)
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACE, "pipe": "|"}


def check_options(options: Mapping[str, str]) -> None:
    for option, value in options.items():
        if not value:
            raise BadInput(f"the source option {option} has no value")
        if option == "date_order" and value not in ORDERS:
            raise BadInput(f"unknown date order {value!r}", f"choose from {', '.join(ORDERS)}")
        if option == "position_order" and value not in position_cell.ORDERS:
            raise unknown("order of a position", value, position_cell.ORDERS)
        if option == "decimal" and value not in DECIMAL_MARKS:
            raise unknown("decimal mark", value, ["point", "comma"])
        if option == "separator" and value not in SEPARATORS and (len(value) > 1 or value.isalnum() or value == '"'):
            raise BadInput(f"unknown separator {value!r}", "write comma, semicolon, tab, space, pipe or one sign")
        if option in UNIT_OPTIONS and not find_unit(UNIT_OPTIONS[option], value):
            names = ", ".join(unit.name for unit in units_of(UNIT_OPTIONS[option]))
            raise BadInput(f"unknown unit {value!r} in {option}", f"choose from {names}")


def encoding_named(name: str | None) -> str | None:
    if name is None:
        return None
    try:
        b"a,1 ".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise BadInput(f"unknown encoding {name!r}", "write for instance utf-8, cp1252 or cp850") from None
    # Lines arrive with UTF-16 and UTF-32 already turned into UTF-8.
    return "utf-8" if codecs.lookup(name).name.startswith(("utf-16", "utf-32")) else name
