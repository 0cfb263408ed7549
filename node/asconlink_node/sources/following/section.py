"""A stretch of a followed file that one reader reads: all of it, unless a table's header changes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Literal

from asconlink_common.errors import BadInput
from asconlink_node.sources.formats import open_file
from asconlink_node.sources.formats.origin import STDIN, Line, Origin
from asconlink_node.sources.formats.reader import FileSource, Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.spec import SourceSpec

# In a finished file, these give a fix when the next one begins. Read like a pipe, they give it at once.
_READ_LIKE_A_PIPE = ("nmea", "gpsd")
_ENDS_IN_A_CHECKSUM = re.compile(rb"\$[^$*]+\*[0-9A-Fa-f]{2}\Z")


class NoRowsYet(Exception):
    pass


class TooShort(BadInput):
    """Later rows may settle it."""


class GivenLines(Origin):
    """Some lines of a file, in place of the file."""

    def __init__(self, label: str, lines: Callable[[], Iterable[Line]]) -> None:
        super().__init__(STDIN)
        self.label, self.regular, self.grows, self.given = label, True, True, lines

    def chunks(self) -> Iterator[bytes]:
        return (line.raw + b"\n" for line in self.given() if line.raw is not None)

    def lines(self) -> Iterator[Line]:
        return iter(self.given())


class Section:
    """Make one, `settle` it, and then ask for its `rows`."""

    first_line = 0  # the header is above it
    header = ""  # its lines, with each byte as one character
    held_back: str | None = None  # why its last row has not been given yet

    def __init__(self, reader: FileSource, label: str, head: list[Line]) -> None:
        self._reader, self._head = reader, head
        self._origin = GivenLines(label, lambda: self._head)
        self._origin.regular = reader.TYPE not in _READ_LIKE_A_PIPE

    def settle(self, later: list[Line]) -> None:
        """Choose how to read, from the first lines and some `later` ones. Raises `BadInput`."""
        self._reader.move_to(self._origin)

    def ends_within(self, later: list[Line]) -> bool:
        """Whether the next section begins among the first lines or the `later` ones."""
        return False

    def role_of(self, line: Line) -> Literal["row", "remark", "header"]:
        return "row"

    def fills_a_column(self, line: Line) -> bool:
        """Whether it has a number under a known heading that had none when the section was settled."""
        return False

    def rows(self, lines: Iterator[Line], report: Report) -> Iterator[Row]:
        self._origin.given = lambda: lines
        return self._reader.rows(report)


def new_reader(spec: SourceSpec) -> FileSource:
    """One that has checked its options, and has no lines yet."""
    if spec.type == "gpx":
        raise BadInput(
            f"{spec.where} is GPX, which cannot be followed: a recorder writes its closing tags anew",
            "send it without follow=true, or follow an NMEA or CSV log",
        )
    reader = open_file(replace(spec, where=STDIN))
    assert isinstance(reader, FileSource)
    return reader


def shows_its_end(line: Line) -> bool:
    """Whether a line with no ending is whole all the same. A table's row never shows that."""
    raw = (line.raw or b"").strip()
    if not raw.endswith(b"}"):
        return bool(_ENDS_IN_A_CHECKSUM.search(raw))
    try:
        return raw.count(b"{") > 0 and isinstance(json.loads(raw[raw.index(b"{") :]), dict)
    except (ValueError, RecursionError):
        return False
