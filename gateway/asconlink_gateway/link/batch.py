"""What the authentic frames of one batch hold, sorted by where it goes.

A batch is all that the pacer has gathered. It is stored in one commit.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from asconlink_common.ciphers import UNPROTECTED_SUITE
from asconlink_common.protocol import cbor
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.commands import Result, decode_result
from asconlink_common.protocol.messages import PIECE, PROBE, READING, RESULT, STATUS, pack, unpack
from asconlink_common.protocol.packing import unpack_readings
from asconlink_common.protocol.pieces import Pieces
from asconlink_common.protocol.records import kind_of, spell_out_extras
from asconlink_common.protocol.status import Status, decode_status
from asconlink_gateway.link._fast_decode import fast_piece
from asconlink_gateway.link.admission import Opened
from asconlink_gateway.link.decode import decode_row, fast_decode
from asconlink_gateway.link.fast_status import fast_status
from asconlink_gateway.link.peer import Link
from asconlink_gateway.store.grouping import grouped
from asconlink_gateway.store.rows import NODE, Row
from asconlink_gateway.store.writer import UnreadableMessage


class Batch:
    __slots__ = ("answerable", "awaiting_commit", "pieces", "results", "rows", "statuses", "unreadable")

    def __init__(self, frames: Iterable[Opened], received: int) -> None:
        self.rows: list[Row] = []
        self.statuses: list[tuple[Link, Status, bytes]] = []  # as understood, and as it came
        self.results: list[tuple[str, Result]] = []  # each after its node
        self.unreadable: list[UnreadableMessage] = []
        # Each session's sequence numbers: of frames that need the disk, and of the others, such as probes.
        self.awaiting_commit: dict[Link, list[int]] = defaultdict(list)
        self.answerable: dict[Link, list[int]] = defaultdict(list)
        self.pieces: list[Link] = []  # for each frame that gets no ack, because more pieces are to come
        for frame in frames:
            link, plaintext = frame.link, frame.plaintext
            if rows := fast_decode(link.route.node, plaintext, received):
                self.rows += rows
            elif status := fast_status(plaintext):
                self.statuses.append((link, *status))
            else:
                self._add_frame(link, frame.sequence, plaintext, received)
                continue
            self.awaiting_commit[link].append(frame.sequence)
        # A broker takes the nodes in turn. The store is quicker if it visits each node's part of its indexes once.
        if len(self.rows) > len(self.awaiting_commit):
            self.rows = list(chain.from_iterable(grouped(self.rows, NODE).values()))

    def _add_frame(self, link: Link, sequence: int, plaintext: bytes, received: int) -> None:
        try:
            messages = [piece] if (piece := fast_piece(plaintext)) else unpack(plaintext)
            if len(messages) == 1 and messages[0][0] == PIECE:
                link.pieces = link.pieces or Pieces()
                if not (whole := link.pieces.add(sequence, messages[0])):
                    self.pieces.append(link)
                    return
                sequence, plaintext = whole
                if rows := fast_decode(link.route.node, plaintext, received):
                    self.rows += rows
                    self.awaiting_commit[link].append(sequence)
                    return
                messages = unpack(plaintext)
        except Unreadable:
            self.unreadable.append(UnreadableMessage(link.route.node, None, plaintext))
            self.awaiting_commit[link].append(sequence)
        else:
            (self.awaiting_commit if self._add(link, messages, received) else self.answerable)[link].append(sequence)

    def _add(self, link: Link, messages: list[list[Any]], received: int) -> bool:
        node, needs_the_disk = link.route.node, False
        unpack_readings(messages)
        spell_out_extras(messages)
        for message in messages:
            if message[0] == PROBE:
                continue
            needs_the_disk = True
            try:
                if message[0] == READING:
                    self.rows.append(decode_row(node, message, received))
                elif message[0] == STATUS:
                    self.statuses.append((link, decode_status(message), cbor.dumps(message)))
                elif message[0] == RESULT and link.session.suite != UNPROTECTED_SUITE:
                    self.results.append((node, decode_result(message)))
                else:  # a newer node may send its readings in it, and forgets them on the ack
                    raise Unreadable("type")
            except Unreadable:
                if message[0] != STATUS:  # the next one says the same
                    self.unreadable.append(
                        UnreadableMessage(node, kind_of(message), pack([cbor.dumps(message)], padded=False))
                    )
        return needs_the_disk
