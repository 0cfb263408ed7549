"""The gateway's CPU for each reading while many nodes send as fast as they are acknowledged.

Real nodes bring a processor each. So that one process can stand in for them, the frames are sealed
beforehand and written straight to each node's socket, within a real node's window.
"""

import logging
import selectors
import statistics
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

import psutil

from asconlink_bench.experiments.gateway import bare, telegraf
from asconlink_bench.experiments.gateway.settings import Settings
from asconlink_bench.harness.packets import publish_packet
from asconlink_bench.harness.prober import Prober
from asconlink_bench.harness.processes import cpu_seconds, cpu_seconds_once_idle
from asconlink_bench.harness.progress import counted
from asconlink_bench.harness.rollups import wait_for_rollups
from asconlink_bench.harness.scratch import add_plain_login, scratch_lab
from asconlink_bench.harness.traffic import usual_readings
from asconlink_bench.results.targets import Figure
from asconlink_common.bundle import Bundle
from asconlink_common.clock import Clock
from asconlink_common.errors import Failure
from asconlink_common.protocol import messages
from asconlink_common.protocol.limits import MAX_IN_FLIGHT
from asconlink_common.protocol.records import encode_content, encode_record
from asconlink_deploy.lab.local import Lab

log = logging.getLogger(__name__)

_US = 1e-6
FIGURES = {
    "paho_qos0_cpu_seconds": Figure("bare paho, MQTT 3.1.1 and QoS 0: CPU a message", "µs", _US),
    "paho_cpu_seconds": Figure("bare paho, MQTT 5 and QoS 1: CPU a message", "µs", _US),
    "telegraf_cpu_seconds": Figure("Telegraf, from JSON to a file: CPU a message", "µs", _US),
    "single_cpu_seconds": Figure("one reading a frame: gateway CPU a reading", "µs", _US),
    "single_qos0_ratio": Figure("  as a share of paho's at QoS 0", "%", 0.01, most=0.7),
    "single_cpu_ratio": Figure("  as a share of paho's at QoS 1", "%", 0.01, most=1 / 2),
    "single_telegraf_ratio": Figure("  as a share of Telegraf's", "%", 0.01, most=1),
    "single_readings_a_second": Figure("  readings a second"),
    "packed_cpu_seconds": Figure("packed backlog: gateway CPU a reading", "µs", _US),
    "packed_cpu_ratio": Figure("  as a share of paho's at QoS 1", "%", 0.01, most=1 / 8),
    "packed_readings_a_second": Figure("  readings a second"),
}
_ROUNDS = 5
_FRAME_SIZE = 96
_WINDOW = MAX_IN_FLIGHT - 1
# A packed frame holds some 40 readings.
_SINGLE_FRAMES_PER_PACKED = 10
_TIMEOUT = 30


def check(settings: Settings) -> None:
    telegraf.find(settings.telegraf)


def measure(settings: Settings) -> dict[str, float]:
    """The gateway and its yardsticks take turns, and each figure is the median of the rounds."""
    nodes, frames, suite = settings.nodes, settings.frames, settings.suite
    log.info("%d nodes at full speed", nodes)
    names, counts = [f"pi-{number}" for number in range(nodes)], frames_in_a_round(frames // _ROUNDS, nodes)
    with scratch_lab(names, suite) as lab, ExitStack() as resources:
        login = add_plain_login(lab.site)
        runners = [resources.enter_context(closing(Runner(lab, name))) for name in names]
        lab.connect(login, "plain/#").close()  # the broker knows the login now
        broker, messages, program = lab.settings.broker, counts["single"] * nodes, telegraf.find(settings.telegraf)
        consumer = program and resources.enter_context(telegraf.running(program, lab, login))
        rounds = []
        for _ in counted(range(_ROUNDS), "round"):
            paho = bare.subscriber_cpu(broker, login, _FRAME_SIZE, messages // 2)
            qos0 = bare.subscriber_cpu(broker, login, _FRAME_SIZE, messages, qos=0)
            figures = {"paho_cpu_seconds": paho, "paho_qos0_cpu_seconds": qos0}
            for kind, count in counts.items():
                readings, cpu, seconds = deliver(lab, runners, count, packed=kind == "packed")
                figures |= {f"{kind}_cpu_seconds": cpu / readings, f"{kind}_cpu_ratio": cpu / readings / paho}
                figures[f"{kind}_readings_a_second"] = round(readings / seconds)
            figures["single_qos0_ratio"] = figures["single_cpu_seconds"] / qos0
            if consumer:
                figures["telegraf_cpu_seconds"] = theirs = consumer.cpu_for_each(messages)
                figures["single_telegraf_ratio"] = figures["single_cpu_seconds"] / theirs
            rounds.append(figures)
    return {key: statistics.median(figures[key] for figures in rounds) for key in rounds[0]}


def frames_in_a_round(frames: int, nodes: int) -> dict[str, int]:
    """For each node: with one reading a frame, and with a packed backlog."""
    share = -(-frames // nodes)
    return {"single": share, "packed": -(-share // _SINGLE_FRAMES_PER_PACKED)}


class Runner:
    def __init__(self, lab: Lab, name: str, records: Iterator[bytes] | None = None) -> None:
        bundle, rng = Bundle.load(lab.site.bundle_file(name)), Random(name)
        self.prober = Prober(bundle, bundle.secret, lab.settings.broker)
        self.unacknowledged = 0
        self._records = records or _records(rng)
        self._packets: deque[bytes] = deque()
        self.prober.send(messages.pack([messages.encode_probe(b"")], padded=False))  # or the session would lapse
        lab.wait_until(lambda: bool(self.prober.answered(1)), "a probe's ack")

    def close(self) -> None:
        self.prober.close()

    def prepare(self, frames: int, *, packed: bool) -> int:
        """Return the number of readings."""
        readings, self.unacknowledged = 0, frames
        for _ in range(frames):
            records = [next(self._records)]
            while packed and sum(map(len, records)) + _FRAME_SIZE < messages.ROOM:
                records.append(next(self._records))
            frame = self.prober.session.seal(messages.pack(records, padded=True))
            self._packets.append(publish_packet(self.prober.up, frame))
            readings += len(records)
        return readings

    def fill_window(self) -> None:
        room = min(_WINDOW - (self.unacknowledged - len(self._packets)), len(self._packets))
        if line := self.prober.connection.socket:
            line.setblocking(True)
            line.sendall(b"".join(self._packets.popleft() for _ in range(room)))
            line.setblocking(False)


class Delivery(NamedTuple):
    readings: int
    cpu_seconds: float  # the gateway's, with the rollups that it makes after the last ack
    seconds: float  # until that ack


def deliver(lab: Lab, runners: Sequence[Runner], frames: int, *, packed: bool, rollups: bool = True) -> Delivery:
    readings = sum(runner.prepare(frames, packed=packed) for runner in runners)
    gateway, stored = psutil.Process(lab.children["gateway"].process.pid), lab.stored()
    with selectors.DefaultSelector() as selector:
        cpu, began = cpu_seconds(gateway), time.monotonic()
        for runner in runners:
            assert runner.prober.connection.socket
            selector.register(runner.prober.connection.socket, selectors.EVENT_READ, runner)
            runner.fill_window()
        while selector.get_map():
            if not (ready := selector.select(_TIMEOUT)):
                raise Failure(f"the gateway acknowledged nothing for {_TIMEOUT} s")
            for key, _ in ready:
                runner = key.data
                runner.unacknowledged -= len(runner.prober.answered(0))
                runner.fill_window()
                if not runner.unacknowledged:
                    selector.unregister(key.fileobj)
        elapsed = time.monotonic() - began
    if rollups:
        wait_for_rollups(lab)
    cpu = cpu_seconds_once_idle(gateway) - cpu
    if (arrived := lab.stored() - stored) != readings:
        raise Failure(f"{readings} readings were acknowledged, but {arrived} stored")
    return Delivery(readings, cpu, elapsed)


def _records(rng: Random) -> Iterator[bytes]:
    """Live readings of the last day, a second apart, whose ids count up from a random start."""
    contents, first, utc = map(encode_content, islice(usual_readings(rng), 100)), rng.getrandbits(63), Clock().utc()
    for number, content in enumerate(cycle(contents)):
        yield encode_record(first + number, utc - 86_400_000 + 1000 * number, "gateway", content)
