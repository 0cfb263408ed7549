"""A queued reading, and its bytes on the card. Both tuples are stored by position."""

import zlib
from typing import NamedTuple

from asconlink_common.protocol import cbor


class Stamp(NamedTuple):
    """A reading's time and the clock behind it. `boot` is set while a later clock offset could still improve them."""

    clock: str
    time: int | None
    boot: str | None = None
    uptime_ms: int = 0


class Entry(NamedTuple):
    record_id: int
    content: bytes
    stamp: Stamp
    expendable: bool  # a sensor's reading, which gives way when the outbox is full
    live_location: bool
    real_location: bool

    def encode(self) -> bytes:
        return cbor.dumps([self.record_id, self.content, list(self.stamp), *self[3:]])


def decode_entry(encoded: object, checksum: object) -> Entry | None:
    """None if the card has garbled it."""
    if not (encoded and isinstance(encoded, bytes)) or zlib.crc32(encoded) != checksum:
        return None
    record_id, content, stamp, *flags = cbor.loads(encoded)
    return Entry(record_id, content, Stamp(*stamp), *flags)
