"""Time zones, and placing a file's wall-clock times in one."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from asconlink_common.errors import BadInput
from asconlink_common.times import INSTANTS, to_instant
from asconlink_node.sources.formats.report import Report

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)
_HOUR = 3_600_000
# Hours east of Greenwich. CST, IST, BST and AST are not here, because each names several zones.
_ABBREVIATIONS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10},
    **{"JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def fixed_zone(text: str) -> tzinfo | None:
    """The zone of an offset or an abbreviation."""
    if text.upper() in _ABBREVIATIONS:
        return timezone(timedelta(hours=_ABBREVIATIONS[text.upper()]))
    if (match := _OFFSET.fullmatch(text)) and int(match[2]) <= 14:
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    return None


def named_zone(name: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        return None


def parse_zone(text: str) -> tzinfo:
    # The database goes first: its CET has a summer time.
    if zone := named_zone(text) or fixed_zone(text):
        return zone
    raise BadInput(f"unknown time zone {text!r}", "write a name such as Europe/Berlin, or an offset such as +01:00")


class Timeline:
    """Turns the times of one pass into instants. The order of rows tells the two halves of a repeated hour apart."""

    def __init__(self, zone: tzinfo | None, report: Report, named_by: str = "timezone=") -> None:
        self._zone, self._report = zone or UTC, report
        self._note = (
            f"times with no zone are read as {zone}, from {named_by}"
            if zone
            else "times with no zone are assumed to be UTC (set timezone= if they are local)"
        )
        self._last: int | None = None
        self._step = 1
        self._has_repeats = False

    def instant(self, moment: datetime) -> int:
        """Raise `BadInput` for a time that never was."""
        instant = to_instant(moment) if moment.tzinfo else self._place(moment)
        if instant not in INSTANTS:
            raise BadInput("the time is outside the years 1 to 9999")
        if instant == self._last:
            self._has_repeats = True
        elif self._last is not None:
            self._step = instant - self._last
        self._last = instant
        return instant

    def _place(self, moment: datetime) -> int:
        self._report.note(self._note)
        early = moment.replace(tzinfo=self._zone)
        first = to_instant(early)
        if isinstance(self._zone, timezone):
            return first
        second = to_instant(early.replace(fold=1))
        if first > second:
            raise BadInput(f"the time does not exist in {self._zone}, where clocks went forward")
        if first == second:
            return first
        self._report.note("clocks went back, so an hour came twice; its rows are placed by their order in the file")
        if self._last is None:
            return first
        # In an hourly log the same time twice means the next hour, unless the log repeats its times anyway.
        least = 1 if abs(self._step) >= _HOUR and not self._has_repeats else 0
        if self._step > 0:
            return first if first - self._last >= least else second
        return second if self._last - second >= least else first
