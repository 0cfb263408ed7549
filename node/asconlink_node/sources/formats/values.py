"""From a number in a file to a value that the link can carry."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeGuard

from asconlink_common.extras import as_written
from asconlink_common.quantities import QUANTITIES
from asconlink_node.sources.formats.report import Report


def possible(values: Mapping[str, float], line: int, report: Report) -> dict[str, float]:
    """The values in their usual order, rounded as the link rounds them, without the impossible ones."""
    kept = {}
    for name, low, high, digits in _limits(tuple(values)):
        rounded = round(values[name], digits)
        if low <= rounded <= high:
            kept[name] = rounded + 0  # turns -0.0 into 0.0
        else:
            report.leave_out(line, f"{name} is outside {low} to {high}", shown(name, str(rounded)))
    return kept


@lru_cache(maxsize=256)
def _limits(names: tuple[str, ...]) -> list[tuple[str, float, float, int]]:
    """Most rows of a file have the same few quantities, so the table is searched once for them."""
    known = (quantity for quantity in QUANTITIES.values() if quantity.name in names)
    return [(quantity.name, quantity.low, quantity.high, len(str(quantity.scale)) - 1) for quantity in known]


def shown(name: str, value: str) -> str | None:
    """A faulty value as the log may have it. Half of a position, or a mistyped one, still tells where someone was."""
    return None if name in ("lat", "lon") else value


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def unquoted(value: object) -> object:
    """The number in a JSON string, where a number is expected. Anything else stays as it is."""
    try:
        return as_written(value.strip()) if isinstance(value, str) else value
    except ValueError:
        return value


def is_position(values: Mapping[str, float]) -> bool:
    return "lat" in values and "lon" in values
