"""Units as text. An extra keeps its unit as written, so all that matters is whether some text is one."""

import re
import unicodedata
from functools import lru_cache

from asconlink_common.extras import MAX_UNIT_BYTES

_SYMBOL = r"(?:[kmuμnchdMG]?(?:m|g|s|l|L|S|V|A|W|Wh|Ah|J|N|Pa|Hz|bar|mol|lx|Ω|[Oo]hms?|T|Sv|Bq|cd|B))"
_NAME = (
    r"(?i:%(?: ?(?:rh|vol|vwc))?|vol%|‰|[°º] ?[cfk]?|deg(?:rees?)?[ _]?[cfkt]?|grad|celsius|fahrenheit|kelvin"
    r"|pp[mbt]v?|db[ma]?|lux|mb|hpa|kpa|cb|psi|atm|(?:in|mm) ?hg|in|inch(?:es)?|ft|feet|mi|miles?|nm|mph|kph|kmh"
    r"|kts?|kn|knots?|fpm|(?:milli|centi|kilo)?(?:met(?:er|re)|volt|amp|watt)s?|sec(?:ond)?s?|min(?:ute)?s?|hrs?"
    r"|hours?|days?|rpm|rad|ntu|psu|gals?|gph|lbs?|percent|pct|fraction|tenths|oktas?|counts?|unitless|[cfkhwv]|m[va])"
)
_FACTOR = rf"(?:{_SYMBOL}|{_NAME})(?:(?:\^|\*\*)?[-\u2212]?[123])?"
_DATUM = r"(?: (?:msl|agl|wgs|[Bb]aro))?"
_UNIT = re.compile(rf"(?:0[.,]0*1 ?|1/10 ?|[1#]?/)?{_FACTOR}(?:(?: ?[/·*.] ?| | per ){_FACTOR}){{0,3}}{_DATUM}")
# What a row of units has under the time and the record's number.
_TIME_FORMAT = re.compile(r"TS|RN|UTC|(?i:yr|mo|dy|mn|[ymdhs]{2,4}(?:[-/.: T]+[ymdhs]{2,4})+|yy+mmdd|hhmm(?:ss)?)")
_IN_HEADING = re.compile(r"\[([^\]]+)\]|\(([^()]+)\)|(?:, | - | in | / )([^,()]+?)(?= \(|$)")
# A letter at the end of a name, as in phase_A or temp_h, is too often no unit.
_AT_THE_END = re.compile(r"[_ ](%|°[CF]|[mk]?V|mA|k?Wh?|[hk]Pa|mbar|pp[mb]|dBm?|lux|k?Hz|[^\W_]+/[\w^]+)$")
_IN_FRONT = re.compile(r"^(\S*[/°%]\S*) ")


@lru_cache(maxsize=256)
def is_unit(text: str) -> bool:
    return len(text.encode()) <= MAX_UNIT_BYTES and bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text)))


def bare(cell: str) -> str:
    """A cell of a row of units, without its brackets. Empty if it names no unit."""
    text = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else cell
    return text if text.strip("-") and not _TIME_FORMAT.fullmatch(text) else ""


def is_unit_row(cells: list[str]) -> bool:
    filled = [text for text in map(bare, cells) if text]
    units = sum(map(is_unit, filled))
    return 2 * units > len(filled) or (cells[:2] == ["TS", "RN"])


def unit_in_heading(heading: str) -> str | None:
    heading = heading.replace("\uff08", "(").replace("\uff09", ")")
    found = [text for match in _IN_HEADING.finditer(heading) for text in match.groups() if text]
    found += _AT_THE_END.findall(heading) + _IN_FRONT.findall(heading)
    return next((text.strip() for text in found if is_unit(text.strip())), None)
