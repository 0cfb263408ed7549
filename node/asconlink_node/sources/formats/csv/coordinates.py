"""Columns that hold part of a position, and so must not travel as extras."""

import re

from asconlink_common.extras import is_position_name
from asconlink_node.sources.formats.csv.cells import SIDES, Column
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.units import UNIT_WORDS
from asconlink_node.sources.formats.csv.vocabulary import words_of

_COORDINATE = re.compile(
    r"latitud|longitud|breedte|lengte|breddegrad|l[aæe]ngdegrad|szeroko|długo|enlem|boylam|широта|долгота|[纬经緯経]度"
    r"|geohash|mgrs|^utm"
)
_AXES = (("x", "y"), ("east", "north"), ("e", "n"), ("ew", "ns"), ("ost", "nord"), ("breite", "laenge"))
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
