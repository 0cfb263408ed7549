"""A plaintext that is too long for one frame, such as a row of 200 columns, travels as pieces in consecutive frames.

The gateway acknowledges the last of those frames once it has stored the whole. If one is lost, all are sent again.
"""

from typing import Any

from asconlink_common.protocol import cbor, messages
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.limits import MAX_PIECES

_PIECE_SIZE = messages.ROOM - 9  # for the message's head
# What the messages of one plaintext may add up to.
MOST_ROOM = MAX_PIECES * _PIECE_SIZE - 4


def plaintexts(encoded: list[bytes]) -> list[bytes]:
    """The padded plaintext of each frame that these messages take."""
    if sum(map(len, encoded)) <= messages.ROOM:
        return [messages.pack(encoded, padded=True)]
    whole = messages.pack(encoded, padded=False)
    parts = [whole[start : start + _PIECE_SIZE] for start in range(0, len(whole), _PIECE_SIZE)]
    pieces = (cbor.dumps([messages.PIECE, index, len(parts), part]) for index, part in enumerate(parts))
    return [messages.pack([piece], padded=True) for piece in pieces]


class Pieces:
    """Those of one session that wait for the rest. The oldest give way, so they never take more than one whole."""

    def __init__(self) -> None:
        self._waiting: dict[range, dict[int, bytes]] = {}  # by the sequence numbers of the whole, then by index

    def add(self, sequence: int, message: list[Any]) -> tuple[int, bytes] | None:
        """If that completes a plaintext, return it after the sequence number to acknowledge."""
        match message:
            case [_, int(index), int(count), bytes(part), *_] if 0 <= index < count <= MAX_PIECES and index <= sequence:
                frames = range(sequence - index, sequence - index + count)
            case _:
                raise Unreadable("piece")
        parts = self._waiting.setdefault(frames, {})
        parts[index] = part
        if len(parts) == count:
            del self._waiting[frames]
            return frames[-1], b"".join(parts[index] for index in range(count))
        while sum(map(len, self._waiting.values())) > MAX_PIECES:
            del self._waiting[min(self._waiting, key=min)]
        return None
