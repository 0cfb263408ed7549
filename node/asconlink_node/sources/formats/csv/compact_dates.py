"""Dates with no marks between their parts, such as 230914 or 14092023.

They look like any other number, so they count only under a heading that names a date. With hyphens put in, they are
read like other dates, and their order is settled in the same way.
"""

import re

from asconlink_node.sources.formats.csv.stamps import parse_stamp

_HEADING = re.compile(r"date|datum|yymmdd|ddmmyy|mmddyy|^(?:day|tag)$")
_STAMP_HEADING = re.compile(r"time|zeit|stamp|utc")
_COMPACT = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d(?!\d)|\d\d)(?:[T_ -]?(\d\d):?(\d\d)(?::?(\d\d(?:\.\d+)?))?(Z?))?")


def with_marks(text: str) -> str:
    """230914 gives 23-09-14, and 230914_1000 gives 23-09-14 10:00:00. Other text stays as it is."""
    if not (match := _COMPACT.fullmatch(text.zfill(len(text) + len(text) % 2) if text.isdecimal() else text)):
        return text
    first, middle, last, hour, minute, second, zone = match.groups()
    return f"{first:0>2}-{middle}-{last}" + (f" {hour}:{minute}:{second or '00'}{zone}" if hour else "")


def are_compact(texts: list[str], name: str, *, has_order: bool, is_asked_for: bool = False) -> bool:
    """Five digits are a spreadsheet's day, and ten a Unix time, unless something says otherwise."""
    is_spelt_out = bool(re.search("yymmdd|ddmmyy|mmddyy", name))
    if not (is_asked_for or _HEADING.search(name) or _STAMP_HEADING.search(name)):
        return False
    lengths = {len(text) if text.isdecimal() else 0 for text in texts}
    if not is_spelt_out and ((lengths <= {5} and not has_order) or lengths & {9, 10, 11, 13}):
        return False
    marked = [text for text in texts if (new := with_marks(text)) != text and parse_stamp(new)]
    if not (is_asked_for or _HEADING.search(name)):  # under "time", six digits are a time of day
        marked = [text for text in marked if len(text) > 10]
    return 10 * len(marked) >= 9 * len(texts) > 0 and 2 * sum(parse_stamp(text) is None for text in texts) > len(texts)
