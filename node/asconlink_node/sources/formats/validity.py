"""How a logger shows that the position beside it is no fix."""

import re
from collections.abc import Mapping
from functools import lru_cache

NO_FIX = "the receiver has no fix"
AT_ZERO = "a position of exactly 0, 0 is no fix"

_PREFIX = r"(?:gps|gnss)?"
_MARK = re.compile(_PREFIX + r"(?:(?:has|is)?(?:fix|valid)|fix(?:ok|valid|status|quality)|validfix|validity)")
# These count dimensions, as NMEA's GSA does: 1 is no fix.
_DIMENSIONS = re.compile(_PREFIX + r"fix(?:type|mode)|gpsmode")
# These may be about anything, so only words that speak of a fix count.
_GENERAL = re.compile(_PREFIX + r"(?:status|mode|quality)")
_NO_FIX_WORDS = ("nofix", "void", "v", "invalid")
_DENIALS = (*_NO_FIX_WORDS, "0", "false", "no", "n", "none")


def is_at_zero(values: Mapping[str, float]) -> bool:
    """Many receivers fill in zeros until their first fix."""
    return values.get("lat") == 0 and values.get("lon") == 0


def is_validity_mark(name: str) -> bool:
    return "false" in _no_fix_words(name)


def says_no_fix(name: str, value: object) -> bool:
    if not (words := _no_fix_words(name)) or value in (None, ""):
        return False
    return _bare(str(value).removesuffix(".0")) in words


@lru_cache(maxsize=256)
def _no_fix_words(name: str) -> tuple[str, ...]:
    if _MARK.fullmatch(_bare(name)):
        return _DENIALS
    if _DIMENSIONS.fullmatch(_bare(name)):
        return (*_DENIALS, "1")
    return _NO_FIX_WORDS if _GENERAL.fullmatch(_bare(name)) else ()


def _bare(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())
