"""Reads the rows of a table that has broken pages, by stepping over the row ids that cannot be read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from asconlink_gateway.store.damage import Damage
from asconlink_gateway.store.errors import StoreDamaged
from asconlink_gateway.store.interface import Cells, Database, placeholders

_LAST_ROW_ID = 2**63 - 1


def salvaged(database: Database, table: str, columns: Sequence[str], damage: Damage) -> str:
    """Copy what can be read into a temporary table, and return a query of it."""
    damage.note(f"the table of {table} or its index is broken")
    copy = f"temp.salvaged_{table}"
    database.execute(f"DROP TABLE IF EXISTS {copy}")
    database.execute(f"CREATE TABLE {copy} AS SELECT place, {', '.join(columns)} FROM {table} LIMIT 0")
    rows = readable_rows(database, table, columns, 0, damage)
    database.execute_many(f"INSERT INTO {copy} VALUES ({placeholders(1 + len(columns))})", rows)
    return f"(SELECT DISTINCT * FROM {copy})"  # a garbled pointer can lead to one page twice


def readable_rows(
    database: Database, table: str, columns: Sequence[str], after: int, damage: Damage
) -> Iterator[Cells]:
    """Each row after a row id, with its own first. It uses no index."""
    query = f"SELECT place, {', '.join(columns)} FROM {table} NOT INDEXED WHERE place >= $1 ORDER BY place"

    def next_row(row_id: int) -> list[Cells] | None:
        """None if it cannot be read, and no row at the table's end."""
        try:
            rows = database.query(f"{query} LIMIT 1", row_id)
        except StoreDamaged:
            return None
        return None if rows and rows[0][0] < row_id else rows

    while True:
        with suppress(StoreDamaged):
            for row in database.stream(query, min(after + 1, _LAST_ROW_ID)):
                yield row
                after = max(after, row[0])
            return
        row_id = min(after + 1, _LAST_ROW_ID)
        while (rows := next_row(row_id)) is None and row_id < _LAST_ROW_ID:
            row_id = min(row_id + 1 + (row_id - after) // 1024, _LAST_ROW_ID)  # so that a table with no root ends too
        if row_id > after + 1:
            end = f"to {rows[0][0] - 1}" if rows else "on"
            damage.note(f"the {table} from {after + 1} {end} cannot be read")
        if not rows or after == _LAST_ROW_ID:
            return
        yield rows[0]
        after = rows[0][0]
