"""A site's broker, gateway and nodes as real processes on loopback, which end when the lab does."""

import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Callable, Sequence
from http.client import HTTPException
from os import environ

from prometheus_client.parser import text_string_to_metric_families

from asconlink_common import children
from asconlink_common.address import Address, free_loopback_address
from asconlink_common.errors import BadInput, Failure
from asconlink_common.login import Login
from asconlink_common.mqtt.connection import Connection
from asconlink_gateway.site import Site

_TIMEOUT = 60
# A proxy that the environment names must not see requests to loopback.
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Child:
    """A process, and the end of what it wrote to stderr."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[object],
        on_line: Callable[[str, str], None] = lambda name, line: None,
        stdin: int | None = subprocess.DEVNULL,
    ) -> None:
        self.name, self.arguments = name, arguments
        self.lines: deque[str] = deque(maxlen=200)
        # The user's own variables could point a child away from the lab.
        environment = {key: value for key, value in environ.items() if not key.startswith("ASCONLINK_")}
        command = [sys.executable, "-P", "-m", *map(str, arguments)]
        self.process = children.spawn(command, env=environment, stdin=stdin, stderr=subprocess.PIPE)
        self._reader = threading.Thread(target=self._follow, args=[on_line], daemon=True)
        self._reader.start()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def failure(self) -> Failure:
        """Why it ended, in its own words."""
        self._reader.join(5)
        status = self.process.returncode
        cause = (
            self.lines[-1].removeprefix("error: ") if self.lines and status > 0 else f"it ended with status {status}"
        )
        return (BadInput if status == BadInput.exit_status else Failure)(f"{self.name}: {cause}")

    def _follow(self, on_line: Callable[[str, str], None]) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in map(str.rstrip, lines):
                self.lines.append(line)
                on_line(self.name, line)


class Metrics:
    """One scrape."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        return sum(s.value for s in self._samples if s.name == name and labels.items() <= s.labels.items())


class Lab:
    def __init__(self, site: Site, on_line: Callable[[str, str], None] = lambda name, line: None) -> None:
        self.site, self.settings = site, site.written_settings()
        self.http = free_loopback_address()
        self.children: dict[str, Child] = {}
        self._on_line = on_line

    def start_broker(self, *options: object, embedded: bool = False) -> Child:
        if embedded:
            return self._start("broker", "asconlink_broker.embedded", self.site.broker_folder, self.settings.prefix)
        return self._start("broker", "asconlink", "broker", self.site.folder.absolute(), *options)

    def start_gateway(self, *options: object, name: str = "gateway") -> Child:
        return self._start(name, "asconlink", "gateway", self.site.folder.absolute(), "--http", self.http, *options)

    def start_dashboard(self, *options: object) -> Address:
        """Return its address once it answers."""
        address = free_loopback_address()
        child = self._start(
            "dashboard", "asconlink", "dashboard", self.site.folder.absolute(), "--http", address, *options
        )
        while child.running and not any(str(address) in line for line in list(child.lines)):
            time.sleep(0.02)  # with no limit, since it indexes the store first
        if not child.running:
            raise child.failure()
        return address

    def start_node(self, name: str, *options: object, stdin: int | None = subprocess.DEVNULL) -> Child:
        bundle, state = self.site.bundle_file(name).absolute(), self.site.folder / "nodes" / name
        return self._start(name, "asconlink", "node", bundle, f"--state={state}", *options, stdin=stdin)

    def connect(self, login: Login, topic: str) -> Connection:
        connection = Connection(self.settings.broker, login, [topic], quiet=True)
        self.wait_until_subscribed(connection)
        return connection

    def wait_until_subscribed(self, connection: Connection) -> None:
        """What has arrived on it so far is dropped."""
        self.wait_until(lambda: not connection.poll(0) and connection.subscribed, "the broker")

    def wait_until_healthy(self) -> None:
        self.wait_until(lambda: self.health()[0] == 200, "the gateway to come up")

    def wait_until(self, holds: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not holds():
            self.check_servers()
            if time.monotonic() > deadline:
                raise Failure(f"waited {_TIMEOUT} s in vain for {what}")
            time.sleep(0.02)

    def check_servers(self) -> None:
        for name in ("broker", "gateway"):
            if name in self.children and not self.children[name].running:
                raise self.children[name].failure()

    def health(self) -> tuple[int, str]:
        """The status and text of /healthz. The status is 0 if nothing answers."""
        try:
            return 200, fetch(self.http, "healthz").strip()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode().strip()
        except (OSError, HTTPException) as error:
            return 0, str(error)

    def metrics(self) -> Metrics:
        return Metrics(fetch(self.http, "metrics"))

    def stored(self, outcome: str = "stored") -> int:
        """The readings that had this outcome since the gateway started."""
        return round(self.metrics().total("asconlink_readings_total", outcome=outcome))

    def stop(self, *names: str) -> None:
        children.end(*(self.children.pop(name).process for name in names if name in self.children))

    def restart(self, name: str) -> Child:
        return self._start(name, *self.children[name].arguments)

    def kill(self, name: str) -> None:
        process = self.children.pop(name).process
        process.kill()
        process.wait()

    def close(self) -> None:
        self.stop(*self.children.keys() - {"gateway", "broker"})
        self.stop("gateway")
        self.stop("broker")

    def _start(self, name: str, *arguments: object, stdin: int | None = subprocess.DEVNULL) -> Child:
        self.stop(name)
        self.children[name] = Child(name, arguments, self._on_line, stdin)
        return self.children[name]


def fetch(http: Address, path: str) -> str:
    with _HTTP.open(f"http://{http}/{path}", timeout=_TIMEOUT) as response:
        return str(response.read().decode())
