"""From a program's dictionary to a reading. Unlike a file's reader, it refuses what it cannot carry."""

import json
from collections.abc import Mapping
from datetime import datetime
from numbers import Integral, Real
from typing import Any

from asconlink_common.errors import BadInput, unknown
from asconlink_common.extras import Written, is_position_name
from asconlink_common.readings import FIELDS, Reading, check, custom_text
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
    extra, units = _extras(_dictionary(values, "extra"), _dictionary(values, "units"))
    if FIELDS.get(kind):
        _refuse_unknown_fields(kind, values)
    if "data" in values:  # a copy, since the caller may go on changing it
        values["data"] = json.loads(custom_text(values["data"]))
    values = {str(key): _plain(value) for key, value in values.items()}
    reading = Reading(kind, values, source, time, sensor, extra=extra, units=units)
    check(reading)
    return reading


def _dictionary(values: dict[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(found := values.pop(key, {}), Mapping):
        raise BadInput(f"{key} must be a dictionary")
    return found


def _extras(extra: Mapping[str, Any], units: Mapping[str, Any]) -> tuple[dict[str, float], dict[str, str]]:
    """Copies, without what was not measured this time."""
    absent = {name for name, value in extra.items() if value is None}
    return (
        {name: _as_extra(value) for name, value in extra.items() if name not in absent},
        {name: unit for name, unit in units.items() if name not in absent and unit not in (None, "")},
    )


def _refuse_unknown_fields(kind: str, values: Mapping[str, Any]) -> None:
    for name in map(str, values):
        if name in FIELDS[kind]:
            continue
        error = unknown(f"{kind} field", name, FIELDS[kind])
        if is_position_name(name):
            raise BadInput(error.cause, "publish a position as lat and lon of a location")
        near = f"{error.hint} " if str(error.hint).startswith("did you mean") else ""
        raise BadInput(error.cause, f"{near}any other number goes under 'extra', as in 'extra': {{{name!r}: 1.5}}")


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


def _as_extra(value: Any) -> Any:
    """An extra is not rounded. So NumPy's 32-bit 0.31 goes by how it prints, and not as 0.3100000023841858."""
    if isinstance(value, bool | Written) or not isinstance(value, Real):
        return value
    if isinstance(value, Integral):
        return int(value)
    try:
        return float(str(value))
    except ValueError:  # a fraction
        return float(value)
