"""Notices two agents that run at once on one secret: a cloned card, or a bundle used twice.

A process lives through one unbroken span. So two overlap if each is known to have been alive
after the other was first heard. A broker's delays can hide an overlap, but cannot fake one, and
neither can a restart or a card that moves to another board.
"""

from dataclasses import dataclass

_MAX_PROCESSES = 8


@dataclass(slots=True)
class Life:
    """Of one of a node's processes. Before it was first heard, it was alive too."""

    process: int
    first_heard: float
    alive_after: float
    others: tuple["Life", ...] = ()  # of the node, the last heard first. Only the one that was heard last has them

    def turn_to(self, process: int, alive_after: float, now: float) -> "Life":
        """Another process speaks, and its life takes this one's place."""
        known, self.others = (self, *self.others), ()
        life = next((life for life in known if life.process == process), None) or Life(process, now, alive_after)
        life.others = tuple([other for other in known if other is not life][: _MAX_PROCESSES - 1])
        return life

    def extend(self, alive_after: float) -> float | None:
        """Return the latest time at which this process and another are known to have run together, if any."""
        if alive_after > self.alive_after:
            self.alive_after = alive_after
        together = None
        for other in self.others:
            if self.alive_after > other.first_heard and other.alive_after > self.first_heard:
                both_alive = min(self.alive_after, other.alive_after)
                together = both_alive if together is None else max(together, both_alive)
        return together
