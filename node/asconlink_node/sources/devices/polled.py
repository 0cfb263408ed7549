"""What sensors that must be asked have in common: the schedule, gaps, and devices that hang or vanish.

Each device is measured in a thread of its own, so one that hangs costs only its own readings.
"""

import logging
import threading
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeAlias

from asconlink_common.errors import Failure, reason
from asconlink_common.readings import FIELDS, MAX_LABEL_BYTES, Reading
from asconlink_common.throttle import Throttle
from asconlink_node.sampling.pacing import paced
from asconlink_node.sources.source import Sample, Sensor
from asconlink_node.sources.spec import SourceSpec

log = logging.getLogger(__name__)

# A channel that fails gives the cause in place of its value.
Values: TypeAlias = dict[str, float | str]
Measure: TypeAlias = Callable[[], Values]

_SYS = Path("/sys")
# A DHT fails now and then as a matter of course.
_MISSES_BEFORE_ERROR = 3
_HANG_SECONDS = 5.0
# A thread that hangs in the kernel cannot be ended, so a device gets new ones ever more rarely, and only so many.
_HANGING_THREADS = 16


class BadMeasurement(Exception):
    """The device answered, but not with a measurement."""


class Polled(Sensor):
    TYPE: str

    def __init__(self, spec: SourceSpec) -> None:
        self.name = spec.name or self.TYPE
        self._misses: Counter[str] = Counter()  # in a row, for each device that has ever been there
        self._hanging: dict[str, dict[threading.Thread, float]] = {}  # each with when it was given up
        self._warnings = Throttle(600, burst=5)

    @abstractmethod
    def devices(self) -> Mapping[str, Measure]:
        """What is attached just now, by its label. Raise `Failure` if nothing is."""

    def watch(self, interval: float, stop: threading.Event) -> Iterator[Sample]:
        for _ in paced(repeat(None), interval, stop):
            yield from self.measure()

    def measure(self) -> Iterator[Sample]:
        devices, problems = self.devices(), []
        for label in sorted({*devices, *self._misses}):
            try:
                values = self._within_the_deadline(label, devices[label]) if label in devices else _gone()
            except (BadMeasurement, OSError) as error:
                values = {"": reason(error)}
            good, faults = _sorted_out(values)
            if good:
                yield Sample(Reading("weather", good, self.name, sensor=_printable(label)))
            self._misses[label] = self._misses[label] + 1 if faults else 0
            if faults:
                self.gaps += 1
                if self._warnings.allows(time.monotonic()):
                    log.warning("%s: a gap at %s: %s", self.name, label, faults[0])
                if self._misses[label] >= _MISSES_BEFORE_ERROR or label not in devices or self._hanging.get(label):
                    problems.append(f"{label}: {faults[0]}")
        self.error = "; ".join(problems)

    def _within_the_deadline(self, label: str, measure: Measure) -> Values:
        """An answer that comes later would be stale, and is thrown away."""
        hanging = {thread: since for thread, since in self._hanging.get(label, {}).items() if thread.is_alive()}
        self._hanging[label] = hanging
        pause = _HANG_SECONDS * len(hanging)
        if hanging and (len(hanging) >= _HANGING_THREADS or time.monotonic() < max(hanging.values()) + pause):
            raise BadMeasurement("it hangs")
        answers: SimpleQueue[Values | Exception] = SimpleQueue()
        thread = threading.Thread(target=lambda: answers.put(_outcome(measure)), daemon=True)
        thread.start()
        try:
            answer = answers.get(timeout=_HANG_SECONDS)
        except Empty:
            hanging[thread] = time.monotonic()
            raise BadMeasurement("it hangs") from None
        hanging.clear()
        if isinstance(answer, Exception):
            raise answer
        return answer


def _gone() -> Values:
    raise BadMeasurement("it is unplugged")


def _outcome(measure: Measure) -> Values | Exception:
    try:
        return measure()
    except Exception as error:
        return error


def _sorted_out(values: Values) -> tuple[dict[str, float], list[str]]:
    good, faults = {}, []
    for name, value in values.items():
        if isinstance(value, str):
            faults.append(value)
        elif FIELDS["weather"][name].low <= value <= FIELDS["weather"][name].high:
            good[name] = round(value, 2) + 0
        else:
            faults.append(f"{value:g} is no possible {name}")
    return good, faults


def _printable(label: str) -> str:
    return "".join(letter if " " <= letter <= "~" else "?" for letter in label)[:MAX_LABEL_BYTES]


def bus_folder(where: str | None, bus: str) -> Path:
    """The folder with a bus's devices. A path may lead to it, to a device in it, or to a copy of /sys or of /."""
    if where is None or "/" not in where:
        return _SYS / f"bus/{bus}/devices"
    path = Path(where)
    below = (path / f"{top}bus/{bus}/devices" for top in ("sys/", ""))
    return next((folder for folder in below if folder.is_dir()), path)


def entries(folder: Path, absent: Failure) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except FileNotFoundError:
        raise absent from None
    except OSError as error:
        raise Failure(f"cannot read {folder}: {reason(error)}") from None


def read_text(path: Path) -> str:
    # One read: each one of a sysfs file starts a measurement.
    with path.open("rb", buffering=0) as file:
        return file.read(4096).decode(errors="replace").strip()
