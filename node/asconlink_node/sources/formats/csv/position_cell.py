"""A latitude and a longitude in one cell."""

import re
from collections.abc import Collection
from functools import partial
from itertools import islice

from asconlink_node.sources.formats.csv.cells import SIDES, Column
from asconlink_node.sources.formats.csv.fields import NO_COLUMN
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.numbers import coordinate, is_blank
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.units import UNITS

ORDERS = ("lat_lon", "lon_lat")

_HALF = r"(?:[NSEW] ?)?[-+]?\d+(?:\.\d+)?(?:°(?: ?[\d.]+['\u2032])?(?: ?[\d.]+[\"\u2033])?)?(?: ?[NSEW](?![\d]))?"
_PAIR = re.compile(
    rf"(?:geo:|(?:SRID=4326;)?POINT ?Z? ?)?[(\[]? ?(?P<first>{_HALF})(?: ?[,;/|] ?| +)"
    rf"(?P<second>{_HALF})(?:[,; ] ?-?[\d.]+)? ?[)\]]?"
)
_WITH_COMMAS = re.compile(r"(?P<first>-?\d+,\d+)(?:[,;/|] ?| +)(?P<second>-?\d+,\d+)")
_LAT_FIRST, _LON_FIRST = re.compile(r"lat.*(?:lon|lng)"), re.compile(r"(?:lon|lng).*lat")
_PAIR_HEADING = re.compile(r"(?:gps|gnss|geo)?(?:gps|gnss|pos|position|coords?|coordinates?|koordinaten)(?:deg|dd)?")
_PLACE_HEADING = re.compile(r"(?:gps|geo)?(?:location|loc|point|geom|geometry|wkt|standort)")


def position_in_one_cell(
    table: Table, asked: list[Column], taken: Collection[int], has_position: bool, notes: list[str]
) -> list[Column]:
    """The columns of lat and lon, if one cell holds both."""
    named, halves = table.options.get("position"), [column.index for column in asked if column.field in SIDES]
    if named == NO_COLUMN or NO_COLUMN in (table.options.get("lat"), table.options.get("lon")):
        return []
    if named or (len(halves) == 2 and halves[0] == halves[1]):
        index: int | None = table.find("position", named) if named else halves[0]
    else:
        others = (index for index in range(len(table.layout.names)) if index not in taken and not has_position)
        index = next((index for index in others if _holds_pairs(table, index)), None)
    if index is None:
        return []
    heading, first = squashed("".join(table.layout.names[index : index + 1])), next(table.column(index), "")
    order = table.options.get("position_order")
    if not order and first.startswith("[") and not (_LAT_FIRST.search(heading) or _LON_FIRST.search(heading)):
        # GeoJSON puts the longitude first, and most people the latitude.
        notes.append(f"no position from {table.layout.label(index)}, unless you add position_order={'|'.join(ORDERS)}")
        return []
    lon_first = order == "lon_lat" if order else bool(_LON_FIRST.search(heading) or "POINT" in first)
    return [Column(field, index, UNITS["degrees"], partial(_half, field, lon_first), decimal=".") for field in SIDES]


def _holds_pairs(table: Table, index: int) -> bool:
    name = squashed(table.layout.names[index])
    is_clear = bool(_PAIR_HEADING.fullmatch(name) or _LAT_FIRST.search(name) or _LON_FIRST.search(name))
    if not (is_clear or _PLACE_HEADING.fullmatch(name)):
        return False
    texts = list(islice(table.column(index), 20)) if is_clear else table.sample(index)
    pairs = (text for text in texts if _WITH_COMMAS.fullmatch(text) or _PAIR.fullmatch(text))
    return any(len(re.findall(r"\d[.,]\d|°", text)) >= 2 for text in pairs) or (
        is_clear and not texts and not table.is_whole
    )


def _half(field: str, lon_first: bool, text: str) -> str:
    if not (match := _WITH_COMMAS.fullmatch(text) or _PAIR.fullmatch(text)):
        return text if is_blank(text) else "no pair"
    halves = match.group("first", "second")
    if any(letter in halves[0] for letter in "NSEW"):
        lon_first = coordinate(halves[0], "EW") is not None
    return halves[(field == "lat") == lon_first].replace(",", ".")
