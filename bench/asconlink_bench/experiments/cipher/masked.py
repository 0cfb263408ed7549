"""AES-GCM without AES instructions, as on a Pi Zero, 3 or 4.

OpenSSL reads its mask once, at start-up. So a child process takes these turns, while the parent waits.
"""

import functools
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from asconlink_bench.experiments.cipher.calls import AES, OPERATIONS, Sample
from asconlink_bench.experiments.cipher.timing import Contest, Row, Sampler, select
from asconlink_common import children
from asconlink_common.errors import Failure

log = logging.getLogger(__name__)

MASKED_AES = f"{AES}, masked"
# On x86: no AES-NI and PCLMULQDQ, nor their vector forms. On ARM: nothing but NEON.
_MASKS = {"OPENSSL_ia32cap": "~0x200000200000000:~0x60000000000"}
if os.uname().machine in ("aarch64", "armv8l"):
    _MASKS = {"OPENSSL_armcap": "1"}
_LEAST_SLOWDOWN = 2


class MaskedAes:
    def __enter__(self) -> Self:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        self._child = children.spawn(command, env=os.environ | _MASKS, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self

    def __exit__(self, *_: object) -> None:
        children.end(self._child)
        with suppress(BrokenPipeError):
            self._child.__exit__(None, None, None)

    def contests(self, size: int) -> Iterator[Contest]:
        for operation in OPERATIONS:
            labels = {"cipher": MASKED_AES, "operation": operation, "size": size}
            yield Contest(labels, functools.partial(self._sample, operation, size))

    def _sample(self, operation: str, size: int, turns: int) -> float:
        assert self._child.stdin and self._child.stdout
        try:
            print(operation, size, turns, file=self._child.stdin, flush=True)
            return float(self._child.stdout.readline())
        except (OSError, ValueError):
            raise Failure("the process that times AES-GCM without AES instructions has ended") from None


def serve() -> None:
    @functools.cache
    def sampler(operation: str, size: int) -> Sampler:
        return Sample(AES, size).ours(operation)

    for line in sys.stdin:
        operation, size, turns = line.split()
        print(sampler(operation, int(size))(int(turns)), flush=True)


def verify(record: dict[str, list[Row]]) -> float:
    """Return how much the mask slowed the longest message. If it did not, take its figures out of the record."""
    plain, masked = (select(record["sweep"], cipher=name, operation="encrypt")[-1]["ns"] for name in (AES, MASKED_AES))
    if masked < _LEAST_SLOWDOWN * plain:
        log.warning("masking did not slow AES-GCM, so that row is left out: OpenSSL may use no AES instructions anyway")
        for table in ("results", "sweep"):
            record[table] = [row for row in record[table] if row["cipher"] != MASKED_AES]
    return float(round(masked / plain, 1))
