"""The table `streams`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import starmap

from asconlink_gateway.store.blocks.fields import Fields
from asconlink_gateway.store.blocks.points import NO_POINTS, Points, checked
from asconlink_gateway.store.errors import GarbledBlock
from asconlink_gateway.store.interface import Database

EVER = 2**62
_CHANGING = ("through", "oldest", "first_at", "last_at", "last_place", "fields", "recent")
NO_RECENT = NO_POINTS.to_bytes()


@dataclass(slots=True)
class StreamRow:
    """Its figures are of the blocks and the recent points together."""

    id: int
    name: str
    through: int = 0  # the row id that it has come to, which during a round may be past `Coverage.done`
    oldest: int = EVER
    first: int = EVER
    last: int = -EVER
    last_row_id: int = 0  # of the reading at `last`
    fields: Fields = field(default_factory=Fields)
    # Those that are in no block yet. They spare a fleet the rewriting of a whole block for each new reading.
    stored_recent: bytes = NO_RECENT

    @property
    def recent(self) -> Points:
        return Points.from_bytes(self.stored_recent)

    def note(self, points: Points) -> None:
        """Take further points into the figures."""
        times, row_ids, _ = points
        if times:
            if (oldest := points.oldest) < self.oldest:
                self.oldest = oldest
            if times[0] < self.first:
                self.first = times[0]
            if (times[-1], row_ids[-1]) > (self.last, self.last_row_id):
                self.last, self.last_row_id = times[-1], row_ids[-1]


def load_streams(database: Database, where: str, *parameters: object) -> list[StreamRow]:
    rows = database.query(f"SELECT id, name, {', '.join(_CHANGING)} FROM streams WHERE {where}", *parameters)
    return list(starmap(_decoded, rows))


def _decoded(
    number: int, name: str, through: int, oldest: int, first: int, last: int, row_id: int, fields: bytes, recent: bytes
) -> StreamRow:
    are_whole = type(through) is type(oldest) is type(first) is type(last) is type(row_id) is int
    if not are_whole or type(name) is not str or name.count("\n") != 3:
        raise GarbledBlock
    return StreamRow(number, name, through, oldest, first, last, row_id, Fields.from_bytes(fields), checked(recent))


def save_streams(database: Database, streams: Iterable[StreamRow], *, same_oldest: bool = False) -> None:
    """With `same_oldest`, those that are stored already keep theirs, which spares SQLite rewriting its index."""
    rows = []
    for each in streams:
        node, kind, _ = each.name.split("\n", 2)
        stored = bytearray(each.fields.to_bytes()), bytearray(each.stored_recent)  # quicker to bind than `bytes`
        figures = each.through, each.oldest, each.first, each.last, each.last_row_id
        rows.append((each.id, each.name, node, kind, *figures, *stored))
    updates = ", ".join(f"{name} = excluded.{name}" for name in _CHANGING if not (same_oldest and name == "oldest"))
    columns = "id", "name", "node", "kind", *_CHANGING
    database.insert_many("streams", columns, rows, f"ON CONFLICT (id) DO UPDATE SET {updates}")
