"""The JSON lines of rtl_433, which listens to weather stations on the radio."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

from asconlink_common.errors import BadInput
from asconlink_common.readings import MAX_LABEL_BYTES, Reading
from asconlink_common.times import to_instant
from asconlink_node.sources.formats.flat import moment_of
from asconlink_node.sources.formats.jsonl import JsonlSource
from asconlink_node.sources.formats.other_numbers import OtherNumbers
from asconlink_node.sources.formats.radio_messages import measured, unit_of
from asconlink_node.sources.formats.reader import Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.values import possible
from asconlink_node.sources.formats.zones import Timeline

# A station sends each message up to three times within a second, and times may be whole seconds.
_REPEAT_SECONDS, _UNTIMED_REPEATS = 2.5, 3
_REMEMBERED = 64


class Rtl433Source(JsonlSource):
    TYPE = "rtl_433"
    OPTIONS = ("timezone", "sensor")
    KEEPS_DIGITS = True

    def _rows(self, report: Report) -> Iterator[Row]:
        timeline, repeats, wanted = Timeline(self._zone, report), _Repeats(), self._options.get("sensor", "")
        others = OtherNumbers(report, wanted=self._extras)
        for number, raw, message in self._objects(report):
            if not isinstance(message.get("model"), str):
                if not message.keys() & {"stats", "frames", "msg", "center_frequency"}:  # rtl_433's own reports
                    report.skip(number, "it has no model")
                continue
            sensor = "/".join(_text(message[key]) for key in ("model", "id", "channel") if key in message)
            if wanted and not f"{sensor}/".startswith(f"{wanted}/"):
                continue
            if not (sensor.isascii() and sensor.isprintable() and 0 < len(sensor) <= MAX_LABEL_BYTES):
                report.skip(number, "its model, id or channel is garbled")
                continue
            found = measured(message)
            if not (weather := found.weather):
                report.note("messages that hold no weather are passed over")
                continue
            instant, seconds = _times(message.get("time"), timeline if self._origin.regular else None)
            if seconds is None and not self._origin.regular:
                seconds = time.monotonic()
            if repeats.is_one((sensor, *weather.items()), number, seconds):
                continue
            values = possible(found.values, number, report)
            if not weather.keys() & {*values, *found.others}:
                report.skip(number, "none of its values is possible")
                continue
            others.note("left out, as they describe a message and measure nothing", found.bookkeeping)
            extra, units = others.pick(found.others, {key: unit_of(key) for key in found.others}, number)
            if values or extra:
                yield Row(Reading("weather", values, self.name, instant, sensor, extra=extra, units=units), number, raw)

    def _found_nothing(self, report: Report) -> None:
        if report.first_fault or not self._origin.regular:
            return super()._found_nothing(report)
        raise BadInput(f"{self._origin.label} holds no weather" + " of that sensor" * ("sensor" in self._options))


class _Repeats:
    def __init__(self) -> None:
        self._first: dict[object, tuple[int, float | None]] = {}

    def is_one(self, content: object, line: int, seconds: float | None) -> bool:
        if content in self._first:
            first_line, since = self._first[content]
            timed = since is not None and seconds is not None
            if abs((seconds or 0) - (since or 0)) < _REPEAT_SECONDS if timed else line - first_line < _UNTIMED_REPEATS:
                return True
            del self._first[content]
        self._first[content] = line, seconds
        if len(self._first) > _REMEMBERED:
            del self._first[next(iter(self._first))]
        return False


def _text(part: object) -> str:
    return str(float(part) if isinstance(part, float) else part).removesuffix(".0")


def _times(written: object, timeline: Timeline | None) -> tuple[int | None, float | None]:
    """The reading's instant, and seconds that tell repeats. On a pipe, the Pi's own clock dates nothing."""
    with suppress(ValueError, OverflowError):
        if match := re.fullmatch(r"@([\d.]+)s", str(written)):  # into a recording
            return None, float(match[1])
        moment = moment_of(float(str(written)) if re.fullmatch(r"[\d.]+", str(written)) else written)
        return timeline.instant(moment) if timeline else None, to_instant(moment) / 1000
    return None, None
