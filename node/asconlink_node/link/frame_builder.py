"""Chooses the readings for the next frame: the newest location, then retries, then the oldest in the outbox.

A reading's time is settled only here, so that one that was sampled before the first WELCOME still gets the gateway's.
An older gateway gets the values that it understands. The reading then stays in the outbox, to be completed later.
Carried messages must be stored in order. So only one plaintext with any is under way, and it starts with the oldest.
"""

import logging
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from asconlink_common.protocol import messages, pieces
from asconlink_common.protocol.capabilities import THIS_GATEWAY, Capabilities
from asconlink_common.protocol.extras import KeyNumbers
from asconlink_common.protocol.packing import Packer
from asconlink_common.protocol.records import encode_record, is_message, shortened_content, understood_part
from asconlink_node.link.clock import NodeClock
from asconlink_node.outbox import Entry, Outbox

log = logging.getLogger(__name__)

# More than a frame can hold.
_BORROW = 128
# How often to borrow for one frame, while none of the readings is of use to the gateway.
_MOST_LOANS = 16
# A batch has room for so many times its first reading, which spells out the names that the others share.
_WIDE_BATCH = 4
# A batch that starts with a message has room for so many bytes. No more is borrowed while the others wait.
_MESSAGE_BATCH, _MOST_WAITING = 16 * messages.ROOM, 256 * 1024


class Contents(NamedTuple):
    entries: dict[int, Entry]
    messages: list[bytes]


NO_CONTENTS = Contents({}, [])


class FrameBuilder:
    def __init__(self, outbox: Outbox, clock: NodeClock) -> None:
        self._outbox, self._clock = outbox, clock
        self._waiting: dict[int, Entry] = {}  # borrowed from the outbox, and in no frame
        self._newest_location = 0
        self._messages_under_way: set[int] = set()
        self._gateway, self._is_gateway_older = THIS_GATEWAY, False

    @property
    def holds_some_back(self) -> bool:
        """After `next_frame` has given none: whether messages wait for the ack of those before them."""
        return bool(self._waiting)

    def meet(self, gateway: Capabilities) -> None:
        if gateway != self._gateway:
            self._gateway, self._is_gateway_older = gateway, not gateway.covers(THIS_GATEWAY)
            self._outbox.lend_kept_again()

    def next_frame(self, *, sparingly: bool = False, packed: bool = False, taken: int = 0) -> Contents | None:
        """`sparingly` is for a link that loses frames. It takes no more pieces than one reading needs.

        `taken` is how many of the frame's bytes another message needs.
        """
        if not (self._waiting or self._outbox.has_more_to_lend):
            return None
        self._borrow()
        records: dict[int, bytes] = {}
        room, keys = messages.ROOM - taken, KeyNumbers()
        packer = Packer() if packed and self._gateway.understands(messages.PACKED) else None
        for row_id in chain(self._waiting.keys() & {self._newest_location}, self._waiting):
            is_carried = is_message(self._waiting[row_id].content)
            if row_id not in records and not (is_carried and self._messages_under_way):
                record = self._encode(self._waiting[row_id], keys)
                record = packer.pack(record) if packer else record
                if not records and keys and self._gateway.understands(messages.PIECE):
                    room = min(max(room, len(record) * (1 if sparingly else _WIDE_BATCH)), pieces.MOST_ROOM - taken)
                if not records and is_carried:
                    room = max(len(record), room if sparingly else _MESSAGE_BATCH)
                if len(record) > room:
                    break
                records[row_id], room = record, room - len(record)
        if not records:
            return None
        entries = {row_id: self._waiting.pop(row_id) for row_id in records}
        self._messages_under_way.update(row_id for row_id, entry in entries.items() if is_message(entry.content))
        return Contents(entries, list(records.values()))

    def put_back(self, entries: dict[int, Entry]) -> None:
        """A late ack for an earlier frame may have settled some of them meanwhile."""
        self._messages_under_way.difference_update(entries)
        self._waiting = {
            row_id: entry for row_id, entry in entries.items() if self._outbox.owes(row_id)
        } | self._waiting

    def acknowledge(self, entries: Mapping[int, Entry], now: float) -> None:
        if self._is_gateway_older:
            self._keep([row_id for row_id, entry in entries.items() if self._content(entry) != entry.content])
        self._outbox.acknowledge(entries, now)
        self._messages_under_way.difference_update(entries)
        for row_id in entries:
            self._waiting.pop(row_id, None)

    def _borrow(self) -> None:
        for row_id, entry in self._outbox.lend_newest_location().items():
            self._waiting[row_id], self._newest_location = entry, row_id
        for _ in range(_MOST_LOANS):
            if len(self._waiting) < _BORROW and sum(len(e.content) for e in self._waiting.values()) < _MOST_WAITING:
                self._waiting |= self._outbox.lend(_BORROW)
            useless = self._is_gateway_older and [n for n, entry in self._waiting.items() if not self._content(entry)]
            if not useless:
                return
            self._keep(useless)

    def _keep(self, row_ids: list[int]) -> None:
        if row_ids and not self._outbox.keeps_some:
            log.warning(
                "the gateway is too old for extras, messages or some quantities; it gets the other values now, and"
                " the readings stay in the outbox to be completed; files wait once that is half full"
                " (hint: upgrade the gateway)"
            )
        self._outbox.keep(row_ids)
        for row_id in row_ids:
            self._waiting.pop(row_id, None)

    def _content(self, entry: Entry) -> bytes:
        return understood_part(entry.content, self._gateway) if self._is_gateway_older else entry.content

    def _encode(self, entry: Entry, keys: KeyNumbers) -> bytes:
        stamp = self._clock.settle(entry.stamp)
        return encode_record(entry.record_id, stamp.time, stamp.clock, shortened_content(self._content(entry), keys))
