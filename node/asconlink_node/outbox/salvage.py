"""Finds the readings in a damaged outbox, without SQLite.

It searches the bytes of the file and of its log for anything that looks like a row of the table `readings`
(sqlite.org/fileformat.html, "Record Format"). Each entry has a checksum of its own, so what is found is right, and
damage costs only the rows that it touches. A row is found once for each copy of its page, also after its removal.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from asconlink_node.outbox.entry import Entry, decode_entry

# The header of a row: its size, then the types of the row id, two flags, the boot, the entry and the checksum.
_HEADER = re.compile(rb"(?=([\x07\x08]\x00[\x08\x09]{2}([\x00\x0d-\x7f])([\x80-\xff]?[\x00-\x7f])([\x01-\x05])))")
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6}
_BLOCK = 4096  # no row is longer, and a card fails by the block


def rows_in(path: Path, *, skip_unreadable: bool) -> Iterator[tuple[int, Entry]]:
    """Raise `OSError` for a block that cannot be read, unless it is to be skipped."""
    for part in (path, Path(f"{path}-wal")):
        before = block = b""
        for following in _blocks(part, skip_unreadable) if part.exists() else ():
            data = before + block + following
            for match in _HEADER.finditer(data, len(before)):
                if match.start() >= len(before) + len(block):
                    break
                if row := _row(data, match):
                    yield row
            before, block = block, following


def _blocks(path: Path, skip_unreadable: bool) -> Iterator[bytes]:
    """With an empty one at the end."""
    with path.open("rb", buffering=0) as file:
        for offset in range(0, path.stat().st_size, _BLOCK):
            try:
                yield os.pread(file.fileno(), _BLOCK, offset)
            except OSError:
                if not skip_unreadable:
                    raise
                yield bytes(_BLOCK)
    yield b""


def _row(data: bytes, header: re.Match[bytes]) -> tuple[int, Entry] | None:
    boot_type, entry_type, checksum_type = (_varint(part) for part in header.groups()[1:])
    start = header.end(1) + max(boot_type - 13, 0) // 2
    middle = start + (entry_type - 12) // 2
    end = middle + _INTEGER_SIZES[checksum_type]
    if not (entry := decode_entry(data[start:middle], int.from_bytes(data[middle:end]))):
        return None
    # Before the header stand the row's length and its id. Only a number's last byte is below 0x80.
    lead = re.search(rb"[\x80-\xff]*[\x00-\x7f]\Z", data[max(header.start() - 9, 0) : header.start()])
    return (_varint(lead[0]), entry) if lead else None


def _varint(encoded: bytes) -> int:
    number = 0
    for byte in encoded:
        number = number << 7 | byte & 0x7F
    return number
