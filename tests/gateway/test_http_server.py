"""Slow clients against the gateway's and the dashboard's server."""

import resource
import socket
import threading
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from asconlink_common.address import Address
from asconlink_deploy.web import fetch
from asconlink_gateway.monitoring import endpoints
from support import wait_for

LINE = b"x" * 65535 + b"\n"


@contextmanager
def slow_clients(address, request, count=1030, trickle=b""):
    """They send the request, then a byte now and then, and read nothing."""

    def keep_up():
        while not done.wait(0.5):
            for line in list(lines):
                with suppress(OSError):
                    line.send(trickle, socket.MSG_DONTWAIT)

    limits, lines, done = resource.getrlimit(resource.RLIMIT_NOFILE), [], threading.Event()
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        threading.Thread(target=keep_up, daemon=True).start()
        stack.callback(done.set)
        for _ in range(count):
            lines.append(stack.enter_context(socket.create_connection(address, 60)))
            with suppress(ConnectionError):
                lines[-1].sendall(request)
        yield


@contextmanager
def served(scrape):
    with socket.create_server(("127.0.0.1", 0)) as listener, endpoints.serve(listener, scrape, lambda: ""):
        yield Address(*listener.getsockname())


def test_slow_clients_keep_the_gateway_neither_from_its_broker_nor_from_prometheus(lab):
    gateway = psutil.Process(lab.children["gateway"].process.pid)
    gateway.rlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    with slow_clients(lab.http, b"GET /metrics HTTP/1.1\r\nX-Slow: ", trickle=b"x"):
        lab.stop("broker")
        wait_for(lambda: lab.health()[0] == 503)
        lab.start_broker()
        lab.wait_until_healthy()
        assert lab.metrics().total("asconlink_broker_connected") == 1
        assert gateway.num_fds() < 160


@pytest.mark.parametrize(
    "asking",
    [b"GET / HTTP/1.1\r\nX-Slow: ", *(b"GET /lib/leaflet/large HTTP/1.1\r\n\r\n" * n for n in (1, 9))],
    ids=["unfinished", "unread", "pipelined"],
)
def test_slow_clients_do_not_lock_the_dashboard(lab, asking, tmp_path, monkeypatch):
    # It gets a file to serve that is larger than the kernel's buffers.
    (tmp_path / "large").write_bytes(LINE * 75)
    (tmp_path / "sitecustomize.py").write_text(f"from xstatic.pkg import leaflet\nleaflet.BASE_DIR = {str(tmp_path)!r}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    address = lab.start_dashboard()
    with slow_clients(address, asking.replace(b"1.1\r\n", b"1.1\r\nHost: localhost\r\n"), 300, trickle=b"x"):
        assert fetch(address, "healthz") == "ok\n"
        assert len(fetch(address, "lib/leaflet/large")) > 1_000_000
        assert psutil.Process(lab.children["dashboard"].process.pid).num_fds() < 300


def test_clients_that_do_not_read_a_large_scrape_cost_little_and_make_room():
    def scrape():
        for _ in range(1000):
            made.append(len(LINE))
            yield LINE

    def try_to_scrape():
        with suppress(urllib.error.HTTPError):
            return fetch(address, "metrics")

    made = []
    with served(scrape) as address, slow_clients(address, b"GET /metrics HTTP/1.1\r\n\r\n", 300):
        assert fetch(address, "healthz") == "ok\n"
        assert len(made) < 300 * 1000 / 50
        assert len(wait_for(try_to_scrape)) == 1000 * len(LINE)


def test_a_large_scrape_comes_whole_and_in_order_though_the_socket_takes_it_in_parts():
    pieces = [number.to_bytes(4) * 50_000 for number in range(100)]
    with served(lambda: pieces) as address, socket.socket() as line:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        line.connect(address)
        line.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert line.makefile("rb").read().partition(b"\r\n\r\n")[2] == b"".join(pieces)


def test_many_short_scrapes_at_once_are_all_answered():
    with served(lambda: [LINE]) as address, ThreadPoolExecutor(50) as pool:
        assert set(pool.map(fetch, [address] * 200, ["metrics"] * 200)) == {LINE.decode()}


@pytest.mark.parametrize(
    ("asking", "status", "body"),
    [
        ("HEAD /metrics HTTP/1.1", 200, b""),
        ("HEAD /healthz HTTP/1.1", 200, b""),
        ("HEAD /healthz HTTP/1.0", 200, b""),
        ("HEAD /other HTTP/1.1", 404, b""),
        ("GET /healthz?x=1 HTTP/1.0", 200, b"ok\n"),
        ("GET /metrics HTTP/1.1", 200, b"4\r\nm 1\n\r\n0\r\n\r\n"),
        ("POST /metrics HTTP/1.0", 501, b"only GET and HEAD are served\n"),
    ],
)
def test_each_answer_is_exact_and_ends_its_connection(asking, status, body):
    with served(lambda: [b"m 1\n"]) as address, socket.create_connection(address) as line:
        line.sendall(f"{asking}\r\n\r\n".encode())
        head, _, rest = line.makefile("rb").read().partition(b"\r\n\r\n")
    assert (int(head.split()[1]), rest) == (status, body)
    assert b"Connection: close" in head
