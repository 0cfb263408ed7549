"""What an untrusted broker can do, played against a lab of our own: see every frame, and publish as any node."""

import threading
from collections import Counter, deque
from collections.abc import Iterable

from asconlink_common.bundle import Bundle
from asconlink_common.mqtt.connection import Connection
from asconlink_common.protocol.topics import Route
from asconlink_deploy.lab.local import Lab

_TIMEOUT = 30


class Wiretap:
    """It borrows broker logins from the site. It never uses a secret of the link."""

    def __init__(self, lab: Lab, keep: int | None = 1000) -> None:
        self.frames: deque[tuple[str, bytes]] = deque(maxlen=keep)  # each with its node's name
        self.frame_counts: Counter[str] = Counter()
        self.byte_counts: Counter[str] = Counter()
        self._lab, settings = lab, lab.settings
        self._listener = self._lab.connect(self._lab.site.login(settings), Route(settings.prefix, "+").up)
        self._impostors: dict[str, Connection] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def inject(self, node: str, frames: Iterable[bytes]) -> None:
        # The connection stays open: a broker may discard what it has not yet read from one that closes.
        if node not in self._impostors:
            bundle = Bundle.load(self._lab.site.bundle_file(node))
            self._impostors[node] = self._lab.connect(bundle.login, bundle.route.down)
        connection, topic = self._impostors[node], Route(self._lab.settings.prefix, node).up
        self._lab.wait_until_subscribed(connection)  # it may have been idle for too long
        for frame in frames:
            connection.publish(topic, frame)
        connection.finish_writing(_TIMEOUT)

    def close(self) -> None:
        self._stop.set()
        self._listener.wake()
        self._thread.join()
        for connection in (self._listener, *self._impostors.values()):
            connection.close()

    def _listen(self) -> None:
        while not self._stop.is_set():
            for topic, frame in self._listener.poll(1):
                node = topic.split("/")[-2]
                self.frames.append((node, frame))
                self.frame_counts[node] += 1
                self.byte_counts[node] += len(frame)
