"""Stand-ins for a Pi's hardware: sysfs as the kernel lays it out, a receiver on a pseudo-terminal, and gpsfake."""

import itertools
import os
import pty
import shutil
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
        return self._plug("iio", f"iio:device{number}", parent, {"name": chip, **files})

    def w1(self, name, millidegrees=20687, scratchpad=ROOM, verdict="YES"):
        answer = f"{scratchpad} : crc={scratchpad[-2:]} {verdict}\n{scratchpad} t={millidegrees}"
        return self._plug("w1", name, "w1_bus_master1", {"w1_slave": answer})

    def unplug(self, link):
        folder = link.resolve()
        link.unlink()
        shutil.rmtree(folder)

    def _plug(self, bus, name, parent, files):
        folder, link = self.root / "sys/devices" / parent / name, self.root / f"sys/bus/{bus}/devices" / name
        for path in (folder, link.parent):
            path.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            (folder / "draft").write_text(f"{text}\n")
            (folder / "draft").replace(folder / file)
        if not link.exists():
            link.symlink_to(folder)
        return link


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
