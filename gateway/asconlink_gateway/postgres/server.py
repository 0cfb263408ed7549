"""A connection to PostgreSQL that is used like one to SQLite, and that comes back by itself."""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from asconlink_common.errors import BadInput

# Without these, a server that has vanished would hold the gateway's loop for a quarter of an hour.
_DEFAULTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "fallback_application_name": "asconlink",
    "client_encoding": "UTF8",
}
_RETRY_PAUSE = 0.5
_STREAMS = count()


class ServerError(sqlite3.OperationalError):
    """It derives from SQLite's error, so that one handler serves both stores."""


def describe(address: str) -> str:
    """For messages, so without the password."""
    parts = _parse(address)
    where = ":".join(str(parts[key]) for key in ("host", "port") if key in parts)
    return f"PostgreSQL at {where or 'its default socket'}" + (f"/{parts['dbname']}" if "dbname" in parts else "")


def _parse(address: str) -> dict[str, Any]:
    try:
        parts = conninfo_to_dict(address)
    except (psycopg.Error, ValueError):  # its message may quote the password
        parts = {}
    # An unescaped @ or / leaves a part of the password in the host, the port or the database's name.
    if not parts or not re.fullmatch(r"[\d,]*", str(parts.get("port", ""))) or _has_stray_at(address, parts):
        raise BadInput(
            "the PostgreSQL address cannot be read",
            "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @ and %2F for / in the password",
        )
    return parts


def _has_stray_at(address: str, parts: Mapping[str, Any]) -> bool:
    return "://" in address and any("@" in str(parts.get(key, "")) for key in ("host", "dbname"))


class Server:
    def __init__(self, address: str, schema: str, **settings: str) -> None:
        self._parts, self._settings = _DEFAULTS | _parse(address), {"search_path": schema, **settings}
        self._connection: psycopg.Connection[Any] | None = None
        self._retry_at, self._trouble = 0.0, ""

    @property
    def in_transaction(self) -> bool:
        states = (TransactionStatus.INTRANS, TransactionStatus.INERROR)
        return self._connection is not None and self._connection.info.transaction_status in states

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def execute(self, query: str, parameters: Any = None, /) -> psycopg.Cursor[Any]:
        with self._connected() as connection:
            return connection.execute(_translate(query), parameters)

    def executemany(self, query: str, rows: Iterable[Any], /) -> psycopg.Cursor[Any]:
        with self._connected() as connection:
            (cursor := connection.cursor()).executemany(_translate(query), rows)
            return cursor

    def stream(self, query: str, parameters: Any = None) -> Iterator[tuple[Any, ...]]:
        """In pages, from a cursor that holds no snapshot open."""
        name = f"stream_{next(_STREAMS)}"
        with self._connected() as connection, connection.cursor(name, withhold=True) as cursor:
            cursor.itersize = 1000
            yield from cursor.execute(_translate(query), parameters)

    def copy_in(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN"
        with self._connected() as connection, connection.cursor().copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def _connected(self) -> Iterator[psycopg.Connection[Any]]:
        if (self._connection is None or self._connection.closed) and time.monotonic() < self._retry_at:
            raise ServerError(self._trouble)
        try:
            if self._connection is None or self._connection.closed:
                self._connection = self._connect()
            yield self._connection
        except psycopg.Error as error:
            # The further lines may quote a row, and so a secret or a position.
            self._trouble = error.diag.message_primary or str(error).partition("\n")[0]
            self._retry_at = time.monotonic() + _RETRY_PAUSE
            raise ServerError(self._trouble) from None

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(autocommit=True, **self._parts)  # type: ignore[arg-type]
        try:
            for setting in self._settings.items():
                connection.execute("SELECT set_config(%s, %s, false)", setting)
            # An ack promises that the reading is on the disk. A stricter choice of the operator's stays.
            if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
                connection.execute("SET synchronous_commit = on")
        except BaseException:
            connection.close()
            raise
        return connection


@lru_cache(maxsize=256)
def _translate(query: str) -> str:
    """The shared statements are written with SQLite's placeholders."""
    return (
        re.sub(r"(?<![:\w]):(\w+)", r"%(\1)s", query.replace("%", "%%"))
        .replace("?", "%s")
        .replace("BEGIN IMMEDIATE", "BEGIN")
    )
