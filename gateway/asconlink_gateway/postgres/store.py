"""The few statements of the store that differ from SQLite's."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from asconlink_common.database import transaction
from asconlink_gateway.damage import Damage
from asconlink_gateway.postgres.schema import ADDING, SWEEPING
from asconlink_gateway.postgres.server import Server, ServerError
from asconlink_gateway.queries import Selection, StoreReader
from asconlink_gateway.retention import Retention, Swept
from asconlink_gateway.rows import READING_COLUMNS, Row
from asconlink_gateway.store import Store

_COLUMNS = ", ".join(READING_COLUMNS)
# A whole batch is one parameter, which costs far less than one for each value.
_INSERT = f"""
    WITH new AS (
        INSERT INTO readings ({_COLUMNS})
        SELECT {_COLUMNS} FROM json_populate_recordset(NULL::readings, ?)
        ON CONFLICT DO NOTHING RETURNING node, kind
    ) SELECT node, kind, count(*) FROM new GROUP BY node, kind"""
_WRITERS = """SELECT virtualtransaction FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE datname = current_database() AND locktype = 'advisory' AND classid::bigint = ? AND objid::bigint = ?"""


class PostgresReader(StoreReader):
    _database: Server

    def __init__(self, server: Server) -> None:
        self._database, self.damage = server, Damage("the store in PostgreSQL")

    def last_place(self) -> int:
        """Gateways commit out of order, so it waits for those that may hold a lower place. None waits for it."""
        last, writers = super().last_place(), self._writers()
        while writers := writers and writers & self._writers():
            time.sleep(0.005)
        return last

    def _writers(self) -> set[tuple[str]]:
        return set(self._database.execute(_WRITERS, divmod(ADDING, 2**32)))

    def heartbeat(self) -> int | None:
        heartbeat: int | None = self._database.execute("SELECT max(heartbeat) FROM gateways").fetchall()[0][0]
        return heartbeat

    def _select(
        self, table: str, columns: Sequence[str], selection: Selection, time: str, first: str = ""
    ) -> Iterator[tuple[Any, ...]]:
        where, parameters = selection.where(time)
        query = f"SELECT place, {', '.join(columns)} FROM {table} WHERE {where} ORDER BY {first}{time}, place"
        return self._database.stream(query, parameters)

    def look_for_lost_readings(self) -> None:
        """The server answers for its own log."""


class PostgresStore(PostgresReader, Store):
    def __init__(self, server: Server, gateway: str) -> None:
        super().__init__(server)
        self._gateway = gateway

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """It holds the gateway's lease until it ends, so no node can pass to another in the middle of a commit."""
        with transaction(self._database):
            fence = "SELECT pg_advisory_xact_lock_shared(?) FROM gateways WHERE name = ? FOR KEY SHARE"
            if not self._database.execute(fence, [ADDING, self._gateway]).rowcount:
                raise ServerError("this gateway's lease has ended")
            yield

    def add_readings(self, rows: Sequence[Row]) -> Counter[tuple[str, str]]:
        # An absent value is NaN, which differs from itself.
        present = [{key: cell for key, cell in zip(READING_COLUMNS, row, strict=True) if cell == cell} for row in rows]
        added = self._database.execute(_INSERT, [json.dumps(present)]) if rows else ()
        return Counter({(node, kind): count for node, kind, count in added})

    def sweep(self, retention: Retention, utc: int, *, gently: bool) -> Swept:
        ((alone,),) = self._database.execute("SELECT pg_try_advisory_xact_lock(?)", [SWEEPING])
        return super().sweep(retention, utc, gently=gently) if alone else Swept(0, unfinished=False)

    def empty_the_log(self) -> None:
        """The server sees to its own."""

    def beat(self, utc: int, ballast: int = 0) -> None:
        self._database.execute("UPDATE gateways SET heartbeat = ? WHERE name = ?", [utc, self._gateway])
