"""A node's share of a handshake and of a rotation. The gateway's is off the clock, and there is no network."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from asconlink_bench.cipher.timing import Contest
from asconlink_common.address import Address
from asconlink_common.bundle import Bundle
from asconlink_common.ciphers import DEFAULT_SUITE
from asconlink_common.clock import Clock
from asconlink_common.errors import Failure
from asconlink_common.protocol import frames, messages
from asconlink_common.protocol.handshake import Initiator, Responder
from asconlink_deploy.enrolment import enroll
from asconlink_deploy.sites import create_site
from asconlink_node.link import secret


@contextmanager
def contests() -> Iterator[list[Contest]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="asconlink-bench-")))
        stack.callback(secret.log.setLevel, secret.log.level)
        secret.log.setLevel("WARNING")  # it reports each new secret
        site = create_site(folder / "site", Address("127.0.0.1", 1883))
        enroll(site, ["pi"], None)
        node = _Node(Bundle.load(site.bundle_file("pi")), folder)

        def contest(step: str, turn: Callable[[], float]) -> Contest:
            return Contest({"step": step}, lambda turns: sum(turn() for _ in range(turns)))

        yield [
            contest("A node's handshake", node.shake_hands),
            contest("A node's rotation: open the secret, save it, shake hands", node.rotate),
        ]


class _Node:
    """Each method returns the seconds that the node spent."""

    def __init__(self, bundle: Bundle, state: Path) -> None:
        self._route, self._secret = bundle.route, secret.Secret(bundle, state)
        self.shake_hands()

    def shake_hands(self) -> float:
        start = time.perf_counter()
        initiator = Initiator(self._route, self._secret.current, os.urandom(4))
        sent = time.perf_counter()
        responder = Responder(self._route, self._secret.current, initiator.hello)
        self._gateway, welcome = responder.welcome(os.urandom(4), DEFAULT_SUITE, Clock().utc())
        answered = time.perf_counter()
        self._session, _ = initiator.finish(welcome)
        return sent - start + time.perf_counter() - answered

    def rotate(self) -> float:
        offer = self._gateway.seal(messages.pack([messages.encode_new_secret(os.urandom(32))], padded=False))
        start = time.perf_counter()
        frame = frames.parse_down(offer, tag_size=16)
        assert isinstance(frame, frames.Data)
        (message,) = messages.unpack(self._session.open(frame))
        if not self._secret.replace(messages.decode_new_secret(message)):
            raise Failure("cannot time a rotation without saving its secret", "set TMPDIR to a folder with room")
        return time.perf_counter() - start + self.shake_hands()
