"""The gateway's figures at one moment. Its loop takes them, so that the HTTP threads never look into its tables."""

import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from asconlink_common.protocol.status import Status
from asconlink_gateway.keys.key import Enrolment

# A loop that is stuck for longer must not hang each scrape too. /healthz tells of that.
_TIMEOUT = 3


class NodeFigures(NamedTuple):
    frames: Mapping[str, int]
    readings: Mapping[tuple[str, str], int]
    last_seen: int | None
    status: Status | None
    totals: Mapping[str, Any]
    enrolment: Enrolment | None
    is_cloned: bool


class Snapshot(NamedTuple):
    nodes: Mapping[str, NodeFigures]
    served: Collection[str]
    handshakes: int
    commits: int
    expired_readings: int
    store_failures: int
    sessions: int
    store_failing: bool
    subscribed: bool


class Snapshots:
    """Passes one to another thread when that asks. With 10,000 nodes, taking one on every turn would cost too much."""

    def __init__(self, take: Callable[[], Snapshot], wake: Callable[[], None]) -> None:
        self._take, self._wake, self._latest = take, wake, take()
        self._is_wanted, self._taken = False, threading.Condition()

    def offer(self) -> None:
        """For the loop, on each turn."""
        if self._is_wanted:
            with self._taken:
                self._latest, self._is_wanted = self._take(), False
                self._taken.notify_all()

    def get(self) -> Snapshot:
        with self._taken:
            self._is_wanted = True
            self._wake()
            self._taken.wait(_TIMEOUT)
            return self._latest
