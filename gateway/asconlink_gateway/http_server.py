"""The HTTP server of the gateway and of the dashboard: waitress, made to drop slow clients.

waitress bounds its connections and threads, but lets slow clients keep them all: at its limit it stops accepting, and
a thread waits for ever on a client that does not read. Here the slowest clients make room instead.
"""

import logging
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import WSGITask

# Clients that have connected, and have no request under way. The limit on all connections is twice that.
MOST_IDLE = 64
# Clients that may each keep a thread waiting, because they read a long answer slowly.
MOST_SLOW_READERS = 3
_TIMEOUT = 10
# A thread waits while more than this is unsent. What lies beyond `_IN_MEMORY` goes to a temporary file.
_UNSENT, _IN_MEMORY = 1 << 18, 1 << 21
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


@contextmanager
def serving(app: WSGIApplication, listener: socket.socket, threads: int) -> Iterator[None]:
    """Answer in the background until the block ends."""
    logging.getLogger("waitress").setLevel(logging.ERROR)
    sockets: dict[int, Any] = {}
    server = _Server(
        app,
        sockets,
        _sock=listener,
        bind_socket=False,
        sockinfo=(listener.family, listener.type, listener.proto, listener.getsockname()),
        ident="asconlink",
        threads=threads,
        connection_limit=2 * MOST_IDLE,
        cleanup_interval=1,
        max_request_header_size=1 << 16,
        max_request_body_size=1024,
        outbuf_high_watermark=_UNSENT,
        outbuf_overflow=_IN_MEMORY,
        log_socket_errors=False,
    )
    stop = threading.Event()

    def run() -> None:
        while not stop.is_set():
            wasyncore.loop(timeout=0.25, use_poll=True, map=sockets, count=1)

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        server.pull_trigger()
        thread.join()
        for channel in list(server.active_channels.values()):
            channel.handle_close()
        server.task_dispatcher.shutdown(timeout=1)
        server.close()


class _Task(WSGITask):
    @property
    def has_body(self) -> bool:
        """waitress would follow the head of a streamed answer with an empty chunk, even for HEAD."""
        is_head = getattr(self.request, "command", "") == "HEAD"
        return super().has_body and not (is_head and self.content_length is None)


class _Channel(HTTPChannel):
    task_class = _Task

    @property
    def holds_a_thread(self) -> bool:
        return bool(self.requests) and self.total_outbufs_len > _UNSENT

    def write_soon(self, data: Any) -> int:
        """waitress would copy all of a large answer into a buffer and out again, though the socket has room for it."""
        sent = 0
        with self.outbuf_lock, suppress(OSError):
            if isinstance(data, bytes) and len(data) > _UNSENT and self.connected and not self.total_outbufs_len:
                sent, self.last_activity = self.send(data, do_close=False), time.time()
        return sent + super().write_soon(data[sent:] if sent else data)

    def drop(self) -> None:
        """waitress closes a socket only once it can be written, which the shutdown brings about."""
        self.will_close = True
        with suppress(OSError):
            assert self.socket
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)  # frees the kernel's buffer
            self.socket.shutdown(socket.SHUT_RDWR)


class _Server(TcpWSGIServer):
    channel_class = _Channel
    active_channels: dict[int, _Channel]  # type: ignore[assignment]

    def readable(self) -> bool:
        """waitress asks this on each turn of its loop."""
        clients = self._liveliest_first()
        for client in [client for client in clients if not client.requests][MOST_IDLE:]:
            client.drop()
        for client in clients:
            if client.holds_a_thread and len(client.requests) > 1:  # it asks for more, and has not read what it got
                client.drop()
        return super().readable()

    def maintenance(self, now: float) -> None:
        """Once a second."""
        clients = self._liveliest_first()
        for client in [client for client in clients if client.holds_a_thread][MOST_SLOW_READERS:]:
            client.drop()
        for client in clients:
            if (client.total_outbufs_len or not client.requests) and now - client.last_activity > _TIMEOUT:
                client.drop()

    def _liveliest_first(self) -> list[_Channel]:
        clients = (client for client in self.active_channels.values() if not client.will_close)
        return sorted(clients, key=attrgetter("last_activity"), reverse=True)
