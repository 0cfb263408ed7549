"""Puts the messages of authentic frames into the store, many frames to a commit."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from asconlink_common.database import is_damage
from asconlink_common.protocol import messages
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.messages import Receipt
from asconlink_common.protocol.status import Status
from asconlink_gateway.damage import SALVAGE
from asconlink_gateway.duplicates import sift
from asconlink_gateway.fleet import Fleet
from asconlink_gateway.haul import Haul
from asconlink_gateway.peer import Link
from asconlink_gateway.retention import Retention, Swept
from asconlink_gateway.rows import decode_row, node_and_kind
from asconlink_gateway.store import Store

log = logging.getLogger(__name__)

UNKNOWN_KIND = "unknown"
_RETRIES_PER_STEP = 1000
# About what a large batch writes. A small write may find room on a disk that is all but full.
_BALLAST = 1 << 20


class Ledger:
    def __init__(self, store: Store, fleet: Fleet) -> None:
        self.failing = self.damaged = False
        self._faults: set[str] = set()  # each kind of write that has failed, until that kind has worked again
        self._refused: Haul | None = None  # the last batch that could not be committed
        self.writes = self.commits = self.failures = 0
        self._store, self._fleet = store, fleet
        self._retried_to, self._retrying = 0, True

    def commit(self, haul: Haul, now: float, utc: int) -> bool:
        """Return True only if everything in it is durably stored."""
        tally: Counter[tuple[str, str, str]] = Counter()
        conflicts: Counter[str] = Counter()
        links = {link.route.node: link for link in haul.awaiting_commit}

        def write() -> None:
            rows, conflicting = sift(haul.rows, self._store, links)
            conflicts.update(conflicting)
            new = self._store.add_readings(rows)
            known = Counter(map(node_and_kind, haul.rows)) - new if new.total() < len(haul.rows) else {}
            for outcome, counts in (("stored", new), ("duplicate", known)):
                tally.update({(node, kind, outcome): count for (node, kind), count in counts.items()})
            if haul.puzzles:
                self._store.quarantine(haul.puzzles, utc)
                tally.update((node, kind or UNKNOWN_KIND, "quarantined") for node, kind, _ in haul.puzzles)
            for link, status, report in haul.statuses:
                self._add_status(link, status, report, now, utc)

        if not self._write(write, "commit"):
            self._refused = haul
            return False
        self.commits += 1
        for (node, kind, outcome), count in tally.items():
            self._fleet.nodes[node].readings[kind, outcome] += count
            if outcome != "duplicate":
                more = Receipt(count, 0, conflicts.pop(node, 0)) if outcome == "stored" else Receipt(0, count, 0)
                links[node].receipt = links[node].receipt.plus(more)
        return True

    def beat(self, utc: int, *, admitting: bool = True) -> None:
        """Save the counts that can wait, and find out whether a failing store works again."""
        self._try_again(utc)
        others_fail = bool(self._refused or self._faults - {"beat"})

        def write() -> None:
            # `status`, `doctor` and the dashboard take a recent heartbeat to mean that readings are being stored.
            heartbeat = utc if admitting and not others_fail else 0
            self._store.beat(heartbeat, _BALLAST if self.failing and not others_fail else 0)
            for node in self._fleet.unsaved:
                self._store.save_health(node, self._fleet.nodes[node])
            self._store.save_last_seen(self._fleet.lately_heard)
            self._store.count_frames(self._fleet.unsaved_frames, utc)

        if self._write(write, "beat"):
            self._fleet.unsaved.clear()
            self._fleet.lately_heard.clear()
            self._fleet.unsaved_frames.clear()
            if self.failing and not others_fail:
                log.info("the store can be written again")
                self.failing = self.damaged = False

    def _try_again(self, utc: int) -> None:
        """A broken page fails only the writes that touch it, so the refused batch itself is tried, and taken back."""
        if (haul := self._refused) is None:
            return

        def write() -> None:
            with self._store.rehearsal():
                self._store.add_readings(haul.rows)
                self._store.quarantine(haul.puzzles, utc)
                for node in {link.route.node for link, *_ in haul.statuses} & self._fleet.nodes.keys():
                    if (health := self._fleet.nodes[node]).report:
                        self._store.add_status(node, replace(health), utc)
                        self._store.save_health(node, health)

        if self._write(write, "commit"):
            self._refused = None

    def sweep(self, retention: Retention, utc: int) -> bool:
        """Remove some of what is too old or too much. Return True if more is left."""
        swept = Swept(0, unfinished=False)

        def write() -> None:
            nonlocal swept
            swept = self._store.sweep(retention, utc, gently=self.failing)

        if self.failing:
            self._store.empty_the_log()
        if not self._write(write, "sweep"):
            return False
        self._fleet.expired_readings += swept.readings
        return swept.unfinished

    def retry_quarantine(self) -> bool:
        """A newer gateway may understand what an older one could not. Try some, and return True if more is left."""
        tried: list[int] = []

        def write() -> None:
            for place, node, received, plaintext in self._store.in_quarantine(self._retried_to, _RETRIES_PER_STEP):
                tried.append(place)
                if (type(node), type(received), type(plaintext)) != (str, int, bytes):  # garbled
                    continue
                with suppress(Unreadable):
                    self._store.add_readings([decode_row(node, each, received) for each in messages.unpack(plaintext)])
                    self._store.release(place)

        if self._retrying and self._write(write, "quarantine"):
            self._retried_to, self._retrying = max(tried, default=0), len(tried) == _RETRIES_PER_STEP
            return self._retrying
        return False

    def _write(self, write: Callable[[], None], kind: str) -> bool:
        self.writes += 1
        try:
            with self._store.transaction():
                write()
        except sqlite3.Error as error:
            if is_damage(error) and not self.damaged:
                log.error("the store is damaged: %s; nodes keep their readings (hint: %s)", error, SALVAGE)
                self.damaged = True
            elif not self.failing:
                log.error("cannot write to the store: %s; nodes keep their readings until it works again", error)
            self.failing = True
            self.failures += 1
            self._faults.add(kind)
            return False
        self._faults.discard(kind)
        return True

    def _add_status(self, link: Link, status: Status, report: bytes, now: float, utc: int) -> None:
        node = link.route.node
        health = self._fleet.nodes[node]
        if health.take(status, report, link.session.suite):
            self._fleet.watch_for_clones(link, status, now, utc)
            self._store.add_status(node, health, utc)
            self._store.save_health(node, health)
