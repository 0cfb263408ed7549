"""A reading from the wire as a row of the store."""

import json
import math
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from asconlink_common.errors import BadInput
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.messages import READING
from asconlink_common.protocol.records import BUILT_IN_SOURCES, CLOCKS
from asconlink_common.readings import FIELDS, KINDS, check_label, custom_text
from asconlink_common.times import INSTANTS
from asconlink_gateway import _usual_rows

_VALUE_COLUMNS = tuple(name for fields in FIELDS.values() for name in fields)
# _usual_rows.c relies on the places of the first five.
READING_COLUMNS = ("node", "id", "kind", "time", "received", "clock", "source", "sensor", *_VALUE_COLUMNS, "data")
NODE, ID, KIND, TIME, RECEIVED, CLOCK, SOURCE, SENSOR, VALUES = range(9)
# SQLite stores NaN as NULL, and Python binds it several times as fast as None.
ABSENT = math.nan

Row: TypeAlias = list[Any]
node_and_kind = itemgetter(NODE, KIND)


class _Form(NamedTuple):
    """What a source's readings have in common. _usual_rows.c reads it too."""

    blank: Row
    first_column: int
    fields: tuple[tuple[int, int, int], ...]  # by number: the scale, and the lowest and highest value on the wire
    required: int  # a bit for each number


def decode_row(node: str, message: list[Any], received: int) -> Row:
    """Raise `Unreadable` unless every part is understood, so that nothing is stored with a part missing."""
    try:
        message_type, record_id, time, clock, (kind, source, sensor, values) = message
        form = _form(clock, kind, source, sensor)
        row = form.blank.copy()
        if row[KIND] == "custom" and type(values) is str:
            row[form.first_column] = custom_text(json.loads(values))
        else:
            _fill_in(row, form, values)
    except (BadInput, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Unreadable("reading") from error
    if message_type != READING:
        raise Unreadable("type")
    if type(record_id) is not int or not 0 <= record_id < 2**64:
        raise Unreadable("record id")
    if time is not None:
        if type(time) is not int or time not in INSTANTS:
            raise Unreadable("time")
        row[TIME] = time  # also if that is after its arrival: it may be the gateway's clock that is wrong
    row[NODE], row[RECEIVED] = node, received
    row[ID] = record_id - 2**64 if record_id >= 2**63 else record_id
    return row


def _fill_in(row: Row, form: _Form, values: object) -> None:
    if type(values) is not dict or not values:
        raise Unreadable("values")
    missing = form.required
    for number, scaled in values.items():
        if type(number) is not int or number < 0 or type(scaled) is not int:
            raise Unreadable("value")
        scale, low, high = form.fields[number]
        if not low <= scaled <= high:
            raise Unreadable("impossible value")
        row[form.first_column + number] = scaled / scale
        missing &= ~(1 << number)
    if missing:
        raise Unreadable("position")


@lru_cache(maxsize=4096, typed=True)
def _form(clock: object, kind: object, source: object, sensor: object) -> _Form:
    clock, kind = _numbered(CLOCKS, clock), _numbered(KINDS, kind)
    source = source if type(source) is str else _numbered(BUILT_IN_SOURCES, source)
    try:
        check_label("source", source)
        if sensor is not None:
            check_label("sensor", sensor)
    except BadInput as error:
        raise Unreadable("label") from error
    known, fields = {"kind": kind, "clock": clock, "source": source, "sensor": sensor}, FIELDS[kind]
    return _Form(
        blank=[known.get(column) or ABSENT for column in READING_COLUMNS],
        first_column=READING_COLUMNS.index(next(iter(fields), "data")),
        fields=tuple((scale, round(low * scale), round(high * scale)) for scale, low, high in fields.values()),
        required=sum(1 << number for number, name in enumerate(fields) if name in ("lat", "lon")),
    )


def _numbered(names: tuple[str, ...], number: object) -> str:
    if type(number) is not int or not 0 <= number < len(names):
        raise Unreadable("number")
    return names[number]


# (node, plaintext, received): the rows of a plaintext that holds only weather and locations, and else None.
usual_rows = partial(_usual_rows.usual_rows, _form)
