"""The flat form of a reading, which `read` and `export` print."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from asconlink_common.errors import BadInput
from asconlink_common.readings import FIELDS, KINDS, Reading, check, is_marked_simulated, marked_simulated
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.values import possible
from asconlink_node.sources.formats.zones import Timeline

_NOT_VALUES = ("kind", "time", "source", "sensor", "node", "id", "received", "clock")


def from_flat(flat: Mapping[str, Any], name: str, timeline: Timeline, line: int, report: Report) -> Reading:
    """The reading as the source `name` gives it. Raises `BadInput`, whose cause repeats no value."""
    kind = flat["kind"]
    if kind not in KINDS:
        raise BadInput("kind is not weather, location or custom")
    values = {key: value for key, value in flat.items() if key not in _NOT_VALUES and value is not None}
    numbers = {key: value for key, value in values.items() if key in FIELDS[kind] and type(value) in (int, float)}
    others = {key[:40]: value for key, value in values.items() if key not in numbers}  # for `check` to judge
    time = None if flat.get("time") is None else timeline.instant(moment_of(flat["time"]))
    sensor = flat.get("sensor")
    reading = Reading(
        kind,
        possible(numbers, line, report) | others,
        source_name(name, str(flat.get("source"))),
        time,
        str(sensor) if type(sensor) is int else sensor,
    )
    check(reading)
    return reading


def source_name(name: str, first_source: str) -> str:
    """Made-up data stays marked, however often it is exported and read again."""
    return marked_simulated(name) if is_marked_simulated(first_source) else name


def from_epoch(number: float) -> datetime | None:
    """A count of seconds, or of their thousandths, millionths or billionths. From 1973 to 2286 these do not overlap."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 * per_second <= number < 10**10 * per_second:
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number / per_second)
    return None


def moment_of(time: object) -> datetime:
    if isinstance(time, int | float) and (moment := from_epoch(time)):
        return moment
    try:
        return datetime.fromisoformat(time.strip() if isinstance(time, str) else "")
    except ValueError:
        raise BadInput("time is neither ISO 8601 nor a Unix time") from None
