"""The gateway's writes to the store.

`commit` takes all that one batch of frames has brought, and returns what became of it. It changes none of its
arguments, so a batch that has failed can be tried again as it is.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from asconlink_common.protocol.commands import Result
from asconlink_gateway.monitoring.health import NodeHealth
from asconlink_gateway.store.blocks.follower import Follower
from asconlink_gateway.store.commands import add_results
from asconlink_gateway.store.completion import complete, under_the_same_ids
from asconlink_gateway.store.duplicates import sift
from asconlink_gateway.store.grouping import count_by_node_and_kind
from asconlink_gateway.store.interface import Backend, Cells
from asconlink_gateway.store.link_spans import LinkSpan, save_span
from asconlink_gateway.store.node_spans import NodeSpan, add_node_spans
from asconlink_gateway.store.reader import StoreReader
from asconlink_gateway.store.rejections import add_rejections
from asconlink_gateway.store.retention import Retention, Swept, sweep
from asconlink_gateway.store.rows import NODE, Row
from asconlink_gateway.store.traffic import add_traffic

UNKNOWN_KIND = "unknown"
# To note when a node was heard costs a page. Each status notes it too, and the usual node sends one every 10 s.
_MOST_EXACT_LAST_SEEN, _LAST_SEEN_SLACK_MS = 500, 12_000
_WORTH_ORDERING = 8  # statuses in one commit
_STATUS_COLUMNS = ("node", "received", "hourly", "suite", "report", "totals")
_NODE_COLUMNS = ("node", "last_seen", "report", "details")
_REPLACE_HEALTH = """ON CONFLICT (node)
    DO UPDATE SET last_seen = excluded.last_seen, report = excluded.report, details = excluded.details"""


class UnreadableMessage(NamedTuple):
    """What is authentic but not understood: one message, or a whole plaintext."""

    node: str
    kind: str | None
    plaintext: bytes


class Report(NamedTuple):
    """A node's health after one of its statuses. The first in each hour is `hourly`, and outlives the others."""

    node: str
    health: NodeHealth
    hourly: bool
    ended: NodeSpan | None = None  # the span before it, if it begins a new one


class Changes(NamedTuple):
    received: int
    rows: Sequence[Row] = ()
    unreadable: Sequence[UnreadableMessage] = ()
    reports: Sequence[Report] = ()
    sessions_began: Mapping[str, int] | None = None  # by node. What it sent before that was of other files
    results: Sequence[tuple[str, Result]] = ()  # each after its node


class Committed(NamedTuple):
    readings: Counter[tuple[str, str, str]]  # by node, kind and outcome: stored, duplicate or quarantined
    conflicts: Counter[str]  # by node: stored, though other values were there for the same time
    completed: Counter[str]  # by node: duplicates that brought more values


class Unsaved(NamedTuple):
    """Counts that can wait for the next heartbeat."""

    healths: Mapping[str, NodeHealth]
    last_seen: Mapping[str, int]
    frames: Mapping[str, int]  # of all nodes, by outcome
    rejections: Mapping[tuple[str, str], int] | None = None  # by node and outcome
    last_reported: Callable[[str], int] = lambda _: 0  # a node's stored `last_seen` is at least this


class Store:
    """Each method is one transaction. `sparing` is for a disk that writes wear out."""

    def __init__(self, backend: Backend, *, sparing: bool = False) -> None:
        self._sparing = sparing
        self.backend, self._database, self.reader = backend, backend.database, StoreReader(backend)
        self.follower = Follower(backend)

    def close(self) -> None:
        self._database.close()

    def commit(self, changes: Changes) -> Committed:
        added = None  # a commit that raises may have stored its rows all the same
        try:
            with self.backend.transaction():
                committed, written = self._write(changes)
            added = written
        finally:
            self.follower.note(added)
        return committed

    def rehearse(self, changes: Changes) -> None:
        """Raise if `commit` would, and keep nothing."""
        with self.backend.transaction():
            self._database.execute("SAVEPOINT rehearsal")
            self._write(changes)
            self._database.execute("ROLLBACK TO rehearsal")

    def save(self, unsaved: Unsaved, utc: int, heartbeat: int, padding: int = 0, span: LinkSpan | None = None) -> None:
        """No ack rests on it. So a sparing store flushes it only to test the disk, which `padding` is for."""
        last_seen, slack, reported = unsaved.last_seen, 0, unsaved.last_reported
        if self._sparing or len(last_seen) > _MOST_EXACT_LAST_SEEN:
            slack = _LAST_SEEN_SLACK_MS
            last_seen = {node: seen for node, seen in last_seen.items() if not 0 <= seen - reported(node) <= slack}
        with self.backend.transaction(flush=not self._sparing or bool(padding)):
            self.backend.save_heartbeat(heartbeat, padding)
            if span:
                save_span(self._database, span)
            healths = unsaved.healths.items()
            self._save_nodes([(node, health.last_seen, health.report, health.to_json()) for node, health in healths])
            self.backend.save_last_seen(last_seen, slack)
            add_traffic(self._database, unsaved.frames, utc)
            add_rejections(self._database, unsaved.rejections or {}, utc)

    def sweep(self, retention: Retention, utc: int, *, gently: bool) -> Swept:
        """`gently` is for a full disk."""
        if gently:
            self.backend.empty_the_log()
        with self.backend.transaction():
            return sweep(self.backend, retention, utc, gently=gently)

    def roll_up(self) -> bool:
        """Sort some more readings into blocks, and return True if others are left."""
        return self.follower.step()

    def retry_quarantine(
        self, after: int, most: int, decode: Callable[[str, bytes, int], list[Row] | None]
    ) -> list[int]:
        """Store what `decode` can now read of some entries after a row id. Return the row ids that were tried."""
        query = "SELECT place, node, plaintext, received FROM quarantine WHERE place > $1 ORDER BY place LIMIT $2"
        with self.backend.transaction():
            entries = self._database.query(query, after, most)
            for row_id, *cells in entries:
                if list(map(type, cells)) == [str, bytes, int] and (rows := decode(*cells)) is not None:
                    self.follower.note(None)
                    self.backend.insert_readings(rows)
                    self._database.execute("DELETE FROM quarantine WHERE place = $1", row_id)
        return [row_id for row_id, *_ in entries]

    def _write(self, changes: Changes) -> tuple[Committed, Sequence[Row] | None]:
        """With the rows that it has added, if that is all that it did to the readings and it knows which they are."""
        rows, conflicts, completions = sift(changes.rows, self._database, changes.sessions_began or {})
        added = (new := self.backend.insert_readings(rows)).total()
        known = count_by_node_and_kind(changes.rows) - new if added < len(changes.rows) else {}
        if added < len(rows):
            completions += under_the_same_ids(rows, self._database)
        if completions:
            complete(completions, self.backend)
        readings: Counter[tuple[str, str, str]] = Counter()
        for outcome, counts in (("stored", new), ("duplicate", known)):
            for (node, kind), count in counts.items():
                readings[node, kind, outcome] = count
        if changes.unreadable:
            self._quarantine(changes.unreadable, changes.received)
            readings.update((node, kind or UNKNOWN_KIND, "quarantined") for node, kind, _ in changes.unreadable)
        if changes.reports:
            self._add_statuses(changes.reports, changes.received)
            add_node_spans(self._database, ((node, ended) for node, _, _, ended in changes.reports if ended))
        add_results(self._database, changes.results, changes.received)
        committed = Committed(readings, conflicts, Counter(row[NODE] for _, row in completions))
        return committed, rows if added == len(rows) and not completions else None

    def _quarantine(self, unreadable: Iterable[UnreadableMessage], received: int) -> None:
        """Each is kept once. Like readings, they are bounded only by retention."""
        self._database.execute_many(
            """INSERT INTO quarantine (node, received, kind, digest, plaintext) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT DO NOTHING""",
            [(node, received, kind, hashlib.sha256(text).digest()[:16], text) for node, kind, text in unreadable],
        )

    def _add_statuses(self, reports: Sequence[Report], received: int) -> None:
        """Each row holds the node's running totals, so thinning the history loses no CPU time and no round trip."""
        statuses, nodes = [], {}
        for node, health, hourly, _ in reports:
            # sqlite3 takes three times as long over `bytes` or a `bool` as over these.
            totals, report = health.totals_json(), bytearray(health.report or b"")
            statuses.append((node, received, int(hourly), health.suite, report, totals))
            nodes[node] = node, health.last_seen, report, health.to_json(totals)
        self._database.insert_many("statuses", _STATUS_COLUMNS, statuses)
        # Nodes report in nearly the same order each time. With their rows in that order, a commit has fewer pages.
        if len(reports) >= _WORTH_ORDERING and (moved := [each.node for each in reports if _is_out_of_order(each)]):
            self.backend.move_nodes_to_end(moved)
        self._save_nodes(list(nodes.values()))

    def _save_nodes(self, rows: Sequence[Cells]) -> None:
        self._database.insert_many("nodes", _NODE_COLUMNS, rows, _REPLACE_HEALTH)


def _is_out_of_order(report: Report) -> bool:
    """A node's turn drifts, and a new session gives it another."""
    status = report.health.status
    return report.hourly or (status is not None and status.session_age_ms < status.interval_ms)
