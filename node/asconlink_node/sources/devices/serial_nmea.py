"""A GPS receiver on a serial port."""

import errno
import os
import re
import termios
import threading
import time
from collections.abc import Iterator
from functools import reduce
from itertools import cycle
from operator import xor
from pathlib import Path

import serial

from asconlink_common.errors import BadInput, Failure
from asconlink_common.settings import parse_count
from asconlink_node.sources.devices.pi_setup import access_failure, serial_failure
from asconlink_node.sources.devices.receiver import SILENCE_SECONDS, Receiver
from asconlink_node.sources.formats.fixes import Fixes
from asconlink_node.sources.formats.origin import split_lines
from asconlink_node.sources.source import Sample
from asconlink_node.sources.spec import SourceSpec

_USUAL_BAUDS = (9600, 4800, 38400, 115200, 57600, 19200)
_SECONDS_PER_BAUD = 2.5
_SENTENCE = re.compile(rb"\$([A-Z]{4,}[A-Z0-9]*,[ -#%-)+-~]*)(?:\*([0-9A-Fa-f]{2})|\r)")
_LONGEST_SENTENCE = 120
# A port hands over a few bytes at a time. Letting them gather saves most of the wake-ups.
_GATHER_SECONDS = 0.05
_HINTS = {
    errno.ENOENT: "check that it is plugged in",
    errno.EAGAIN: "another program has it; if that is gpsd, use the source gpsd",
    errno.EBUSY: "another program has it; if that is gpsd, use the source gpsd",
}


class SerialNmea(Receiver):
    def __init__(self, spec: SourceSpec) -> None:
        spec.allow_options(["baud"])
        super().__init__(spec.name or "nmea")
        if not spec.where:
            raise BadInput("nmea needs a serial port", "write for instance nmea:/dev/ttyACM0")
        self._port = spec.where
        self._bauds = [parse_count(spec.options["baud"])] if "baud" in spec.options else _USUAL_BAUDS
        self._next_baud = cycle(self._bauds)
        self._baud = next(self._next_baud)

    def fixes(self, stop: threading.Event) -> Iterator[Sample]:
        try:
            with serial.Serial(self._port, self._baud, timeout=0.5, exclusive=True) as port:
                for fix in Fixes(split_lines(self._chunks(port, stop)), self._report, eager=True):
                    yield self.sample(fix.values, fix.time)
        except (OSError, ValueError, termios.error) as error:
            if (number := getattr(error, "errno", None)) == errno.EACCES:
                raise access_failure(Path(self._port), "dialout") from None
            if number == errno.ENOENT and (missing := serial_failure(Path(self._port))):
                raise missing from None
            cause = os.strerror(number) if number else "it was unplugged, or is no serial port"
            raise Failure(f"cannot read {self._port}: {cause}", _HINTS.get(number or 0)) from None

    def _chunks(self, port: serial.Serial, stop: threading.Event) -> Iterator[bytes]:
        """Bytes that hold no sentence mean the wrong speed, so the next one is tried."""
        last_byte = last_sentence = time.monotonic()
        tail, changes = b"", 0
        while not stop.is_set():
            if chunk := port.read(1):
                time.sleep(_GATHER_SECONDS)
                chunk += port.read(port.in_waiting)
                last_byte = time.monotonic()
            now = time.monotonic()
            if _ends_a_sound_sentence(tail, chunk):
                last_sentence, changes = now, 0
                self.heard()
            elif now - last_byte > SILENCE_SECONDS:
                raise serial_failure(Path(self._port)) or Failure(f"{self._port} sends nothing", "check the wiring")
            elif chunk and now - last_sentence > _SECONDS_PER_BAUD:
                if (changes := changes + 1) > len(self._bauds):
                    raise Failure(f"{self._port} sends no NMEA", "check the wiring and baud=, or use gpsd")
                port.baudrate = self._baud = next(self._next_baud)
                last_sentence = now
            tail = (tail + chunk)[-_LONGEST_SENTENCE:]
            yield chunk


def _ends_a_sound_sentence(before: bytes, chunk: bytes) -> bool:
    found = (match for match in _SENTENCE.finditer(before + chunk) if match.end() > len(before))
    return any(match[2] is None or reduce(xor, match[1]) == int(match[2], 16) for match in found)
