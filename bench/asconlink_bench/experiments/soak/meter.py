"""Samples what processes use, and how the board under them is doing."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import psutil

from asconlink_bench.harness.processes import cpu_seconds
from asconlink_bench.results.runs import Journal
from asconlink_bench.results.samples import Board, Usage
from asconlink_common.clock import Clock
from asconlink_node.link.machine import Machine


def sampling_interval(duration: float | None) -> float:
    return min(max(duration / 120, 0.5), 5) if duration else 2


class Meter:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._machine = journal, Machine(Clock())

    def sample(self, pids: Mapping[tuple[str, str], int]) -> None:
        """`pids` are by role and name."""
        elapsed = round(self._journal.elapsed, 3)
        self._journal.add(_usage(elapsed, {**pids, ("meter", "meter"): os.getpid()}))
        temperature, throttled = self._machine.vitals()["temperature_mc"], _throttled()
        if temperature is not None or throttled is not None:
            self._journal.add([Board(elapsed, None if temperature is None else temperature / 1000, throttled)])
        self._journal.sync()


def _throttled() -> int | None:
    """All of the firmware's bits. A node's status has only the one for undervoltage."""
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=2, check=True)
        return int(answer.stdout.removeprefix("throttled="), 16)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def _usage(elapsed: float, pids: Mapping[tuple[str, str], int]) -> Iterator[Usage]:
    for (role, name), pid in pids.items():
        with suppress(psutil.Error):  # it has just ended
            process = psutil.Process(pid)
            if memory := process.memory_info().rss:
                files, written = _if_told(process, psutil.Process.num_fds), _if_told(process, _written_to_disk)
                yield Usage(elapsed, role, name, pid, cpu_seconds(process), memory, files, written)


def _written_to_disk(process: psutil.Process) -> int:
    return int(process.io_counters().write_bytes)


def _if_told(process: psutil.Process, count: Callable[[psutil.Process], int]) -> int | None:
    """Some kernels keep no account of writes, and a container may hide another user's process."""
    try:
        return count(process)
    except (psutil.AccessDenied, AttributeError, OSError):
        return None
