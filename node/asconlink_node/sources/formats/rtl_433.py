"""The JSON lines of rtl_433, which listens to weather stations on the radio."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.readings import MAX_LABEL_BYTES, Reading
from asconlink_common.times import to_instant
from asconlink_node.sources.formats.flat import moment_of
from asconlink_node.sources.formats.jsonl import JsonlSource
from asconlink_node.sources.formats.reader import Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.values import possible
from asconlink_node.sources.formats.zones import Timeline

_MILE_AN_HOUR = 0.44704
# rtl_433 puts the unit in the key. Each has its field, and an offset and a factor that lead to our unit.
_KEYS: dict[str, tuple[str, float, float]] = {
    "temperature_C": ("temperature_c", 0, 1),
    "temperature_F": ("temperature_c", -32, 5 / 9),
    "humidity": ("humidity_pct", 0, 1),
    "pressure_hPa": ("pressure_hpa", 0, 1),
    "pressure_inHg": ("pressure_hpa", 0, 33.8639),
    "wind_avg_m_s": ("wind_speed_m_s", 0, 1),
    "wind_avg_km_h": ("wind_speed_m_s", 0, 1 / 3.6),
    "wind_avg_mi_h": ("wind_speed_m_s", 0, _MILE_AN_HOUR),
    "wind_dir_deg": ("wind_direction_deg", 0, 1),
    "rain_mm": ("rain_total_mm", 0, 1),
    "rain_in": ("rain_total_mm", 0, 25.4),
}
# Tyres, soil, pools, roasts and freezers have thermometers too. Some say so, and some are known by their model.
_NOT_AIR = re.compile(
    r"tpms|soil|pool|water|bbq|meat|grill|fridge|freezer|\boil"
    r"|thermopro-tp(?:0?8|1[12]|28)|maverick|rubicson-48659|acurite-(?:986|515)|fineoffset-wn34",
    re.IGNORECASE,
)
# A station sends each message up to three times within a second, and times may be whole seconds.
_REPEAT_SECONDS, _UNTIMED_REPEATS = 2.5, 3
_REMEMBERED = 64


class Rtl433Source(JsonlSource):
    TYPE = "rtl_433"
    OPTIONS = ("timezone", "sensor")

    def _rows(self, report: Report) -> Iterator[Row]:
        timeline, repeats, wanted = Timeline(self._zone, report), _Repeats(), self._options.get("sensor", "")
        for number, raw, message in self._objects(report):
            if not isinstance(message.get("model"), str):
                if not message.keys() & {"stats", "frames", "msg", "center_frequency"}:  # rtl_433's own reports
                    report.skip(number, "it has no model")
                continue
            sensor = "/".join(
                str(message[key]).removesuffix(".0") for key in ("model", "id", "channel") if key in message
            )
            if wanted and not f"{sensor}/".startswith(f"{wanted}/"):
                continue
            if not (sensor.isascii() and sensor.isprintable() and 0 < len(sensor) <= MAX_LABEL_BYTES):
                report.skip(number, "its model, id or channel is garbled")
                continue
            if not (values := _values(message)):
                report.note("messages that hold no weather are passed over")
                continue
            instant, seconds = _times(message.get("time"), timeline if self._origin.regular else None)
            if seconds is None and not self._origin.regular:
                seconds = time.monotonic()
            if repeats.is_one((sensor, *values.items()), number, seconds):
                continue
            if values := possible(values, number, report):
                yield Row(Reading("weather", values, self.name, instant, sensor), number, raw)
            else:
                report.skip(number, "none of its values is possible")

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


def _values(message: dict[str, Any]) -> dict[str, float]:
    if "moisture" in message or _NOT_AIR.search(f"{message['model']} {message.get('type')}"):
        return {}
    numbers = {key: value for key, value in message.items() if type(value) in (int, float) and abs(value) < 1e12}
    return {name: (numbers[key] + offset) * factor for key, (name, offset, factor) in _KEYS.items() if key in numbers}


def _times(written: object, timeline: Timeline | None) -> tuple[int | None, float | None]:
    """The reading's instant, and seconds that tell repeats. On a pipe, the Pi's own clock dates nothing."""
    with suppress(ValueError, OverflowError):
        if match := re.fullmatch(r"@([\d.]+)s", str(written)):  # into a recording
            return None, float(match[1])
        moment = moment_of(float(str(written)) if re.fullmatch(r"[\d.]+", str(written)) else written)
        return timeline.instant(moment) if timeline else None, to_instant(moment) / 1000
    return None, None
