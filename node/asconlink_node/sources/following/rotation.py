"""Keeps each cursor on its file, through renames, copies and truncation.

Each `look` checks that a cursor's path still leads to the same inode, and that this still begins with the bytes that
were last seen. A cursor for which that fails is displaced. Its file is then sought by its inode, which finds a rename,
and by its bytes, which finds a copy. Any other file is new, and gets a cursor at its start.

A file's size is taken before its folder is listed, and it is read only up to that size. So a copy is always known
before any row is read that was written after it.
"""

import heapq
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from asconlink_common.errors import Failure, reason
from asconlink_node.sources.following.cursors import Cursor
from asconlink_node.sources.following.log_file import LogFile, Status, status_of
from asconlink_node.sources.following.pattern import Pattern, before_rotation, is_named_after

log = logging.getLogger(__name__)

# The newest files are checked at each look. All others take turns, at this many a second.
_NEWEST, _CHECKS_A_SECOND = 32, 500
_COPY_TO_TRUNCATION = 1.0
_WRITER_LINGERS = 60.0


class _StillMoving(Exception):
    """A rotation is under way, so what this look has seen does not fit together."""


class Tracker:
    """`open_file` gives a cursor's file if a tail has it open. That can be read even when it has no name any more."""

    def __init__(
        self, pattern: Pattern, cursors: dict[str, Cursor] | None, open_file: Callable[[str], LogFile | None]
    ) -> None:
        self.cursors = cursors or {}
        self.changed: set[str] = set()  # the caller empties it
        self.unreadable: dict[str, Failure] = {}  # by path
        self.loss: Failure | None = None
        self.is_settled = self._has_idle_copy = False
        self._pattern, self._open_file, self._is_first_run = pattern, open_file, cursors is None
        self._newest: list[str] = []
        self._empty: dict[str, Status] = {}
        self._away: dict[str, float] = {}  # cursors whose file has no known name, and when that last grew
        self._undecided: dict[str, float] = {}  # paths that may be copies, and when each was first seen
        self._next_sweep = self._now = 0.0
        # These are of the present look.
        self._grown: dict[str, Cursor] = {}
        self._strangers: dict[str, Status] = {}
        self._neighbours: dict[str, dict[str, Status]] = {}

    def look(self, now: float) -> None:
        self._now, self._grown = now, {}
        with suppress(_StillMoving):
            if now >= self._next_sweep or not self.is_settled or self._has_news():
                self._sweep()
            for series, cursor in self._grown.items():
                self._set(series, cursor)
            self._mind_those_away()
        self._strangers, self._neighbours = {}, {}

    def look_again(self, series: str) -> None:
        """Its file was not as its cursor says."""
        self.is_settled &= series in self._away

    def _has_news(self) -> bool:
        return bool(
            self._check(series for series in self._newest if series in self.cursors)
            or (self._has_idle_copy and self._grown)
            or (self._pattern.folder_count <= _NEWEST and self._pattern.refresh(self._now))
            or any(self._status(path) != status for path, status in self._empty.items())
        )

    def _sweep(self) -> None:
        self.is_settled, self._has_idle_copy, self.unreadable = False, False, {}
        displaced = self._check([series for series in self.cursors if series not in self._away])
        self._pattern.refresh(self._now)
        for series in [series for series, cursor in self._grown.items() if cursor.is_passed_over]:
            if self.cursors[series].copy_of not in displaced:  # it is judged anew
                self._set(series, None)
        unplaced = {*displaced, *self._away}
        taken = {cursor.path for series, cursor in self.cursors.items() if series not in unplaced}
        self._strangers = self._statuses(path for path in self._pattern.paths if path not in taken)
        if displaced or any(status.size for status in self._strangers.values()):
            if self._pattern.refresh(self._now):
                raise _StillMoving
            self._find_again([*displaced, *self._away], taken)
            self._admit_strangers()
        self._undecided = {path: since for path, since in self._undecided.items() if path in self._strangers}
        empty = [(status.modified, path, status) for path, status in self._strangers.items() if not status.size]
        self._empty = {path: status for _, path, status in heapq.nlargest(_NEWEST, empty)}
        self._find_the_newest()
        self._next_sweep = self._now + (len(self.cursors) + len(empty) + self._pattern.folder_count) / _CHECKS_A_SECOND
        self.is_settled, self._is_first_run = not self._undecided, False

    def _find_the_newest(self) -> None:
        placed = (series for series in self.cursors if series not in self._away)
        self._newest = heapq.nlargest(_NEWEST, placed, key=lambda s: self._grown.get(s, self.cursors[s]).modified)

    def _check(self, some: Iterable[str]) -> list[str]:
        """Note those that have grown, and return those that are displaced."""
        displaced = []
        for series in some:
            cursor = self.cursors[series]
            try:
                if (status := status_of(cursor.path)) == cursor.status:
                    continue
                if status and status.inode == cursor.inode and (grown := _same_file(cursor, cursor.path)):
                    self._grown[series] = grown
                else:
                    self._grown.pop(series, None)
                    displaced.append(series)
            except OSError as error:
                self._cannot_read(cursor.path, error)
        return displaced

    def _find_again(self, lost: list[str], taken: set[str]) -> None:
        """Renames go first, or an older generation could pass for a copy of a newer one."""
        by_inode = {status.inode: path for path, status in self._strangers.items()}
        for folder in {os.path.dirname(self.cursors[series].path) for series in lost}:
            with suppress(OSError):
                names = [os.path.join(folder, name) for name in os.listdir(folder)]
                self._neighbours[folder] = self._statuses(path for path in names if path not in taken)
                by_inode = {status.inode: path for path, status in self._neighbours[folder].items()} | by_inode
        left = []
        for series in lost:
            path = by_inode.get(self.cursors[series].inode)
            if not (path and self._move(series, path, _same_file)):
                left.append(series)
        for series in left:
            if series in self.cursors and not (self._is_replaced(series) or self._is_copied(series)):
                self._give_up_on(series)

    def _is_replaced(self, series: str) -> bool:
        """By a longer version of itself, as rsync does. FAT also gives a file another inode at each mount."""
        cursor = self.cursors[series]
        status = self._strangers.get(cursor.path)
        is_credible = status is not None and (cursor.is_distinctive or status[1:] == cursor.status[1:])
        return is_credible and self._move(series, cursor.path, _continuation)

    def _is_copied(self, series: str) -> bool:
        cursor = self.cursors[series]
        if cursor.is_passed_over:
            return False
        occupant = self._status(cursor.path)
        copies = {other: copy for other, copy in self.cursors.items() if copy.copy_of == series} if occupant else {}
        for other, copy in copies.items():
            if self._move(series, copy.path, _copy):
                self._set(other, None)
                return True
        any_name_will_do = cursor.has_rows and (cursor.is_distinctive or (occupant and occupant.inode == cursor.inode))
        candidates = self._strangers | (self._neighbours.get(os.path.dirname(cursor.path), {}) if occupant else {})
        for path, status in sorted(candidates.items(), key=lambda item: item[1].modified):
            is_likely = any_name_will_do or is_named_after(path, cursor.path)
            is_newer = path != cursor.path and status.modified >= cursor.modified
            if is_likely and is_newer and self._move(series, path, _copy):
                return True
        if copies and cursor.is_read:  # the copy is shorter than what has been read
            self._set(series, None)
            return True
        return False

    def _give_up_on(self, series: str) -> None:
        if series in self._away:
            return
        cursor, file = self.cursors[series], self._open_file(series)
        is_open = file is not None and file.begins_with(cursor.size, cursor.fingerprint)
        is_overwritten = self._status(cursor.path) is not None
        neighbours = self._neighbours.get(os.path.dirname(cursor.path), {}).items()
        is_archived = any(path.startswith(cursor.path) and seen.modified > cursor.modified for path, seen in neighbours)
        if (is_overwritten or is_archived) and not (is_open or cursor.is_passed_over or before_rotation(cursor.path)):
            log.warning(
                "%s was truncated, replaced or compressed, and no plain copy of it is in its folder. Any rows that it"
                " gained after the last look are LOST (hint: with logrotate, use delaycompress and no olddir)",
                cursor.path,
            )
        if is_open or not is_overwritten:
            self._away[series] = self._now
        else:
            self._forget(series)

    def _mind_those_away(self) -> None:
        """If every file is gone, their disk may only be unmounted, so the cursors are kept."""
        for series, since in list(self._away.items()):
            cursor, file = self.cursors[series], self._open_file(series)
            if file and file.status() != cursor.status and (grown := _as_seen_now(cursor, file, cursor.path)):
                self._set(series, grown)
                self._away[series] = self._now
                continue
            is_in_use = (
                file and file.status() == cursor.status and (self._now - since < _WRITER_LINGERS or not cursor.is_read)
            )
            if len(self.cursors) > len(self._away) and not is_in_use:
                self._forget(series)

    def _admit_strangers(self) -> None:
        inodes = {cursor.inode: series for series, cursor in self.cursors.items() if series not in self._away}
        self._find_the_newest()
        for path, status in sorted(self._strangers.items(), key=_originals_first):
            try:
                is_link = status.inode in inodes and _same_file(self.cursors[inodes[status.inode]], path)
                if status.size and not is_link and (series := self._admit(path)):
                    inodes[status.inode] = series
                    self._newest = [series, *self._newest[:_NEWEST]]
            except OSError as error:
                self._cannot_read(path, error)

    def _admit(self, path: str) -> str | None:
        """Return the series of its cursor, or None if it is too early to tell whether it is a copy."""
        with LogFile(path) as file:
            status = file.status()
            new = Cursor(path, *status, file.generation(), file.fingerprint(status.size))
            if self._is_first_run and not self._pattern.matches(path):
                return self._add(new._replace(is_passed_over=True))
            for series, cursor in self._possible_originals(new):
                with LogFile(cursor.path) as original:
                    now_seen = original.status()
                    is_prefix = original.begins_with(new.size, new.fingerprint)
                    if now_seen.inode != cursor.inode or not original.begins_with(cursor.size, cursor.fingerprint):
                        raise _StillMoving
                continues = file.begins_with(cursor.size, cursor.fingerprint)
                is_equal = is_prefix and now_seen.size == new.size and now_seen.modified <= new.modified
                is_rotated = before_rotation(path) == cursor.path
                if is_rotated and is_equal and not cursor.is_distinctive:  # the original's next change will tell
                    self._has_idle_copy = True
                    return None
                if is_named_after(path, cursor.path) and (is_equal or (is_prefix and cursor.is_distinctive)):
                    return self._add(new._replace(is_passed_over=True, copy_of=series))
                if is_prefix and continues and not self._has_waited(path):
                    self._grown.pop(series, None)
                    return None
                # The original was truncated, and has grown again with the same lines.
                if is_rotated and continues and self._move(series, path, _continuation):
                    self._newest = [*filter(None, [self._admit(cursor.path)]), *self._newest]
                    return series
        return self._add(new)

    def _possible_originals(self, new: Cursor) -> Iterator[tuple[str, Cursor]]:
        """Under an unrelated name, only a copy of rows with no time matters. The others are stored once anyway."""
        for series in self._newest:
            cursor = self.cursors.get(series)
            if not cursor or series in self._away or cursor.is_passed_over or before_rotation(cursor.path):
                continue
            if new.modified >= cursor.modified and (cursor.has_untimed_rows or is_named_after(new.path, cursor.path)):
                yield series, cursor

    def _has_waited(self, path: str) -> bool:
        """For long enough that a truncation would have followed, if it is a copy."""
        return self._now - self._undecided.setdefault(path, self._now) >= _COPY_TO_TRUNCATION

    def _add(self, cursor: Cursor) -> str:
        """At the first run a file's series is its name, as without `follow`. A later file of that name is another."""
        name = os.path.basename(cursor.path)
        series = name if self._is_first_run and name not in self.cursors else f"/{os.urandom(8).hex()}"
        self._set(series, cursor)
        self._undecided.pop(cursor.path, None)
        return series

    def _move(self, series: str, path: str, test: Callable[[Cursor, str], Cursor | None]) -> bool:
        try:
            moved = test(self.cursors[series], path)
        except FileNotFoundError:
            raise _StillMoving from None
        except OSError as error:
            self._cannot_read(path, error)
            return False
        if moved:
            self._set(series, moved)
            self._away.pop(series, None)
            self._strangers.pop(path, None)
            self._undecided.pop(path, None)
            self._neighbours.get(os.path.dirname(path), {}).pop(path, None)
            self._grown = {other: cursor for other, cursor in self._grown.items() if other != series}
        return moved is not None

    def _forget(self, series: str) -> None:
        cursor = self.cursors[series]
        if not (cursor.is_read or cursor.is_passed_over):
            self.loss = Failure(f"{cursor.path} went before it was read to its end, so its last rows are LOST")
            log.error("%s", self.loss)
        self._set(series, None)

    def _set(self, series: str, cursor: Cursor | None) -> None:
        self.changed.add(series)
        if cursor:
            self.cursors[series] = cursor
        else:
            for holder in (self.cursors, self._away, self._grown):
                holder.pop(series, None)

    def _status(self, path: str) -> Status | None:
        try:
            return status_of(path)
        except OSError as error:
            if self._pattern.matches(path):
                self._cannot_read(path, error)
            return None

    def _statuses(self, paths: Iterable[str]) -> dict[str, Status]:
        return {path: status for path in paths if (status := self._status(path))}

    def _cannot_read(self, path: str, error: OSError) -> None:
        if isinstance(error, FileNotFoundError):
            raise _StillMoving
        self.unreadable[path] = Failure(f"cannot read {path}: {reason(error)}")


def _originals_first(stranger: tuple[str, Status]) -> tuple[int, int, str]:
    """And then what may be their copies, the oldest first."""
    path, status = stranger
    return (1, status.modified, path) if before_rotation(path) else (0, len(path), path)


def _same_file(cursor: Cursor, path: str) -> Cursor | None:
    moved = _continuation(cursor, path)
    return moved if moved and (moved.inode, moved.generation) == (cursor.inode, cursor.generation) else None


def _continuation(cursor: Cursor, path: str) -> Cursor | None:
    with LogFile(path) as file:
        return _as_seen_now(cursor, file, path)


def _copy(cursor: Cursor, path: str) -> Cursor | None:
    """It may lack what was written after it was made, but must have all that has been read."""
    read = cursor._replace(size=cursor.offset, fingerprint=cursor.offset_fingerprint)
    return _continuation(cursor, path) or (_continuation(read, path) if cursor.has_rows else None)


def _as_seen_now(cursor: Cursor, file: LogFile, path: str) -> Cursor | None:
    """None unless the file begins with the cursor's bytes. That comes last, since it may be truncated meanwhile."""
    inode, size, modified = status = file.status()
    fingerprint = file.fingerprint(size)
    if not file.begins_with(cursor.size, cursor.fingerprint):
        return None
    seen = cursor._replace(path=path, inode=inode, size=size, modified=modified, generation=file.generation())
    return seen._replace(fingerprint=fingerprint, is_read=cursor.is_read and status[1:] == cursor.status[1:])
