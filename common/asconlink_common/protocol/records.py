"""A reading on the wire: scaled integers under small numbers, with its record id and the clock behind its time.

Only the gateway reads one, straight into a row of its store.
"""

import hashlib
from typing import Any

from asconlink_common.protocol import cbor
from asconlink_common.protocol.messages import READING
from asconlink_common.readings import FIELDS, KINDS, Reading, custom_text

# A position in these lists is a number on the wire: only append.
CLOCKS = ("gateway", "gnss", "recorded", "node")
BUILT_IN_SOURCES = (
    *("csv", "nmea", "gpx", "jsonl", "simulated-weather", "simulated-location"),
    *("rtl_433", "gpsd", "iio", "w1", "bme280"),
)


def encode_content(reading: Reading) -> bytes:
    """The part of a checked reading that never changes. Its time may be settled later."""
    source = BUILT_IN_SOURCES.index(reading.source) if reading.source in BUILT_IN_SOURCES else reading.source
    return cbor.dumps([KINDS.index(reading.kind), source, reading.sensor, _values(reading)])


def content_id(reading: Reading) -> int:
    """The record id of a reading that brings its own time. Equal ones that are to stay apart count up from it.

    Stores hold these ids for ever, so any change here would double each file that is sent again.
    """
    identity = cbor.dumps([reading.time, reading.kind, reading.source, reading.sensor, _values(reading)])
    return int.from_bytes(hashlib.sha256(identity).digest()[:8])


def _values(reading: Reading) -> str | dict[int, int]:
    if reading.kind == "custom":
        return custom_text(reading.values["data"])
    values, fields = reading.values, enumerate(FIELDS[reading.kind].items())
    return {number: round(values[name] * field.scale) for number, (name, field) in fields if name in values}


def encode_record(record_id: int, time: int | None, clock: str, content: bytes) -> bytes:
    # The one-byte null holds the place of the content, which is CBOR already.
    return cbor.dumps([READING, record_id, time, CLOCKS.index(clock), None])[:-1] + content


def kind_of(message: list[Any]) -> str | None:
    """The kind of a reading that may be unreadable otherwise."""
    match message:
        case [form, _, _, _, [int(kind), *_], *_] if form == READING and 0 <= kind < len(KINDS):
            return KINDS[kind]
    return None
