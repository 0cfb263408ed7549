"""The one place where the bytes of a user's file become text.

Files are UTF-8, but Windows programs also save UTF-16 and their own code page. A library that guesses would take a
tenth of a node's memory, and could not follow a log whose encoding changes from one line to the next.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

# By its byte-order mark, or else by a zero beside each ASCII letter. The mark of UTF-32 starts like that of UTF-16.
_WIDE_ENCODINGS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"([^\0]\0){8}",
    "utf-16-be": rb"(\0[^\0]){8}",
}


def narrowed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """With no byte-order mark, and with UTF-16 and UTF-32 turned into UTF-8, so that it can be split into lines."""
    first = next(chunks, b"")
    if encoding := next((name for name, start in _WIDE_ENCODINGS.items() if re.match(start, first)), None):
        return (text.encode() for text in codecs.iterdecode(chain([first], chunks), encoding, errors="replace"))
    return chain([first.removeprefix(codecs.BOM_UTF8)], chunks)


def decode(raw: bytes, encoding: str | None = None) -> str:
    """Of bytes that are `narrowed`."""
    try:
        return raw.decode(encoding or "utf-8")
    except UnicodeError:
        return raw.decode(encoding or "cp1252", errors="replace")
