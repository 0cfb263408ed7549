"""Authentic HELLOs that wait for their key exchange, because more have come than the gateway can answer at once.

A node asks again after 2 s, and then takes only the answer to its latest HELLO. If a gateway answered them as they
came, and fell that far behind, all its work would be in vain. So it keeps reading, and a node's later HELLO takes the
place of its earlier one. Readings and statuses do not wait behind the queue.
"""

from collections import OrderedDict

from asconlink_common.protocol.handshake import Responder
from asconlink_gateway.link.peer import Peer

# So many key exchanges take some tens of milliseconds.
AT_ONCE = 200


class HelloQueue:
    """It holds at most one for each node."""

    def __init__(self) -> None:
        self._waiting = OrderedDict[Peer, tuple[Responder, bytes]]()
        self._is_busy = False

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def must_wait(self) -> bool:
        return self._is_busy or bool(self._waiting)

    def expect(self, frames: int) -> None:
        """So many have just been read, and any of them may be a HELLO."""
        self._is_busy = frames > AT_ONCE

    def add(self, peer: Peer, responder: Responder, secret: bytes) -> bool:
        """Return True if it has replaced one."""
        had_one = peer in self._waiting
        self._waiting[peer] = responder, secret
        return had_one

    def clear(self) -> None:
        self._waiting.clear()

    def take_some(self) -> list[tuple[Peer, tuple[Responder, bytes]]]:
        """Of the nodes that have waited longest."""
        return [self._waiting.popitem(last=False) for _ in range(min(len(self), AT_ONCE))]
