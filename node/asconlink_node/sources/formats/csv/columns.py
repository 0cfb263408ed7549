"""Choosing the column for each field, and reading its cells.

Options come first. Otherwise each heading makes a claim on a field, and of several claims on one field the most
trusted wins. Where that leaves the choice open, the reading stops with the option that would settle it.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from asconlink_common.errors import BadInput
from asconlink_common.readings import FIELDS
from asconlink_node.sources.formats.csv import numbers
from asconlink_node.sources.formats.csv.fields import NO_COLUMN, TARGETS
from asconlink_node.sources.formats.csv.headings import BAROMETER, Claim, Trust, stated_unit
from asconlink_node.sources.formats.csv.publishers import Publisher, claims_of
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.units import Unit, find_unit

SAMPLE_CELLS = 200
_PRESSURES = ("pressure_hpa", "sea_level_pressure_hpa")
_ESSENTIAL = ("temperature_c", "humidity_pct", *_PRESSURES, "lat", "lon")
_SIDES = {"lat": "NS", "lon": "EW"}
# Numbers that stand for "not measured". Most are impossible anyway, but need no warning.
_MARKS = {-999, -999.9, -9999, -9999.9, -99999, -9900, -32768, 32767, 9999.9, 6999, -6999, 7999, -7999}
_MORE_MARKS: dict[str, set[float]] = {
    "temperature": {-99, -99.9, -99.99, 999, 999.9, 9999},
    "humidity": {-99, -99.9, 999, 999.9, 9999},
    "pressure": {-99, -99.9, 0},
    "speed": {-99, -99.9, 999, 999.9, 9999},
    "rain": {-99, -99.9, 99.99, 999, 999.9, 9999},
}
_MARKS_IN_UNIT: dict[str, set[float]] = {
    "C": {99.9},
    "hPa": {9999, 99999},
    "0.1hPa": {99999},
    "m/s": {99, 99.9, 255},
    "mph": {99.9, 255},
    "knots": {99.9, 255},
    "km/h": {255},
    "degrees": {999},
}
_unit_behind = lru_cache(maxsize=32)(find_unit)


@dataclass
class Column:
    """`side` is a column of hemispheres or units beside it. A `decimal` of None means that nothing has shown it."""

    field: str
    index: int
    unit: Unit | None = None
    part: int | None = None
    side: int | None = None
    decimal: str | None = None
    has_marks: bool = True

    @property
    def quantity(self) -> str:
        return TARGETS[self.field].quantity

    @property
    def reaches_thousands(self) -> bool:
        return self.quantity in ("pressure", "length") or self.field == "rain_total_mm"

    def value(self, cells: list[str]) -> float | None:
        """In the field's own unit, or None if nothing was measured. Raises ValueError."""
        text = numbers.tidied(cells[self.index])
        number, unit = self.parse(text if self.side is None or numbers.is_blank(text) else text + cells[self.side])
        return None if number is None or unit is None else unit.convert(number)

    def parse(self, text: str) -> tuple[float | None, Unit | None]:
        """The number as written, and its unit."""
        if self.part is not None:
            text = "".join(text.split(",")[self.part : self.part + 1])
        digits, behind = numbers.split_number(text) or ("", "")
        unit = _unit_behind(self.quantity, behind) if behind else self.unit
        if not digits or (behind and not unit):
            return self._in_words(text), self.unit
        if self.decimal is None and self.reaches_thousands and numbers.reads_two_ways(digits):
            raise BadInput("reads two ways; set decimal=")
        number = numbers.to_float(digits, self.decimal)
        is_mark = (
            number in _MARKS
            or number in _MORE_MARKS.get(self.quantity, ())
            or (unit is not None and self.field != "speed_m_s" and number in _MARKS_IN_UNIT.get(unit.name, ()))
        )
        return None if is_mark and self.has_marks else number, unit

    def _in_words(self, text: str) -> float | None:
        number = None
        if self.field in _SIDES:
            number = numbers.coordinate(text, _SIDES[self.field])
        elif self.quantity == "angle":
            number = numbers.compass_point(text)
            if text.lower() in ("calm", "var", "vrb", "variable"):
                return None
        elif self.field == "wind_speed_m_s" and text.lower() == "calm":
            number = 0
        if number is None and not numbers.is_blank(text):
            raise ValueError
        return number


def choose_columns(table: Table, publisher: Publisher, taken: list[int], notes: list[str]) -> list[Column]:
    """`taken` are the columns of the time. Raises `BadInput` where the headings leave the choice open."""
    claims = claims_of(publisher, table.layout.names, table.layout.headings)
    columns = _asked_for(table, claims)
    taken = [*taken, *(column.index for column in columns)]
    claims = [claim for claim in claims if claim.index_ not in taken]
    claims = _with_barometers_settled(table, claims)
    open_fields = [field for field, target in TARGETS.items() if target.option not in table.options]
    has_position = _SIDES.keys() <= {claim.field for claim in claims} | {column.field for column in columns}
    for field in open_fields:
        if field in FIELDS["weather"] or has_position:
            rivals = [claim for claim in claims if claim.field == field]
            if field == "wind_direction_deg" and not has_position:
                rivals += [claim._replace(field=field) for claim in claims if _holds_compass_points(table, claim)]
            if column := _best(table, rivals, notes):
                columns.append(column)
    if not _SIDES.keys() <= {column.field for column in columns}:
        columns = [column for column in columns if column.field in FIELDS["weather"]]
    for column in columns:
        beside = column.index + 1
        if column.field in _SIDES and beside < table.layout.width:
            letters = {cells[beside] for cells in islice(table.preview_rows(), SAMPLE_CELLS)} - {""}
            column.side = beside if letters and letters <= set(_SIDES[column.field]) else None
    return sorted(columns, key=lambda column: list(TARGETS).index(column.field))


def _asked_for(table: Table, claims: list[Claim]) -> list[Column]:
    columns = []
    for field, target in TARGETS.items():
        if (name := table.options.get(target.option, NO_COLUMN)) != NO_COLUMN:
            index = table.find(target.option, name)
            own = [_column(claim) for claim in claims if (claim.index_, claim.field) == (index, field)]
            heading = "".join(table.layout.headings[index : index + 1])
            columns.append(own[0] if own else Column(field, index, stated_unit(target.quantity, heading)))
    return columns


def _with_barometers_settled(table: Table, claims: list[Claim]) -> list[Claim]:
    """A "barometer" is whichever pressure no other column is."""
    barometers = [claim for claim in claims if claim.field == BAROMETER]
    open_fields = [
        field
        for field in _PRESSURES
        if TARGETS[field].option not in table.options and all(claim.field != field for claim in claims)
    ]
    if barometers and len(open_fields) == 2:
        number = barometers[0].index_ + 1
        raise BadInput(
            f"{table.label}: {table.layout.label(number - 1)} may be the pressure at the station or at sea level",
            f"add pressure={number} or sea_level_pressure={number}",
        )
    if any(table.options.get(TARGETS[field].option) == NO_COLUMN for field in _PRESSURES):
        return claims
    return claims + [claim._replace(field=field) for claim in barometers for field in open_fields]


def _best(table: Table, rivals: list[Claim], notes: list[str]) -> Column | None:
    rivals = sorted((claim for claim in rivals if _has_numbers(table, _column(claim))), key=lambda claim: claim.trust)
    if not rivals:
        return None
    best, option = rivals[0], TARGETS[rivals[0].field].option
    labels = [table.layout.label(claim.index_) for claim in rivals]
    if best.trust == Trust.DOUBTFUL or (best.trust == Trust.NUMBERED and len(rivals) > 1):
        choices = " or ".join(f"{option}={claim.index_ + 1} for {table.layout.label(claim.index_)}" for claim in rivals)
        if best.field not in _ESSENTIAL:
            notes.append(f"no {best.field}, unless you add {choices}")
            return None
        what = "the air's temperature" if best.field == "temperature_c" else best.field
        if best.field == "pressure_hpa":
            choices += f", or sea_level_pressure={best.index_ + 1}"
        raise BadInput(
            f"{table.label}: it is not clear that {' or '.join(labels)} is {what}", f"add {choices}, or {option}=none"
        )
    if len(rivals) > 1:
        notes.append(f"{labels[0]} is taken before {', '.join(labels[1:])} (set {option}= for another)")
    return _column(best)


def _column(claim: Claim) -> Column:
    return Column(claim.field, claim.index_, claim.unit, claim.part)


def _has_numbers(table: Table, column: Column) -> bool:
    """False for a column of words, and for an empty one unless its unit is stated: a pipe may fill it later."""
    texts = list(islice(table.column(column.index), SAMPLE_CELLS))
    if not texts:
        return column.unit is not None and not table.is_whole
    for text in texts:
        try:
            column.parse(text)
        except BadInput:
            return True
        except ValueError:
            continue
        return True
    return False


def _holds_compass_points(table: Table, claim: Claim) -> bool:
    """Then a column headed just "Wind" or "Direction" is the wind's direction."""
    if claim.field not in ("wind_speed_m_s", "course_deg") or claim.unit:
        return False
    return any(numbers.compass_point(text) is not None for text in islice(table.column(claim.index_), SAMPLE_CELLS))
