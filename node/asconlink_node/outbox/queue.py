"""The queue of readings that the gateway has not acknowledged.

A new reading stays in memory for a moment, and is written only if no ack has come by then, so a healthy link spares
the card. If the card fails, the queue carries on in memory, within a bound.

Each reading has a row id, which counts upward. The link borrows readings in that order and keeps them until their ack,
and a borrowed reading is never dropped. One that the gateway is too old for is handed back to be kept.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from asconlink_common.database import Damaged
from asconlink_common.errors import BadInput, Failure, reason
from asconlink_node.outbox.entry import Entry
from asconlink_node.outbox.file import MOST_BYTES_READ
from asconlink_node.outbox.loss_marker import LossMarker
from asconlink_node.outbox.metadata import Metadata
from asconlink_node.outbox.storage import CARD_FAULTS, Storage

log = logging.getLogger(__name__)

DEFAULT_CAPACITY = 1_000_000
# The rest of the promised second is for the write itself.
_GRACE = 0.6
_RETRY_DELAY, _REBUILD_DELAY = 1.0, 30.0
# After so many seconds, what the card has never let be read counts as lost, so that the rest can be delivered.
_READ_TIMEOUT = 600
_FLUSH_AT_COUNT, _MEMORY_CAPACITY = 2_000, 20_000
_MEMORY_BYTES = 16 * 1024 * 1024
# A larger reading is written at once, or a burst of them would fill the memory.
_LARGE_CONTENT = 32 * 1024
_TRIAL_READ = 128
# While the file cannot be opened, new readings start this far beyond any row id that it may hold.
_ROW_ID_MARGIN = 2**32


class _Unwritten(NamedTuple):
    entry: Entry
    due: float
    repeatable: bool  # whether it can be read again after a restart


class Outbox:
    def __init__(self, path: Path, capacity: int = DEFAULT_CAPACITY, *, in_memory: bool = False) -> None:
        """One that is `in_memory` never opens its file, and must not be flushed. It is for simulated fleets."""
        self.failing = False
        # These count from the start of this process: readings, and the times that the card has garbled something.
        self.acknowledged = self.lost = self.damages = 0
        self.last_row_id = self._cursor = self._spared_to = 0
        self.undated_boots: list[str] | None = []  # those that written readings need offsets of. None if unknown
        self._storage, self._capacity = Storage(path), capacity
        self._unwritten: dict[int, _Unwritten] = {}
        self._removed: set[int] = set()  # still in the file
        self._lent: dict[int, Entry] = {}
        self._first_kept, self._last_kept = math.inf, 0
        self._newest_location: dict[int, Entry] = {}  # at most one, until it is lent
        self._tidy_by, self._retry_at, self._rebuild_at = math.inf, -math.inf, -math.inf
        self._copies: Iterator[tuple[int, Entry]] | None = None
        self._has_more_copies, self._has_uncounted_loss = True, False
        self._damage = ""  # what is wrong with the file, until it is rebuilt
        self._is_unreadable, self._unreadable_since = False, math.inf
        self.metadata = Metadata()
        if not in_memory:
            self._load()

    def __len__(self) -> int:
        return self._storage.manifest.rows - len(self._removed) + len(self._unwritten)

    @property
    def may_have_lost_more(self) -> bool:
        """Whether its file waits to be rebuilt, or was damaged with no manifest to count the loss by."""
        return bool(self._damage) or self._has_uncounted_loss

    @property
    def is_drained(self) -> bool:
        """Whether all is delivered that can be."""
        if self.keeps_some:
            return not (self._lent or self.has_more_to_lend)
        return not (len(self) and (self._has_more_copies or self._unwritten))

    @property
    def keeps_some(self) -> bool:
        return self._last_kept > 0

    @property
    def has_more_to_lend(self) -> bool:
        """Those that are kept are not counted, since there may be a million."""
        return self._cursor < self.last_row_id if self.keeps_some else len(self) > len(self._lent)

    def room_for(self, nature: str) -> int:
        """Files and pipes can wait, so they leave room to sensors. A pipe may be live, so files leave it some too."""
        share = 0.5 if nature == "file" else 0.75
        on_the_card = max(int(self._capacity * share), 1 if nature == "file" else 2) - len(self)
        return max(0, min(on_the_card, int(_MEMORY_CAPACITY * share) - len(self._unwritten)))

    @property
    def flush_due(self) -> float:
        oldest = next(iter(self._unwritten.values())).due if self._unwritten else math.inf
        due = -math.inf if len(self._unwritten) >= _FLUSH_AT_COUNT or self.failing else min(oldest, self._tidy_by)
        return max(due, self._retry_at)

    def add(self, entry: Entry, sampled_at: float, *, repeatable: bool = False) -> None:
        self.last_row_id += 1
        self._unwritten[self.last_row_id] = _Unwritten(entry, sampled_at + _GRACE, repeatable)
        if len(entry.content) > _LARGE_CONTENT:
            self.save_by(sampled_at)
        if entry.live_location:
            self._newest_location = {self.last_row_id: entry}

    def lend(self, most: int) -> dict[int, Entry]:
        """Up to `most` of the oldest readings that have not been lent."""
        lent: dict[int, Entry] = {}
        while not lent and self.has_more_to_lend and (found := self._read_on(most)):
            garbled = [row_id for row_id, entry in found.items() if not (entry or self._is_taken(row_id))]
            if garbled:
                log.warning("%d queued readings were garbled on the card", len(garbled))
                self._drop(garbled)
                self._forget_files()
            lent = {row_id: entry for row_id, entry in found.items() if entry and not self._is_taken(row_id)}
        for row_id in lent.keys() & self._newest_location.keys():
            del self._newest_location[row_id]
        self._lent |= lent
        return lent

    def lend_newest_location(self) -> dict[int, Entry]:
        """Where somebody is now matters more than a backlog, so this one may jump the queue."""
        newest, self._newest_location = self._newest_location, {}
        self._lent |= newest
        return newest

    def is_settled_up_to(self, row_id: int) -> bool:
        """Whether no reading at or before the row id is still queued."""
        all_lent = self._cursor >= row_id or len(self) == len(self._lent)
        return all_lent and min([self._first_kept, *self._lent]) > row_id

    def owes(self, row_id: int) -> bool:
        """Whether a reading that was lent still awaits its ack."""
        return row_id in self._lent

    def acknowledge(self, row_ids: Iterable[int], now: float) -> None:
        for row_id in row_ids:
            if self._lent.pop(row_id, None):
                self.acknowledged += 1
                if not self._unwritten.pop(row_id, None):
                    self._removed.add(row_id)
                    self.save_by(now + _GRACE)

    def keep(self, row_ids: Iterable[int]) -> None:
        """Take readings back undelivered. They are passed over until `lend_kept_again`."""
        for row_id in row_ids:
            if self._lent.pop(row_id, None):
                self._first_kept, self._last_kept = min(self._first_kept, row_id), max(self._last_kept, row_id)

    def lend_kept_again(self) -> None:
        if self.keeps_some:
            self._first_kept, self._last_kept, self._cursor = math.inf, 0, 0

    def save_by(self, deadline: float) -> None:
        """Say how soon a change to the metadata must be on the card. It never gets there before earlier readings."""
        self._tidy_by = min(self._tidy_by, deadline)

    def flush(self, now: float) -> None:
        """Write all that has changed, in one transaction. `failing` tells whether the card works."""
        fault = None
        for step in (self._write, self._try_reading):
            try:
                step(now)
            except CARD_FAULTS as error:
                self._fail(fault := error)
        if not (self._is_unreadable or self._damage):
            self._unreadable_since = math.inf
        if fault:
            # Damage that has only just shown is mended at once.
            self._retry_at = now + _RETRY_DELAY * self.failing
            self._drop(self._expendable_in_memory(len(self._unwritten) - _MEMORY_CAPACITY))
            self._drop(list(self._beyond_the_memory()))
            # What is overdue goes with the process, however that ends.
            self._loss_marker.set(self.metadata.dropped + len(self._only_in_memory(due_by=now)))
            return
        self._loss_marker.set(0)
        if self.failing:
            log.info("the outbox can be written again")
        self.failing, self._retry_at = False, -math.inf

    def abandon_unwritten(self) -> None:
        """The process is ending and the card has failed, so count what will go with it as dropped."""
        self._drop(self._only_in_memory(due_by=math.inf))

    def close(self) -> None:
        self._storage.close()

    def _load(self) -> None:
        """No fault of the card may stop a node from starting."""
        storage, failure = self._storage, None
        self._loss_marker = LossMarker(storage.path)
        try:
            storage.open()
        except BadInput:
            raise
        except CARD_FAULTS as error:
            failure = error
        self.metadata = Metadata.from_notes(storage.manifest.notes)
        if (unwritten := self._loss_marker.count - self.metadata.dropped) > 0:
            log.error("%d readings were LOST with the last run, which could not write them to the card", unwritten)
            self._count_lost(unwritten)
            self.save_by(-math.inf)
        try:
            if failure:
                self._fail(failure)
                self._recover(-math.inf)
            self.undated_boots = storage.file.boots()
            self._newest_location = {row_id: entry for row_id, entry in storage.file.newest_location().items() if entry}
        except CARD_FAULTS as error:
            self.undated_boots = None
            self._fail(error)
        self.last_row_id = max(self.last_row_id, storage.manifest.highest_ever + _ROW_ID_MARGIN * (not storage.is_open))

    def _write(self, now: float) -> None:
        if self._is_unreadable or self._damage:
            self._unreadable_since = min(self._unreadable_since, now)
        self._recover(now)
        self._make_room()
        added = {row_id: unwritten.entry for row_id, unwritten in self._unwritten.items()}
        self._storage.commit(added, self._removed, self.metadata.to_notes())
        self._unwritten, self._removed, self._tidy_by = {}, set(), math.inf

    def _try_reading(self, _now: float) -> None:
        if self._is_unreadable:
            self._storage.file.after(self._cursor, _TRIAL_READ)
            self._is_unreadable = False

    def _is_taken(self, row_id: int) -> bool:
        return row_id in self._lent or row_id in self._removed

    def _read_on(self, most: int) -> dict[int, Entry | None]:
        """What follows the cursor: first the file, then the memory, which is always newer."""
        fresh = ((row_id, unwritten.entry) for row_id, unwritten in self._unwritten.items() if row_id > self._cursor)
        try:
            if not self._is_unreadable:
                has_rows = self._storage.manifest.rows > len(self._removed)
                found = self._storage.file.after(self._cursor, most) if has_rows else {}
                if sum(len(entry.content) for entry in found.values() if entry) < MOST_BYTES_READ:
                    found |= dict(islice(fresh, most - len(found)))
                if not (found or self.keeps_some):
                    raise Damaged(f"the outbox {self._storage.path} is damaged: some of its rows are gone")
                self._cursor = max(found, default=self.last_row_id)
                return found
        except CARD_FAULTS as error:
            self._is_unreadable = True
            self._fail(error)
        # The cursor stays, so that the file's readings follow once they can be read.
        return dict(islice((item for item in fresh if item[0] not in self._lent and item[0] > self._last_kept), most))

    def _fail(self, error: Exception) -> None:
        if isinstance(error, Damaged):
            if not self._damage:
                self.metadata.damaged += 1
            self._damage = self._damage or error.cause
        elif not self.failing:
            cause = error.cause if isinstance(error, Failure) else reason(error)
            log.error("cannot use the outbox %s: %s; readings wait in memory for now", self._storage.path, cause)
        self.failing = self.failing or not isinstance(error, Damaged)
        self._tidy_by = -math.inf

    def _recover(self, now: float) -> None:
        """Open the file if that has not worked so far, and rebuild it if it is damaged."""
        storage = self._storage
        if give_up := now - self._unreadable_since >= _READ_TIMEOUT:
            self._fail(Damaged(f"the outbox {storage.path} cannot be read"))
        if not (self._damage or storage.is_open):
            storage.open()
        if not self._damage:
            return
        if now < self._rebuild_at:
            self._queue_copies(now)
            raise Failure("it is damaged")
        self._rebuild_at = now + _REBUILD_DELAY
        at_hand = {row_id: entry for row_id, entry in self._lent.items() if row_id not in self._unwritten}
        self.metadata.positions.clear()
        try:
            lost, strays = storage.rebuild(
                self._damage, at_hand, self._removed, self.metadata.to_notes(), give_up=give_up
            )
        except CARD_FAULTS as error:
            self._copies = self._copies or storage.salvage(set(self._removed), give_up=True)
            self._queue_copies(now)
            raise Failure(f"{self._damage}, and it cannot be rebuilt: {reason(error)}") from None
        self._damage, self._removed, self._newest_location, self._cursor, self._spared_to = "", set(), {}, 0, 0
        self.last_row_id, self._unreadable_since = max(self.last_row_id, storage.manifest.highest_ever), math.inf
        self._copies, self._has_more_copies = None, True
        self._count_lost(lost or 0)
        self._has_uncounted_loss |= lost is None
        self._forget_files()
        for entry in strays:
            self.add(entry, -math.inf)

    def _queue_copies(self, now: float) -> None:
        """Deliver what can be found in a file that cannot be rebuilt. It stays there, so a lost copy is no loss."""
        if self._copies and (room := _MEMORY_CAPACITY // 2 - len(self._unwritten)) > 0:
            size = sum(len(unwritten.entry.content) for unwritten in self._unwritten.values())
            if size >= _MEMORY_BYTES // 2:
                return
            self._has_more_copies = False
            for _, entry in islice(self._copies, room):
                self._has_more_copies = True
                self.add(entry._replace(expendable=False, live_location=False), now, repeatable=True)
                if (size := size + len(entry.content)) >= _MEMORY_BYTES // 2:
                    return

    def _forget_files(self) -> None:
        """Their readings may be among those that are lost, so the agent reads them again when `damages` rises."""
        self.metadata.positions.clear()
        self.damages += 1

    def _make_room(self) -> None:
        if (excess := len(self) - self._capacity) <= 0:
            return
        # Starting where the last search ended skips the files' readings, of which there may be many.
        row_ids = self._storage.file.expendable_after(
            max(0 if self.keeps_some else self._cursor, self._spared_to), excess + len(self._lent) + len(self._removed)
        )
        victims = [row_id for row_id in row_ids if not self._is_taken(row_id)][:excess]
        self._spared_to = max(victims, default=self._spared_to)
        self._drop(victims + self._expendable_in_memory(excess - len(victims)))

    def _expendable_in_memory(self, most: int) -> list[int]:
        row_ids = (row_id for row_id, unwritten in self._unwritten.items() if unwritten.entry.expendable)
        return list(islice((row_id for row_id in row_ids if row_id not in self._lent), max(most, 0)))

    def _beyond_the_memory(self) -> Iterator[int]:
        """A few large messages can fill it too."""
        excess = sum(len(unwritten.entry.content) for unwritten in self._unwritten.values()) - _MEMORY_BYTES
        for row_id in self._expendable_in_memory(len(self._unwritten) if excess > 0 else 0):
            yield row_id
            if (excess := excess - len(self._unwritten[row_id].entry.content)) <= 0:
                return

    def _only_in_memory(self, due_by: float) -> list[int]:
        return [row_id for row_id, (_, due, repeatable) in self._unwritten.items() if due <= due_by and not repeatable]

    def _drop(self, row_ids: list[int]) -> None:
        if row_ids and not self.metadata.dropped:
            log.warning("the outbox is dropping readings; the gateway will be told how many")
        for row_id in row_ids:
            self._newest_location.pop(row_id, None)
            self._lent.pop(row_id, None)
            if not self._unwritten.pop(row_id, None):
                self._removed.add(row_id)
        self._count_lost(len(row_ids))

    def _count_lost(self, readings: int) -> None:
        self.metadata.dropped += readings
        self.lost += readings
