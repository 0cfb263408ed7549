"""Removing a node's readings so that no trace of them stays in the store's files."""

import sqlite3
from typing import NamedTuple

from asconlink_common.database import Database, failing_as, transaction
from asconlink_common.errors import Failure, unknown


class Erased(NamedTuple):
    readings: int
    quarantined: int
    sources_left: list[str]


def delete(database: Database, name: str, node: str, kind: str | None, source: str | None) -> Erased:
    """None matches every kind or source. A running gateway may hold its acks back meanwhile, and loses nothing."""
    match = {"node": node, "kind": kind, "source": source}
    with failing_as(f"nothing was erased from {name}"), transaction(database):
        known = [str(name) for (name,) in database.execute("SELECT node FROM nodes WHERE node != ''")]
        readings = database.execute(
            "DELETE FROM readings WHERE node = :node"
            " AND kind = coalesce(:kind, kind) AND source = coalesce(:source, source)",
            match,
        ).rowcount
        # What could not be understood has no known source, and may hide a location.
        puzzles = "DELETE FROM quarantine WHERE node = :node"
        of_kind = " AND coalesce(kind, 'location') = :kind" if kind else ""
        quarantined = database.execute(puzzles + of_kind, match).rowcount if source is None else 0
    left = [name for (name,) in database.execute("SELECT DISTINCT source FROM readings WHERE node = :node", match)]
    if not (readings or quarantined or left or node in known):
        raise unknown("node", node, known, name)
    return Erased(readings, quarantined, sorted(map(str, left)))


def scrub(database: sqlite3.Connection, count: int) -> None:
    """Deleting overwrites a row, but older copies of it may lie in the log and in the slack of pages."""
    try:
        database.execute("VACUUM")
        busy, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        trouble = "another program is reading it" if busy else None
    except sqlite3.Error as error:
        trouble = str(error)
    if trouble:
        raise Failure(
            f"erased {count} readings, but traces of them may stay in the store's files: {trouble}",
            "run the same command again; it needs free space for two copies of the store",
        )
