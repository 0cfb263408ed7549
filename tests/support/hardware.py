"""Stand-ins for a Pi's hardware: sysfs, I2C chips, a receiver on a pseudo-terminal, and gpsfake."""

import errno
import itertools
import os
import pty
import shutil
import struct
import subprocess
import threading
import tty
from contextlib import contextmanager, suppress
from functools import reduce
from operator import xor

import psutil

from asconlink_common import children
from asconlink_common.address import free_loopback_address

BME280 = {"in_temp_input": "25080", "in_pressure_input": "100.652343", "in_humidityrelative_input": "47292.968750000"}
ROOM = "4b 01 4b 46 7f ff 05 10 e1"


class Sysfs:
    """Each device is a folder under /sys/devices, and a link to it in its bus's folder."""

    def __init__(self, root):
        self.root = root

    def iio(self, number, chip, files, parent="platform/soc/i2c-1/1-0076"):
        return self._plug("bus/iio/devices", f"iio:device{number}", parent, {"name": chip, **files})

    def hwmon(self, number, chip, files, parent="platform/soc/i2c-1/1-0044/hwmon"):
        return self._plug("class/hwmon", f"hwmon{number}", parent, {"name": chip, **files})

    def write(self, files):
        """Any other files below the root. A name that ends with a slash is a folder."""
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                (self.root / name).mkdir(exist_ok=True)
            else:
                (self.root / name).write_text(text)

    def w1(self, name, millidegrees=20687, scratchpad=ROOM, verdict="YES"):
        answer = f"{scratchpad} : crc={scratchpad[-2:]} {verdict}\n{scratchpad} t={millidegrees}"
        return self._plug("bus/w1/devices", name, "w1_bus_master1", {"w1_slave": answer})

    def unplug(self, link):
        folder = link.resolve()
        link.unlink()
        shutil.rmtree(folder)

    def _plug(self, listing, name, parent, files):
        folder, link = self.root / "sys/devices" / parent / name, self.root / "sys" / listing / name
        for path in (folder, link.parent):
            path.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            (folder / "draft").write_text(f"{text}\n")
            (folder / "draft").replace(folder / file)
        if not link.exists():
            link.symlink_to(folder)
        return link


def smbus_with(chips):
    """A stand-in for the class `SMBus`. `chips` has a chip or an error for each address, and may change."""

    class SMBus:
        def open(self, path):
            assert path.endswith("/dev/i2c-1")

        def close(self):
            pass

        def read_i2c_block_data(self, address, register, length):
            return list(self._chip(address).read(register, length))

        def write_i2c_block_data(self, address, register, data):
            self._chip(address).write(register, *data)

        def _chip(self, address):
            chip = chips.get(address, OSError(errno.EREMOTEIO, "Remote I/O error"))
            if isinstance(chip, OSError):
                raise chip
            return chip

    return SMBus


class StChip:
    """A chip of the Sense HAT. While it runs, each second look at its status finds a new measurement.

    That is the next of `queued`, or else `output`. The first after power-up is `first`.
    """

    def __init__(self, chip_id, rate_mask, output, first, calibration=b""):
        self.rate_mask, self.output, self.first, self.queued = rate_mask, output, first, []
        self.registers, self.is_converting = bytearray(128), False
        self.registers[0x0F] = chip_id
        self.registers[0x30 : 0x30 + len(calibration)] = calibration

    @property
    def is_running(self):
        return bool(self.registers[0x20] & 0x80 and self.registers[0x20] & self.rate_mask)

    def write(self, register, value):
        was_running, self.registers[register] = self.is_running, value
        if self.is_running and not was_running:
            self.queued.insert(0, self.first)

    def read(self, register, length):
        start, step = register & 0x7F, register >> 7
        if start == 0x27 and self.is_running and not self.registers[0x27]:
            self.is_converting = not self.is_converting
            if not self.is_converting:
                output = self.queued.pop(0) if self.queued else self.output
                self.registers[0x27 : 0x28 + len(output)] = b"\x03" + output
        addresses = [start + step * i for i in range(length)]
        data = bytes(self.registers[address] for address in addresses)
        if 0x27 + len(self.output) in addresses:
            self.registers[0x27] = 0
        return data


def hts221():
    """20 % reads as 0x4000 and 40 % as 0x6000; 10 °C reads as 300 and 40 °C as 900. So it shows 30 % and 15 °C."""
    calibration = struct.pack("<4BxBh2x3h", 40, 80, 80, 320 & 0xFF, 0b0100, 0x4000, 0x6000, 300, 900)
    return StChip(0xBC, 0x03, struct.pack("<2h", 0x5000, 400), struct.pack("<2h", 1, 1), calibration)


def lps25h():
    """0x3ED000 / 4096 is 1005 hPa, and 42.5 - 8400 / 480 is 25 °C."""
    return StChip(0xBD, 0x70, bytes.fromhex("00D03E") + struct.pack("<h", -8400), bytes.fromhex("00802F 0000"))


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def epoch(second, date="251226", fix=True):
    """At 48.1173 N, 11.5 E, and a thousandth of a degree further east each second."""
    clock, place = f"12{second // 60 % 60:02}{second % 60:02}.00", f"4807.0380,N,011{30 + second % 400 * 0.06:07.4f},E"
    return sentence(f"GNGGA,{clock},{place},{int(fix)},{8 * fix:02},0.9,545.4,M,46.9,M,,") + sentence(
        f"GNRMC,{clock},{'A' if fix else 'V'},{place},10.0,84.4,{date},,,{'A' if fix else 'N'}"
    )


@contextmanager
def receiver(link, say=lambda second, line: epoch(second)):
    """While it lasts, `link` is a serial port that sends what `say` returns, ten times a second."""
    master, line = pty.openpty()
    tty.setraw(line)
    os.set_blocking(master, False)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.ttyname(line))
    unplugged = threading.Event()

    def send():
        for second in itertools.count():
            with suppress(BlockingIOError):  # nobody is listening
                os.write(master, say(second, line).encode("latin-1"))
            if unplugged.wait(0.1):
                return

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield link
    finally:
        unplugged.set()
        sender.join()
        link.unlink()
        os.close(master)
        os.close(line)


@contextmanager
def gpsfake(log, address=None):
    """A real gpsd on a loopback port, fed with the log over and over."""
    address = address or free_loopback_address()
    environment = {"PATH": "/usr/bin:/usr/sbin:/bin", "TMPDIR": str(log.parent)}
    # gpsd leaves shared memory behind, some of it where the host's NTP daemon looks for the time.
    command = ["unshare", "--ipc", "gpsfake", "-q", "-n", "-c", "0.05", "-P", str(address.port), str(log)]
    feeder = children.spawn(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield address
    finally:
        for daemon in psutil.Process(feeder.pid).children(recursive=True):
            daemon.kill()
        feeder.kill()
        feeder.wait()
