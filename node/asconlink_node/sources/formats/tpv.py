"""gpsd's reports of time, position and velocity (TPV), whether live or saved."""

import math
from collections.abc import Mapping
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.readings import check_label
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.validity import AT_ZERO, is_at_zero
from asconlink_node.sources.formats.values import is_number, is_position, possible

FIELDS = {
    "lat": "lat",
    "lon": "lon",
    "altMSL": "altitude_m",
    "speed": "speed_m_s",
    "track": "course_deg",
    "eph": "accuracy_m",
}
_DEAD_RECKONING, _SIMULATED = 5, 8


def is_fix(tpv: Mapping[str, Any]) -> bool:
    # Before its first fix, gpsd passes on a receiver's guess as mode 2 or 3, but with no time.
    is_measured = bool(tpv.get("time")) and tpv.get("status") not in (_DEAD_RECKONING, _SIMULATED)
    return is_measured and tpv.get("mode") in (2, 3)


def values_of(fix: Mapping[str, Any], line: int, report: Report) -> dict[str, float]:
    """Raises `BadInput` if it has no position after all."""
    numbers = {key: value for key, value in fix.items() if is_number(value) and abs(value) < 1e9}
    if "altHAE" not in numbers and "alt" in numbers:  # before version 3.20, its one altitude is above sea level
        numbers.setdefault("altMSL", numbers["alt"])
    if fix["mode"] == 2:
        numbers.pop("altMSL", None)
    if "epx" in numbers and "epy" in numbers:
        numbers.setdefault("eph", math.hypot(numbers["epx"], numbers["epy"]))
    values = possible({name: numbers[key] for key, name in FIELDS.items() if key in numbers}, line, report)
    if not is_position(values):
        raise BadInput("a fix has no position")
    if is_at_zero(values):
        raise BadInput(AT_ZERO)
    return values


class Devices:
    """One gpsd may have several receivers. Only then does a reading name its own."""

    def __init__(self) -> None:
        self._paths: set[str] = set()

    def learn(self, message: Mapping[str, Any]) -> None:
        if message.get("class") == "DEVICES" and isinstance(devices := message.get("devices"), list):
            for device in devices:
                if isinstance(device, dict):
                    self._add(device.get("path"))
        elif message.get("class") == "TPV":
            self._add(message.get("device"))

    def sensor_of(self, fix: Mapping[str, Any]) -> str | None:
        if not isinstance(path := fix.get("device"), str):
            return None
        try:
            check_label("sensor", path)
        except BadInput:
            return None
        return path if len(self._paths) > 1 else None

    def _add(self, path: object) -> None:
        if isinstance(path, str) and len(self._paths) < 2:
            self._paths.add(path)
