"""What each of the two handshakes does."""

from typing import Protocol

from asconlink_common.protocol.session import Derivation

LABEL = b"asconlink 1"


class Exchange(Protocol):
    """One end of one handshake.

    A message is all that follows the attempt in its frame. One that does not hold raises `Rejected`.
    """

    def write_hello(self) -> bytes: ...

    def read_hello(self, message: bytes) -> None: ...

    def write_welcome(self, payload: bytes) -> bytes: ...

    def read_welcome(self, message: bytes) -> bytes:
        """Return the payload."""

    def derivations(self, suite: str) -> tuple[Derivation, Derivation]:
        """After WELCOME: where the keys come from, for frames that go up and for those that go down."""


def sized(part: bytes) -> bytes:
    return len(part).to_bytes(2) + part
