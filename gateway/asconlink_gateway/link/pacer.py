"""Decides when the frames that have been opened are committed.

A commit costs as much as a hundred readings, so on a busy site frames wait for each other. A commit follows the one
before by at least an interval, which grows with the number of nodes that are talking. For a lone node it is zero, and a
frame that comes after a quiet spell never waits. Nor does a backlog, whose node can send no more until its acks come.
"""

import math
from collections.abc import Sequence

from asconlink_gateway.link.admission import Opened
from asconlink_gateway.link.peer import Link

# A node writes a reading to its own card after 0.6 s without an ack, and sends it again after 1 s.
LONGEST_INTERVAL = 0.5
# Each further node that was heard in the last second adds 1 ms to the interval up to 200 ms, and then less, up to 400.
_INTERVAL_PER_NODE, _MANY_NODES = 0.001, 201
_INTERVAL_PER_NODE_OF_MANY, _MOST_NODES = 0.0002, 1201
_READS_PER_INTERVAL, _SHORTEST_REST, _LONGEST_REST = 5, 0.002, 0.05
_FULL_BATCH = 3000
# Two plaintexts of this size from one session show a backlog. A single reading or status is smaller.
_LARGE = 320


class Pacer:
    """`interval` replaces the one that follows the load."""

    def __init__(self, interval: float | None) -> None:
        self.waiting: list[Opened] = []
        self._interval, self._interval_by_load = interval, 0.0
        self._released_at, self._is_hurried = -math.inf, False
        self._sent_large: set[Link] = set()
        self._heard: set[str] = set()  # in this second
        self._heard_before, self._second_began = 0, -math.inf

    @property
    def due(self) -> float:
        if not self.waiting:
            return math.inf
        if self._is_hurried or len(self.waiting) >= _FULL_BATCH:
            return -math.inf
        return self._released_at + (self._interval_by_load if self._interval is None else self._interval)

    @property
    def rest(self) -> float:
        """How long the socket may be left unread. To wake for each packet costs more than its reading does."""
        rest = min(self._interval_by_load / _READS_PER_INTERVAL, _LONGEST_REST)
        return rest if self.waiting and rest >= _SHORTEST_REST else 0.0

    def add(self, frames: Sequence[Opened]) -> None:
        self.waiting += frames
        for link in [frame.link for frame in frames if len(frame.plaintext) >= _LARGE]:
            self._is_hurried |= link in self._sent_large
            self._sent_large.add(link)

    def hurry(self) -> None:
        self._is_hurried = bool(self.waiting)

    def release(self, now: float) -> list[Opened]:
        """The frames to commit: all that wait if it is time, and else none."""
        if now < self.due:
            return []
        frames, self.waiting = self.waiting, []
        self._released_at, self._is_hurried = now, False
        self._sent_large.clear()
        self._measure_load(frames, now)
        return frames

    def _measure_load(self, frames: Sequence[Opened], now: float) -> None:
        if (age := now - self._second_began) >= 1:
            self._heard_before, self._heard, self._second_began = len(self._heard) if age < 2 else 0, set(), now
        if len(self._heard) < _MOST_NODES:
            self._heard.update([frame.link.route.node for frame in frames])
        nodes = min(max(len(self._heard), self._heard_before), _MOST_NODES)
        beyond = max(nodes - _MANY_NODES, 0)
        self._interval_by_load = (nodes - beyond - 1) * _INTERVAL_PER_NODE + beyond * _INTERVAL_PER_NODE_OF_MANY
