"""From lines of NMEA to fixes. The sentences that share a time of day make one."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from asconlink_common.times import INSTANTS
from asconlink_node.sources.formats.origin import Line
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.sentences import Sentence, sentences
from asconlink_node.sources.formats.validity import NO_FIX
from asconlink_node.sources.formats.values import possible

_HOUR = 3_600_000
_DAY = 24 * _HOUR
# A receiver counts weeks in 10 bits, and old firmware starts over after that many.
WEEK_ROLLOVER = 1024 * 7 * _DAY
# Where sentences disagree, the later type here wins.
_PRECEDENCE = ("VTG", "GLL", "GNS", "GGA", "RMC")
_MAIN_TYPES = {"RMC", "GGA"}

# The sentences of one instant, or a lone ZDA. The first of a fix always has a time of day.
_Epoch = list[Sentence]


class Fix(NamedTuple):
    values: dict[str, float]
    time: int | None
    first: Sentence


class Fixes:
    """One pass over the lines. If `eager`, a fix does not wait for the next. `start` is the first epoch's instant."""

    def __init__(self, lines: Iterable[Line], report: Report, *, eager: bool, start: int | None = None) -> None:
        self.saw_a_position_sentence = False
        self._groups, self._report, self._start = _group(sentences(lines, report), eager=eager), report, start

    def __iter__(self) -> Iterator[Fix]:
        latest = self._start
        for epoch in self._epochs():
            latest = _dated(epoch) or (None if latest is None else _following(latest, epoch))
            first = epoch[0]
            if first.type == "ZDA":
                continue
            values: dict[str, float] = {}
            for sentence in sorted(epoch, key=lambda sentence: _PRECEDENCE.index(sentence.type)):
                values |= sentence.values
            instant = latest if latest is not None and latest in INSTANTS else None
            yield Fix(possible(values, first.line, self._report), instant, first)

    def find_start(self) -> int | None:
        """The instant of the first epoch, counted back from the first date in the log."""
        first = latest = None
        for epoch in self._epochs():
            latest = _following(latest, epoch) if latest is not None else epoch[0].clock or 0
            first = latest if first is None else first
            if instant := _dated(epoch):
                return instant - (latest - first)
        return None

    def _epochs(self) -> Iterator[_Epoch]:
        """Each fix, and each date that can be trusted."""
        has_no_fix = False
        for epoch in self._groups:
            if epoch[0].type == "ZDA":
                if not has_no_fix:  # until it has a fix, a receiver counts from a made-up date
                    yield epoch
                continue
            self.saw_a_position_sentence = True
            if has_no_fix := any(sentence.void for sentence in epoch):
                for line in sorted({sentence.line for sentence in epoch if sentence.type != "VTG"}):
                    self._report.skip(line, NO_FIX)
            else:
                yield epoch


def _group(stream: Iterable[Sentence], *, eager: bool) -> Iterator[_Epoch]:
    """An epoch ends when the time moves on. If `eager`, it is given as soon as it has what earlier ones had."""
    epoch: dict[str, Sentence] = {}
    seen: set[str] = set()
    is_given = False
    for sentence in stream:
        if epoch and _ends(list(epoch.values()), sentence):
            if not is_given:
                yield list(epoch.values())
            seen.update(epoch)
            epoch, is_given = {}, False
        if sentence.type == "ZDA":
            if not any(member.void for member in epoch.values()):
                yield [sentence]
        elif epoch or sentence.type != "VTG":
            epoch.setdefault(sentence.type, sentence)
            awaited = seen & _MAIN_TYPES or seen - {"VTG"} or _MAIN_TYPES
            if eager and not is_given and (sentence.void or awaited <= epoch.keys()):
                is_given = True
                yield list(epoch.values())
    if epoch and not is_given:
        yield list(epoch.values())


def _ends(epoch: _Epoch, sentence: Sentence) -> bool:
    clock = epoch[0].clock
    if sentence.type == "VTG":  # it has no time of its own
        return False
    if clock is None or sentence.clock is None:
        return True
    if sentence.type == "ZDA":  # some receivers stamp it a second ahead, in the middle of a fix
        return abs(sentence.clock - clock) > 2000
    return sentence.clock != clock or len({member.day for member in (*epoch, sentence)} - {None}) > 1


def _dated(epoch: _Epoch) -> int | None:
    for sentence in epoch:
        if sentence.day and sentence.clock is not None:
            return (sentence.day - date(1970, 1, 1)).days * _DAY + sentence.clock
    return None


def _following(latest: int, epoch: _Epoch) -> int:
    """The instant of an epoch that has only a time of day. A step back of over an hour is midnight."""
    earliest = latest - _HOUR
    return earliest + ((epoch[0].clock or 0) - earliest) % _DAY
