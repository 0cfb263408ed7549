"""Many rows share a statement, and none is lost or moved where one statement ends."""

import pytest


@pytest.mark.parametrize("count", [0, 31, 32, 33, 70])
def test_all_rows_are_inserted_in_their_order(world, count):
    rows = [(f"pi-{n % 7}", count - n, 1, "none", bytes([n]), "{}") for n in range(count)]
    columns = "node", "received", "hourly", "suite", "report", "totals"
    world.gateway.store.backend.database.insert_many("statuses", columns, rows)
    assert world.gateway.sql(f"SELECT {', '.join(columns)} FROM statuses ORDER BY place") == rows
