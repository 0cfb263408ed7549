"""A reading on the wire: `[0, record id, time, clock, [kind, source, sensor, values]]`.

To keep frames small, clocks, kinds, built-in sources and fields travel as their positions in fixed lists, and values as
scaled integers. So 21.5 °C from a BME280 has the content `[0, 10, null, {0: 2150}]`. A reading that has
extras has them as a fifth element of its content. The values of a message are `[topic, payload, retain]`.
"""

import hashlib
import json
import struct
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from asconlink_common.carried import Carried
from asconlink_common.protocol import cbor
from asconlink_common.protocol.capabilities import Capabilities
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.extras import KeyNumbers, decode_extras, encode_extras, spell_out
from asconlink_common.protocol.messages import PIECE, READING
from asconlink_common.readings import FIELDS, KINDS, Reading, check_label, custom_text
from asconlink_common.times import INSTANTS

T = TypeVar("T")

_ARRAY_OF_FIVE = 0x85
_MESSAGE = KINDS.index("message")

# A position in these lists is a number on the wire. Other sources travel by name, which every gateway understands.
CLOCKS = ("gateway", "gnss", "recorded", "node")
BUILT_IN_SOURCES = (
    *("csv", "nmea", "gpx", "jsonl", "simulated-weather", "simulated-location"),
    *("rtl_433", "gpsd", "iio", "w1", "bme280"),
)


class WireField(NamedTuple):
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
    extras = [encode_extras(reading.extra, reading.units)] if reading.extra else []
    return cbor.dumps([KINDS.index(reading.kind), source, _sensor(reading), _values(reading), *extras])


def is_message(content: bytes) -> bool:
    return content[1] == _MESSAGE  # after the array's head, a kind takes one byte


def shortened_content(content: bytes, keys: KeyNumbers) -> bytes:
    """Without the names and units that earlier readings of its plaintext have spelled out."""
    if content[0] != _ARRAY_OF_FIVE:
        return content
    keys.shorten((parts := cbor.loads(content))[4])
    return cbor.dumps(parts)


def spell_out_extras(plaintext: list[list[Any]]) -> None:
    """Undo `shortened_content` in the messages of a plaintext, so that each can be read alone."""
    keys: list[Any] = []
    for message in plaintext:
        match message:
            case [form, _, _, _, [_, _, _, _, list(extras), *_], *_] if form == READING:
                spell_out(extras, keys)


def understood_part(content: bytes, gateway: Capabilities) -> bytes:
    """Without the values that an older gateway does not know. It is empty if none is left."""
    kind, source, sensor, values, *extras = whole = cbor.loads(content)
    if kind >= len(gateway.fields):
        return b""
    if type(values) is dict:
        values = {number: value for number, value in values.items() if number < gateway.fields[kind]}
    if extras and not (gateway.understands(PIECE) and len(extras[0]) <= 2 * gateway.extras):
        extras = []
    part = [kind, source, sensor, values, *extras]
    return content if part == whole else cbor.dumps(part) if values or extras else b""


def content_id(reading: Reading) -> int:
    """The record id of a reading that brings its own time. Equal ones that are to stay apart count up from it.

    Stores hold these ids for ever, so any change here would double each file that is sent again.
    """
    identity: list[object] = [reading.time, reading.kind, reading.source, _sensor(reading), _values(reading)]
    if reading.extra:  # in a form that stays when a spreadsheet moves the columns, or makes 0.31 of 0.310
        identity.append({name: struct.pack(">d", value + 0.0) for name, value in sorted(reading.extra.items())})
    return int.from_bytes(hashlib.sha256(cbor.dumps(identity)).digest()[:8])


def _sensor(reading: Reading) -> str | None:
    """A gateway makes a message's sensor from its topic."""
    return None if reading.kind == "message" else reading.sensor


def _values(reading: Reading) -> str | list[object] | dict[int, int]:
    if reading.kind == "message":
        return list(Carried.from_flat(reading.values))
    if reading.kind == "custom":
        return custom_text(reading.values["data"])
    values, fields = reading.values, enumerate(FIELDS[reading.kind].items())
    return {number: round(values[name] * field.scale) for number, (name, field) in fields if name in values}


def encode_record(record_id: int, time: int | None, clock: str, content: bytes) -> bytes:
    # The one-byte null holds the place of the content, which is CBOR already.
    return cbor.dumps([READING, record_id, time, CLOCKS.index(clock), None])[:-1] + content


def decode_record(message: list[Any]) -> tuple[int, int | None, Heading, dict[str, Any]]:
    """Its record id, time, heading and flat values. Custom data stays text. Raise `Unreadable` if a part is wrong."""
    try:
        message_type, record_id, time, clock, content = message
        kind, source, sensor, values, *extras = content if type(content) is list else []
        heading = decode_heading(clock, kind, source, sensor)
        if heading.kind == "custom" and type(values) is str and not extras:
            decoded: dict[str, Any] = {"data": custom_text(json.loads(values))}
        elif heading.kind == "message" and type(values) is list and not extras:
            decoded = Carried(*values).checked().flat()
        else:
            decoded = _decode_values(heading.kind, values, *extras)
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


def _decode_values(kind: str, values: object, extras: object = None) -> dict[str, Any]:
    if not WIRE_FIELDS[kind] or type(values) is not dict or not (values or extras):
        raise Unreadable("values")
    decoded: dict[str, Any] = {}
    for number, scaled in values.items():
        scale, low, high, name = _numbered(WIRE_FIELDS[kind], number)
        if type(scaled) is not int or not low <= scaled <= high:
            raise Unreadable("value")
        decoded[name] = scaled / scale
    if not REQUIRED[kind] <= decoded.keys():
        raise Unreadable("position")
    if extras is not None:
        decoded |= {key: part for key, part in zip(("extra", "units"), decode_extras(extras), strict=True) if part}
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
