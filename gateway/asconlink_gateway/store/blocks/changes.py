"""Each way in which the blocks change. Each function runs inside its caller's transaction.

On PostgreSQL the caller also holds the lock for housekeeping, so only one program at a time changes the blocks.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TypeVar

from asconlink_gateway.store.blocks._loops import extent
from asconlink_gateway.store.blocks.block import Block, StoredBlock, blocks_of, points_of, stored_blocks, woven
from asconlink_gateway.store.blocks.coverage import BLOCK_TABLES, Coverage, has_blocks
from asconlink_gateway.store.blocks.intake import AT, ROW_ID, Intake, fetch, intake_of
from asconlink_gateway.store.blocks.points import Points, stored_with
from asconlink_gateway.store.blocks.stream_rows import EVER, NO_RECENT, StreamRow, load_streams, save_streams
from asconlink_gateway.store.damage import GARBLED
from asconlink_gateway.store.errors import GarbledBlock
from asconlink_gateway.store.interface import Backend, Cells, Database, placeholders
from asconlink_gateway.store.rows import HOUR_MS

log = logging.getLogger(__name__)

T = TypeVar("T")

_MOST_RECENT = 128
_KEYS_PER_QUERY, _STREAMS_PER_TRIM = 500, 20
# Expired readings leave the blocks within an hour, or as soon as they are so large a share of them.
_MOST_EXPIRED_SHARE = 0.05


@contextmanager
def starting_over_if_garbled(database: Database) -> Iterator[None]:
    """A garbled block must hold up neither readings nor retention."""
    try:
        yield
    except (GarbledBlock, *GARBLED):
        log.warning("the store's index of the readings is garbled, and is made again from them")
        start_over(database)


def add(database: Database, intake: Intake, again_up_to: int | None = None) -> None:
    """Each stream gains the readings that it has not come to. With `again_up_to`, it gets back those that it has."""
    numbers = count(database.query("SELECT coalesce(max(id), 0) + 1 FROM streams")[0][0])
    for names in _groups(list(intake)):
        known = {each.name: each for each in load_streams(database, f"name IN ({placeholders(len(names))})", *names)}
        streams = [known.get(name) or StreamRow(next(numbers), name) for name in names]
        for stream in streams:
            points = intake[stream.name](stream.fields)
            if again_up_to is None:
                oldest, newest, _ = extent(points.row_ids)
                if oldest <= stream.through:
                    points = points.after(stream.through)
                stream.through = max(stream.through, newest)
            else:
                points = points.where(max(stream.through, again_up_to).__ge__)
            stream.note(points)
            stream.stored_recent = stored_with(stream.stored_recent, points, _MOST_RECENT) or _keep(
                database, stream, stream.recent.plus(points)
            )
        save_streams(database, [stream for stream in streams if stream.last_row_id], same_oldest=again_up_to is None)


def refresh(backend: Backend, node: str, record_ids: Sequence[int]) -> None:
    """After readings have gained values, and perhaps a sensor."""
    database, coverage, rows = backend.database, Coverage.load(backend.database), list[Cells]()
    for some in _groups(record_ids):
        found = fetch(backend, f"node = $1 AND id IN ({placeholders(len(some), after=1)})", node, *some)
        rows += [row for row in found if coverage.expired < row[ROW_ID] and type(row[AT]) is int]
    if rows:
        coverage._replace(round=0).save(database)
        rows.sort(key=lambda row: row[ROW_ID])
        row_ids, times = {row[ROW_ID] for row in rows}, [row[AT] for row in rows]
        since, until = min(times), max(times) + 1
        for stream in load_streams(database, "node = $1 AND last_at >= $2 AND first_at < $3", node, since, until):
            blocks = stored_blocks(database, stream.id, since, until)
            _remove(database, stream, blocks, lambda row_id: row_id not in row_ids)
        add(database, intake_of(rows, backend.damage), again_up_to=coverage.done)


def note_expiry(database: Database, row_id: int) -> None:
    """Retention has removed readings up to that one."""
    with starting_over_if_garbled(database):
        coverage = Coverage.load(database)
        coverage._replace(expired=max(coverage.expired, row_id)).save(database)


def trim(database: Database, utc: int) -> int:
    """Take expired readings out of a few streams, and return of how many."""
    with starting_over_if_garbled(database):
        return _trim(database, utc)
    return 0


def _trim(database: Database, utc: int) -> int:
    coverage = Coverage.load(database)
    waiting, live = coverage.expired - coverage.trimming, coverage.done - coverage.expired
    if waiting > 0 and (waiting > live * _MOST_EXPIRED_SHARE or abs(utc - coverage.trimmed_at) > HOUR_MS):
        (coverage := coverage._replace(trimming=coverage.expired, trimmed_at=utc)).save(database)
    streams = load_streams(database, f"oldest <= $1 ORDER BY oldest LIMIT {_STREAMS_PER_TRIM}", coverage.trimming)
    for stream in streams:
        blocks = [each for each in stored_blocks(database, stream.id, -EVER, EVER) if each.oldest <= coverage.expired]
        _remove(database, stream, blocks, lambda row_id: row_id > coverage.expired)
    return len(streams)


def erase(database: Database, node: str, kind: str | None, source: str | None) -> None:
    if has_blocks(database):
        chosen = database.query(
            "SELECT id, name FROM streams WHERE node = $1 AND kind = coalesce($2, kind)", node, kind
        )
        numbers = [(number,) for number, name in chosen if source is None or str(name).split("\n")[2:3] == [source]]
        database.execute("UPDATE coverage SET round = 0")
        database.execute_many("DELETE FROM blocks WHERE stream = $1", numbers)
        database.execute_many("DELETE FROM streams WHERE id = $1", numbers)


def start_over(database: Database) -> None:
    for table in BLOCK_TABLES if has_blocks(database) else ():
        database.execute(f"DELETE FROM {table}")


def _keep(database: Database, stream: StreamRow, recent: Points) -> bytes:
    """Return what to store of the recent points. Once they are many, they move into blocks instead."""
    if len(times := recent.times) < _MOST_RECENT:
        return recent.to_bytes()
    query = "SELECT coalesce(max(last_at), $2) FROM blocks WHERE stream = $1 AND last_at <= $2"
    blocks = stored_blocks(database, stream.id, database.query(query, stream.id, times[0])[0][0], times[-1] + 1)
    _replace(database, stream, blocks, woven(blocks, recent))
    return NO_RECENT


def _remove(database: Database, stream: StreamRow, blocks: Sequence[StoredBlock], keep: Callable[[int], bool]) -> None:
    """From the stream's recent points and those blocks."""
    for block, points in zip(blocks, points_of(blocks), strict=True):
        if not all(map(keep, points.row_ids)):
            _replace(database, stream, [block], blocks_of(points.where(keep)))
    recent = stream.recent.where(keep)
    left_over = StreamRow(stream.id, stream.name, stream.through, fields=stream.fields, stored_recent=recent.to_bytes())
    left_over.note(recent)
    if rest := stored_blocks(database, stream.id, -EVER, EVER):
        left_over.note(rest[-1].points)
        left_over.oldest = min(left_over.oldest, *(block.oldest for block in rest))
        left_over.first = min(left_over.first, rest[0].first)
    if left_over.last_row_id:
        save_streams(database, [left_over])
    else:
        database.execute("DELETE FROM streams WHERE id = $1", stream.id)


def _replace(database: Database, stream: StreamRow, old: Collection[StoredBlock], new: Collection[Block]) -> None:
    kept = set(new)
    database.execute_many("DELETE FROM blocks WHERE oldest = $1", [(each.oldest,) for each in old if each not in kept])
    database.execute_many(
        """INSERT INTO blocks (stream, oldest, first_at, last_at, readings, rollups, points)
        VALUES ($1, $2, $3, $4, $5, $6, $7)""",
        [(stream.id, *block.cells()) for block in new if not isinstance(block, StoredBlock)],
    )


def _groups(items: Sequence[T], size: int = _KEYS_PER_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
