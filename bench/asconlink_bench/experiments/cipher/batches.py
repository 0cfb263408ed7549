"""Many messages in one call, each under its own key: in C against the scalar code, and from Python."""

import time
from collections.abc import Iterator
from typing import Any

from asconlink_bench.experiments.cipher.calls import OPERATIONS, Sample
from asconlink_bench.experiments.cipher.peers import FAST_PEER, Peers, require_same
from asconlink_bench.experiments.cipher.timing import Contest, Sampler, statement
from asconlink_common.ciphers import many
from asconlink_common.ciphers._libascon import ffi, lib
from asconlink_common.ciphers.ascon import Ascon128

COUNT = 64
EQUAL, MIXED = "100 B", "80 to 120 B"
C_SCALAR, C_VECTOR, PYTHON_LOOP, PYTHON_BATCH = "C, scalar", "C, one call", "Python, a loop", "Python, one call"
# The stride scatters the mixed sizes, which average 100 B.
_SIZES = {EQUAL: [100] * COUNT, MIXED: [100 + sign * (n * 13 % 21) for n in range(COUNT // 2) for sign in (1, -1)]}


def contests(peers: Peers) -> Iterator[Contest]:
    for lengths, sizes in _SIZES.items():
        samples = [Sample(Ascon128.name, size) for size in sizes]
        for operation in OPERATIONS:
            for way, sampler in _ways(samples, operation, peers):
                yield Contest({"way": way, "operation": operation, "lengths": lengths}, sampler, COUNT)


def _ways(samples: list[Sample], operation: str, peers: Peers) -> Iterator[tuple[str, Sampler]]:
    yield C_SCALAR, _InC(samples, operation, scalar=True)
    yield C_VECTOR, _InC(samples, operation, scalar=False)

    batch = [(each.key, each.nonce, each.inputs[operation], each.associated) for each in samples]
    call = getattr(many, f"{operation}_many")
    require_same(PYTHON_BATCH, call(Ascon128, batch), [each.outputs[operation] for each in samples])
    yield PYTHON_BATCH, statement("call(suite, batch)", call=call, suite=Ascon128, batch=batch)

    ready = [(each.cipher, *message[1:]) for each, message in zip(samples, batch, strict=True)]
    yield PYTHON_LOOP, statement(f"[c.{operation}(n, d, a) for c, n, d, a in ready]", ready=ready)
    if peers.fast:
        call = getattr(peers.fast, operation)
        yield FAST_PEER, statement("[call(k, n, a, d, 'Ascon-128') for k, n, d, a in batch]", call=call, batch=batch)


class _InC:
    def __init__(self, samples: list[Sample], operation: str, scalar: bool) -> None:
        self._decrypt, self._scalar = operation == "decrypt", scalar
        self._messages: Any = ffi.new("ascon_message[]", len(samples))
        self._buffers: list[Any] = []  # the messages only point to them
        outputs = []
        for message, sample in zip(self._messages, samples, strict=True):
            message.size, message.ad_size = len(sample.inputs["encrypt"]), len(sample.associated)
            given, output = self._held(sample.inputs[operation]), self._held(bytes(len(sample.outputs[operation])))
            message.key, message.nonce, message.ad = map(self._held, (sample.key, sample.nonce, sample.associated))
            setattr(message, "in", given)
            message.out, message.tag = output, (given if self._decrypt else output) + message.size
            outputs.append(output)
        self(1)
        require_same("libascon", [ffi.buffer(out)[:] for out in outputs], [each.outputs[operation] for each in samples])

    def __call__(self, turns: int) -> float:
        start = time.perf_counter()
        lib.repeat_many(turns, lib.CIPHER_128, self._decrypt, self._scalar, self._messages, len(self._messages))
        return time.perf_counter() - start

    def _held(self, data: bytes) -> Any:
        self._buffers.append(ffi.new("uint8_t[]", list(data)))
        return self._buffers[-1]
