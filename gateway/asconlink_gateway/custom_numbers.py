"""The numbers in custom data, each under its dotted path, without those that tell where something is."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from asconlink_common.extras import MAX_DIGITS, is_position_name

# Coordinates that have no name of their own, as in "position": [47.1, 15.4]. A valve's "position": 40 is none.
_UNNAMED_COORDINATE = re.compile(
    r"(?:^|[._ -]|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(?:pos|position|loc|location|geo|gps|gnss|fix|point|waypoint|cent(?:er|re)|bbox|track|route|satellite)s?"
    r"\.(?:\d+|[xyz])(?:\.|$)",
    re.IGNORECASE,
)
# A fix's height, motion and accuracy, as gpsd, OwnTracks and others name them. They count only beside coordinates.
_PART_OF_A_FIX = re.compile(
    r"(?:^|\.)(?i:gps_?)?(?i:alt|altitude|ele|elevation|height|geoid|sep|speed|vel|velocity|climb|course|cog|sog|track"
    r"|heading|bearing|magtrack|magvar|acc|accuracy|vac|ep[cdhsvxy]|ecef[a-z]*)(?![a-z])[^.]*$"
)
_LARGEST = 10**MAX_DIGITS


def custom_numbers(data: Mapping[str, Any]) -> dict[str, float]:
    """`{"tank": {"levels": [3, 4]}}` has `tank.levels.0` and `tank.levels.1`. True and false are no numbers."""
    leaves = [leaf for key, value in data.items() for leaf in _leaves(key, value)]
    is_a_fix = any(_is_coordinate(path) for path, _ in leaves)
    return {
        path: value
        for path, value in leaves
        if type(value) is float or (type(value) is int and abs(value) < _LARGEST)
        if not (is_a_fix and (_is_coordinate(path) or _is_part_of_a_fix(path)))
    }


def _leaves(path: str, value: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, value


@lru_cache(maxsize=4096)
def _is_coordinate(path: str) -> bool:
    return any(map(is_position_name, (path, *path.split(".")))) or bool(_UNNAMED_COORDINATE.search(path))


def _is_part_of_a_fix(path: str) -> bool:
    return bool(_PART_OF_A_FIX.search(path)) and "wind" not in path.lower()
