"""`/metrics` and `/healthz`."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIEnvironment

from asconlink_gateway.http_server import MOST_SLOW_READERS, serving

_TEXT = "text/plain; charset=utf-8"
_METRICS = "text/plain; version=0.0.4; charset=utf-8"
# Each chunk is copied several times on its way. A larger one would miss the processor's cache, and need fresh pages.
_CHUNK = 1 << 19
# More than the slow readers that the server tolerates, and fewer than its threads, so that /healthz always finds one.
_MOST_STREAMS = 2 * MOST_SLOW_READERS
_THREADS = _MOST_STREAMS + 2


def serve(
    listener: socket.socket, scrape: Callable[[], Iterable[bytes]], problem: Callable[[], str]
) -> AbstractContextManager[None]:
    """`problem` says why the gateway is unhealthy, or is empty."""
    return serving(_Endpoints(scrape, problem), listener, _THREADS)


class _Endpoints:
    """A WSGI application. No answer states its length, so each is chunked for HTTP/1.1, and ends its connection."""

    def __init__(self, scrape: Callable[[], Iterable[bytes]], problem: Callable[[], str]) -> None:
        self._scrape, self._error = scrape, problem
        # One thread computes for all scrapes. Each further one would slow the gateway's loop, and keep its own heap.
        self._worker = ThreadPoolExecutor(1, "metrics")
        self._turn = threading.Lock()
        self._streams = 0

    def __call__(self, request: WSGIEnvironment, respond: StartResponse) -> Iterator[bytes]:
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        if method not in ("GET", "HEAD"):
            return _line(respond, HTTPStatus.NOT_IMPLEMENTED, "only GET and HEAD are served")
        if path == "/healthz":
            why = self._error()
            return _line(respond, HTTPStatus.SERVICE_UNAVAILABLE if why else HTTPStatus.OK, why or "ok")
        if path != "/metrics":
            return _line(respond, HTTPStatus.NOT_FOUND, "asconlink gateway: see /metrics and /healthz")
        if method == "HEAD":
            respond("200 OK", [("Content-Type", _METRICS)])
            return iter(())
        return self._metrics(respond)

    def _metrics(self, respond: StartResponse) -> Iterator[bytes]:
        """A large fleet's take tens of megabytes. They are streamed, which takes a thread until the client has read."""
        with self._turn:
            if self._streams >= _MOST_STREAMS:
                return _line(respond, HTTPStatus.SERVICE_UNAVAILABLE, "too many scrapes at once; try again")
            chunk = self._worker.submit(_gather, pieces := iter(self._scrape())).result()
            respond("200 OK", [("Content-Type", _METRICS)])
            if len(chunk) < _CHUNK:
                return iter([chunk])
            self._streams += 1
        return self._stream(chunk, pieces)

    def _stream(self, chunk: bytes, pieces: Iterator[bytes]) -> Iterator[bytes]:
        try:
            while chunk:
                following = self._worker.submit(_gather, pieces)  # while this one is sent
                yield chunk
                chunk = following.result()
        finally:
            with self._turn:
                self._streams -= 1


def _line(respond: StartResponse, status: HTTPStatus, text: str) -> Iterator[bytes]:
    respond(f"{status.value} {status.phrase}", [("Content-Type", _TEXT)])
    return iter([f"{text}\n".encode()])


def _gather(pieces: Iterator[bytes]) -> bytes:
    chunk, size = [], 0
    for piece in pieces:
        chunk.append(piece)
        if (size := size + len(piece)) >= _CHUNK:
            break
    return b"".join(chunk)
