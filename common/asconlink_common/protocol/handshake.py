"""One round trip of Noise NNpsk0, which proves that both ends hold the node's secret and makes fresh keys."""

from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from noise.connection import NoiseConnection

from asconlink_common.ciphers import SUITES
from asconlink_common.protocol import cbor
from asconlink_common.protocol.capabilities import FIRST_GATEWAY, Capabilities, decode_capabilities
from asconlink_common.protocol.frames import HELLO, Hello, Welcome
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.session import Direction, Session
from asconlink_common.protocol.topics import Route
from asconlink_common.times import INSTANTS

_PATTERN = b"Noise_NNpsk0_25519_ChaChaPoly_SHA256"
_LABEL = b"asconlink 1"


class UnknownSuite(Exception):
    """The gateway named a suite that this version does not have."""


class GatewayTime(NamedTuple):
    """The gateway's instant when it answered, and whether its kernel called the clock synchronised."""

    instant: int
    synchronised: bool = False


class Initiator:
    """The node's side. It can read one WELCOME: a wrong one spoils it."""

    def __init__(self, route: Route, secret: bytes, attempt: bytes) -> None:
        self._route = route
        self._noise = _start(route, secret, attempt, initiator=True)
        self.hello = Hello(attempt, bytes(self._noise.write_message()))
        self.capabilities = FIRST_GATEWAY  # the gateway's, once its WELCOME is read

    def finish(self, welcome: Welcome) -> tuple[Session, GatewayTime]:
        try:
            payload = cbor.loads(_read(self._noise, welcome.noise))
        except cbor.Unreadable:
            raise Rejected(Outcome.MALFORMED) from None
        match payload:
            case [bytes(handle), str(suite), int(time), *more] if len(handle) == 4 and time in INSTANTS:
                if suite not in SUITES:
                    raise UnknownSuite(suite)
                session = _session(self._noise, handle, suite, self._route.up, self._route.down)
                self.capabilities = decode_capabilities(more[1:])
                return session, GatewayTime(time, more[:1] == [True])
        raise Rejected(Outcome.MALFORMED)


class Responder:
    """The gateway's side. Creating one checks the secret, which is cheap; the key exchange waits for `welcome`."""

    def __init__(self, route: Route, secret: bytes, hello: Hello) -> None:
        self._route, self._attempt = route, hello.attempt
        self._noise = _start(route, secret, hello.attempt, initiator=False)
        _read(self._noise, hello.noise)

    def welcome(
        self, handle: bytes, suite: str, time: int, synchronised: bool = False, capabilities: Capabilities | None = None
    ) -> tuple[Session, Welcome]:
        payload = [handle, suite, time, synchronised, capabilities][: 5 if capabilities else 3 + synchronised]
        try:
            message = bytes(self._noise.write_message(cbor.dumps(payload)))
        except ValueError:  # a public key of low order
            raise Rejected(Outcome.MALFORMED) from None
        return _session(self._noise, handle, suite, self._route.down, self._route.up), Welcome(self._attempt, message)


def _start(route: Route, secret: bytes, attempt: bytes, *, initiator: bool) -> Any:
    noise = NoiseConnection.from_name(_PATTERN)
    if initiator:
        noise.set_as_initiator()
    else:
        noise.set_as_responder()
    noise.set_psks(psk=secret)
    parts = (_LABEL, HELLO + attempt, route.prefix.encode(), route.node.encode())
    noise.set_prologue(b"".join(len(part).to_bytes(2) + part for part in parts))
    noise.start_handshake()
    return noise


def _read(noise: Any, message: bytes) -> bytes:
    try:
        return bytes(noise.read_message(message))
    except (InvalidTag, ValueError):
        raise Rejected(Outcome.BAD_TAG) from None


def _session(noise: Any, handle: bytes, suite: str, sends_on: str, hears_on: str) -> Session:
    keys = noise.noise_protocol
    return Session(
        handle,
        suite,
        outgoing=Direction(keys.cipher_state_encrypt.k, suite, sends_on),
        incoming=Direction(keys.cipher_state_decrypt.k, suite, hears_on),
    )
