"""Decides what a frame from the broker is. The first check that fails names its one outcome.

A DATA frame must have the right shape, come from an enrolled node, name one of its sessions, carry the right tag and
have a new sequence number. A HELLO of the node's handshake, under its secret, gets a WELCOME and a pending session.
Nothing that a forger can send changes anything here.
"""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from asconlink_common.ciphers import SUITES, UNPROTECTED_SUITE
from asconlink_common.protocol.capabilities import THIS_GATEWAY
from asconlink_common.protocol.frames import HANDSHAKES, Hello, Refusal, Refused, parse_up
from asconlink_common.protocol.handshake import Responder, preload
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.status import Status
from asconlink_common.protocol.topics import Route
from asconlink_gateway.keys.key import NodeKey
from asconlink_gateway.link.hello_queue import HelloQueue
from asconlink_gateway.link.peer import PENDING_TIME, Link, Peer


@dataclass(slots=True)
class Opened:
    """An authentic DATA frame, seen for the first time."""

    link: Link
    sequence: int
    plaintext: bytes
    read: float


class Welcomed(NamedTuple):
    """A HELLO under the right secret. It may be an old one, so it says nothing about its node."""

    route: Route
    reply: bytes | None  # None if it waits in the `HelloQueue`


class RejectedFrame(NamedTuple):
    """`route` is None unless the topic is that of a name in the keystore."""

    route: Route | None
    outcome: Outcome
    reply: bytes | None = None


Verdict = Opened | Welcomed | RejectedFrame


class Admission:
    def __init__(self, prefix: str, rng: Random, *, experiment: bool) -> None:
        for handshake in HANDSHAKES:
            preload(handshake)
        self.clock_synchronised = False  # each WELCOME passes it on
        self.rotating: set[str] = set()  # the nodes that have a next secret
        self.hellos = HelloQueue()
        self._prefix, self._rng = prefix, rng
        self._suites = {name for name in SUITES if experiment or name != UNPROTECTED_SUITE}
        self._peers: dict[str, Peer] = {}  # by their up topic
        self._live: dict[Link, None] = {}
        # By the second: the peers that may have a session to end by then. The heap holds those seconds.
        self._expiring: dict[int, dict[Peer, None]] = {}  # half the size of sets
        self._expiry_times: list[int] = []

    def set_keys(self, keys: Mapping[str, NodeKey]) -> list[Link]:
        """Return the sessions that ended because their node has another suite now."""
        for topic in [topic for topic, peer in self._peers.items() if peer.key.name not in keys]:
            self._peers.pop(topic).end_expired(math.inf)
        self.rotating.clear()
        return [link for key in keys.values() for link in self.set_key(key)]

    def set_key(self, key: NodeKey) -> list[Link]:
        (self.rotating.add if key.next_secret else self.rotating.discard)(key.name)
        route = Route(self._prefix, key.name)
        if peer := self._peers.get(route.up):
            return [] if peer.key is key else peer.change_key(key)
        self._peers[route.up] = Peer(route, key, self._live)
        return []

    def key_of(self, link: Link) -> NodeKey:
        return self._peers[link.route.up].key

    def peer(self, node: str) -> Peer | None:
        return self._peers.get(Route(self._prefix, node).up)

    def is_live(self, link: Link) -> bool:
        return link in self._live

    def sessions(self) -> list[Link]:
        return list(self._live)

    @property
    def session_count(self) -> int:
        return len(self._live)

    def end_expired(self, now: float) -> None:
        """It looks only at the peers that are due. Whatever brings a session's end forward calls `_watch_expiry`."""
        while self._expiry_times and self._expiry_times[0] <= now:
            for peer in self._expiring.pop(heapq.heappop(self._expiry_times)):
                peer.end_expired(now)
                self._watch_expiry(peer)

    def supersede(self, newer: Link, status: Status, now: float) -> None:
        """For the first status of a session."""
        if (peer := self._peers.get(newer.route.up)) and peer.supersede(status, now):
            self._watch_expiry(peer)

    def _watch_expiry(self, peer: Peer) -> None:
        if peer.links:
            second = math.ceil(min(link.ends for link in peer.links.values()))
            if second not in self._expiring:
                self._expiring[second] = {}
                heapq.heappush(self._expiry_times, second)
            self._expiring[second][peer] = None

    def admit(self, topic: str, payload: bytes, now: float, utc: int) -> Verdict:
        peer = self._peers.get(topic)
        try:
            frame = parse_up(payload, peer.tag_size if peer else 0)
            if peer is None:
                raise Rejected(Outcome.UNKNOWN_NODE)
            if isinstance(frame, Hello):
                return self._answer(peer, frame, now, utc)
            link = peer.links.get(frame.handle)  # a revoked node has none
            if link is None or now >= link.ends:
                raise Rejected(Outcome.REVOKED if peer.key.revoked else Outcome.NO_SESSION)
            plaintext = link.session.open(frame)
        except Rejected as rejection:
            return RejectedFrame(peer.route if peer else None, rejection.outcome)
        if link.heard != now:
            peer.hear(link, now)
        return Opened(link, frame.sequence, plaintext, now)

    def _answer(self, peer: Peer, hello: Hello, now: float, utc: int) -> Welcomed | RejectedFrame:
        if peer.key.revoked:
            return _refuse(peer, hello, Outcome.REVOKED, Refusal.REVOKED, now)
        if peer.has_answered(encoded := hello.encode()):
            raise Rejected(Outcome.REPLAY)
        for secret in peer.key.secrets:
            try:
                responder = Responder(peer.route, secret, hello, peer.key.handshake, self._rng)
                break
            except Rejected:
                continue
        else:
            return _refuse(peer, hello, Outcome.BAD_TAG, Refusal.WRONG_SECRET, now)
        # Only after the secret's check, or anyone could use up a node's handshakes.
        if not peer.hello_limit.allows(now):
            raise Rejected(Outcome.RATE_LIMITED)
        if peer.key.suite not in self._suites:
            raise Rejected(Outcome.NO_SESSION)
        peer.remember(encoded)
        if not self.hellos.must_wait:
            return Welcomed(peer.route, self._welcome(peer, responder, secret, now, utc))
        has_replaced_one = self.hellos.add(peer, responder, secret)
        return RejectedFrame(peer.route, Outcome.RATE_LIMITED) if has_replaced_one else Welcomed(peer.route, None)

    def answer_waiting_hellos(self, now: float, utc: int) -> list[Verdict]:
        """Some of them. A node's key may have changed while its HELLO waited."""
        verdicts: list[Verdict] = []
        for peer, (responder, secret) in self.hellos.take_some():
            is_known = self._peers.get(peer.route.up) is peer
            try:
                if not is_known:
                    raise Rejected(Outcome.UNKNOWN_NODE)
                if secret not in peer.key.secrets:
                    raise Rejected(Outcome.REVOKED if peer.key.revoked else Outcome.BAD_TAG)
                if peer.key.suite not in self._suites:
                    raise Rejected(Outcome.NO_SESSION)
                verdicts.append(Welcomed(peer.route, self._welcome(peer, responder, secret, now, utc)))
            except Rejected as rejection:
                verdicts.append(RejectedFrame(peer.route if is_known else None, rejection.outcome))
        return verdicts

    def _welcome(self, peer: Peer, responder: Responder, secret: bytes, now: float, utc: int) -> bytes:
        while (handle := self._rng.randbytes(4)) in peer.links:
            pass
        session, welcome = responder.welcome(handle, peer.key.suite, utc, self.clock_synchronised, THIS_GATEWAY)
        peer.add(Link(peer.route, session, secret, began=now, ends=now + PENDING_TIME, began_utc=utc))
        self._watch_expiry(peer)
        return welcome.encode()


def _refuse(peer: Peer, hello: Hello, outcome: Outcome, reason: Refusal, now: float) -> RejectedFrame:
    reply = Refused(hello.attempt, reason).encode() if peer.may_refuse(now) else None
    return RejectedFrame(peer.route, outcome, reply)
