"""The gateway's end of the link: it takes a batch of frames, and returns the frames to publish.

It reaches the disk only through the keystore and the store, and the network not at all.
"""

import logging
import math
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from random import Random

from asconlink_common.clock import Clock
from asconlink_common.protocol import messages
from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.protocol.session import SessionSpent
from asconlink_gateway.admission import Admission, Opened, Welcomed
from asconlink_gateway.fleet import STRANGER, Fleet
from asconlink_gateway.haul import Haul
from asconlink_gateway.keys import NodeKey
from asconlink_gateway.keystore import Keystore
from asconlink_gateway.ledger import Ledger
from asconlink_gateway.peer import Link
from asconlink_gateway.retention import KEEP_EVERYTHING, Retention
from asconlink_gateway.rotation import Rotations
from asconlink_gateway.store import Store

log = logging.getLogger(__name__)

_KEY_CHECK_INTERVAL = 0.1
_TIDY_INTERVAL = 2.0


class Intake:
    def __init__(
        self,
        prefix: str,
        keystore: Keystore,
        store: Store,
        clock: Clock,
        rng: Random,
        retention: Retention = KEEP_EVERYTHING,
    ) -> None:
        self.admission = Admission(prefix, rng, experiment=keystore.experiment)
        self.fleet = Fleet()
        self.ledger = Ledger(store, self.fleet)
        self.keystore_failing = False
        self._keystore, self._store, self._clock, self._retention = keystore, store, clock, retention
        self._new_keys: dict[str, NodeKey] | None = None
        self._rotations = Rotations(keystore, self.admission)
        self._keys_due = self._tidy_due = -math.inf
        self._outgoing: list[tuple[str, bytes]] = []
        self._check_keys()
        self.admission.clock_synchronised = bool(clock.synchronised())
        self.ledger.retry_quarantine()

    def process(self, batch: Sequence[tuple[str, bytes]]) -> list[tuple[str, bytes]]:
        """Call it at least once a second, with or without frames."""
        now, utc = self._clock.now(), self._clock.utc()
        self._check_keys()
        opened, replies = self._admit(batch, now, utc) if not self.keystore_failing else ([], [])
        if self._check_keys():  # a slow batch must not outlast a revocation
            opened = self._still_live(opened, now)
        if opened:
            self._deliver(Haul(opened, utc), now, utc)
        if now >= self._tidy_due:
            self.admission.end_expired(now)
            self.admission.clock_synchronised = bool(self._clock.synchronised())
            retrying = self.ledger.retry_quarantine()
            unfinished = self.ledger.sweep(self._retention, utc)
            if not (unfinished and self.ledger.failing):  # its ballast would take the room that the sweep needs
                self.ledger.beat(utc, admitting=not self.keystore_failing)
            self._tidy_due = now if unfinished or retrying else now + _TIDY_INTERVAL
        # Acks go before a WELCOME, after which the node would no longer listen for them.
        outgoing, self._outgoing = self._outgoing + replies, []
        return outgoing

    def _admit(
        self, batch: Sequence[tuple[str, bytes]], now: float, utc: int
    ) -> tuple[list[Opened], list[tuple[str, bytes]]]:
        opened, replies = [], []
        for topic, payload in batch:
            verdict = self.admission.admit(topic, payload, now, utc)
            if isinstance(verdict, Opened):
                opened.append(verdict)
                continue
            if isinstance(verdict, Welcomed):
                self.fleet.handshakes += 1
            else:
                self.fleet.rejected(verdict.route.node if verdict.route else STRANGER, verdict.outcome, now)
            if verdict.route and verdict.reply:
                replies.append((verdict.route.down, verdict.reply))
        return opened, replies

    def _still_live(self, opened: list[Opened], now: float) -> list[Opened]:
        for frame in opened:
            if not self.admission.is_live(frame.link) and frame.link.route.node in self.fleet.nodes:
                self.fleet.rejected(frame.link.route.node, Outcome.NO_SESSION, now)
        return [frame for frame in opened if self.admission.is_live(frame.link)]

    def _deliver(self, haul: Haul, now: float, utc: int) -> None:
        for link, sequences in (*haul.awaiting_commit.items(), *haul.answerable.items()):
            self.fleet.heard(link.route.node, len(sequences), utc)
        if committed := haul.awaiting_commit and self.ledger.commit(haul, now, utc):
            haul.committed()
        for link, status, _ in haul.statuses:
            link.wants_receipts = bool(status.wants_receipts)
        held_us = round((self._clock.now() - now) * 1e6)
        for link, sequences in haul.answerable.items():
            receipt = link.receipt if link.wants_receipts and link in haul.awaiting_commit else None
            self._send(link, messages.encode_acks(sequences, held_us, receipt))
        for link, status, _ in haul.statuses if committed else ():
            if self.admission.is_live(link):
                cloned = self.fleet.nodes[link.route.node].is_cloned(utc)
                self._send(link, self._rotations.after_status(link, status, now, utc, cloned=cloned))

    def _send(self, link: Link, encoded: Iterable[bytes]) -> None:
        with suppress(SessionSpent):  # missing its acks, the node will start a new one
            for message in encoded:
                self._outgoing.append((link.route.down, link.session.seal(messages.pack([message], padded=False))))

    def _check_keys(self) -> bool:
        """Take up what the key commands have changed, and return True if there was anything."""
        now = self._clock.now()
        if now < self._keys_due:
            return False
        self._keys_due = now + _KEY_CHECK_INTERVAL
        try:
            if (keys := self._keystore.keys_if_changed()) is not None:
                self._new_keys = keys
            if (keys := self._new_keys) is not None:
                self.fleet.serve(keys, self._store)
        except sqlite3.Error as error:
            if not self.keystore_failing:
                log.error("cannot read the keystore: %s; admitting nothing, since a node may be revoked", error)
            self.keystore_failing = True
            return False
        if self.keystore_failing:
            log.info("the keystore can be read again")
        self.keystore_failing, self._new_keys = False, None
        if keys is None:
            return False
        for link in self.admission.set_keys(keys):
            self._send(link, [messages.encode_renew()])
        return True
