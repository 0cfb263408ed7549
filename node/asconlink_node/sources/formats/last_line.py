"""A table's last line, when it has no line ending. `1013` that is cut after two digits is still a number.

JSON and NMEA need none of this, since a brace or a checksum shows where their lines end.
"""

import logging
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator

from asconlink_node.sources.formats.origin import Line, Origin
from asconlink_node.sources.formats.report import Report

# A logger that fills a buffer may leave half a line for hours.
_BEING_WRITTEN_FOR = 24 * 3600
_ROWS_COMPARED = 50
_CELL_END = re.compile(rb"[,;|\t ]+")
_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


def without_a_torn_one(lines: Iterable[Line], origin: Origin, report: Report) -> Iterator[Line]:
    """Many finished files lack the last line ending, so a file's line is held back only if it looks cut."""
    above: deque[Line] = deque(maxlen=_ROWS_COMPARED)
    for line in lines:
        if line.ended or not _ends_in_a_value(line.raw or b""):
            above.append(line)
            yield line
        elif not origin.regular:
            report.skip(line.number, "the pipe ended before the line did, so its last value may be cut short")
        elif time.time() - origin.modified > _BEING_WRITTEN_FOR:
            yield line
        elif (are_longer := _longer_than(line, above)) and all(are_longer):
            report.skip(line.number, "it has no line ending yet and looks cut short; if it is whole, add the ending")
        else:
            report.note(
                f"line {line.number} has no line ending, and is read as it stands"
                " (hint: if a logger is still writing it, follow=true waits for the rest)",
                logging.WARNING if any(are_longer) or not are_longer else logging.INFO,
            )
            yield line


def _ends_in_a_value(raw: bytes) -> bool:
    is_closed = raw.endswith(b'"') and raw.count(b'"') % 2 == 0
    return bool(raw.strip(b" \t\0\x1a")) and not is_closed and not raw.endswith(b"\x1a") and not raw.startswith(b"#")


def _longer_than(line: Line, above: Iterable[Line]) -> list[bool]:
    """For each row above, whether it has more cells, or a last cell that begins like this line's and goes on."""
    count, last = _shape(line.raw or b"")
    shapes = [_shape(row.raw) for row in above if row.raw and _has_values(row.raw)]
    return [width > count or (width == count and cell != last and cell.startswith(last)) for width, cell in shapes]


def _has_values(raw: bytes) -> bool:
    """Unlike a title or a header."""
    cells = [cell for cell in _CELL_END.split(raw) if cell]
    return 2 * sum(cell.lstrip(b'"-+')[:1].isdigit() for cell in cells) >= len(cells) > 0


def _shape(raw: bytes) -> tuple[int, bytes]:
    cells = _CELL_END.split(raw.rstrip(b"\0"))
    return len(cells), cells[-1].lstrip(b"-+").translate(_AS_ZEROS)
