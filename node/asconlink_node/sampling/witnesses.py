"""Lets `--until-done` send only what a file has gained, although the store may have been erased or restored.

A run that ends well notes how much of each file the store then holds: the confirmed part. The next run sends the rest,
and then a few readings of the confirmed part as witnesses. If the gateway had every witness already, the confirmed part
is taken to be there. Otherwise it is sent again.

`erase` removes a kind or a source, retention the oldest readings, and a restore the newest. So the first and the last
reading of each kind and source are witnesses. A few more are drawn by chance, for a gap of any other shape.
"""

import itertools
import random
from collections.abc import Callable
from typing import TYPE_CHECKING

from asconlink_node.outbox import Outbox
from asconlink_node.sources.source import Sample

if TYPE_CHECKING:
    from asconlink_node.link.client import Client
    from asconlink_node.sampling.runner import FileRunner

_DRAWN = 8
_MOST_FILES = 64


class Witnesses:
    """Picks them from the first `count` readings of a file, as those go by."""

    def __init__(self, count: int) -> None:
        bounds = [count * part // _DRAWN for part in range(_DRAWN + 1)]
        self._drawn = {random.randint(low, high) for low, high in itertools.pairwise(bounds)}
        self._kept: dict[int, Sample] = {}
        self._last: dict[tuple[str, str], tuple[int, Sample]] = {}

    def see(self, index: int, sample: Sample) -> None:
        group = sample.reading.kind, sample.reading.source
        if index in self._drawn or group not in self._last:
            self._kept[index] = sample
        self._last[group] = index, sample

    @property
    def chosen(self) -> dict[int, Sample]:
        """By their index among the file's readings."""
        return self._kept | dict(self._last.values())


class Hearing:
    """The agent's side. A receipt counts all of a session's readings, so the witnesses travel alone."""

    def __init__(self, outbox: Outbox, client: "Client", now: Callable[[], float]) -> None:
        self._outbox, self._client, self._now = outbox, client, now
        self._before: object = None

    def advance(self, files: dict[str, "FileRunner"]) -> None:
        waiting = {key: file for key, file in files.items() if file.awaits_hearing}
        is_quiet = self._outbox.is_drained and all(key in waiting or file.finished for key, file in files.items())
        if not (waiting and is_quiet and self._client.session):
            return
        if self._before is None:
            self._call(waiting)
        else:
            # An ack that was lost with its session would make a stored witness pass for one that was there.
            were_there = self._before == self._tally() and self._client.receipts.are_given and not self._outbox.failing
            self._before = None
            for file in waiting.values():
                file.conclude(is_stored=were_there)

    def confirm(self, files: dict[str, "FileRunner"]) -> None:
        """The store holds these files as far as they were read."""
        confirmed = self._outbox.metadata.confirmed
        for key, file in files.items():
            confirmed.pop(key, None)
            if not file.failure:
                confirmed[key] = file.position
        for key in list(confirmed)[: -max(_MOST_FILES, len(files))]:
            del confirmed[key]

    def _call(self, files: dict[str, "FileRunner"]) -> None:
        # Once a witness is stored, it no longer shows the gap. So a run that is cut short must leave nothing confirmed.
        for key in files:
            self._outbox.metadata.confirmed.pop(key, None)
        self._outbox.flush(self._now())
        self._before = self._tally()
        for file in files.values():
            file.call_witnesses()

    def _tally(self) -> object:
        return self._client.session, self._client.receipts.total
