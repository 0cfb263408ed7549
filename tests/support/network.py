"""Two hosts of the test's own, joined by a line that delays and loses packets."""

import fcntl
import os
import random
import select
import struct
import subprocess
import sys
import threading
import time
from collections import deque

from support.namespaces import Loopback

_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


class Host(Loopback):
    """A network namespace, with one end of the line."""

    def __init__(self, address, peer):
        super().__init__()
        self.address, self.line = address, os.open("/dev/net/tun", os.O_RDWR)
        # The device is made here, where this process can hold it, and then moved. The kernel picks an unused name.
        made = fcntl.ioctl(self.line, _TUNSETIFF, struct.pack("16sH22x", b"asconlink%d", _TUN_WITHOUT_HEADER))
        name = made[:16].rstrip(b"\0").decode()
        subprocess.run(["ip", "link", "set", name, "netns", self.file("net")], check=True)
        script = f"address add {address} peer {peer} dev {name}\nlink set {name} up\n"
        subprocess.run([*self.enter, "ip", "-batch", "-"], input=script, text=True, check=True)

    def start(self, *arguments, **options):
        command = [*self.enter, sys.executable, "-P", "-m", "asconlink", *map(str, arguments)]
        return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    def close(self):
        os.close(self.line)
        super().close()


class Network:
    """Not every kernel has netem, so a thread carries the packets."""

    def __init__(self, delay, loss):
        self.near, self.far = Host("10.77.0.1", "10.77.0.2"), Host("10.77.0.2", "10.77.0.1")
        self.delay, self.loss, self.lost = delay, loss, 0
        self._open = True
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def close(self):
        self._open = False
        self._thread.join()
        self.near.close()
        self.far.close()

    def _carry(self):
        other = {self.near.line: self.far.line, self.far.line: self.near.line}
        flying, rng = deque(), random.Random(1)
        while self._open:
            wait = max(flying[0][0] - time.monotonic(), 0) if flying else 0.1
            for line in select.select(list(other), [], [], wait)[0]:
                packet = os.read(line, 65536)
                if rng.random() < self.loss:
                    self.lost += 1
                else:
                    flying.append((time.monotonic() + self.delay, other[line], packet))
            while flying and flying[0][0] <= time.monotonic():
                os.write(*flying.popleft()[1:])
