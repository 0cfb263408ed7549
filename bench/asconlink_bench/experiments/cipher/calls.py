"""One `encrypt` or `decrypt` from Python."""

import os
from collections.abc import Iterator

from asconlink_bench.experiments.cipher.peers import FAST_PEER, PURE_PEER, Peers, require_same
from asconlink_bench.experiments.cipher.timing import Contest, Sampler, statement
from asconlink_common.ciphers import DEFAULT_SUITE, SUITES

# About a frame's header and topic.
ASSOCIATED_BYTES = 32
AES = "aes-128-gcm"
OPERATIONS = ("encrypt", "decrypt")


class Sample:
    """A random message under a random key."""

    def __init__(self, suite: str, size: int) -> None:
        kind = SUITES[suite]
        self.key, self.nonce, self.associated = map(os.urandom, (kind.key_size, kind.nonce_size, ASSOCIATED_BYTES))
        self.cipher, plain = kind(self.key), os.urandom(size)
        sealed = self.cipher.encrypt(self.nonce, plain, self.associated)
        require_same(suite, self.cipher.decrypt(self.nonce, sealed, self.associated), plain)
        self.inputs, self.outputs = {"encrypt": plain, "decrypt": sealed}, {"encrypt": sealed, "decrypt": plain}

    def ours(self, operation: str) -> Sampler:
        return statement(f"cipher.{operation}(nonce, data, associated)", **vars(self), data=self.inputs[operation])

    def theirs(self, operation: str, name: str, peer: object) -> Sampler:
        data = self.inputs[operation]
        answer = getattr(peer, operation)(self.key, self.nonce, self.associated, data, "Ascon-128")
        require_same(name, answer, self.outputs[operation])
        return statement(
            f"peer.{operation}(key, nonce, associated, data, 'Ascon-128')", **vars(self), peer=peer, data=data
        )


def contests(size: int, peers: Peers) -> Iterator[Contest]:
    for suite in SUITES:
        sample = Sample(suite, size)
        for operation in OPERATIONS:
            labels = {"cipher": suite, "operation": operation, "size": size}
            yield Contest(labels, sample.ours(operation))
            for name, peer in ((FAST_PEER, peers.fast), (PURE_PEER, peers.pure)):
                if peer and suite == DEFAULT_SUITE:
                    yield Contest(labels | {"cipher": name}, sample.theirs(operation, name, peer))
