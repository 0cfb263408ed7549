"""The frames that await an ack: how many there may be, and when one counts as lost.

The timeout follows the measured round trip as in RFC 6298. A retry is a new frame, so every ack
names one sending and is a clean sample. Three rules keep an overloaded gateway delivering: a late
ack still counts, a timeout doubles the next one, and it shrinks the window to one frame. A fourth keeps
it fair: a slow ack shrinks the window too. Otherwise the nodes that came first would lengthen the
queue until no other node's handshake got through it in time.
"""

import math
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from asconlink_common.protocol.limits import MAX_IN_FLIGHT

Payload = TypeVar("Payload")

_MIN_TIMEOUT, _MAX_TIMEOUT = 1.0, 30.0
_CONGESTED = 1.0
# Each further piece may take so long to get through, or a slow link would send a large message again and again.
_TIME_PER_PIECE = 0.1
_FIRST_WINDOW = 4
_MAX_WINDOW = MAX_IN_FLIGHT - 1  # the last place is kept for a status
_MAX_OVERDUE = 4 * MAX_IN_FLIGHT


class SentFrame(NamedTuple, Generic[Payload]):
    sent_at: float
    payload: Payload
    frames: int  # more than one for pieces, which go by the last one's sequence number


class SendWindow(Generic[Payload]):
    def __init__(self, shortest_timeout: float = _MIN_TIMEOUT) -> None:
        self.timeouts_in_a_row = 0
        self._size = _FIRST_WINDOW
        self._timeout = self._shortest_timeout = shortest_timeout
        self._mean = self._deviation = 0.0
        self._in_flight: dict[int, SentFrame[Payload]] = {}
        self._overdue: dict[int, SentFrame[Payload]] = {}
        self._further_pieces = 0  # of those in flight

    @property
    def has_room(self) -> bool:
        return len(self._in_flight) + self._further_pieces < self._size

    @property
    def is_empty(self) -> bool:
        return not self._in_flight

    @property
    def deadline(self) -> float:
        """When the oldest frame will count as lost."""
        return next(iter(self._in_flight.values())).sent_at + self._patience if self._in_flight else math.inf

    @property
    def _patience(self) -> float:
        return self._timeout + _TIME_PER_PIECE * self._further_pieces

    def add(self, sequence: int, payload: Payload, now: float, frames: int = 1) -> None:
        self._in_flight[sequence] = SentFrame(now, payload, frames)
        self._further_pieces += frames - 1

    def acknowledge(self, ranges: list[range], now: float) -> list[SentFrame[Payload]]:
        """Take an ack, and return the frames that it is the first to name."""
        acknowledged = [self._overdue.pop(sequence) for sequence in _named(self._overdue, ranges)]
        acknowledged += map(self._take, _named(self._in_flight, ranges))
        if acknowledged:
            self.timeouts_in_a_row = 0
            round_trip = now - acknowledged[0].sent_at
            change = len(acknowledged) if round_trip < _CONGESTED else -len(acknowledged)
            self._size = min(max(self._size + change, 1), _MAX_WINDOW)
            self._measure(round_trip)
        return acknowledged

    def expire(self, now: float) -> list[Payload]:
        """Return the payload that must be sent again."""
        if now < self.deadline:
            return []
        patience = self._patience
        late = [sequence for sequence, frame in self._in_flight.items() if frame.sent_at + patience <= now]
        lost = {sequence: self._take(sequence) for sequence in late}
        self._overdue = dict([*self._overdue.items(), *lost.items()][-_MAX_OVERDUE:])
        self.timeouts_in_a_row += 1
        self._timeout = min(2 * self._timeout, _MAX_TIMEOUT)
        self._size = 1
        return [frame.payload for frame in lost.values()]

    def give_up(self) -> list[Payload]:
        """The connection is gone, and with it all that was in flight. That says nothing about the gateway."""
        lost = [frame.payload for frame in self._in_flight.values()]
        self._in_flight.clear()
        self._further_pieces = self.timeouts_in_a_row = 0
        return lost

    def restart(self, handshake_time: float) -> list[Payload]:
        """Begin a new session, whose handshake is its first sample. Return the payload that was still in flight."""
        self._overdue, self._mean = {}, 0.0
        self._measure(handshake_time)
        return self.give_up()

    def _take(self, sequence: int) -> SentFrame[Payload]:
        frame = self._in_flight.pop(sequence)
        self._further_pieces -= frame.frames - 1
        return frame

    def _measure(self, round_trip: float) -> None:
        if self._mean:
            self._deviation += (abs(self._mean - round_trip) - self._deviation) / 4
            self._mean += (round_trip - self._mean) / 8
        else:
            self._mean, self._deviation = round_trip, round_trip / 2
        # On a very steady link the deviation dies away, and the least jitter would look like a loss.
        margin = max(4 * self._deviation, self._mean / 2)
        self._timeout = min(max(self._mean + margin, self._shortest_timeout), _MAX_TIMEOUT)


def _named(sequences: Iterable[int], ranges: list[range]) -> dict[int, None]:
    """In their own order, and each once."""
    return {sequence: None for sequence in sequences for named in ranges if sequence in named}
