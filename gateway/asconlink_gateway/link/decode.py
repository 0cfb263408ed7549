"""Turns a reading from the wire into a row of the store.

`decode_row` does it for one message. `fast_decode` does the same in C for a whole plaintext of readings, and gives None
if anything in it is unusual. Both start from a `_Form`, which is made once for each source.
"""

import json
from array import array
from functools import lru_cache, partial
from typing import Any, NamedTuple

from asconlink_common.extras import to_json
from asconlink_common.protocol.records import REQUIRED, WIRE_FIELDS, decode_heading, decode_record
from asconlink_common.readings import FIELDS, KINDS
from asconlink_gateway.link import _fast_decode
from asconlink_gateway.message_numbers import sensor_of
from asconlink_gateway.store.rows import ABSENT, ID, MORE, NODE, READING_COLUMNS, RECEIVED, SENSOR, TIME, Row

_COLUMN_OF = {name: column for column, name in enumerate(READING_COLUMNS)}


class _Form(NamedTuple):
    """What a source's readings have in common. _fast_decode.c reads it by position."""

    blank: list[Any]  # the cells of a row
    numbers: bytes  # the struct `form`
    names: tuple[bytes, ...]  # of the fields


def decode_row(node: str, message: list[Any], received: int) -> Row:
    """Raise `Unreadable` unless every part is understood, so that nothing is stored with a part missing."""
    record_id, time, heading, values = decode_record(message)
    if heading.kind == "message":
        data = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
        values = {"sensor": sensor_of(values["topic"]), "data": data}
    row = _form(heading.clock, heading.kind, heading.source).blank.copy()
    row[SENSOR] = heading.sensor or ABSENT
    more = {}
    for name, value in values.items():
        if name in _COLUMN_OF:
            row[_COLUMN_OF[name]] = value
        else:
            more[name] = value
    if more:
        row[MORE] = to_json(more, ensure_ascii=False, separators=(",", ":"))
    if time is not None:
        row[TIME] = time  # also if that is after its arrival: it may be the gateway's clock that is wrong
    row[NODE], row[RECEIVED] = node, received
    row[ID] = record_id - 2**64 if record_id >= 2**63 else record_id
    return tuple(row)


@lru_cache(maxsize=4096)
def _form(clock: str, kind: str, source: str) -> _Form:
    known, names = {"clock": clock, "kind": kind, "source": source}, list(FIELDS[kind])
    first_column, columns = _COLUMN_OF[next(iter(names), "data")], len(FIELDS[kind].keys() & _COLUMN_OF.keys())
    required = sum(1 << names.index(name) for name in REQUIRED[kind])
    numbers = array("q", [KINDS.index(kind), first_column, columns, required, len(names)])
    for field in WIRE_FIELDS[kind]:
        numbers.extend((field.scale, field.low, field.high))
    blank = [known.get(column, ABSENT) for column in READING_COLUMNS]
    return _Form(blank, numbers.tobytes(), tuple(map(str.encode, names)))


# The sensor is no part of it, since a fleet may have more of those than any cache holds.
@lru_cache(maxsize=4096)
def _form_on_the_wire(clock: int, kind: int, source: int | str) -> _Form:
    heading = decode_heading(clock, kind, source, None)
    return _form(heading.clock, heading.kind, heading.source)


fast_decode = partial(_fast_decode.fast_decode, _form_on_the_wire, sensor_of)  # (node, plaintext, received)
