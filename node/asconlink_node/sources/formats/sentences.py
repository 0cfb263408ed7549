"""The NMEA 0183 sentences that tell a position, a motion or a date, from any talker."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import reduce
from operator import xor

from asconlink_node.sources.formats.origin import Line
from asconlink_node.sources.formats.reader import TOO_LONG
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.validity import is_at_zero

# How many fields each type has at least.
_FIELD_COUNTS = {"RMC": 11, "GGA": 14, "GNS": 12, "GLL": 6, "VTG": 8, "ZDA": 4}
# A talker never starts with P, which marks a maker's own sentence, such as Garmin's PGRMC.
_USED = re.compile(rb"\$([A-OQ-Z][A-Z](RMC|GGA|GNS|GLL|VTG|ZDA),([^$*]*))(?:\*([0-9A-Fa-f]{2}))?")
_ANY = re.compile(rb"[$!][A-Z][A-Z0-9]{3,9}[,*]")
_CLOCK = re.compile(r"([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d*)?|60(?:\.\d*)?)")
_ANGLE = re.compile(r"(\d{0,3})([0-5]\d(?:\.\d*)?)")
_KNOT = 1852 / 3600
# Dead reckoning, manual input and a simulator's output are not fixes.
_GOOD_QUALITIES, _BAD_MODES = ("1", "2", "3", "4", "5", "9"), "NEMS"


@dataclass
class Sentence:
    """`clock` counts milliseconds from midnight. A `void` sentence says that there is no fix."""

    type: str
    line: int
    raw: bytes
    clock: int | None = None
    day: date | None = None
    void: bool = False
    values: dict[str, float] = field(default_factory=dict)


def sentences(lines: Iterable[Line], report: Report) -> Iterator[Sentence]:
    """Sentences are found anywhere in a line, since binary packets and loggers' stamps may come before them."""
    has_checksums = False
    for number, raw, _ in lines:
        if raw is None:
            report.skip(number, TOO_LONG)
            continue
        if raw.strip(b" \t\0\x1a")[:1] in (b"", b"#"):
            continue
        if not _ANY.search(raw):
            report.skip(number, "not an NMEA sentence")
        fault = None
        for match in _USED.finditer(raw):
            body, kind, content, checksum = match.groups()
            if checksum and reduce(xor, body) != int(checksum, 16):
                fault = "wrong checksum"
            elif not checksum and (has_checksums or match.end() < len(raw)):
                fault = "the sentence is cut short"
            else:
                has_checksums |= bool(checksum)
                sentence = Sentence(kind.decode(), number, match[0])
                try:
                    _fill(sentence, content.decode().strip().split(","))
                except (ValueError, OverflowError):
                    fault = f"malformed {sentence.type} sentence"
                else:
                    if sentence.day or sentence.type != "ZDA":
                        yield sentence
        if fault:
            report.skip(number, fault)


def _fill(sentence: Sentence, fields: list[str]) -> None:
    if len(fields) < _FIELD_COUNTS[sentence.type]:
        raise ValueError
    fields = [*fields, "", "", ""]  # later versions of the standard add fields
    numbers: dict[str, tuple[str, float]] = {}
    match sentence.type:
        case "RMC":
            clock, place, good = fields[0], fields[2:6], fields[1] == "A" and _is_measured(fields[11])
            numbers = {"speed_m_s": (fields[6], _KNOT), "course_deg": (fields[7], 1)}
            sentence.day = _short_date(fields[8]) if good and fields[8] else None
        case "GGA":
            clock, place, good = fields[0], fields[1:5], fields[5] in _GOOD_QUALITIES
            numbers = {"altitude_m": (fields[8], 0.3048 if fields[9].upper() == "F" else 1)}
        case "GNS":
            clock, place, good = fields[0], fields[1:5], bool(fields[5].strip(_BAD_MODES))
            numbers = {"altitude_m": (fields[8], 1)}
        case "GLL":
            clock, place, good = fields[4], fields[0:4], fields[5] == "A" and _is_measured(fields[6])
        case "VTG":
            if _is_measured(fields[8]):
                sentence.values = _scaled({"speed_m_s": (fields[4], _KNOT), "course_deg": (fields[0], 1)})
            return
        case _:
            if all(fields[:4]) and int(fields[3]) > 1980:  # a receiver that knows no date starts in 1980
                sentence.clock, sentence.day = _clock(fields[0]), date(int(fields[3]), int(fields[2]), int(fields[1]))
            return
    sentence.void = not (good and all(place))
    sentence.clock = None if sentence.void and not _CLOCK.fullmatch(clock) else _clock(clock)
    if not sentence.void:
        lat, north_south, lon, east_west = place
        position = {"lat": _degrees(lat, north_south, "NS", 90), "lon": _degrees(lon, east_west, "EW", 180)}
        if is_at_zero(position):
            sentence.void, sentence.day = True, None
        else:
            sentence.values = position | _scaled(numbers)


def _is_measured(mode: str) -> bool:
    return not mode or mode not in _BAD_MODES


def _scaled(numbers: dict[str, tuple[str, float]]) -> dict[str, float]:
    return {name: float(text) * factor for name, (text, factor) in numbers.items() if text}


def _clock(text: str) -> int:
    if not (match := _CLOCK.fullmatch(text)):
        raise ValueError
    return round((int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3])) * 1000)


def _short_date(text: str) -> date:
    if not re.fullmatch(r"\d{6}", text):
        raise ValueError
    year = int(text[4:])
    return date(year + (1900 if year >= 80 else 2000), int(text[2:4]), int(text[:2]))  # GPS time starts in 1980


def _degrees(text: str, side: str, sides: str, limit: int) -> float:
    if not (match := _ANGLE.fullmatch(text)) or side not in tuple(sides):
        raise ValueError
    degrees = int(match[1] or 0) + float(match[2]) / 60
    if degrees > limit:
        raise ValueError
    return degrees if side == sides[0] else -degrees
