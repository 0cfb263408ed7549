"""The fixes of a running gpsd, from its JSON stream."""

import json
import math
import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from asconlink_common.address import Address, parse_address
from asconlink_common.errors import BadInput, Failure, reason
from asconlink_common.readings import check_label
from asconlink_common.times import parse_instant
from asconlink_node.sources.devices.receiver import SILENCE_SECONDS, Receiver
from asconlink_node.sources.formats.origin import MAX_LINE_BYTES
from asconlink_node.sources.formats.values import is_position, possible
from asconlink_node.sources.source import Sample
from asconlink_node.sources.spec import SourceSpec

_PORT = 2947
_WATCH = b'?WATCH={"enable":true,"json":true};\n'
_FIELDS = {
    "lat": "lat",
    "lon": "lon",
    "altMSL": "altitude_m",
    "speed": "speed_m_s",
    "track": "course_deg",
    "eph": "accuracy_m",
}
_DEAD_RECKONING, _SIMULATED = 5, 8
# gpsd may report one fix several times, each more complete, as its sentences come in.
_GATHER_SECONDS = 0.3
_TICK = 0.25


def gpsd_address(where: str | None) -> Address:
    where = where or "127.0.0.1"
    return parse_address(where if ":" in where.rpartition("]")[2] else f"{where}:{_PORT}")


class Gpsd(Receiver):
    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options([])
        super().__init__(spec.name or "gpsd")
        self._address = gpsd_address(spec.where)
        self._devices: set[str] = set()

    def fixes(self, stop: threading.Event) -> Iterator[Sample]:
        gathering: dict[str, tuple[float, dict[str, Any]]] = {}  # by device
        given: dict[str, object] = {}
        last_report = time.monotonic()
        for number, message in enumerate(messages(self._address, stop), 1):
            now = time.monotonic()
            if message.get("class") == "DEVICES" and isinstance(devices := message.get("devices"), list):
                self._devices.update(str(one.get("path")) for one in devices if isinstance(one, dict))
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
                    yield from self._sample_of(held, name, number)
            if is_fix and given.get(device) != message["time"]:
                since, held = gathering.get(device, (now, {}))
                gathering[device] = since, held | message

    def _is_fix(self, message: dict[str, Any]) -> bool:
        if message.get("class") != "TPV":
            return False
        # Before its first fix, gpsd passes on a receiver's guess as mode 2 or 3, but with no time.
        measured = message.get("time") and message.get("status") not in (_DEAD_RECKONING, _SIMULATED)
        if measured and message.get("mode") in (2, 3):
            return True
        self._gap("the receiver has no fix")
        return False

    def _gap(self, cause: str) -> None:
        self.gaps += 1
        self._report.warn(f"{cause}; that is said once, and counted as a gap each time")

    def _sample_of(self, fix: dict[str, Any], device: str, number: int) -> Iterator[Sample]:
        numbers = {key: value for key, value in fix.items() if type(value) in (int, float) and abs(value) < 1e9}
        if "altHAE" not in numbers and "alt" in numbers:  # before version 3.20, its one altitude is above sea level
            numbers.setdefault("altMSL", numbers["alt"])
        if fix["mode"] == 2:
            numbers.pop("altMSL", None)
        if "epx" in numbers and "epy" in numbers:
            numbers.setdefault("eph", math.hypot(numbers["epx"], numbers["epy"]))
        values = possible({name: numbers[key] for key, name in _FIELDS.items() if key in numbers}, number, self._report)
        if not is_position(values):
            self._gap("a fix has no position")
            return
        fix_time = sensor = None
        with suppress(BadInput):
            fix_time = parse_instant(str(fix["time"]))
        self._devices.add(device)
        with suppress(BadInput):
            check_label("sensor", device)
            sensor = device if len(self._devices) > 1 else None
        yield self.sample(values, fix_time, sensor)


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
