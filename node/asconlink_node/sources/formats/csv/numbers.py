"""Numbers as tables write them: with either decimal mark, grouped digits, a unit behind, or a mark for none."""

import re

# Numbers that stand for "not measured", whatever the quantity.
MARKS = frozenset({-999, -999.9, -9999, -9999.9, -99999, -9900, -32768, -6999, -7999, -888.88, -888.9})

_BLANK = re.compile(r"[-.,*/?_ ]*|#?n/?a|-?nan|null|none|nil|mm?|t|missing|[-.]+ ?[^\d]+", re.IGNORECASE)
_NUMBER = re.compile(
    r"([+-]?(?:\d(?:[\d.,' ]*\d)?\.?|[.,]\d+)(?:[eE][+-]?\d+)?) ?([^\d\s.,:;|/+-][^\d,;|]*)?", re.ASCII
)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# Typeset minus signs, spaces and apostrophes, and full-width characters.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2212\u2013\u2014", "-")
    | dict.fromkeys("\xa0\u2009\u202f", " ")
    | {"\u2019": "'"}
    | {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)}
)
_ANGLE = re.compile(
    r"([NSEWO-]?) ?(\d+(?:[.,]\d+)?) ?[°º]? ?(?:(?<=[°º ])(\d+(?:[.,]\d+)?) ?['\u2032]? ?)?"
    r"(?:(?<=['\u2032 ])(\d+(?:[.,]\d+)?) ?(?:\"|''|\u2033)? ?)?([NSEWO]?)"
)
_POINTS = ("N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW")
_COMPASS = {point: index * 22.5 for index, point in enumerate(_POINTS)}
_COMPASS |= {"NORTH": 0, "EAST": 90, "SOUTH": 180, "WEST": 270}


def tidied(cell: str) -> str:
    """A spreadsheet's apostrophe in front only says that the cell is text."""
    return (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).removeprefix("'")


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(text))


def split_number(text: str) -> tuple[str, str] | None:
    """The digits, and whatever stands behind them."""
    match = _NUMBER.fullmatch(text)
    return (match[1], match[2] or "") if match else None


def reads_two_ways(digits: str) -> bool:
    """1,013 and 1.013 may each be about one or about a thousand."""
    return bool(_TWO_WAYS.fullmatch(digits))


def decimal_mark_of(digits: str) -> str | None:
    """The decimal mark, where the number itself shows it."""
    marks = re.findall(r"[.,]", digits)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 and not reads_two_ways(digits) else None


def plain_digits(digits: str, decimal: str | None) -> str:
    """With a decimal point and no groups. `decimal` matters only to a number that reads two ways."""
    is_fraction = reads_two_ways(digits) and (decimal is None or decimal in digits)
    if not is_fraction and (match := _GROUPED.fullmatch(digits)):
        return match[1].replace(match[2], "") + (f".{match[3]}" if match[3] else "")
    return digits.replace(",", ".")


def to_float(digits: str, decimal: str | None) -> float:
    """Raises ValueError."""
    return float(plain_digits(digits, decimal))


def coordinate(text: str, sides: str) -> float | None:
    """Degrees, perhaps with minutes, seconds and one of `sides`, which is NS or EW."""
    if not (match := _ANGLE.fullmatch(text)) or (match[1] and match[5]):
        return None
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.group(2, 3, 4))
    side = (match[1] or match[5]).replace("O", "E")
    if minutes >= 60 or seconds >= 60 or side not in sides + "-":
        return None
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if side in ("-", sides[1]) else 1)


def compass_point(text: str) -> float | None:
    """In English, or in German, where O is east."""
    return _COMPASS.get(text.upper(), _COMPASS.get(text.upper().replace("O", "E")))
