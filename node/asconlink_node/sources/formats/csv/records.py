"""From lines to cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from asconlink_common.text import decode
from asconlink_node.sources.formats.csv.numbers import split_number, tidied
from asconlink_node.sources.formats.csv.stamps import parse_stamp
from asconlink_node.sources.formats.origin import MAX_LINE_BYTES, Line

SPACE = " "
MAX_ROW_LINES = 20
MAX_COLUMNS = 500
_PADDING = " \t\xa0\0\x1a\ufeff\u200b"
_LINE_BREAK_TAG = re.compile(r"<br ?/?>$")  # Weather Underground's downloads were also web pages
# Where spaces part the cells, these still belong together: quoted text, a date and its time, a name and its unit.
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^)\]]*[)\]])?)')
_DATE_AND_CLOCK = re.compile(r"\d+[-./]\d+[-./]\d+ \d\d?:\d\d\S*")


class Record(NamedTuple):
    """A row, under its first line. `cells` is None past the limits. A comment's cells have no # in front."""

    line: Line
    cells: list[str] | None
    is_comment: bool = False


def text_of(raw: bytes, encoding: str | None) -> str:
    """Line by line, since a log that several programs wrote to may have several encodings."""
    return decode(raw, encoding).lstrip("\0\ufeff")


def records(lines: Iterable[Line], separator: str, encoding: str | None) -> Iterator[Record]:
    """Rows with nothing in them are left out."""
    source = iter(lines)
    ahead: deque[Line] = deque()
    while line := (ahead.popleft() if ahead else next(source, None)):
        if line.raw is None:
            yield Record(line, None)
            continue
        text = _LINE_BREAK_TAG.sub("", text_of(line.raw, encoding))
        if is_comment := text.lstrip(' "').startswith(("#", "//")):
            text = text.lstrip(" #/")
        elif text.count('"') % 2 and re.search(rf'(?:^|{re.escape(separator)}) *"', text):
            text = _closed(text, ahead, source, separator, encoding)
        cells = split(text, separator)
        if any(cells):
            yield Record(line, None if any(cells[MAX_COLUMNS:]) else cells[:MAX_COLUMNS], is_comment)


def split(text: str, separator: str) -> list[str]:
    if separator == SPACE:
        cells = [quoted or bare for quoted, bare in _SPACED_CELL.findall(text)]
    elif '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(separator)
    return [cell.strip(_PADDING) for cell in cells]


def with_joined_stamp(cells: list[str]) -> list[str]:
    """The cells of a row that spaces part, where one heading stands over both the date and the time."""
    for index in range(len(cells) - 1):
        if _DATE_AND_CLOCK.fullmatch(stamp := f"{cells[index]} {cells[index + 1]}"):
            return [*cells[:index], stamp, *cells[index + 2 :]]
    return cells


def count_values(cells: Iterable[str]) -> int:
    """How many cells are numbers, dates or times, and so not headings."""
    return sum(map(_is_value, cells))


def _is_value(cell: str) -> bool:
    number = split_number(tidied(cell))
    return len(number[1]) <= 4 if number else any(map(str.isdigit, cell)) and parse_stamp(cell) is not None


def _closed(text: str, ahead: deque[Line], source: Iterator[Line], separator: str, encoding: str | None) -> str:
    """The row with the lines that its open quote runs over. A stray quote must not swallow the rows behind it."""
    joined = text
    for index in range(MAX_ROW_LINES - 1):
        if index == len(ahead):
            if not (line := next(source, None)):
                break
            ahead.append(line)
        if (raw := ahead[index].raw) is None or len(joined) + len(raw) > MAX_LINE_BYTES:
            break
        more = text_of(raw, encoding)
        if count_values(split(more.partition('"')[0], separator)) >= 2:
            break
        joined += " " + more
        if joined.count('"') % 2 == 0:
            for _ in range(index + 1):
                ahead.popleft()
            return joined
    return text
