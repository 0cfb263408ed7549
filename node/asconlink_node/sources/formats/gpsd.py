"""What gpsd said, as `gpspipe -w` saves it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.readings import Reading
from asconlink_node.sources.formats import tpv
from asconlink_node.sources.formats.flat import moment_of
from asconlink_node.sources.formats.jsonl import JsonlSource
from asconlink_node.sources.formats.other_numbers import OtherNumbers
from asconlink_node.sources.formats.reader import Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.validity import NO_FIX
from asconlink_node.sources.formats.zones import Timeline

_UNITS = {
    **dict.fromkeys(("climb", "eps", "epc", "velN", "velE", "velD", "wspeedr", "wspeedt"), "m/s"),
    **dict.fromkeys(("epx", "epy", "epv", "sep", "depth"), "m"),
    **dict.fromkeys(("epd", "wanglem", "wangler", "wanglet"), "°"),
    **{"ept": "s", "dgpsAge": "s", "temp": "°C", "wtemp": "°C"},
}
# gpsd looks these up by the position, so together they would give away the region.
_FROM_THE_POSITION = ("geoidSep", "altHAE", "magvar", "magtrack")
_NOT_EXTRAS = {*tpv.FIELDS, *_FROM_THE_POSITION, "alt", "time", "mode", "status", "leapseconds"}
# The same position again: from the centre of the Earth, or from a base station.
_OTHER_FRAMES = ("ecef", "rel", "base")
_GREETINGS = ("VERSION", "DEVICES", "DEVICE", "WATCH")
_MOST_DEVICES = 16


@dataclass
class _Fix:
    """gpsd may report one fix several times, each more complete, as its sentences come in."""

    line: int
    raw: bytes
    merged: dict[str, Any]
    awaited: set[str]
    is_given: bool = False

    def give(self) -> Iterator["_Fix"]:
        if not self.is_given:
            self.is_given = True
            yield self


class GpsdSource(JsonlSource):
    TYPE = "gpsd"
    OPTIONS = ()  # its times are UTC
    HAS_PREFIXES = KEEPS_DIGITS = True

    def _rows(self, report: Report) -> Iterator[Row]:
        self._saw_a_tpv, devices = False, tpv.Devices()
        timeline, others = Timeline(None, report), OtherNumbers(report, wanted=self._extras)
        for fix in self._fixes(report, devices, others):
            try:
                values = tpv.values_of(fix.merged, fix.line, report)
                time = timeline.instant(moment_of(fix.merged["time"]))
            except BadInput as error:
                report.skip(fix.line, error.cause)
                continue
            extra, units = others.pick(_other_numbers(fix.merged), _UNITS, fix.line)
            sensor = devices.sensor_of(fix.merged)
            reading = Reading("location", values, self.name, time, sensor, extra=extra, units=units)
            yield Row(reading, fix.line, fix.raw)

    def _fixes(self, report: Report, devices: tpv.Devices, others: OtherNumbers) -> Iterator[_Fix]:
        """A fix ends when its receiver's time moves on. On a pipe it is given once it has what the one before had."""
        latest: dict[str, _Fix] = {}
        for number, raw, message in self._objects(report):
            devices.learn(message)
            if message.get("class") != "TPV":
                if "class" not in message:
                    report.skip(number, "it has no class")
                elif message["class"] not in _GREETINGS:
                    others.note("reports that are no TPV are passed over", [str(message["class"])])
                continue
            self._saw_a_tpv, device = True, str(message.get("device"))
            fix = latest.get(device)
            if fix and fix.merged["time"] != message.get("time"):
                yield from fix.give()
            if not tpv.is_fix(message):
                report.skip(number, NO_FIX)
                continue
            if fix is None and len(latest) >= _MOST_DEVICES:
                report.skip(number, f"there are over {_MOST_DEVICES} receivers")
                continue
            if fix and fix.merged["time"] == message["time"]:
                fix.merged |= message
            else:
                awaited = fix.merged.keys() & tpv.FIELDS.keys() if fix else set()
                fix = latest[device] = _Fix(number, raw, message, awaited | {"lat", "lon"})
            if not self._origin.regular and fix.awaited <= fix.merged.keys():
                yield from fix.give()
        for fix in latest.values():
            yield from fix.give()

    def _found_nothing(self, report: Report) -> None:
        if self._saw_a_tpv:
            report.warn("the receiver never had a fix, so there are no readings")
        elif report.first_fault or not self._origin.regular:
            super()._found_nothing(report)
        else:
            raise BadInput(f"{self._origin.label} has no TPV report", "see DEVICES in /etc/default/gpsd")


def _other_numbers(fix: dict[str, Any]) -> dict[str, Any]:
    numbers = (key for key, value in fix.items() if isinstance(value, int | float))
    return {key: fix[key] for key in numbers if key not in _NOT_EXTRAS and not key.startswith(_OTHER_FRAMES)}
