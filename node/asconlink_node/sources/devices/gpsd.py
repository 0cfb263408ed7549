"""The fixes of a running gpsd, from its JSON stream."""

import json
import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from asconlink_common.address import Address, parse_address
from asconlink_common.errors import BadInput, Failure, reason
from asconlink_common.times import parse_instant
from asconlink_node.sources.devices.receiver import SILENCE_SECONDS, Receiver
from asconlink_node.sources.formats import tpv
from asconlink_node.sources.formats.origin import MAX_LINE_BYTES, STDIN
from asconlink_node.sources.formats.validity import NO_FIX
from asconlink_node.sources.source import Sample
from asconlink_node.sources.spec import SourceSpec

_PORT = 2947
_WATCH = b'?WATCH={"enable":true,"json":true};\n'
# gpsd may report one fix several times, each more complete, as its sentences come in.
_GATHER_SECONDS = 0.3
_TICK = 0.25
_FILE_ENDINGS = (".json", ".jsonl", ".log", ".txt")


def gpsd_address(where: str | None) -> Address:
    where = where or "127.0.0.1"
    return parse_address(where if ":" in where.rpartition("]")[2] else f"{where}:{_PORT}")


class Gpsd(Receiver):
    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options([])
        super().__init__(spec.name or "gpsd")
        if spec.where and (spec.where == STDIN or "/" in spec.where or spec.where.endswith(_FILE_ENDINGS)):
            raise BadInput("gpsd: takes an address", f"for its saved output, write jsonl:{spec.where},format=gpsd")
        self._address = gpsd_address(spec.where)
        self._devices = tpv.Devices()

    def fixes(self, stop: threading.Event) -> Iterator[Sample]:
        gathering: dict[str, tuple[float, dict[str, Any]]] = {}  # by device
        given: dict[str, object] = {}
        last_report = time.monotonic()
        for number, message in enumerate(messages(self._address, stop), 1):
            now = time.monotonic()
            self._devices.learn(message)
            if message.get("class") in ("TPV", "SKY"):
                last_report = now
            elif now - last_report > SILENCE_SECONDS:
                raise Failure(f"gpsd at {self._address} has no working receiver", "see DEVICES in /etc/default/gpsd")
            device, is_fix = str(message.get("device")), self._is_fix(message)
            if last_report == now:
                self.heard()
            for name, (since, held) in list(gathering.items()):
                if now - since >= _GATHER_SECONDS or (is_fix and name == device and held["time"] != message["time"]):
                    del gathering[name]
                    given[name] = held["time"]
                    yield from self._sample_of(held, number)
            if is_fix and given.get(device) != message["time"]:
                since, held = gathering.get(device, (now, {}))
                gathering[device] = since, held | message

    def _is_fix(self, message: dict[str, Any]) -> bool:
        if message.get("class") != "TPV":
            return False
        if tpv.is_fix(message):
            return True
        self._gap(NO_FIX)
        return False

    def _gap(self, cause: str) -> None:
        self.gaps += 1
        self._report.warn(f"{cause}; that is said once, and counted as a gap each time")

    def _sample_of(self, fix: dict[str, Any], number: int) -> Iterator[Sample]:
        try:
            values = tpv.values_of(fix, number, self._report)
        except BadInput as error:
            self._gap(error.cause)
            return
        fix_time = None
        with suppress(BadInput):
            fix_time = parse_instant(str(fix["time"]))
        yield self.sample(values, fix_time, self._devices.sensor_of(fix))


def messages(address: Address, stop: threading.Event) -> Generator[dict[str, Any], None, None]:
    """What gpsd says, and an empty message for each moment in which it says nothing."""
    try:
        with socket.create_connection(address, timeout=3) as line:
            line.sendall(_WATCH)
            line.settimeout(_TICK)
            held = b""
            while not stop.is_set():
                try:
                    chunk = line.recv(4096)
                except TimeoutError:
                    yield {}
                    continue
                if not chunk:
                    raise Failure(f"gpsd at {address} has hung up")
                *complete, held = (held[-MAX_LINE_BYTES:] + chunk).split(b"\n")
                yield from map(_parse, complete or [b""])
    except OSError as error:
        raise Failure(f"cannot reach gpsd at {address}: {reason(error)}", "check that it is running") from None


def _parse(text: bytes) -> dict[str, Any]:
    try:
        message = json.loads(text)
    except (RecursionError, ValueError):
        return {}
    return message if isinstance(message, dict) else {}
