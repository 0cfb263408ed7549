"""The locations of OwnTracks: its Recorder's `.rec` files, and its JSON messages, one a line."""

import re
from collections.abc import Iterator
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.extras import shortened
from asconlink_common.readings import MAX_LABEL_BYTES, Reading
from asconlink_common.times import to_instant
from asconlink_node.sources.formats.flat import from_epoch
from asconlink_node.sources.formats.jsonl import JsonlSource
from asconlink_node.sources.formats.other_numbers import OtherNumbers
from asconlink_node.sources.formats.reader import Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.validity import AT_ZERO, NO_FIX, is_at_zero, says_no_fix
from asconlink_node.sources.formats.values import is_number, is_position, possible, unquoted

# Each key has its field, and a factor that leads to our unit.
_KEYS = {
    "lat": ("lat", 1),
    "lon": ("lon", 1),
    "alt": ("altitude_m", 1),
    "vel": ("speed_m_s", 1 / 3.6),
    "cog": ("course_deg", 1),
    "acc": ("accuracy_m", 1),
    "batt": ("battery_pct", 1),
    "ubatt": ("battery_v", 1),
}
# A phone writes -1 for these when it does not know them.
_NEVER_NEGATIVE = ("vel", "cog", "batt", "vac")
_UNITS = {"vac": "m", "p": "kPa", "rad": "m", "dist": "m", "trip": "m", "odometer": "km", "uext": "V"}
_TIMES = ("tst", "created_at", "sent")
_MAST = ("mcc", "mnc", "lac", "cid")
_LAST_KNOWN_POSITION = "l"
_RECORDER_LINE = re.compile(rb"\s*\d{4}-\d\d-\d\dT[\d:]+Z\s+[^\s{]+\s+\{")
_TOPIC = re.compile(r"[^\s/]+/([^\s/]+/[^\s/]+)")


class OwntracksSource(JsonlSource):
    TYPE = "owntracks"
    OPTIONS = ()  # its times are Unix times
    HAS_PREFIXES = KEEPS_DIGITS = True

    def _rows(self, report: Report) -> Iterator[Row]:
        others = OtherNumbers(report, wanted=self._extras)
        for number, raw, message in self._objects(report):
            if not isinstance(message_type := message.get("_type"), str):
                report.skip(number, "it has no _type")
            elif message_type == "encrypted":
                report.skip(number, "it is encrypted")
            elif message_type != "location":
                others.note("messages that are no location are passed over", [message_type])
            else:
                try:
                    yield Row(self._reading(message, _device(message, raw), number, report, others), number, raw)
                except BadInput as error:
                    report.skip(number, error.cause)

    def _reading(
        self, message: dict[str, Any], sensor: str | None, line: int, report: Report, others: OtherNumbers
    ) -> Reading:
        numbers = _numbers(message)
        is_void = message.get("t") == _LAST_KNOWN_POSITION or numbers.get("acc", 0) < 0
        if is_void or any(says_no_fix(*item) for item in message.items()):
            raise BadInput(NO_FIX)
        if not (moment := from_epoch(numbers.get("tst", 0))):
            raise BadInput("tst is not a Unix time")
        known = {name: numbers[key] * factor for key, (name, factor) in _KEYS.items() if key in numbers}
        if not is_position(values := possible(known, line, report)):
            raise BadInput("the location has no position")
        if is_at_zero(values):
            raise BadInput(AT_ZERO)
        for key in _KEYS:
            if isinstance(unquoted(message.get(key)), str | list | dict):
                others.refuse(key, "it is not a number", line)
        for key in filter(numbers.__contains__, _MAST):
            others.refuse(key, "it names a phone mast, which shows a position", line)
        rest = {key: value for key, value in numbers.items() if key not in (*_KEYS, *_TIMES, *_MAST)}
        extra, units = others.pick(rest, _UNITS, line)
        return Reading("location", values, self.name, to_instant(moment), sensor, extra=extra, units=units)


def _numbers(message: dict[str, Any]) -> dict[str, float]:
    # Early versions of the apps quoted their numbers.
    message = message | {key: unquoted(message.get(key)) for key in (*_KEYS, "tst")}
    numbers = {key: value for key, value in message.items() if is_number(value) and abs(value) < 1e30}
    return {key: value for key, value in numbers.items() if not (key in _NEVER_NEGATIVE and value < 0)}


def _device(message: dict[str, Any], raw: bytes) -> str | None:
    """The Recorder keeps a file for each device. Other logs may mix several, as `mosquitto_sub -v` does."""
    if _RECORDER_LINE.match(raw):
        return None
    topic = _TOPIC.match(str(message.get("topic"))) or _TOPIC.match(_last_word_before_the_object(raw))
    name = topic[1] if topic else message.get("tid")
    return shortened(str(name), MAX_LABEL_BYTES) or None if isinstance(name, str | int) else None


def _last_word_before_the_object(raw: bytes) -> str:
    words = raw.partition(b"{")[0].decode(errors="replace").split()
    return words[-1] if words and words[-1].startswith("owntracks/") else ""
