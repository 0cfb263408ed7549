"""The ways of sending a probe."""

import os
import socket
import struct
import time
from typing import Protocol

from asconlink_bench.harness.prober import Prober
from asconlink_common.ciphers import SUITES
from asconlink_common.mqtt.connection import Connection
from asconlink_common.protocol import messages
from asconlink_common.protocol.frames import data_header

# From Linux's struct tcp_info: tcpi_notsent_bytes, tcpi_bytes_sent and tcpi_bytes_retrans.
_TCP_INFO = struct.Struct("=144xI52xQQ")


class Sender(Protocol):
    connection: Connection

    def send(self, size: int) -> int:
        """Return the number that its ack will name."""

    def answered(self) -> list[int]:
        """The numbers of the acks that have come."""

    def time_cipher(self, size: int) -> tuple[float, float] | tuple[None, None]:
        """The seconds to encrypt, and to decrypt."""


class Link:
    def __init__(self, prober: Prober) -> None:
        self.connection, self._prober = prober.connection, prober
        suite = SUITES[prober.session.suite]
        self._cipher, self._nonce = suite(os.urandom(suite.key_size)), bytes(suite.nonce_size)  # nothing is sent in it
        self._associated = data_header(prober.session.handle, 0) + prober.up.encode()

    def close(self) -> None:
        self._prober.close()

    def send(self, size: int) -> int:
        return self._prober.send(messages.pack([messages.encode_probe(bytes(size))], padded=False))

    def answered(self) -> list[int]:
        return self._prober.answered(0)

    def time_cipher(self, size: int) -> tuple[float, float]:
        cipher, nonce, associated, message = self._cipher, self._nonce, self._associated, bytes(size)
        now = time.perf_counter_ns
        for _ in range(3):  # the first calls after a sleep time the caches, and would count against encryption alone
            began = now()
            sealed = cipher.encrypt(nonce, message, associated)
            halfway = now()
            cipher.decrypt(nonce, sealed, associated)
            ended = now()
        return (halfway - began) / 1e9, (ended - halfway) / 1e9


def bytes_written(connection: Connection) -> int | None:
    """All that was handed to TCP, if the kernel tells."""
    try:
        info = connection.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        waiting, sent, repeated = _TCP_INFO.unpack(info)
    except (AttributeError, OSError, struct.error):
        return None
    return int(waiting + sent - repeated)
