"""Dates and times of day as tables write them."""

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = (
    *("january januar jaenner", "february februar", "march maerz märz mrz", "april", "may mai", "june juni"),
    *("july juli", "august", "september", "october oktober", "november", "december dezember"),
)
_WEEKDAY = re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*|mo|di|mi|do|fr|sa|so)\b", re.I)
_ZONE = r"(?P<zone>(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[Zz]|[A-Z]{3,4})"
_CLOCK = re.compile(
    r"(?:^|(?<=[\sT_,-]))(?P<hour>\d\d?)"
    r"(?:(?=\s?[AaPp]\.?[Mm])|:(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)"
    rf"\s?(?:(?P<half>[AaPp])\.?(?:[Mm]\.?)?(?![A-Za-z])|Uhr)?\s?{_ZONE}?(?: UTC| \([\w ]+\))?(?=$|[\s,])"
)
# As in a file's name, or with no marks at all. These are told from a date only by following one.
_ODD_CLOCK = re.compile(
    r"(?P<date>(?:19|20)\d{6}(?=[T_ :-]?\d\d)|\d+[-./]\d+[-./]\d+(?=[T_ -]))[T_ :-]?"
    rf"(?P<hour>\d\d)(?:[-.:h]?(?P<minute>\d\d)(?:[-.:]?(?P<second>\d\d(?:\.\d+)?))?)?(?P<half>) ?{_ZONE}?"
)
_NUMERIC_DATE = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?", re.ASCII)
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")


class Day(NamedTuple):
    """The dates that a text can mean, by the order of its parts. `mark` is what stood between them."""

    readings: dict[str, date]
    mark: str = ""
    is_settled: bool = True

    @property
    def dates(self) -> set[date | None]:
        return set(self.readings.values())


class Stamp(NamedTuple):
    day: Day | None
    clock: timedelta | None
    zone: str | None = None


def parse_stamp(text: str) -> Stamp | None:
    """A date, a time of day, or both. 24:00 is the end of the day."""
    if len(text) > 80:
        return None
    if match := _CLOCK.search(text):
        rest = f"{text[: match.start()].removesuffix('T')} {text[match.end() :]}".strip(" ,_-").removesuffix(" at")
    elif match := _ODD_CLOCK.fullmatch(text):
        rest = match["date"]
    else:
        day = _parse_day(text)
        return Stamp(day, None) if day else None
    hour, minute, second = int(match["hour"]), int(match["minute"] or 0), match["second"] or "0"
    if match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if match["half"] in "Pp" else 0)
    seconds = float(second.replace(",", "."))
    clock, day = timedelta(seconds=hour * 3600 + minute * 60 + seconds), _parse_day(rest)
    if minute > 59 or seconds >= 61 or (hour >= 24 and clock > timedelta(days=1)) or (rest and not day):
        return None
    return Stamp(day, clock, match["zone"])


@lru_cache(maxsize=64)
def _parse_day(text: str) -> Day | None:
    if weekday := _WEEKDAY.match(text):
        text = text[weekday.end() :].lstrip(" ,.")
    if match := _COMPACT_DATE.fullmatch(text):
        return _day(match.groups(), ["ymd"])
    if match := _NUMERIC_DATE.fullmatch(text):
        first, mark, middle, last = match.groups()
        orders = ["ymd"] if len(first) == 4 else ["dmy", "mdy"] if len(last) == 4 else list(ORDERS)
        return _day((first, middle, last), orders, mark)
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text.lower()))
    months = [_month(part) for part in parts]
    if len(parts) != 3 or not (months[0] or months[1]):
        return None
    order = "mdy" if months[0] else "ymd" if len(parts[0]) == 4 else "dmy"
    return _day(tuple(str(month or part) for month, part in zip(months, parts, strict=True)), [order])


def _month(word: str) -> int | None:
    for number, names in enumerate(_MONTH_NAMES, 1):
        if len(word) >= 3 and any(name.startswith(word) for name in names.split()):
            return number
    return None


def _day(parts: tuple[str, ...], orders: list[str], mark: str = "") -> Day | None:
    readings = {}
    for order in orders:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        try:
            century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as POSIX has it
            if len(year) in (2, 4):
                readings[order] = date(century + int(year), int(month), int(day))
        except (ValueError, OverflowError):
            continue
    return Day(readings, mark, is_settled=len(orders) == 1) if readings else None
