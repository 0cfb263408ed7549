"""Chooses where a site's keys and readings are: in its own SQLite files, or in PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager

from asconlink_common.errors import Failure, missing_extra
from asconlink_gateway.site import Site
from asconlink_gateway.store.interface import Storage
from asconlink_gateway.store.sqlite.storage import SqliteStorage


def storage_of(site: Site) -> Storage:
    return postgres_storage(address) if (address := site.postgres_address()) else SqliteStorage(site)


def postgres_storage(address: str) -> Storage:
    with needing_postgres():
        from asconlink_gateway.store.postgres.storage import PostgresStorage
    return PostgresStorage(address)


@contextmanager
def needing_postgres() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing_extra("postgres", "a site in PostgreSQL", error) from None
    except ImportError:  # psycopg is there without its binary part, as on 32-bit ARM
        raise Failure(
            "a site in PostgreSQL needs PostgreSQL's client library, libpq", "run apt install libpq5"
        ) from None
