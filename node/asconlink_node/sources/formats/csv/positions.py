"""What is special about positions: both halves in one cell, rows with no fix, and columns that must be no extras."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import islice

from asconlink_common.extras import is_position_name
from asconlink_node.sources.formats.csv.cells import SIDES, Column
from asconlink_node.sources.formats.csv.fields import NO_COLUMN
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.numbers import coordinate, is_blank
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.units import UNIT_WORDS, UNITS
from asconlink_node.sources.formats.csv.vocabulary import words_of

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


_NO_FIX_WORDS = {"nofix", "v", "void", "invalid", "notvalid", "nosignal", "nogps", "searching", "acquiring", "keinfix"}
_NO_WORDS = _NO_FIX_WORDS | {"0", "00", "false", "f", "no", "n", "none", "estimated", "estimatedmode"}
_RECEIVER = r"(?:gps|gnss|pos|position)"
_VALIDITY = re.compile(
    rf"{_RECEIVER}?(?:(?:is|has)?(?:valid|validity|fix|fixed|lock)|fix(?:type|quality|qual|status|mode|valid|ok))"
    rf"|{_RECEIVER}(?:quality|qual|mode)(?:indicator)?"
)
_STATUS = re.compile(rf"{_RECEIVER}?(?:status|state|mode|quality)")
_SATELLITES = re.compile(rf"{_RECEIVER}?(?:n|num|no|nr|numberof)?(?:sats?|satellites?|svs?)(?:used|inuse|count)?")


@dataclass(frozen=True)
class FixColumn:
    index: int
    says_no: Callable[[str], bool]


def fix_columns(table: Table, taken: Collection[int], has_weather: bool) -> list[FixColumn]:
    """The columns that show when a row's position is stale or made up."""
    names = [squashed(name) for name in table.layout.names]
    if asked := table.options.get("fix"):
        if asked == NO_COLUMN:
            return []
        index = table.find("fix", asked)
        is_count = index < len(names) and _SATELLITES.fullmatch(names[index])
        return [FixColumn(index, _too_few) if is_count else _validity(table, index, "".join(names[index : index + 1]))]
    found, counts = [], []
    for index, name in enumerate(names):
        if index in taken:
            continue
        seen = set(table.sample(index)) if _STATUS.fullmatch(name) or _SATELLITES.fullmatch(name) else set()
        is_gpsd_mode = name == "mode" and "3" in seen and seen <= set("0123")
        is_gga_quality = name == "quality" and not has_weather and bool(seen & {"1", "2", "4", "5"})
        if _VALIDITY.fullmatch(name) or is_gpsd_mode or is_gga_quality:
            found.append(_validity(table, index, name))
        elif _STATUS.fullmatch(name):
            found.append(FixColumn(index, lambda cell: squashed(cell) in _NO_FIX_WORDS))
        # A phone has a position without satellites, and some loggers always write 0.
        elif _SATELLITES.fullmatch(name) and "provider" not in names and (seen - {"0"} or not table.is_whole):
            counts.append(FixColumn(index, _too_few))
    return found if any(_VALIDITY.fullmatch(names[column.index]) for column in found) else found + counts[:1]


def _validity(table: Table, index: int, name: str) -> FixColumn:
    """Where 2 and 3 mean a fix in so many dimensions, 1 means none. In NMEA's quality, 1 is a fix."""
    seen = set(table.sample(index))
    counts_dimensions = "3" in seen or ("mode" in name and (not table.is_whole or "2" in seen))
    words = _NO_WORDS | {"1"} if counts_dimensions and "qual" not in name else _NO_WORDS
    return FixColumn(index, lambda cell: squashed(cell.removesuffix(".0")) in words)


def _too_few(cell: str) -> bool:
    return bool(re.match(r"0?[012](?:\.0)?(?:$|[(/ ])", cell))


_COORDINATE = re.compile(
    r"latitud|longitud|breedte|lengte|breddegrad|l[aæe]ngdegrad|szeroko|długo|enlem|boylam|широта|долгота|[纬经緯経]度"
    r"|geohash|mgrs|^utm"
)
_AXES = (("x", "y"), ("east", "north"), ("e", "n"), ("ost", "nord"), ("breite", "laenge"))
_FRAME_WORDS = {"point", "map", "grid", "loc", "location", "proj", "lv", "rd", "gk", "osgb", "epsg", "etrs", "nad"}


def is_coordinate_name(name: str) -> bool:
    return is_position_name(name) or bool(_COORDINATE.search(name.lower()))


def coordinate_columns(table: Table, columns: list[Column]) -> set[int]:
    """The columns that look like part of a position: by their names, as a pair of axes, or by their values."""
    titles = table.layout.titles
    names = [squashed(title) for title in titles]
    found = {index for index, title in enumerate(titles) if is_coordinate_name(title)}
    for index, name in enumerate(names):  # homelat and homelon
        twins = {name.replace("lat", other) for other in ("lon", "lng", "long")} - {name}
        if partners := {other for other in range(len(names)) if twins and names[other] in twins}:
            found |= {index, *partners}
    axes = [
        "".join(word for word in words_of(title) if not (word in UNIT_WORDS or word in _FRAME_WORDS or word.isdigit()))
        for title in titles
    ]
    for pair in _AXES:
        if set(pair) <= set(axes):
            found |= {index for index, axis in enumerate(axes) if axis in pair}
    for column in columns:
        if column.field in SIDES:
            found |= _echoes(table, column)
    return found


def _echoes(table: Table, column: Column) -> set[int]:
    """Columns with precise numbers close to a coordinate, such as a home point or a smoothed track."""
    for cells in table.first_rows:
        if column.is_number(cells[column.index]) and abs(degrees := column.parse(cells[column.index])[0] or 0) > 0.5:
            precise = (index for index, cell in enumerate(cells) if re.fullmatch(r"-?\d{1,3}[.,]\d{4,}", cell))
            return {index for index in precise if abs(float(cells[index].replace(",", ".")) - degrees) < 0.05}
    return set()
