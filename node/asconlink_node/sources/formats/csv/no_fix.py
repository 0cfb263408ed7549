"""Columns that show when a receiver had no fix. Loggers then repeat the last position, or make one up."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from asconlink_node.sources.formats.csv.fields import NO_COLUMN
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.table import Table

_NO_FIX_WORDS = {"nofix", "v", "void", "invalid", "notvalid", "nosignal", "nogps", "searching", "acquiring", "keinfix"}
_NO_WORDS = _NO_FIX_WORDS | {"0", "00", "false", "f", "no", "n", "none", "estimated", "estimatedmode"}
_RECEIVER = r"(?:gps|gnss|pos|position)"
_VALIDITY = re.compile(
    rf"{_RECEIVER}?(?:(?:is|has)?(?:valid|validity|fix|fixed|lock)|fix(?:type|quality|qual|status|mode|valid|ok))"
    rf"|{_RECEIVER}(?:quality|qual|mode)(?:indicator)?"
)
_INVALIDITY = re.compile(rf"{_RECEIVER}?(?:is)?(?:invalid|nofix|void)")
_STATUS = re.compile(rf"{_RECEIVER}?(?:status|state|mode|quality)")
_SATELLITES = re.compile(rf"{_RECEIVER}?(?:n|num|no|nr|numberof)?(?:sats?|satellites?|svs?)(?:used|inuse|count)?")


@dataclass(frozen=True)
class FixColumn:
    index: int
    says_no: Callable[[str], bool]


def fix_columns(table: Table, taken: Collection[int], has_weather: bool) -> list[FixColumn]:
    """The columns that show when a row's position is stale or made up."""
    names = [squashed(name) for name in table.layout.names]
    if asked := table.options.get("fix"):
        if asked == NO_COLUMN:
            return []
        index = table.find("fix", asked)
        is_count = index < len(names) and _SATELLITES.fullmatch(names[index])
        return [FixColumn(index, _too_few) if is_count else _validity(table, index, "".join(names[index : index + 1]))]
    found, counts = [], []
    for index, name in enumerate(names):
        if index in taken:
            continue
        seen = set(table.sample(index)) if _STATUS.fullmatch(name) or _SATELLITES.fullmatch(name) else set()
        is_gpsd_mode = name == "mode" and "3" in seen and seen <= set("0123")
        is_gga_quality = name == "quality" and not has_weather and bool(seen & {"1", "2", "4", "5"})
        if _VALIDITY.fullmatch(name) or is_gpsd_mode or is_gga_quality:
            found.append(_validity(table, index, name))
        elif _INVALIDITY.fullmatch(name):
            found.append(FixColumn(index, lambda cell: squashed(cell) in ("1", "true", "t", "yes", "y", "x")))
        elif _STATUS.fullmatch(name):
            found.append(FixColumn(index, lambda cell: squashed(cell) in _NO_FIX_WORDS))
        # A phone has a position without satellites, and some loggers always write 0.
        elif _SATELLITES.fullmatch(name) and "provider" not in names and (seen - {"0"} or not table.is_whole):
            counts.append(FixColumn(index, _too_few))
    return found if any(_VALIDITY.fullmatch(names[column.index]) for column in found) else found + counts[:1]


def _validity(table: Table, index: int, name: str) -> FixColumn:
    """Where 2 and 3 mean a fix in so many dimensions, 1 means none. In NMEA's quality, 1 is a fix."""
    seen = set(table.sample(index))
    counts_dimensions = "3" in seen or ("mode" in name and (not table.is_whole or "2" in seen))
    words = _NO_WORDS | {"1"} if counts_dimensions and "qual" not in name else _NO_WORDS
    return FixColumn(index, lambda cell: squashed(cell.partition("(")[0].removesuffix(".0")) in words)


def _too_few(cell: str) -> bool:
    return bool(re.match(r"0?[012](?:\.0)?(?:$|[(/ ])", cell))
