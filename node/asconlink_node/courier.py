"""The node's end of the link: it takes frames and the time, and returns the frames to send.

It reaches the disk only through the outbox and the keyring, and the network not at all.
"""

import logging
import math
from contextlib import suppress
from random import Random
from typing import Any

from asconlink_common.bundle import Bundle
from asconlink_common.ciphers import UNPROTECTED_SUITE
from asconlink_common.errors import BadInput
from asconlink_common.protocol import limits, messages
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.frames import HINT, Data, Refusal, Refused, Welcome, parse_down
from asconlink_common.protocol.handshake import UnknownSuite
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.session import Session
from asconlink_common.protocol.status import Status, encode_status
from asconlink_common.protocol.topics import hint_topic
from asconlink_common.throttle import Throttle
from asconlink_node.dialer import Dialer
from asconlink_node.flights import Flights
from asconlink_node.keyring import Keyring
from asconlink_node.outbox import Entry, Outbox
from asconlink_node.packer import Packer
from asconlink_node.receipts import Receipts
from asconlink_node.reporter import Reporter
from asconlink_node.timekeeper import Timekeeper

log = logging.getLogger(__name__)

_TIMEOUTS_BEFORE_HANDSHAKE = 2
_REFUSALS = {
    Refusal.WRONG_SECRET: "the gateway says that this node's secret is wrong"
    " (hint: use the newest bundle and the state folder that goes with it, or run enroll --replace)",
    Refusal.REVOKED: "the gateway says that this node is revoked (hint: enrol it again)",
}


class Courier:
    def __init__(
        self, bundle: Bundle, keyring: Keyring, outbox: Outbox, timekeeper: Timekeeper, reporter: Reporter, rng: Random
    ) -> None:
        self.session: Session | None = None
        self._bundle, self._keyring, self._outbox = bundle, keyring, outbox
        self._timekeeper, self._reporter = timekeeper, reporter
        self._dialer = Dialer(bundle.route, rng)
        self._packer = Packer(outbox, timekeeper)
        self._flights: Flights[Status | dict[int, Entry]] = Flights()
        self._session_began = 0.0
        self.receipts = Receipts()
        self._status_in_flight: Status | None = None
        self._complaint, self._complaints = "", Throttle(60, burst=4)

    @property
    def due(self) -> float:
        """When `poll` will next have work, unless a frame or a reading comes first."""
        status_due = self._reporter.due if self.session and not self._status_in_flight else math.inf
        return min(self._dialer.due, self._flights.deadline if self.session else math.inf, status_due)

    def connected(self, now: float) -> None:
        """The gateway may have restarted unheard while the broker was away."""
        self._dialer.start_over(now)

    def receive(self, topic: str, frame: bytes, now: float) -> Outcome:
        if topic == hint_topic(self._bundle.prefix) or (frame == HINT and topic == self._bundle.route.down):
            self._dialer.hint(now)
            return Outcome.ACCEPTED
        try:
            if topic != self._bundle.route.down:
                raise Rejected(Outcome.MALFORMED)
            match parse_down(frame, tag_size=0):
                case Data() as data:
                    self._open(data, now)
                case Welcome() as welcome:
                    self._begin_session(welcome, now)
                case Refused() as refused:
                    if self._dialer.answers(refused):
                        self._complain(_REFUSALS[refused.reason], now)
                    raise Rejected(Outcome.NO_SESSION)
        except Rejected as rejection:
            return rejection.outcome
        return Outcome.ACCEPTED

    def poll(self, now: float) -> list[bytes]:
        frames = self._send(self.session, now) if self.session else []
        if self._dialer.unanswered == 1 and now >= self._dialer.due and not self._complaint:
            self._complain("waiting for the gateway: it does not answer; readings stay in the outbox", now)
        return frames + self._dialer.poll(self._keyring.secret, now)

    def _send(self, session: Session, now: float) -> list[bytes]:
        self._take_back(self._flights.expire(now), now)
        age = now - self._session_began
        if (
            self._flights.timeouts_in_a_row >= _TIMEOUTS_BEFORE_HANDSHAKE
            or age >= limits.RENEW_AFTER_TIME
            or session.next_sequence >= limits.RENEW_AFTER_FRAMES
        ):
            self._dialer.want(now)
        if age >= limits.EXPIRE_AFTER_TIME or session.next_sequence > limits.REFUSE_AFTER_FRAMES - limits.MAX_IN_FLIGHT:
            self.session = None
            return []

        frames = []
        if now >= self._reporter.due and not self._status_in_flight:
            status = self._status_in_flight = self._reporter.compose(age, now)
            self._flights.launch(session.next_sequence, status, now)
            frames.append(session.seal(messages.pack([encode_status(status)], padded=True)))
        while self._flights.has_room and (load := self._packer.next_load()):
            if session.suite == UNPROTECTED_SUITE and any(entry.real_location for entry in load.entries.values()):
                raise BadInput(
                    f"the suite {session.suite} would publish a real location in the clear; it stays in the outbox",
                    "give this node another suite, or use simulated-location",
                )
            self._flights.launch(session.next_sequence, load.entries, now)
            frames.append(session.seal(load.plaintext))
        return frames

    def _take_back(self, unacknowledged: list[Status | dict[int, Entry]], now: float) -> None:
        for cargo in reversed(unacknowledged):
            if isinstance(cargo, Status):
                self._status_in_flight, self._reporter.due = None, now
            else:
                self._packer.put_back(cargo)

    def _begin_session(self, welcome: Welcome, now: float) -> None:
        try:
            session, gateway_time, took = self._dialer.finish(welcome, now)
        except UnknownSuite as suite:
            self._complain(f"the gateway wants the suite {str(suite)!r} (hint: upgrade this node)", now)
            raise Rejected(Outcome.MALFORMED) from None
        if session.suite == UNPROTECTED_SUITE and not self._bundle.experiment:
            self._complain(f"refusing the suite {UNPROTECTED_SUITE}: the bundle is not from an experiment site", now)
            raise Rejected(Outcome.MALFORMED)
        if not self.session or self.session.suite != session.suite or self._complaint:
            log.info("linked to the gateway as %s, with %s", self._bundle.node, session.suite)
        self._dialer.satisfied()
        self.receipts.begin_session()
        self._timekeeper.hear_gateway(gateway_time, took, now)
        self._take_back(self._flights.restart(took), now)
        self.session, self._session_began, self._reporter.due, self._complaint = session, now, now, ""

    def _open(self, frame: Data, now: float) -> None:
        session = self.session
        if not session or frame.handle != session.handle:
            raise Rejected(Outcome.NO_SESSION)
        plaintext = session.open(frame)
        with suppress(Unreadable):
            for message in messages.unpack(plaintext):
                self._obey(message, session.suite, now)

    def _obey(self, message: list[Any], suite: str, now: float) -> None:
        if message[0] == messages.ACK:
            self._settle(messages.decode_ack(message), suite, now)
        elif message[0] == messages.RENEW:
            self._dialer.want(now)
        elif message[0] == messages.NEW_SECRET and suite != UNPROTECTED_SUITE:
            secret = messages.decode_new_secret(message)
            if secret != self._keyring.secret and self._keyring.replace(secret):
                self._dialer.start_over(now)

    def _settle(self, ack: messages.Ack, suite: str, now: float) -> None:
        self.receipts.take(ack.receipt, now)
        for sent_at, cargo in self._flights.land(ack.ranges, now):
            self._reporter.observe(suite, now - sent_at, ack.held_us)
            if isinstance(cargo, Status):
                self._reporter.delivered(cargo, now)
                if cargo is self._status_in_flight:
                    self._status_in_flight = None
            else:
                self._packer.acknowledge(cargo, now)

    def _complain(self, complaint: str, now: float) -> None:
        if complaint != self._complaint and self._complaints.allows(now):
            log.warning("%s", complaint)
        self._complaint = complaint
