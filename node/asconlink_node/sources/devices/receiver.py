"""What GPS receivers have in common."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from datetime import datetime

from asconlink_common.readings import Reading
from asconlink_common.times import INSTANTS, to_instant
from asconlink_node.sampling.pacing import thinned
from asconlink_node.sources.formats.fixes import WEEK_ROLLOVER
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.source import Sample, Sensor

SILENCE_SECONDS = 10.0
# No live date lies before the latest turn of the GPS week count. This holds until its next one, in November 2038.
_LATEST_TURN = to_instant(datetime(2019, 4, 7))
# Indoors, a receiver has no fix for days.
_QUIET_SECONDS = 3600


class Receiver(Sensor):
    reading_interval = 0.0  # every fix

    def __init__(self, name: str) -> None:
        self.name = name
        self._report = Report(name, live=True, quiet_seconds=_QUIET_SECONDS)

    @abstractmethod
    def fixes(self, stop: threading.Event) -> Iterator[Sample]:
        """Every fix, as it arrives. It calls `heard` whenever the receiver shows that it works."""

    def watch(self, interval: float, stop: threading.Event) -> Iterator[Sample]:
        return thinned(self.fixes(stop), interval, device=lambda sample: sample.reading.sensor)

    def heard(self) -> None:
        self.trouble = ""
        self.gaps += self._report.skipped
        self._report.skipped = 0

    def sample(self, values: dict[str, float], fix_time: int | None, sensor: str | None = None) -> Sample:
        if fix_time is not None and fix_time < _LATEST_TURN:
            self._report.note("its dates lie before 2019, so they are corrected for the GPS week rollover")
            fix_time = _LATEST_TURN + (fix_time - _LATEST_TURN) % WEEK_ROLLOVER
        usable = fix_time is not None and fix_time in INSTANTS
        return Sample(Reading("location", values, self.name, sensor=sensor), fix_time=fix_time if usable else None)
