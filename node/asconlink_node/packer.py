"""Chooses the readings for the next frame: the newest location, then retries, then the oldest in the outbox."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from asconlink_common.protocol import messages
from asconlink_common.protocol.records import encode_record
from asconlink_node.outbox import Entry, Outbox
from asconlink_node.timekeeper import Timekeeper

# More than a frame can hold.
_BORROW = 128


class Load(NamedTuple):
    entries: dict[int, Entry]
    plaintext: bytes


class Packer:
    def __init__(self, outbox: Outbox, timekeeper: Timekeeper) -> None:
        self._outbox, self._timekeeper = outbox, timekeeper
        self._waiting: dict[int, Entry] = {}  # borrowed from the outbox, and in no frame
        self._newest_location = 0

    def next_load(self) -> Load | None:
        for place, entry in self._outbox.lend_newest_location().items():
            self._waiting[place], self._newest_location = entry, place
        if len(self._waiting) < _BORROW:
            self._waiting |= self._outbox.lend(_BORROW)

        records: dict[int, bytes] = {}
        room = messages.ROOM
        for place in chain(self._waiting.keys() & {self._newest_location}, self._waiting):
            if place not in records:
                record = self._encode(self._waiting[place])
                if len(record) > room:
                    break
                records[place], room = record, room - len(record)
        if not records:
            return None
        entries = {place: self._waiting.pop(place) for place in records}
        return Load(entries, messages.pack(list(records.values()), padded=True))

    def put_back(self, entries: dict[int, Entry]) -> None:
        """A late ack for an earlier frame may have settled some of them meanwhile."""
        self._waiting = {place: entry for place, entry in entries.items() if self._outbox.owes(place)} | self._waiting

    def acknowledge(self, places: Collection[int], now: float) -> None:
        self._outbox.acknowledge(places, now)
        for place in places:
            self._waiting.pop(place, None)

    def _encode(self, entry: Entry) -> bytes:
        stamp = self._timekeeper.settle(entry.stamp)
        return encode_record(entry.record_id, stamp.time, stamp.clock, entry.content)
