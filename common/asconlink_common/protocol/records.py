"""A reading on the wire: `[0, record id, time, clock, [kind, source, sensor, values]]`.

To keep frames small, clocks, kinds, built-in sources and fields travel as their positions in fixed lists, and values as
scaled integers. So 21.5 °C from a BME280 has the content `[0, 10, null, {0: 2150}]`.
"""

import hashlib
import json
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from asconlink_common.protocol import cbor
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.messages import READING
from asconlink_common.readings import FIELDS, KINDS, Reading, check_label, custom_text
from asconlink_common.times import INSTANTS

T = TypeVar("T")

# A position in these lists is a number on the wire. Other sources travel by name, which every gateway understands.
CLOCKS = ("gateway", "gnss", "recorded", "node")
BUILT_IN_SOURCES = (
    *("csv", "nmea", "gpx", "jsonl", "simulated-weather", "simulated-location"),
    *("rtl_433", "gpsd", "iio", "w1", "bme280"),
)


class WireField(NamedTuple):
    """The gateway's C code reads the first three by position."""

    scale: int
    low: int  # as on the wire, so scaled
    high: int
    name: str


WIRE_FIELDS = {
    kind: tuple(
        WireField(known.scale, round(known.low * known.scale), round(known.high * known.scale), name)
        for name, known in fields.items()
    )
    for kind, fields in FIELDS.items()
}
REQUIRED = {kind: FIELDS[kind].keys() & {"lat", "lon"} for kind in KINDS}


class Heading(NamedTuple):
    clock: str
    kind: str
    source: str
    sensor: str | None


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


def decode_record(message: list[Any]) -> tuple[int, int | None, Heading, dict[str, Any]]:
    """Its record id, time, heading and values. Custom data stays text. Raise `Unreadable` if any part is wrong."""
    try:
        message_type, record_id, time, clock, (kind, source, sensor, values) = message
        heading = decode_heading(clock, kind, source, sensor)
        is_custom = heading.kind == "custom" and type(values) is str
        decoded = {"data": custom_text(json.loads(values))} if is_custom else _decode_values(heading.kind, values)
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        raise Unreadable("reading") from error
    if message_type != READING or type(record_id) is not int or not 0 <= record_id < 2**64:
        raise Unreadable("type or record id")
    if time is not None and (type(time) is not int or time not in INSTANTS):
        raise Unreadable("time")
    return record_id, time, heading, decoded


@lru_cache(maxsize=4096, typed=True)
def decode_heading(clock: object, kind: object, source: object, sensor: Any) -> Heading:
    """Raises a `ValueError`."""
    check_label("source", name := source if type(source) is str else _numbered(BUILT_IN_SOURCES, source))
    if sensor is not None:
        check_label("sensor", sensor)
    return Heading(_numbered(CLOCKS, clock), _numbered(KINDS, kind), name, sensor)


def _decode_values(kind: str, values: object) -> dict[str, Any]:
    if type(values) is not dict or not values:
        raise Unreadable("values")
    decoded = {}
    for number, scaled in values.items():
        scale, low, high, name = _numbered(WIRE_FIELDS[kind], number)
        if type(scaled) is not int or not low <= scaled <= high:
            raise Unreadable("value")
        decoded[name] = scaled / scale
    if not REQUIRED[kind] <= decoded.keys():
        raise Unreadable("position")
    return decoded


def _numbered(items: tuple[T, ...], number: object) -> T:
    if type(number) is not int or not 0 <= number < len(items):
        raise Unreadable("number")
    return items[number]


def kind_of(message: list[Any]) -> str | None:
    """The kind of a reading that may be unreadable otherwise."""
    match message:
        case [form, _, _, _, [int(kind), *_], *_] if form == READING and 0 <= kind < len(KINDS):
            return KINDS[kind]
    return None
