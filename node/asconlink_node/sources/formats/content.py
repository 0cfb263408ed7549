"""Telling a file's type from its first bytes."""

import json
import re

from asconlink_common.errors import BadInput
from asconlink_node.sources.formats.origin import MAX_LINE_BYTES, Origin, split_lines

JSON_FORMATS = ("gpsd", "owntracks", "rtl_433")

_UNPACK, _SAVE_AS_CSV = "unpack it first", "save it as CSV"
_FOREIGN = (
    (rb"PK\x03\x04.*(?:xl/|\[Content_Types\])", "an xlsx workbook", _SAVE_AS_CSV),
    (rb"PK\x03\x04.*opendocument", "an OpenDocument file", _SAVE_AS_CSV),
    (rb"PK\x03\x04|PK\x05\x06", "a zip archive", _UNPACK),
    (rb"\x1f\x8b", "a gzip file", _UNPACK),
    (rb"BZh\d1AY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ", "an xz file", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a zstd file", _UNPACK),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"\xd0\xcf\x11\xe0", "an xls workbook", _SAVE_AS_CSV),
    (rb"SQLite format 3\0", "an SQLite database", "export its table as CSV"),
    (rb"%PDF-", "a PDF document", None),
    (rb".{8}\.FIT", "a FIT recording", "convert it to GPX"),
)
_SENTENCE = re.compile(rb"\$(?:[A-Z]{2}(?:RMC|GGA|GLL|GNS|GSA|GSV|VTG|ZDA|TXT)|P[A-Z]{3}\w*),")
# rtl_433 names a model, and how it checked the message or a value with its unit.
_RADIO_KEYS = (re.compile(rb'"model"\s*:'), re.compile(rb'"(?:mic|battery_ok|temperature_[CF]|wind_avg_\w+)"\s*:'))
# The key by which a program says what each of its messages is, and the values that it has.
_MESSAGE_TYPES = {
    "gpsd": ("class", ("TPV", "SKY", "VERSION", "DEVICES", "DEVICE", "WATCH", "GST", "ATT", "IMU", "PPS", "TOFF")),
    "owntracks": ("_type", ("location", "lwt", "transition", "waypoint", "card", "beacon", "status", "encrypted")),
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_CELL_PADDING = re.compile(rb"\0+(?=[,;|\t\r\n])|(?<=[,;|\t\n])\0+")
_COMMENTS = re.compile(rb"\A(?:\s*(?:#|//).*)*\s*")


def tell_type(origin: Origin, stated: str | None) -> str:
    """The stated type, else the one that the content shows. Refuses a file that is no text at all."""
    if not origin.regular:
        if stated is None:
            raise BadInput(
                f"the type of {origin.label} cannot be told before it is read",
                "put csv:, nmea:, gpx:, jsonl:, owntracks: or rtl_433: in front, as in jsonl:-",
            )
        return stated
    start = _start(origin)
    if not start.strip():
        raise BadInput(f"{origin.label} is empty")
    for pattern, what, hint in _FOREIGN:
        if re.match(pattern, start, re.DOTALL):
            raise BadInput(f"{origin.label} is {what}, not text", hint)
    shown = _shown_type(start)
    # Receivers mix binary with NMEA, and a power cut leaves a run of zeros in any log. Some loggers pad cells too.
    text = _CELL_PADDING.sub(b"", re.sub(rb"\0{16,}", b"\0", start))
    if shown != "nmea" and len(_CONTROL.findall(text)) > len(text) / 20:
        raise BadInput(f"{origin.label} is a binary file, not text")
    if (stated or shown) != "gpx" and shown != "nmea" and next(split_lines([start.lstrip()])).raw is None:
        raise BadInput(f"the first line of {origin.label} is over {MAX_LINE_BYTES} bytes")
    if stated == "csv" and shown in ("gpx", "jsonl", *JSON_FORMATS):
        raise BadInput(f"{origin.label} looks like {shown}, not csv", "leave the type out")
    return stated or shown


def _start(origin: Origin) -> bytes:
    start = b""
    for chunk in origin.chunks():
        start += chunk
        if len(start) > MAX_LINE_BYTES:
            break
    return start


def _shown_type(start: bytes) -> str:
    body = _COMMENTS.sub(b"", start)
    if re.match(rb"<(?:[?!]|[\w:]+[\s>/])", body):
        return "gpx"
    # Not only the first line: a log may start in the middle of one, or with a program's greeting.
    lines = [line.strip() for line in body.splitlines()[:50] if line.strip()]
    objects = sum(line.startswith(b"{") for line in lines)
    sentences = sum(not line.startswith(b"{") for line in lines if _SENTENCE.search(line))
    if not sentences and (program := _program_of(lines)):
        return program
    if not sentences and (re.match(rb"\{|\[\s*[{\[\]]", body) or 2 * objects >= len(lines) > 0):
        radio = sum(all(key.search(line) for key in _RADIO_KEYS) and b'"kind"' not in line for line in lines)
        return "rtl_433" if 2 * radio > objects else "jsonl"
    return "nmea" if _SENTENCE.search(body) else "csv"


def _program_of(lines: list[bytes]) -> str | None:
    """The program that wrote most of the objects. Something, such as a time stamp, may stand before each."""
    objects = [found for found in map(_object_in, lines) if found is not None]
    for program, (key, types) in _MESSAGE_TYPES.items():
        count = sum(found.get(key) in types and "kind" not in found for found in objects)
        if 2 * count > len(objects) and 4 * count >= len(lines):
            return program
    return None


def _object_in(line: bytes) -> dict[str, object] | None:
    _, brace, rest = line.partition(b"{")
    try:
        return dict(json.loads(brace + rest.rstrip(b"\0\x1a")))
    except (ValueError, RecursionError):
        return None
