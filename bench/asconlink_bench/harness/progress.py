"""How far a run has come, on stderr."""

import math
import sys
from contextlib import suppress
from datetime import timedelta


class Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self, duration: float | None) -> None:
        self._duration, self._live = duration, sys.stderr.isatty()
        self._pause = 1 if self._live else min(max((duration or math.inf) / 20, 5), 600)
        self._due = 0.0

    def show(self, elapsed: float, news: str) -> None:
        if elapsed < self._due:
            return
        self._due = elapsed + self._pause
        line = as_clock(elapsed)
        if self._duration:
            line += f" ({min(elapsed / self._duration, 1):.0%}), {as_clock(self._duration - elapsed)} left"
        self._write(f"\r{line}: {news}\x1b[K" if self._live else f"{line}: {news}\n")

    def close(self) -> None:
        self._write("\r\x1b[K" if self._live else "")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # the terminal may be gone
            sys.stderr.write(text)
            sys.stderr.flush()


def as_clock(seconds: float) -> str:
    return str(timedelta(seconds=max(round(seconds), 0)))
