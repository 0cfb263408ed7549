"""What sensors that must be asked have in common: the schedule, gaps, and devices that hang or vanish.

Each device is measured in a thread of its own, so one that hangs costs only its own readings.
"""

import logging
import math
import threading
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from queue import Empty, SimpleQueue
from typing import NamedTuple, TypeAlias

from asconlink_common.errors import reason
from asconlink_common.readings import FIELDS, MAX_LABEL_BYTES, Reading
from asconlink_common.throttle import Throttle
from asconlink_node.sampling.pacing import paced
from asconlink_node.sources.source import Sample, Sensor
from asconlink_node.sources.spec import SourceSpec

log = logging.getLogger(__name__)


class Extra(NamedTuple):
    """A measured number that is no known quantity."""

    value: float
    unit: str  # empty if it has none


# A channel that fails gives the cause in place of its value.
Values: TypeAlias = dict[str, float | Extra | str]
Measure: TypeAlias = Callable[[], Values]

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
        self.faults: dict[str, str] = {}  # of the latest round, by device
        self.usual_seconds: dict[str, float] = {}  # what a slow device takes, before the wait for a hang begins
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
        devices, problems, self.faults = self.devices(), [], {}
        for label in sorted({*devices, *self._misses}):
            try:
                values = self._within_the_deadline(label, devices[label]) if label in devices else _gone()
            except (BadMeasurement, OSError) as error:
                values = {"": reason(error)}
            good, extras, faults = _sorted_out(values)
            if good or extras:
                numbers = {name: extra.value for name, extra in extras.items()}
                units = {name: extra.unit for name, extra in extras.items() if extra.unit}
                yield Sample(Reading("weather", good, self.name, sensor=_printable(label), extra=numbers, units=units))
            self._misses[label] = self._misses[label] + 1 if faults else 0
            if faults:
                self.gaps += 1
                self.faults[label] = faults[0]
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
            answer = answers.get(timeout=self.usual_seconds.get(label, 0) + _HANG_SECONDS)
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


def _sorted_out(values: Values) -> tuple[dict[str, float], dict[str, Extra], list[str]]:
    good, extras, faults = {}, {}, []
    for name, value in values.items():
        if isinstance(value, str):
            faults.append(value)
        elif isinstance(value, Extra):
            if math.isfinite(value.value):
                number = round(value.value, 3)
                extras[name] = value._replace(value=int(number) if abs(number) < 1e15 and number % 1 == 0 else number)
            else:
                faults.append(f"{value.value:g} is no possible {name}")
        elif FIELDS["weather"][name].low <= value <= FIELDS["weather"][name].high:
            good[name] = round(value, 2) + 0
        else:
            faults.append(f"{value:g} is no possible {name}")
    return good, extras, faults


def _printable(label: str) -> str:
    return "".join(letter if " " <= letter <= "~" else "?" for letter in label)[:MAX_LABEL_BYTES]
