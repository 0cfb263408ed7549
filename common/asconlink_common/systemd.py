"""Tells systemd that a service is up, and that its loop still turns. Outside such a unit it does nothing."""

import math
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

# Three can go missing before systemd steps in.
_SIGNS_PER_TIMEOUT = 4


class Watchdog:
    of_this_process: ClassVar["Watchdog | None"] = None

    def __init__(self) -> None:
        Watchdog.of_this_process = self
        # Taken away, so that no child speaks for this process.
        self._address, timeout_us = os.environ.pop("NOTIFY_SOCKET", ""), os.environ.pop("WATCHDOG_USEC", "")
        self._interval = int(timeout_us) / 1e6 / _SIGNS_PER_TIMEOUT if timeout_us.isdecimal() else math.inf
        self._due, self._message = -math.inf if self._address else math.inf, b"READY=1"

    def feed(self, works: Callable[[], bool] = lambda: True) -> None:
        """Call it from the loop that does the work. The first sign says that the service is ready.

        `works` is asked only when a sign is due, and can withhold it.
        """
        if (now := time.monotonic()) >= self._due and works():
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as line:
                line.sendto(self._message, "\0" + self._address[1:] if self._address[0] == "@" else self._address)
                self._due, self._message = now + self._interval, b"WATCHDOG=1"


def keep_alive() -> None:
    """For a long job that keeps the loop from turning."""
    if Watchdog.of_this_process:
        Watchdog.of_this_process.feed()
