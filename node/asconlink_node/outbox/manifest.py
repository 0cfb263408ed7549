"""A small file beside the outbox that says what the outbox should hold.

A file cannot tell what it has lost: SQLite takes a log with one wrong bit for one that ends there. With the manifest,
such a loss is noticed and counted. It is written after each commit, so it never claims too much. It is written in
place and seldom flushed, which spares the card: one that is a little old does no harm.
"""

import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asconlink_common.errors import too_new
from asconlink_node.outbox.metadata import Notes

_VERSION = 1
_SIZE = 4096


class Manifest(NamedTuple):
    removals: int = 0  # how many commits have removed rows. Between two of them, `last` only rises
    rows: int = 0
    first: int = 0
    last: int = 0
    gone: Sequence[int] = ()  # the newest of the rows that were removed out of turn
    highest_ever: int = 0  # no row id is used twice, so a removed row's remains cannot pass for a queued one
    notes: Notes = {}  # noqa: RUF012 (it is never changed)
    closed: bool = True  # the last process stopped cleanly, and left no log

    def may_hold(self, row_id: int) -> bool:
        return row_id > self.highest_ever or (self.first <= row_id <= self.last and row_id not in self.gone)


def read_manifest(path: Path) -> Manifest | None:
    """None if it is missing or garbled."""
    try:
        fields = json.loads(zlib.decompressobj().decompress(path.read_bytes()))  # zlib brings a checksum
    except (OSError, ValueError, zlib.error):
        return None
    if (version := fields.pop("version")) > _VERSION:
        raise too_new(str(path), version, _VERSION)
    return Manifest(**fields)


def write_manifest(path: Path, manifest: Manifest, *, flush: bool) -> bool:
    """Return whether that worked. The outbox can do without it."""
    packer = zlib.compressobj(wbits=10, memLevel=2)  # the defaults take a third of a megabyte
    content = packer.compress(json.dumps({"version": _VERSION, **manifest._asdict()}).encode()) + packer.flush()
    with suppress(OSError), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
        written = file.write(content.ljust(_SIZE, b"\0"))
        if flush:
            os.fsync(file.fileno())
        return written >= len(content)
    return False
