"""What the gateway makes of a reading on the wire, in the node's own terms."""

import json
from dataclasses import astuple
from typing import NamedTuple

from asconlink_common.protocol import cbor, messages
from asconlink_common.protocol.packing import unpack_readings
from asconlink_common.protocol.records import spell_out_extras
from asconlink_common.protocol.status import decode_status
from asconlink_common.readings import Reading
from asconlink_common.times import INSTANTS
from asconlink_gateway.link._fast_decode import fast_piece
from asconlink_gateway.link.decode import decode_row, fast_decode
from asconlink_gateway.link.fast_status import fast_status
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS
from support.world import EPOCH


class Record(NamedTuple):
    id: int
    clock: str
    reading: Reading


def decode_record(message):
    row = zip(READING_COLUMNS, decode_row("pi", message, received=INSTANTS[-1]), strict=True)
    values = {column: value for column, value in row if value is not ABSENT and column not in ("node", "received")}
    record_id, clock, kind, source = (values.pop(column) for column in ("id", "clock", "kind", "source"))
    time, sensor = values.pop("time", None), values.pop("sensor", None)
    if "data" in values:
        values["data"] = json.loads(values["data"])
    values |= json.loads(values.pop("more", "{}"))
    extras = {key: values.pop(key, {}) for key in ("extra", "units")}
    return Record(record_id % 2**64, clock, Reading(kind, values, source, time, sensor, **extras))


def rows_agree(plaintext):
    """Return whether the short cut in C takes the plaintext. If it does, Python must give the very same rows."""
    if (rows := fast_decode("pi", plaintext, EPOCH)) is not None:
        found = messages.unpack(plaintext)
        unpack_readings(found)
        spell_out_extras(found)
        assert repr(rows) == repr([decode_row("pi", message, EPOCH) for message in found])
    return rows is not None


def pieces_agree(plaintext):
    """Likewise for a plaintext of one piece."""
    if (piece := fast_piece(plaintext)) is not None:
        assert messages.unpack(plaintext) == [piece] and piece[0] == messages.PIECE
    return piece is not None


def statuses_agree(plaintext):
    """Likewise for a plaintext of one status."""
    if not (found := fast_status(plaintext)):
        return False
    (message,) = messages.unpack(plaintext)
    assert message[0] == messages.STATUS
    assert repr(astuple(found[0])) == repr(astuple(decode_status(message)))
    assert repr(cbor.loads(found[1])) == repr(message)
    return True
