"""What the elements of a GPX track point mean, those of its extensions included."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from asconlink_common.extras import as_written
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.validity import is_validity_mark, says_no_fix
from asconlink_node.sources.formats.values import shown

# Garmin's extension has its speed in m/s, as GPX 1.0 does. What stands in these wins over any other extension.
STANDARD_PARENTS = ("trkpt", "TrackPointExtension")
STANDARD_CHILDREN = ("ele", "speed", "course", "time", "fix")
_STANDARD_FIELDS = {"lat": "lat", "lon": "lon", "ele": "altitude_m", "speed": "speed_m_s", "course": "course_deg"}
# Names in extensions, in lower case with no punctuation. `heading` is not here: it is where a compass points.
_EXTENSION_FIELDS = {
    "speed": "speed_m_s",
    **dict.fromkeys(("course", "cog", "bearing"), "course_deg"),
    **dict.fromkeys(("accuracy", "hacc", "horizontalaccuracy", "accuracyhorizontal"), "accuracy_m"),
    **dict.fromkeys(("battery", "batt", "batterylevel", "batterypercent"), "battery_pct"),
    **{"batteryv": "battery_v", "signaldbm": "signal_dbm"},
}
_OUR_UNITS = {"speed_m_s": "m/s", "course_deg": "deg", "accuracy_m": "m", "battery_pct": "%"}
_OUR_UNITS |= {"battery_v": "V", "signal_dbm": "dBm"}
# Most apps write m/s straight under `extensions`, as OsmAnd documents. myTracks writes km/h.
_UNSURE_SPEEDS = ("mytracks:speed",)
_MOST_BATTERY_VOLTS = 15
_UNITS = {"hr": "bpm", "cad": "rpm", "atemp": "°C", "wtemp": "°C", "depth": "m", "geoidheight": "m", "magvar": "°"}
_LABELS = ("name", "cmt", "desc", "src", "sym", "type", "link", "text", "url", "urlname", "dgpsid")


@dataclass(slots=True)
class Element:
    """A child of a track point at any depth, or an attribute. `tag` has its prefix, and `name` has none."""

    tag: str
    name: str
    parent: str
    unit: str | None = None
    text: str = ""


@dataclass
class Point:
    """`standard` has the position, and the first of each of `STANDARD_CHILDREN`."""

    number: int
    line: int
    standard: dict[str, Element]
    others: list[Element] = field(default_factory=list)

    def text(self, name: str) -> str:
        return self.standard[name].text.strip() if name in self.standard else ""

    @property
    def is_void(self) -> bool:
        return says_no_fix("fix", self.text("fix")) or any(says_no_fix(one.name, one.text) for one in self.others)


class Contents(NamedTuple):
    known: dict[str, float]
    others: dict[str, float | str]
    units: dict[str, str | None]


def contents_of(point: Point, report: Report) -> Contents:
    known, others, units = contents = Contents(_standard_numbers(point, report), {}, {})
    # A bearing stands in for the course only where there is none.
    for element in sorted(point.others, key=lambda element: element.name.lower() == "bearing"):
        value = _number_or_text(element.text.strip())
        is_label = element.name in _LABELS and element.parent in ("trkpt", "link")
        if value == "" or is_label or (isinstance(value, str) and is_validity_mark(element.name)):
            continue
        if not isinstance(value, str) and (name := _field_of(element, value)) and name not in known:
            known[name] = value
            continue
        name, count = element.name, 1
        while name in others:
            count += 1
            name = f"{element.name}_{count}"
        others[name], units[name] = value, element.unit or _UNITS.get(element.name)
    return contents


def _standard_numbers(point: Point, report: Report) -> dict[str, float]:
    numbers = {}
    for tag, name in _STANDARD_FIELDS.items():
        if text := point.text(tag):
            try:
                numbers[name] = float(text.replace(",", "."))  # some writers follow their locale
            except ValueError:
                report.leave_out(point.line, f"{tag} is not a number", shown(name, text))
    return numbers


def _number_or_text(text: str) -> float | str:
    with suppress(ValueError):
        return as_written(text.replace(",", "."))
    with suppress(ValueError):
        return float(text.replace(",", "."))  # more digits than an extra keeps
    return text


def _field_of(element: Element, value: float) -> str | None:
    """The known quantity, where its unit is sure."""
    name = _EXTENSION_FIELDS.get(re.sub(r"[_-]", "", element.name.lower()))
    if name is None or element.unit is not None:
        return name if name and element.unit == _OUR_UNITS[name] else None
    if name == "speed_m_s" and (element.parent != "extensions" or element.tag in _UNSURE_SPEEDS):
        return None
    could_be_volts_or_a_fraction = isinstance(value, float) and value <= _MOST_BATTERY_VOLTS
    return None if name == "battery_pct" and (could_be_volts_or_a_fraction or value > 100) else name
