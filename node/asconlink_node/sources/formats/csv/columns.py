"""Choosing the column for each field.

Options come first. Otherwise each heading makes a claim on a field, and of several claims on one field the most
trusted wins. Where that leaves the choice open, the table asks for the option that would settle it. A further quantity
never asks: its columns stay extras.
"""

from collections.abc import Collection
from itertools import islice

from asconlink_common.quantities import FIRST_FIELDS, LATER_FIELDS
from asconlink_node.sources.formats.csv import numbers
from asconlink_node.sources.formats.csv.cells import SIDES, Column
from asconlink_node.sources.formats.csv.fields import LOCATION_ONLY, NO_COLUMN, TARGETS
from asconlink_node.sources.formats.csv.headings import BAROMETER, ESSENTIAL, Claim, Trust, stated_unit
from asconlink_node.sources.formats.csv.position_cell import position_in_one_cell
from asconlink_node.sources.formats.csv.publishers import Publisher, claims_of, further_claims_of
from asconlink_node.sources.formats.csv.table import SAMPLE_ROWS, Table
from asconlink_node.sources.formats.csv.units import find_unit

_PRESSURES = ("pressure_hpa", "sea_level_pressure_hpa")


def choose_columns(table: Table, publisher: Publisher, taken: Collection[int], notes: list[str]) -> list[Column]:
    """`taken` are the columns that hold something else, such as the time."""
    layout = table.layout
    claims = claims_of(publisher, layout.names, layout.headings)
    further = further_claims_of(publisher, layout.names, layout.headings)
    columns = _asked_for(table, claims + further)
    taken = {*taken, *(column.index for column in columns)}
    claims = _with_barometers_settled(table, [claim for claim in claims if claim.index_ not in taken])
    clear = {claim.field for claim in claims if claim.trust != Trust.DOUBTFUL}
    has_position = SIDES.keys() <= clear | {column.field for column in columns}
    if pair := position_in_one_cell(table, columns, taken, has_position, notes):
        columns = [column for column in columns if column.field not in SIDES] + pair
        claims = [claim for claim in claims if claim.field not in SIDES and claim.index_ != pair[0].index]
        if "position" not in table.options and any(claim.field not in LOCATION_ONLY for claim in claims):
            claims = [claim._replace(is_optional=True) if claim.field in LOCATION_ONLY else claim for claim in claims]
    has_position = SIDES.keys() <= {claim.field for claim in claims} | {column.field for column in columns}
    for field in FIRST_FIELDS:
        if TARGETS[field].option not in table.options and (has_position or field not in LOCATION_ONLY):
            rivals = [claim for claim in claims if claim.field == field]
            if field == "wind_direction_deg" and not has_position:
                rivals += [claim._replace(field=field) for claim in claims if _holds_compass_points(table, claim)]
            if column := _best(table, rivals, notes):
                columns.append(column)
    if not SIDES.keys() <= {column.field for column in columns}:
        columns = [column for column in columns if column.field not in LOCATION_ONLY]
    taken |= {column.index for column in columns}
    for field in LATER_FIELDS:
        if TARGETS[field].option not in table.options:
            rivals = [claim for claim in further if claim.field == field and claim.index_ not in taken]
            columns += _alone(table, rivals, notes)
    for column in columns:
        column.own_marks = publisher.marks_of("".join(layout.names[column.index : column.index + 1]))
        if column.field in SIDES and (beside := column.index + 1) < layout.width:
            letters = {cells[beside] for cells in table.first_rows} - {""}
            column.side = beside if letters and letters <= set(SIDES[column.field]) else None
    return sorted(columns, key=lambda column: list(TARGETS).index(column.field))


def _asked_for(table: Table, claims: list[Claim]) -> list[Column]:
    columns = []
    for field, target in TARGETS.items():
        if (name := table.options.get(target.option, NO_COLUMN)) != NO_COLUMN:
            index = table.find(target.option, name)
            own = [claim for claim in claims if (claim.index_, claim.field) == (index, field)]
            heading = "".join(table.layout.headings[index : index + 1])
            claim = own[0] if own else Claim(index, field, stated_unit(target.quantity, heading))
            columns.append(_column(claim._replace(is_optional=False)))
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
        table.ask(
            f"{table.layout.label(number - 1)} may be the pressure at the station or at sea level",
            f"add pressure={number} or sea_level_pressure={number}",
        )
        return [*claims, barometers[0]._replace(field=_PRESSURES[0], trust=Trust.PLAIN)]
    if any(table.options.get(TARGETS[field].option) == NO_COLUMN for field in _PRESSURES):
        return claims
    return claims + [claim._replace(field=field) for claim in barometers for field in open_fields]


def _best(table: Table, rivals: list[Claim], notes: list[str]) -> Column | None:
    rivals = [claim for claim in rivals if _has_numbers(table, _column(claim))] or _awaited(table, rivals)
    rivals.sort(key=lambda claim: (claim.trust, claim.is_optional))
    if not rivals:
        return None
    best, option = rivals[0], TARGETS[rivals[0].field].option
    labels = [table.layout.label(claim.index_) for claim in rivals]
    if best.trust == Trust.DOUBTFUL or (best.trust == Trust.NUMBERED and len(rivals) > 1):
        choices = " or ".join(f"{option}={claim.index_ + 1} for {table.layout.label(claim.index_)}" for claim in rivals)
        if best.field not in ESSENTIAL or all(claim.is_optional for claim in rivals):
            notes.append(f"no {best.field}, unless you add {choices}")
            return None
        what = "the air's temperature" if best.field == "temperature_c" else best.field
        if best.field == "pressure_hpa":
            choices += f", or sea_level_pressure={best.index_ + 1}"
        table.ask(f"it is not clear that {' or '.join(labels)} is {what}", f"add {choices}, or {option}=none")
    elif len(rivals) > 1:
        notes.append(f"{labels[0]} is taken before {', '.join(labels[1:])} (set {option}= for another)")
    return _column(best)


def _alone(table: Table, rivals: list[Claim], notes: list[str]) -> list[Column]:
    """The one column that is clearly a further quantity. A blank one counts, so that the choice never changes."""
    rivals = [claim for claim in rivals if _may_hold(table, claim)]
    if not rivals:
        return []
    first = min(claim.trust for claim in rivals)
    if first == Trust.EXPLICIT:
        return [_column(next(claim for claim in rivals if claim.trust == first))]
    rivals = [claim for claim in rivals if claim.trust in (first, Trust.DOUBTFUL)]
    if len(rivals) == 1 and first != Trust.DOUBTFUL:
        return [_column(rivals[0])]
    if len(rivals) > 1:
        field = rivals[0].field
        notes.append(f"{len(rivals)} columns may be {field}, so none is (name one with {TARGETS[field].option}=)")
    return []


def _may_hold(table: Table, claim: Claim) -> bool:
    texts = table.sample(claim.index_)
    return not texts or any(map(_column(claim).is_number, texts))


def _column(claim: Claim) -> Column:
    part = claim.part
    cut = None if part is None else lambda text: "".join(text.split(",")[part : part + 1])
    unit = find_unit("index", "") if claim.field == "uv_index" else claim.unit
    return Column(claim.field, claim.index_, unit, cut, is_optional=claim.is_optional)


def _has_numbers(table: Table, column: Column) -> bool:
    """False for a column of words, and for an empty one unless its unit is stated: a pipe may fill it later."""
    is_empty = True
    for text in islice(table.column(column.index), SAMPLE_ROWS):
        if column.is_number(text):
            return True
        is_empty = False
    return is_empty and column.unit is not None and not table.is_whole


def _awaited(table: Table, rivals: list[Claim]) -> list[Claim]:
    """A pipe's columns that are still blank, and whose unit no value would show. A first fix can take minutes."""
    return [
        claim._replace(is_optional=True)
        for claim in rivals
        if not table.is_whole
        and claim.trust <= Trust.SECOND
        and TARGETS[claim.field].quantity in ("angle", "humidity", "length")
        and not table.sample(claim.index_, 1)
    ]


def _holds_compass_points(table: Table, claim: Claim) -> bool:
    """Then a column headed just "Wind" or "Direction" is the wind's direction."""
    if claim.field not in ("wind_speed_m_s", "course_deg") or claim.unit:
        return False
    return any(numbers.compass_point(text) is not None for text in islice(table.column(claim.index_), SAMPLE_ROWS))
