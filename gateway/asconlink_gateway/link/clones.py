"""Notices two agents that run at once on one secret: a cloned card, or a bundle used twice.

A process lives through one unbroken span. So two overlap if each is known to have been alive
after the other was first heard. A broker's delays can hide an overlap, but cannot fake one, and
neither can a restart or a card that moves to another board.
"""

from typing import NamedTuple

_MAX_PROCESSES = 8


class _Life(NamedTuple):
    first_heard: float  # it was alive at some time before this
    alive_after: float  # and at some time after this


class CloneWatch:
    __slots__ = ("_lives",)

    def __init__(self) -> None:
        self._lives: dict[int, _Life] = {}

    def observe(self, process: int, alive_after: float, now: float) -> float | None:
        """Return the latest time at which this process and another are known to have run together, if any."""
        before = self._lives.pop(process, _Life(now, 0))
        life = _Life(before.first_heard, max(alive_after, before.alive_after))
        together = [
            min(life.alive_after, other.alive_after)
            for other in self._lives.values()
            if life.alive_after > other.first_heard and other.alive_after > life.first_heard
        ]
        self._lives = dict([*self._lives.items(), (process, life)][-_MAX_PROCESSES:])
        return max(together, default=None)
