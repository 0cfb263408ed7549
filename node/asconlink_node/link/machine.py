"""What the node can tell about itself and the board under it."""

import hashlib
import mmap
import secrets
import time
from pathlib import Path

from asconlink_common.clock import Clock

_MEMORY = Path("/proc/self/statm")
_BOOT_ID = "proc/sys/kernel/random/boot_id"
_SERIAL = "sys/firmware/devicetree/base/serial-number"
_SOC_TEMPERATURE = "sys/class/thermal/thermal_zone0/temp"
_UNDERVOLTAGE = 1


class Machine:
    def __init__(self, clock: Clock, root: Path = Path("/")) -> None:
        self._clock, self._root = clock, root
        self._started = clock.now()
        # Without a boot id, a clock offset cannot be trusted beyond this process.
        self.boot = self._read(_BOOT_ID) or secrets.token_hex(16)
        serial = self._read(_SERIAL)
        self._board = int.from_bytes(hashlib.sha256(serial.encode()).digest()[:6]) if serial else None

    def vitals(self) -> dict[str, int | None]:
        """Fields of a `Status`."""
        _, resident_pages, *_ = _MEMORY.read_text().split()  # psutil would itself take a megabyte
        temperature = self._number(_SOC_TEMPERATURE) if self._board else None
        return {
            "uptime_s": int(self._clock.now() - self._started),
            "cpu_us": time.process_time_ns() // 1000,
            "memory_bytes": int(resident_pages) * mmap.PAGESIZE,
            "board": self._board,
            # Old firmware sometimes answers with garbage.
            "temperature_mc": temperature if temperature is not None and -60_000 < temperature < 150_000 else None,
            "throttled": self._throttled(),
        }

    def _throttled(self) -> int | None:
        """Only the firmware's bit 0. The file with the others is deprecated: reading it makes the kernel warn."""
        for name in self._root.glob("sys/class/hwmon/*/name") if self._board else ():
            if self._read(name) == "rpi_volt":
                alarm = self._number(name.with_name("in0_lcrit_alarm"))
                return alarm and _UNDERVOLTAGE
        return None

    def _read(self, path: str | Path) -> str:
        try:
            return (self._root / path).read_text(errors="replace").strip("\0 \n")
        except OSError:
            return ""

    def _number(self, path: str | Path) -> int | None:
        try:
            return int(self._read(path))
        except ValueError:
            return None
