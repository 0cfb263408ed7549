"""From a program's dictionary to a reading. Unlike a file's reader, it refuses what it cannot carry."""

import json
from collections.abc import Mapping
from datetime import datetime
from numbers import Real
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.readings import Reading, check, custom_text
from asconlink_common.times import parse_instant, to_instant


def reading_from(flat: Mapping[str, Any], default_source: str) -> Reading:
    if not isinstance(flat, Mapping):
        raise TypeError(f"a reading is a dictionary, not {type(flat).__name__}")
    if "kind" not in flat:
        flat = {"kind": "custom", "data": dict(flat)}
    values = {key: value for key, value in flat.items() if value is not None}
    kind, source, sensor = (
        str(values.pop("kind", None)),
        values.pop("source", default_source),
        values.pop("sensor", None),
    )
    time = _instant(values.pop("time")) if "time" in values else None
    if "data" in values:  # a copy, since the caller may go on changing it
        values["data"] = json.loads(custom_text(values["data"]))
    reading = Reading(kind, {str(key): _plain(value) for key, value in values.items()}, source, time, sensor)
    check(reading)
    return reading


def _instant(time: object) -> int:
    if isinstance(time, datetime):
        if time.tzinfo is None:  # `datetime.now()` is local time, and would pass for UTC
            raise BadInput("the time has no zone", "leave it out, or use datetime.now(UTC)")
        return to_instant(time)
    if not isinstance(time, str):
        raise BadInput("the time is neither a datetime nor ISO 8601 text")
    return parse_instant(time)


def _plain(value: object) -> object:
    """NumPy's numbers and the like."""
    return float(value) if isinstance(value, Real) and not isinstance(value, int) else value
