"""The gateway's CPU for each reading of a backlog, for each kind of reading.

As in `throughput`, the frames are sealed beforehand and written straight to each node's socket, within a real node's
window. All nodes send the same readings, which the gateway cannot profit from: it keeps each node's apart.
"""

import logging
import selectors
import statistics
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from random import Random

import psutil

from asconlink_bench.experiments.gateway import bare
from asconlink_bench.experiments.gateway.backlog_kinds import KINDS, Sending, sendings
from asconlink_bench.experiments.gateway.settings import Settings
from asconlink_bench.experiments.gateway.throughput import Runner
from asconlink_bench.harness.packets import publish_packet
from asconlink_bench.harness.prober import Prober
from asconlink_bench.harness.processes import cpu_seconds, cpu_seconds_once_idle
from asconlink_bench.harness.progress import counted
from asconlink_bench.harness.rollups import wait_for_rollups
from asconlink_bench.harness.scratch import add_plain_login, scratch_lab
from asconlink_bench.results.targets import Figure
from asconlink_common.clock import Clock
from asconlink_common.errors import Failure
from asconlink_common.protocol.limits import MAX_IN_FLIGHT
from asconlink_deploy.lab.local import Lab
from asconlink_gateway.store.opening import storage_of

log = logging.getLogger(__name__)

FIGURES = {
    "backlog_paho_cpu_seconds": Figure("backlog: CPU a message of bare paho, MQTT 5 and QoS 1", "µs", 1e-6),
    **{
        f"backlog_{name}_cpu_ratio": Figure(f"  {kind.label}: a reading, as a share of that", "%", 0.01, most=1 / 8)
        for name, kind in KINDS.items()
    },
}

_ROUNDS = 3
_MESSAGE_SIZE = 96
_WINDOW = MAX_IN_FLIGHT - 1
_TIMEOUT = 30
_LEAST_READINGS = 200  # of a node. Fewer are no backlog


def measure(settings: Settings) -> dict[str, float]:
    """In each round, the gateway gets a quarter of `frames` in readings of each kind. Each figure is their median."""
    nodes, frames, suite = settings.nodes, settings.frames, settings.suite
    log.info("a backlog of each kind from %d nodes", nodes)
    names, each = [f"pi-{number}" for number in range(nodes)], max(frames // (4 * nodes), _LEAST_READINGS)
    rng, figures = Random(0), defaultdict(list)
    since = Clock().utc() - 1000 * each * len(KINDS) * _ROUNDS
    with scratch_lab(names, suite) as lab, ExitStack() as resources:
        login = add_plain_login(lab.site)
        probers = [resources.enter_context(closing(Runner(lab, name))).prober for name in names]
        lab.connect(login, "plain/#").close()  # the broker knows the login now
        for _ in counted(range(_ROUNDS), "round"):
            paho = bare.subscriber_cpu(lab.settings.broker, login, _MESSAGE_SIZE, -(-frames // 20))
            figures["backlog_paho_cpu_seconds"].append(paho)
            for name in counted(KINDS, "kind"):
                cpu = _deliver(lab, probers, list(sendings(KINDS[name], each, since, rng)), each * nodes)
                figures[f"backlog_{name}_cpu_ratio"].append(cpu / (each * nodes) / paho)
                since += 1000 * each
    return {key: statistics.median(values) for key, values in figures.items()}


class _Sender:
    def __init__(self, prober: Prober, backlog: Sequence[Sending]) -> None:
        assert prober.connection.socket
        self.socket, self._prober = prober.connection.socket, prober
        self._waiting = deque(
            (b"".join(publish_packet(prober.up, prober.session.seal(each)) for each in plaintexts), len(plaintexts))
            for plaintexts, _ in backlog
        )
        self._window = 1 if any(sending.is_alone for sending in backlog) else _WINDOW
        self._under_way: deque[int] = deque()  # the frames of each sending

    def go_on(self) -> bool:
        """Take the acks, fill the window, and return whether more acks are to come."""
        for _ in self._prober.answered(0):
            self._under_way.popleft()
        packets = []
        while self._waiting and sum(self._under_way) < self._window:
            packet, frames = self._waiting.popleft()
            packets.append(packet)
            self._under_way.append(frames)
        self.socket.setblocking(True)
        self.socket.sendall(b"".join(packets))
        self.socket.setblocking(False)
        return bool(self._under_way)


def _deliver(lab: Lab, probers: Sequence[Prober], backlog: Sequence[Sending], readings: int) -> float:
    """The gateway's CPU seconds, with the rollups that it makes after the last ack."""
    senders = [_Sender(prober, backlog) for prober in probers]
    gateway, stored = psutil.Process(lab.children["gateway"].process.pid), _rows_in_the_store(lab)
    began = cpu_seconds(gateway)
    with selectors.DefaultSelector() as selector:
        for sender in senders:
            selector.register(sender.socket, selectors.EVENT_READ, sender)
            sender.go_on()
        while selector.get_map():
            if not (ready := selector.select(_TIMEOUT)):
                raise Failure(f"the gateway acknowledged nothing for {_TIMEOUT} s")
            for key, _ in ready:
                if not key.data.go_on():
                    selector.unregister(key.fileobj)
    if (arrived := _rows_in_the_store(lab) - stored) != readings:
        raise Failure(f"{readings} readings were acknowledged, but {arrived} stored")
    wait_for_rollups(lab)
    return cpu_seconds_once_idle(gateway) - began


def _rows_in_the_store(lab: Lab) -> int:
    """Not by the gateway's own count. Nothing is ever removed here."""
    with closing(storage_of(lab.site).reader()) as store:
        return store.backend.last_row_id()
