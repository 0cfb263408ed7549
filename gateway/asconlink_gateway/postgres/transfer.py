"""Copies all of a site's keys and readings between its SQLite files and PostgreSQL."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from asconlink_common.database import Database, Schema, open_database, transaction
from asconlink_gateway.keystore import KEYSTORE
from asconlink_gateway.postgres import schema
from asconlink_gateway.postgres.server import Server
from asconlink_gateway.schema import STORE


class Part(NamedTuple):
    file: Schema
    schema: str
    tables: tuple[str, ...]


KEYS = Part(KEYSTORE, schema.KEYS, ("site", "nodes"))
READINGS = Part(STORE, schema.STORE, ("readings", "quarantine", "statuses", "traffic", "nodes"))


def into_postgres(path: Path, part: Part, server: Server) -> Iterator[tuple[str, int]]:
    """Inside the caller's transaction. Give each table's name and its number of rows."""
    with closing(open_database(path, part.file, reading_suffices=True)) as file:
        for table, columns in _tables(file, part):
            name = f"{part.schema}.{table}"
            server.copy_in(name, columns, file.execute(f"SELECT {', '.join(columns)} FROM {table}"))
            if "place" in columns:
                setting = "SELECT setval(pg_get_serial_sequence(?, 'place'), ?, false)"
                server.execute(setting, [name, _last_place(file, table) + 1])
            server.execute(f"ANALYZE {name}")
            yield table, server.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0]


def into_file(server: Server, part: Part, path: Path) -> None:
    """As of one moment, while gateways may be writing."""
    with closing(open_database(path, part.file, create=True)) as file, transaction(server), transaction(file):
        server.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        for table, columns in _tables(file, part):
            names, marks = ", ".join(columns), ", ".join("?" * len(columns))
            rows = server.stream(f"SELECT {names} FROM {part.schema}.{table}")
            file.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", rows)


def _tables(file: Database, part: Part) -> Iterator[tuple[str, list[str]]]:
    for table in part.tables:
        yield table, [name for (name,) in file.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _last_place(file: Database, table: str) -> int:
    """Also of rows that are gone, so that a reader's cursor stays good."""
    places = f"SELECT max(place) AS place FROM {table} UNION SELECT seq FROM sqlite_sequence WHERE name = ?"
    query = f"SELECT max(place) FROM ({places})"
    return int(file.execute(query, [table]).fetchone()[0] or 0)
