"""The node's end of the link: it takes frames and the time, and returns the frames to send.

`poll` sends what is due: a HELLO if the handshake timer says so, a status, and as many frames of readings as the send
window has room for. `receive` takes a WELCOME, which starts a session, and acks, which remove readings from the outbox.
What is not acknowledged in time goes back to the frame builder, and is sealed anew.

It reaches the disk only through the outbox, the saved secret and the journal of commands, and the network not at all.
"""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from asconlink_common.bundle import Bundle
from asconlink_common.ciphers import UNPROTECTED_SUITE
from asconlink_common.errors import BadInput
from asconlink_common.protocol import limits, messages, pieces
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.commands import Result, encode_result
from asconlink_common.protocol.frames import HINT, Data, Refusal, Refused, Welcome, parse_down
from asconlink_common.protocol.handshake import UnknownSuite
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.session import Session
from asconlink_common.protocol.status import Status, encode_status
from asconlink_common.protocol.topics import hint_topic
from asconlink_common.throttle import Throttle
from asconlink_node.commands.dispatcher import Dispatcher
from asconlink_node.link.clock import NodeClock
from asconlink_node.link.command_channel import CommandChannel
from asconlink_node.link.frame_builder import NO_CONTENTS, Contents, FrameBuilder
from asconlink_node.link.gathering import Gathering
from asconlink_node.link.handshake_timer import HandshakeTimer
from asconlink_node.link.receipts import Receipts
from asconlink_node.link.reporter import Reporter
from asconlink_node.link.rhythm import NORMAL, Rhythm
from asconlink_node.link.secret import Secret
from asconlink_node.link.send_window import SendWindow
from asconlink_node.outbox import Entry, Outbox

log = logging.getLogger(__name__)

_TIMEOUTS_BEFORE_HANDSHAKE = 2
_EARLY_STATUS = 0.15  # of its interval
_LAST_SAFE_SEQUENCE = limits.REFUSE_AFTER_FRAMES - limits.MAX_IN_FLIGHT - limits.MAX_PIECES
_REFUSALS = {
    Refusal.WRONG_SECRET: "the gateway says that this node's secret is wrong"
    " (hint: use the newest bundle and the state folder that goes with it, or run enroll --replace)",
    Refusal.REVOKED: "the gateway says that this node is revoked (hint: enrol it again)",
}


class _Payload(NamedTuple):
    """What a frame holds."""

    status: Status | None
    entries: dict[int, Entry]
    result: Result | None = None


class Client:
    def __init__(
        self,
        bundle: Bundle,
        secret: Secret,
        outbox: Outbox,
        clock: NodeClock,
        reporter: Reporter,
        rng: Random,
        rhythm: Rhythm = NORMAL,
        gathering: Gathering | None = None,
        commands: Dispatcher | None = None,
    ) -> None:
        self.session: Session | None = None
        self._bundle, self._secret, self._outbox = bundle, secret, outbox
        self._topic, self._hint_topic = bundle.route.down, hint_topic(bundle.prefix)
        self._clock, self._reporter = clock, reporter
        self._rhythm, self._gathering = rhythm, gathering or Gathering()
        self._handshakes = HandshakeTimer(bundle.route, rng, rhythm, bundle.handshake)
        self._frames = FrameBuilder(outbox, clock)
        self._window: SendWindow[_Payload] = SendWindow(rhythm.shortest_ack_timeout)
        self._session_began, self._session_ages = 0.0, NORMAL.session
        self.receipts = Receipts()
        self._commands = commands
        self._channel: CommandChannel | None = None
        self._status_in_flight: Status | None = None
        self._warning, self._warnings = "", Throttle(60, burst=4)

    @property
    def due(self) -> float:
        """When `poll` will next have work, unless a frame or a reading comes first."""
        status_due = self._reporter.due if self.session and self._may_report else math.inf
        return min(self._handshakes.due, self._window.deadline if self.session else math.inf, status_due)

    @property
    def _is_unanswered(self) -> bool:
        return self._window.timeouts_in_a_row >= _TIMEOUTS_BEFORE_HANDSHAKE

    @property
    def _is_resting(self) -> bool:
        """A metered node asks for an absent gateway with HELLOs alone, which cost the least."""
        return self._rhythm.is_metered and self._is_unanswered

    @property
    def _may_report(self) -> bool:
        """The last status waits for all acks, and nothing follows it, so that its backlog stays true."""
        if self._is_resting:
            return False
        return self._window.is_empty if self._reporter.stopping else not self._status_in_flight

    def connected(self, now: float) -> None:
        """The gateway may have restarted unheard while the broker was away.

        A metered node that has something to send again finds that out with its session, which costs less.
        """
        if not self._rhythm.is_metered:
            self._handshakes.start_over(now)
        elif self.session and not (self._is_unanswered or self._window.is_empty):
            self._requeue(self._window.give_up(), now)
        else:
            self._handshakes.want(now)
            self.hurry(0)

    def hurry(self, spacing: float) -> None:
        """If it waits for the gateway, it asks again no later than so long after it last did."""
        self._handshakes.hurry(spacing)

    def receive(self, topic: str, frame: bytes, now: float) -> Outcome:
        if topic == self._hint_topic or (frame == HINT and topic == self._topic):
            self._handshakes.hint(now)
            return Outcome.ACCEPTED
        try:
            if topic != self._topic:
                raise Rejected(Outcome.MALFORMED)
            match parse_down(frame, tag_size=0):
                case Data() as data:
                    self._open(data, now)
                case Welcome() as welcome:
                    self._begin_session(welcome, now)
                case Refused() as refused:
                    if self._handshakes.answers(refused):
                        self._warn(_REFUSALS[refused.reason], now)
                    raise Rejected(Outcome.NO_SESSION)
        except Rejected as rejection:
            return rejection.outcome
        return Outcome.ACCEPTED

    def poll(self, now: float) -> list[bytes]:
        if self._commands:
            self._commands.advance()
        frames = self._send(self.session, now) if self.session else []
        if self._handshakes.unanswered == 1 and now >= self._handshakes.due and not self._warning:
            self._warn("waiting for the gateway: it does not answer; readings stay in the outbox", now)
        return frames + self._handshakes.poll(self._secret.current, now)

    def _send(self, session: Session, now: float) -> list[bytes]:
        self._requeue(self._window.expire(now), now)
        age = now - self._session_began
        renew_after, expire_after = self._session_ages
        if self._is_unanswered or age >= renew_after or session.next_sequence >= limits.RENEW_AFTER_FRAMES:
            self._handshakes.want(now)
        if age >= expire_after or session.next_sequence > _LAST_SAFE_SEQUENCE:
            self.session = None
            return []

        frames, status = self._result(session, now), self._status(age, now)
        if status and not self._rhythm.is_metered:
            frames, status = frames + self._seal(session, status, NO_CONTENTS, now), None
        while (contents := self._readings(status, now)).entries or status:
            frames, status = frames + self._seal(session, status, contents, now), None
        return frames

    def _result(self, session: Session, now: float) -> list[bytes]:
        """It waits neither for the window nor for readings that are being gathered."""
        if self._is_resting or not (self._channel and (result := self._channel.next_result())):
            return []
        frames = list(map(session.seal, pieces.plaintexts([encode_result(result)])))
        self._window.add(session.next_sequence - 1, _Payload(None, {}, result), now, frames=len(frames))
        return frames

    def _status(self, age: float, now: float) -> Status | None:
        """If one is due. On a metered link it shares a frame with readings, and comes a little early for that."""
        reporter, gathering, due = self._reporter, self._gathering, self._reporter.due
        if self._rhythm.is_metered and now >= gathering.due and self._window.is_empty and not self._outbox.is_drained:
            due -= reporter.interval * _EARLY_STATUS
        if now < due or not self._may_report:
            return None
        if self._rhythm.is_metered and reporter.interval >= (gathering.every or 0):
            gathering.release()
        return reporter.compose(age, now)

    def _readings(self, status: Status | None, now: float) -> Contents:
        """For the next frame, beside that status."""
        gathering = self._gathering
        is_held = now < gathering.due and self._outbox.room_for("file")  # a full outbox would drop some
        if is_held or self._reporter.stopping or self._is_resting or not self._window.has_room:
            return NO_CONTENTS
        contents = self._frames.next_frame(
            sparingly=self._window.timeouts_in_a_row > 0,
            packed=self._rhythm.is_metered or bool(gathering.every),
            taken=len(encode_status(status)) if status else 0,
        )
        if not (contents or status or self._frames.holds_some_back):
            gathering.all_sent(now)
        return contents or NO_CONTENTS

    def _seal(self, session: Session, status: Status | None, contents: Contents, now: float) -> list[bytes]:
        entries, encoded = contents
        if session.suite == UNPROTECTED_SUITE and any(entry.real_location for entry in entries.values()):
            raise BadInput(
                f"the suite {session.suite} would publish a real location in the clear; it stays in the outbox",
                "give this node another suite, or use simulated-location",
            )
        if status:
            if entries:
                status = replace(status, outbox=(status.outbox or 0) - len(entries))
            self._status_in_flight, encoded = status, [encode_status(status), *encoded]
        frames = list(map(session.seal, pieces.plaintexts(encoded)))
        self._window.add(session.next_sequence - 1, _Payload(status, entries), now, frames=len(frames))
        return frames

    def _requeue(self, unacknowledged: list[_Payload], now: float) -> None:
        for status, entries, result in reversed(unacknowledged):
            if result and self._channel:
                self._channel.put_back()
            if status:
                self._status_in_flight, self._reporter.due = None, now
            if entries:
                self._frames.put_back(entries)
                self._gathering.release()

    def _begin_session(self, welcome: Welcome, now: float) -> None:
        try:
            session, gateway_time, took, capabilities = self._handshakes.finish(welcome, now)
        except UnknownSuite as suite:
            self._warn(f"the gateway wants the suite {str(suite)!r} (hint: {suite.hint})", now)
            raise Rejected(Outcome.MALFORMED) from None
        if session.suite == UNPROTECTED_SUITE and not self._bundle.experiment:
            self._warn(f"refusing the suite {UNPROTECTED_SUITE}: the bundle is not from an experiment site", now)
            raise Rejected(Outcome.MALFORMED)
        if not self.session or self.session.suite != session.suite or self._warning:
            log.info("linked to the gateway as %s, with %s", self._bundle.node, session.suite)
        self._handshakes.satisfied()
        self.receipts.begin_session()
        self._frames.meet(capabilities)
        self._session_ages = (self._rhythm if capabilities.understands(messages.PACKED) else NORMAL).session
        self._clock.hear_gateway(gateway_time, took, now)
        self._requeue(self._window.restart(took), now)
        commands = self._commands if session.suite != UNPROTECTED_SUITE else None
        self._channel = CommandChannel(commands, capabilities, now) if commands else None
        self.session, self._session_began, self._reporter.due, self._warning = session, now, now, ""

    def _open(self, frame: Data, now: float) -> None:
        session = self.session
        if not session or frame.handle != session.handle:
            raise Rejected(Outcome.NO_SESSION)
        plaintext = session.open(frame)
        with suppress(Unreadable):
            for message in messages.unpack(plaintext):
                self._handle(message, session.suite, now)
                if self._channel:
                    self._channel.receive(frame.sequence, message)

    def _handle(self, message: list[Any], suite: str, now: float) -> None:
        if message[0] == messages.ACK:
            self._settle(messages.decode_ack(message), suite, now)
        elif message[0] == messages.RENEW:
            self._handshakes.want(now)
        elif message[0] == messages.NEW_SECRET and suite != UNPROTECTED_SUITE:
            secret = messages.decode_new_secret(message)
            if secret != self._secret.current and self._secret.replace(secret):
                self._handshakes.start_over(now)

    def _settle(self, ack: messages.Ack, suite: str, now: float) -> None:
        self.receipts.take(ack.receipt, now)
        for sent_at, (status, entries, result), _ in self._window.acknowledge(ack.ranges, now):
            self._handshakes.proved()
            self._reporter.observe(suite, now - sent_at, ack.held_us)
            if status:
                self._reporter.delivered(status, now)
                if status is self._status_in_flight:
                    self._status_in_flight = None
            if result and self._channel:
                self._channel.acknowledge(result)
            self._frames.acknowledge(entries, now)

    def _warn(self, warning: str, now: float) -> None:
        if warning != self._warning and self._warnings.allows(now):
            log.warning("%s", warning)
        self._warning = warning
