"""Chooses the readings for the next frame: the newest location, then retries, then the oldest in the outbox.

A reading's time is settled only here, so that one that was sampled before the first WELCOME still gets the gateway's.
"""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from asconlink_common.protocol import messages
from asconlink_common.protocol.records import encode_record
from asconlink_node.link.clock import NodeClock
from asconlink_node.outbox import Entry, Outbox

# More than a frame can hold.
_BORROW = 128


class Contents(NamedTuple):
    entries: dict[int, Entry]
    plaintext: bytes


class FrameBuilder:
    def __init__(self, outbox: Outbox, clock: NodeClock) -> None:
        self._outbox, self._clock = outbox, clock
        self._waiting: dict[int, Entry] = {}  # borrowed from the outbox, and in no frame
        self._newest_location = 0

    def next_frame(self) -> Contents | None:
        for row_id, entry in self._outbox.lend_newest_location().items():
            self._waiting[row_id], self._newest_location = entry, row_id
        if len(self._waiting) < _BORROW:
            self._waiting |= self._outbox.lend(_BORROW)

        records: dict[int, bytes] = {}
        room = messages.ROOM
        for row_id in chain(self._waiting.keys() & {self._newest_location}, self._waiting):
            if row_id not in records:
                record = self._encode(self._waiting[row_id])
                if len(record) > room:
                    break
                records[row_id], room = record, room - len(record)
        if not records:
            return None
        entries = {row_id: self._waiting.pop(row_id) for row_id in records}
        return Contents(entries, messages.pack(list(records.values()), padded=True))

    def put_back(self, entries: dict[int, Entry]) -> None:
        """A late ack for an earlier frame may have settled some of them meanwhile."""
        self._waiting = {
            row_id: entry for row_id, entry in entries.items() if self._outbox.owes(row_id)
        } | self._waiting

    def acknowledge(self, row_ids: Collection[int], now: float) -> None:
        self._outbox.acknowledge(row_ids, now)
        for row_id in row_ids:
            self._waiting.pop(row_id, None)

    def _encode(self, entry: Entry) -> bytes:
        stamp = self._clock.settle(entry.stamp)
        return encode_record(entry.record_id, stamp.time, stamp.clock, entry.content)
