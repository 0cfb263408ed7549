"""What a reading is: its kinds, its fields and their limits."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from asconlink_common.errors import BadInput, unknown
from asconlink_common.times import INSTANTS, format_instant

MAX_CUSTOM_BYTES = 1024
MAX_CUSTOM_DEPTH = 64
MAX_LABEL_BYTES = 64


class Field(NamedTuple):
    """A value travels as a whole number of 1/`scale`. Outside `low` to `high` it is no measurement."""

    scale: int
    low: float
    high: float


# The position of a kind, and of a field in its kind, is its number on the wire: only append.
FIELDS: dict[str, dict[str, Field]] = {
    "weather": {
        "temperature_c": Field(100, -95, 150),
        "humidity_pct": Field(100, 0, 100),
        "pressure_hpa": Field(100, 1, 1300),
        "sea_level_pressure_hpa": Field(100, 800, 1150),
        "wind_speed_m_s": Field(100, 0, 150),
        "wind_direction_deg": Field(100, 0, 360),
        "rain_mm": Field(100, 0, 3000),
        "rain_total_mm": Field(100, 0, 10_000_000),
    },
    "location": {
        "lat": Field(10_000_000, -90, 90),
        "lon": Field(10_000_000, -180, 180),
        "altitude_m": Field(100, -11_000, 1_000_000),
        "speed_m_s": Field(100, 0, 10_000),
        "course_deg": Field(100, 0, 360),
        "accuracy_m": Field(100, 0, 10_000_000),
    },
    "custom": {},
}
KINDS = tuple(FIELDS)


@dataclass(frozen=True, slots=True)
class Reading:
    """`values` holds the measured fields of its kind, or `data` for a custom one. `time` is an instant.

    `simulated` means that this process made the values up, so that they may travel in the clear. No name, file or
    program can claim it, and it is not sent.
    """

    kind: str
    values: dict[str, Any]
    source: str
    time: int | None = None
    sensor: str | None = None
    simulated: bool = False

    def as_json(self, *, live: bool = False) -> dict[str, Any]:
        """The flat form that users see. Live times always show milliseconds, so that a column of them is uniform."""
        time = None if self.time is None else format_instant(self.time, short=not live)
        sensor = {} if self.sensor is None else {"sensor": self.sensor}
        return {"kind": self.kind, "time": time, "source": self.source, **sensor, **self.values}


def is_marked_simulated(source: str) -> bool:
    """For showing to people. Users choose names, so whether a position is safe to publish is `Reading.simulated`."""
    return source.startswith("simulated")


def marked_simulated(source: str) -> str:
    if is_marked_simulated(source):
        return source
    return f"simulated-{source}".encode()[:MAX_LABEL_BYTES].decode(errors="ignore")


def check(reading: Reading) -> None:
    """Raise `BadInput` unless the reading is possible and fits a frame. No message repeats a value."""
    if reading.kind not in FIELDS:
        raise unknown("kind", reading.kind, KINDS)
    check_label("source", reading.source)
    if reading.sensor is not None:
        check_label("sensor", reading.sensor)
    if reading.time is not None and reading.time not in INSTANTS:
        raise BadInput("the time is outside the years 1 to 9999")
    if reading.kind == "custom":
        if reading.values.keys() != {"data"}:
            raise BadInput("a custom reading holds its values under 'data', and nothing else")
        custom_text(reading.values["data"])
        return
    fields = FIELDS[reading.kind]
    for name, value in reading.values.items():
        if name not in fields:
            raise unknown(f"{reading.kind} field", name, fields)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise BadInput(f"{name} is not a number")
        if not fields[name].low <= value <= fields[name].high:
            raise BadInput(f"{name} is outside {fields[name].low} to {fields[name].high}")
    if reading.kind == "location" and not {"lat", "lon"} <= reading.values.keys():
        raise BadInput("a location needs both lat and lon")
    if not reading.values:
        raise BadInput("a weather reading needs at least one value")


def check_label(what: str, label: object) -> None:
    if not (isinstance(label, str) and label.isprintable() and 0 < len(label.encode()) <= MAX_LABEL_BYTES):
        raise BadInput(f"a {what} name must be printable text of 1 to {MAX_LABEL_BYTES} bytes")


def custom_text(data: object) -> str:
    """Custom data as it travels: compact JSON."""
    if not isinstance(data, dict):
        raise BadInput("custom data must be a JSON object")
    try:
        text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError):
        raise BadInput("custom data holds something that JSON cannot, such as NaN, a date or broken Unicode") from None
    if size > MAX_CUSTOM_BYTES:
        raise BadInput(f"custom data is over {MAX_CUSTOM_BYTES} bytes")
    if _deeper_than(MAX_CUSTOM_DEPTH, data):
        raise BadInput(f"custom data is nested over {MAX_CUSTOM_DEPTH} deep")
    return text


def _deeper_than(levels: int, value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list | tuple) and (levels == 0 or any(_deeper_than(levels - 1, item) for item in value))
