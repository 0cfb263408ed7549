"""Takes turns among the files of one followed source, and says when their cursors are to be saved."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from asconlink_common.clock import Clock
from asconlink_common.errors import Failure, reason
from asconlink_node.sources.following.cursors import Changes, Cursor
from asconlink_node.sources.following.log_file import LogFile
from asconlink_node.sources.following.pattern import Pattern, before_rotation
from asconlink_node.sources.following.rotation import Tracker
from asconlink_node.sources.following.tail import Tail, TailReport
from asconlink_node.sources.source import Sample
from asconlink_node.sources.spec import SourceSpec

log = logging.getLogger(__name__)

_LOOK_INTERVAL = 0.4
_MOST_OPEN = 16
# A row that is read within this many seconds of being written is dated by the node, if it has no time.
_FRESH_FOR = 2.5
_SAVE_EVERY_SECONDS, _SAVE_EVERY_ROWS = 120, 2000
# A file that is refused is tried again as it grows, but with at most this share of a core.
_RETRY_SHARE = 0.02
_OPEN_LINE_PATIENCE = 60
_RECENT_IDS, _MOST_NOTES, _MOST_HEADERS = 256, 200, 64


class _Growth(NamedTuple):
    """What a file has beyond `offset` was written just now."""

    offset: int
    fresh_until: float


class Follower:
    """`save` gets the cursors that have changed. They must reach the card after the samples that came before them, and
    before later ones are sent. `cursors` is None if the source has never run.
    """

    def __init__(
        self,
        spec: SourceSpec,
        cursors: dict[str, Cursor] | None,
        save: Callable[[Changes], None],
        clock: Clock | None = None,
    ) -> None:
        self.skipped = 0
        self.is_waiting = False  # for the first row
        self._spec, self._save, self._clock = spec, save, clock or Clock()
        self._tails: dict[str, Tail] = {}  # the one that was read last comes last
        self._tracker = Tracker(Pattern(spec.where or ""), cursors, self._open_file)
        self._cursors = self._tracker.cursors
        self._known = dict(self._cursors)  # as they were before the present look
        self._unread = dict.fromkeys(self._oldest_first(set(self._cursors)))
        self._growth: dict[str, _Growth] = {}
        self._problems: dict[str, Failure] = {}
        self._resting_until: dict[str, float] = {}
        self._unsaved: set[str] = set()
        self._rows_unsaved, self._save_due = 0, -math.inf
        self._looked_at = -math.inf
        self._has_caught_up = False  # with what happened while nobody looked, which may take several looks
        self._recent: dict[int | None, str] = {}
        self._notes: set[str] = set()
        self._told: set[str] = set()
        self._told_of_open_line: set[str] = set()
        self._headers: dict[str, tuple[int, str]] = {}  # by a file's name before rotation: the newest, after its time
        for cursor in sorted(self._cursors.values(), key=lambda cursor: cursor.modified):
            self._note_header(cursor)

    @property
    def failures(self) -> list[Failure]:
        """What keeps some file from being read."""
        return [*self._problems.copy().values(), *self._tracker.unreadable.copy().values()]

    @property
    def loss(self) -> Failure | None:
        return self._tracker.loss

    @property
    def is_busy(self) -> bool:
        now = self._clock.now()
        return any(self._resting_until.get(series, now) <= now for series in self._unread)

    @property
    def is_done(self) -> bool:
        """For the moment."""
        return self._tracker.is_settled and not self.is_busy

    def follow(self, stop: threading.Event, *, until_done: bool = False) -> Iterator[Sample]:
        while not stop.is_set():
            yield from self.turn()
            if until_done and self.is_done:
                self._tell_of_open_lines(patience=-math.inf)
                return
            if not self.is_busy:
                stop.wait(self._looked_at + _LOOK_INTERVAL - self._clock.now())

    def turn(self) -> Iterator[Sample]:
        """Files that have just grown go first, so that a backlog does not hold them up."""
        if self._clock.now() >= self._looked_at + _LOOK_INTERVAL:
            self._look()
        now = self._clock.now()
        ready = (series for series in self._unread if self._resting_until.get(series, now) <= now)
        oldest = next(ready, None)
        fresh = [series for series in self._growth if series != oldest and series not in self._resting_until]
        for series in filter(None, [oldest, *fresh]):
            if series in self._unread:
                yield from self._read(series)
        if self._rows_unsaved >= _SAVE_EVERY_ROWS or now >= self._save_due:
            self.save()
        if not self.is_busy:
            self._tell_the_state()

    def save(self) -> None:
        if self._unsaved or self._save_due == -math.inf:
            self._save({series: self._cursors.get(series) for series in self._unsaved})
        self._unsaved, self._rows_unsaved, self._save_due = set(), 0, self._clock.now() + _SAVE_EVERY_SECONDS

    def close(self) -> None:
        for series in list(self._tails):
            self._close(series)

    def _open_file(self, series: str) -> LogFile | None:
        return self._tails[series].file if series in self._tails else None

    def _oldest_first(self, some: set[str]) -> list[str]:
        cursors = {series: cursor for series in some if (cursor := self._cursors.get(series))}
        unread = [series for series, cursor in cursors.items() if not (cursor.is_read or cursor.is_passed_over)]
        return sorted(unread, key=lambda series: (cursors[series].modified, cursors[series].path))

    def _look(self) -> None:
        now, wall_clock = self._clock.now(), self._clock.utc() / 1000
        was_watching = self._has_caught_up and now - self._looked_at <= _FRESH_FOR
        self._tracker.look(now)
        self._looked_at, self._has_caught_up = now, was_watching or self._tracker.is_settled
        changed, self._tracker.changed = self._tracker.changed, set()
        self._growth = {series: growth for series, growth in self._growth.items() if growth.fresh_until >= now}
        has_moved = False
        for series in changed:
            before, cursor = self._known.pop(series, None), self._cursors.get(series)
            has_moved |= not (before and cursor and (before.path, before.inode) == (cursor.path, cursor.inode))
            if series in self._tails and not (cursor and cursor.inode == self._tails[series].inode):
                self._close(series)
            if not cursor:
                for holder in (self._unread, self._problems, self._resting_until):
                    holder.pop(series, None)
                continue
            self._known[series] = cursor
            # The folder may be another machine's, with another clock. If ours saw no change, the file's time is needed.
            if was_watching and (series in self._tails or abs(wall_clock - cursor.modified / 1e9) <= _FRESH_FOR):
                self._growth.setdefault(series, _Growth(before.size if before else 0, now + _FRESH_FOR))
        self._unread |= dict.fromkeys(self._oldest_first(changed))
        self._unsaved |= changed
        if has_moved:  # a new file's series must be safe before a row is sent under it
            self.save()

    def _read(self, series: str) -> Iterator[Sample]:
        cursor, began = self._cursors[series], time.process_time()
        try:
            tail = self._tail(series, cursor)
            skipped = tail.report.skipped if tail else 0
            outcome = tail.read(cursor) if tail else None
        except Exception as error:  # whatever one file brings must not stop the others
            self._close(series)
            self._problems[series] = Failure(f"cannot read {cursor.path}: {reason(error)}")
            self._resting_until[series] = self._clock.now() + _SAVE_EVERY_SECONDS / 10
            return
        if not (tail and outcome):  # the next look finds out what has become of it
            self._close(series)
            self._resting_until[series] = self._looked_at + _LOOK_INTERVAL
            self._tracker.look_again(series)
            return
        self._resting_until.pop(series, None)
        if tail.problem:
            self._problems[series] = tail.problem
            self._resting_until[series] = self._clock.now() + (time.process_time() - began) / _RETRY_SHARE
        elif tail.is_at_the_end or outcome[0]:
            self._problems.pop(series, None)
        self.skipped += tail.report.skipped - skipped
        growth = self._growth.get(series, _Growth(0, -math.inf))
        for sample, end in outcome[0]:
            is_fresh = end > growth.offset and self._clock.now() <= growth.fresh_until
            self._tell_of(sample, series, is_fresh=is_fresh)
            yield sample._replace(has_waited=not is_fresh)
        # Only now, since the caller may stop at any of those samples.
        self._cursors[series] = self._known[series] = outcome[1]
        self._note_header(outcome[1])
        self._unsaved.add(series)
        self._rows_unsaved += len(outcome[0])
        if tail.is_at_the_end:
            del self._unread[series]
            self._growth.pop(series, None)

    def _tail(self, series: str, cursor: Cursor) -> Tail | None:
        if not (tail := self._tails.pop(series, None)):
            try:
                file = LogFile(cursor.path)
            except FileNotFoundError:
                return None
            if file.status().inode != cursor.inode:
                file.close()
                return None
            if len(self._notes) > _MOST_NOTES:
                self._notes.clear()
            if not cursor.offset and not cursor.inherited_header:
                cursor = cursor._replace(inherited_header=self._header_for(cursor.path))
            tail = Tail(file, series, cursor, self._spec, TailReport(cursor.path, self._notes))
        self._tails[series] = tail
        if len(self._tails) > _MOST_OPEN:
            self._tell_of_open_lines(_OPEN_LINE_PATIENCE)
            self._close(min(list(self._tails)[:-1], key=lambda other: self._cursors[other].modified))
        return tail

    def _note_header(self, cursor: Cursor) -> None:
        name = before_rotation(cursor.path) or cursor.path
        if cursor.header and cursor.modified >= self._headers.get(name, (0, ""))[0]:
            self._headers.pop(name, None)
            self._headers[name] = cursor.modified, cursor.header
            if len(self._headers) > _MOST_HEADERS:
                del self._headers[next(iter(self._headers))]

    def _header_for(self, path: str) -> str:
        """Many loggers write theirs only once. It is that of the same name, or the one that all files share."""
        if own := self._headers.get(before_rotation(path) or path):
            return own[1]
        known = {header for _, header in self._headers.values()}
        return known.pop() if len(known) == 1 else ""

    def _close(self, series: str) -> None:
        if tail := self._tails.pop(series, None):
            if series not in self._cursors and tail.open_line and series not in self._told_of_open_line:
                log.warning("%s: line %d never got its end, and is not stored", tail.report.label, tail.open_line)
            self._told_of_open_line.discard(series)
            tail.close()

    def _tell_of(self, sample: Sample, series: str, *, is_fresh: bool) -> None:
        if sample.reading.time is None:
            if not is_fresh:
                self._tell_once("rows with no time that were written while nobody watched are stored without one")
        elif self._recent.setdefault(sample.record_id, series) != series:
            self._tell_once(
                "two of its files have an equal reading, which is stored once"
                " (hint: if they are of two stations, follow each as a source with its own name=)"
            )
        elif len(self._recent) > _RECENT_IDS:
            del self._recent[next(iter(self._recent))]

    def _tell_once(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            log.warning("%s: %s", self._spec.where, text)

    def _tell_the_state(self) -> None:
        failures = {str(failure) for failure in self.failures}
        for failure in sorted(failures - self._told):
            log.error("%s; its rows wait in the file", failure)
        self._told = failures
        is_waiting = not (failures or any(cursor.has_rows for cursor in self._cursors.values()))
        if is_waiting and not self.is_waiting:
            log.warning("%s: waiting for %s", self._spec.where, "a first row" if self._cursors else "a file with rows")
        self.is_waiting = is_waiting
        self._tell_of_open_lines(_OPEN_LINE_PATIENCE)

    def _tell_of_open_lines(self, patience: float) -> None:
        for series, tail in self._tails.items():
            cursor = self._cursors[series]
            is_overdue = self._clock.utc() / 1000 - cursor.modified / 1e9 >= patience
            if tail.open_line and is_overdue and series not in self._told_of_open_line:
                self._told_of_open_line.add(series)
                log.warning("%s: line %d waits for its line ending", cursor.path, tail.open_line)
