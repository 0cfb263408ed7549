"""NMEA logs."""

import time
from collections.abc import Iterator

from asconlink_common.errors import BadInput
from asconlink_common.readings import Reading
from asconlink_common.times import format_instant
from asconlink_node.sources.formats.fixes import WEEK_ROLLOVER, Fixes
from asconlink_node.sources.formats.reader import FileSource, Row
from asconlink_node.sources.formats.report import Report


class NmeaSource(FileSource):
    TYPE = "nmea"
    OPTIONS = ()  # NMEA times are UTC

    def _prepare(self) -> None:
        origin, self._start = self._origin, None
        if origin.regular:
            self._start = Fixes(origin.lines(), Report(origin.label, silent=True), eager=False).find_start()

    def _rows(self, report: Report) -> Iterator[Row]:
        self._fixes = Fixes(self._origin.lines(), report, eager=not self._origin.regular, start=self._start)
        has_warned = False
        for values, instant, first in self._fixes:
            if instant is None:
                report.note("no RMC or ZDA sentence has given a date, so fixes have no time until one does")
            elif not has_warned and instant + WEEK_ROLLOVER <= time.time() * 1000:
                has_warned = True
                report.warn(
                    f"dates are kept as written, but {format_instant(instant)[:10]} may be a GPS week rollover"
                    f" of {format_instant(instant + WEEK_ROLLOVER)[:10]}"
                )
            yield Row(Reading("location", values, self.name, instant), first.line, first.raw)

    def _found_nothing(self, report: Report) -> None:
        if self._fixes.saw_a_position_sentence:
            report.warn("the receiver never had a fix, so there are no readings")
        elif report.first_fault:
            super()._found_nothing(report)
        elif self._origin.regular:
            raise BadInput(
                f"{self._origin.label} has no RMC, GGA, GNS or GLL sentence", "set the receiver to send RMC and GGA"
            )
