"""One round trip, which proves that both ends hold the node's secret and makes fresh keys.

There are two ways to do that, `noise` and `ascon`. Each is an `Exchange`, and what they share is here: the prologue,
WELCOME's payload, and the session that results. The caller names the handshake, and a frame never does.
"""

from importlib import import_module
from random import Random, SystemRandom
from typing import NamedTuple

from asconlink_common.ciphers import OPENSSL_SUITES, SUITES
from asconlink_common.protocol import cbor
from asconlink_common.protocol.capabilities import FIRST_GATEWAY, Capabilities, decode_capabilities
from asconlink_common.protocol.frames import ASCON, NOISE, Hello, Welcome
from asconlink_common.protocol.handshake.exchange import LABEL, Exchange, sized
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.session import Direction, Session
from asconlink_common.protocol.topics import Route
from asconlink_common.times import INSTANTS

_SYSTEM_RANDOM = SystemRandom()


class UnknownSuite(Exception):
    """The gateway named a suite that this version does not have."""

    hint = "upgrade this node"


class UnfitSuite(UnknownSuite):
    """The gateway named a suite that does not go with this node's handshake."""

    hint = "a node with the Ascon handshake cannot use it; run set-suite, or enrol it again with --handshake noise"


class GatewayTime(NamedTuple):
    """The gateway's instant when it answered, and whether its kernel called the clock synchronised."""

    instant: int
    synchronised: bool = False


def fits(suite: str, handshake: str) -> bool:
    """A node with the Ascon handshake never loads `cryptography`."""
    return handshake != ASCON or suite not in OPENSSL_SUITES


def preload(handshake: str) -> None:
    """Import its code now. That is slow on a small Pi, and would otherwise count as part of the first round trip."""
    import_module(f"{__name__}.{handshake}")


class Initiator:
    """The node's side. It can read one WELCOME of its own handshake: a wrong one spoils it."""

    def __init__(
        self, route: Route, secret: bytes, attempt: bytes, handshake: str = NOISE, rng: Random = _SYSTEM_RANDOM
    ) -> None:
        self._route = route
        exchange = new_exchange(handshake, route, secret, attempt, rng)
        self._exchange: Exchange | None = exchange
        self.hello = Hello(attempt, exchange.write_hello(), handshake)
        self.capabilities = FIRST_GATEWAY  # the gateway's, once its WELCOME is read

    def finish(self, welcome: Welcome) -> tuple[Session, GatewayTime]:
        if welcome.handshake != self.hello.handshake:
            raise Rejected(Outcome.MALFORMED)
        # A second session from one HELLO could have the keys of the first, and would use its nonces again.
        exchange, self._exchange = self._exchange, None
        if exchange is None:
            raise Rejected(Outcome.NO_SESSION)
        try:
            payload = cbor.loads(exchange.read_welcome(welcome.message))
        except cbor.Unreadable:
            raise Rejected(Outcome.MALFORMED) from None
        match payload:
            case [bytes(handle), str(suite), int(time), *more] if len(handle) == 4 and time in INSTANTS:
                if suite not in SUITES:
                    raise UnknownSuite(suite)
                if not fits(suite, welcome.handshake):
                    raise UnfitSuite(suite)
                up, down = _directions(exchange, suite, self._route)
                self.capabilities = decode_capabilities(more[1:])
                return Session(handle, suite, outgoing=up, incoming=down), GatewayTime(time, more[:1] == [True])
        raise Rejected(Outcome.MALFORMED)


class Responder:
    """The gateway's side. Creating one checks the secret, which is cheap; the key exchange waits for `welcome`."""

    def __init__(
        self, route: Route, secret: bytes, hello: Hello, handshake: str = NOISE, rng: Random = _SYSTEM_RANDOM
    ) -> None:
        if hello.handshake != handshake:
            raise Rejected(Outcome.BAD_TAG)
        self._route, self._hello = route, hello
        self._exchange = new_exchange(handshake, route, secret, hello.attempt, rng)
        self._exchange.read_hello(hello.message)

    def welcome(
        self, handle: bytes, suite: str, time: int, synchronised: bool = False, capabilities: Capabilities | None = None
    ) -> tuple[Session, Welcome]:
        payload = [handle, suite, time, synchronised, capabilities][: 5 if capabilities else 3 + synchronised]
        message = self._exchange.write_welcome(cbor.dumps(payload))
        up, down = _directions(self._exchange, suite, self._route)
        welcome = Welcome(self._hello.attempt, message, self._hello.handshake)
        return Session(handle, suite, outgoing=down, incoming=up), welcome


def new_exchange(handshake: str, route: Route, secret: bytes, attempt: bytes, rng: Random) -> Exchange:
    """Each is imported only where it is used, since Noise brings `cryptography` and its 7 MiB."""
    prologue = _prologue(handshake, route, attempt)
    if handshake == ASCON:
        from asconlink_common.protocol.handshake.ascon import AsconExchange

        return AsconExchange(secret, prologue, rng)
    from asconlink_common.protocol.handshake.noise import NoiseExchange

    return NoiseExchange(secret, prologue)


def _prologue(handshake: str, route: Route, attempt: bytes) -> bytes:
    header = Hello(attempt, b"", handshake).encode()
    return b"".join(map(sized, (LABEL, header, route.prefix.encode(), route.node.encode())))


def _directions(exchange: Exchange, suite: str, route: Route) -> tuple[Direction, Direction]:
    up, down = exchange.derivations(suite)
    return Direction(up, suite, route.up), Direction(down, suite, route.down)
