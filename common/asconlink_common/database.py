"""SQLite files with a type, a version and migrations.

A file gets its name only when it is complete, so one that is empty or lacks a table is damaged, and never new.
Whoever only reads it changes no byte of it or of its log.
"""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from asconlink_common.disk import give_to_owner_of, sync
from asconlink_common.errors import BadInput, Failure, too_new
from asconlink_common.systemd import keep_alive

log = logging.getLogger(__name__)

_PROGRESS_INTERVAL, _STEPS_PER_LOOK = 2, 100_000
RESTORE = "restore it from a backup"
# What SQLite keeps beside a file. Left beside another file of that name, they would damage it.
COMPANIONS = ("-wal", "-shm", "-journal")


class Schema(NamedTuple):
    """Migration n, a list of statements, leads from version n to n + 1. One that was released never changes."""

    what: str
    mark: bytes  # four bytes in the file's header that tell our files apart
    journal: str
    pragmas: Sequence[str]
    migrations: Sequence[Sequence[str]]
    shrinks: bool = False  # whether `PRAGMA incremental_vacuum` can hand free pages back


class Damaged(Failure):
    """The file is not a whole database."""


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: sqlite3.Error) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def open_database(
    path: Path, schema: Schema, *, create: bool = False, reading_suffices: bool = False
) -> sqlite3.Connection:
    """Open the file and bring it to the newest version. A newer one is refused and left untouched.

    With `reading_suffices`, an older file stays as it is, and the caller must allow for that.
    Text that is not UTF-8 comes back as bytes, so that one garbled cell does not end a whole query.
    """
    try:
        if create and not path.exists():
            _create(path.resolve(), schema)
        if not path.exists():
            raise BadInput(f"the {schema.what} {path} is missing", RESTORE)
        if not path.stat().st_size:  # SQLite would take it for a new one, and delete its log
            raise damaged(path, schema, "the file is empty")
        return _open_to_read(path, schema) if reading_suffices else _connect(path, schema, "rw")
    except UnicodeDecodeError:  # SQLite's own message quotes the garbled schema
        raise damaged(path, schema, "its schema is garbled") from None
    except sqlite3.Error as error:
        if is_damage(error) or _code(error) == sqlite3.SQLITE_ERROR:  # as for a garbled format number in the header
            raise damaged(path, schema, "it is cut short or garbled") from None
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
            raise Failure(f"a write to the {schema.what} {path} was cut short", "start the gateway once") from None
        raise Failure(f"cannot open the {schema.what} {path}: {error}", "check its owner and the free space") from None


def damaged(path: Path, schema: Schema, cause: str) -> Damaged:
    return Damaged(f"the {schema.what} {path} is damaged: {cause}", RESTORE)


def _create(path: Path, schema: Schema) -> None:
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    try:
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft, isolation_level=None)) as database:
            database.execute("PRAGMA journal_mode = MEMORY")
            database.execute("PRAGMA synchronous = OFF")  # it is flushed once, below
            if schema.shrinks:
                database.execute("PRAGMA auto_vacuum = INCREMENTAL")
            _migrate(database, schema.mark, schema.migrations)
        give_to_owner_of(path.parent, draft)
        sync(draft)
        for suffix in COMPANIONS:
            if (orphan := Path(f"{path}{suffix}")).exists():
                orphan.replace(f"{orphan}.orphaned")
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def _open_to_read(path: Path, schema: Schema) -> sqlite3.Connection:
    """On a full or read-only disk SQLite cannot make the index of its log. With no log, nobody is writing either."""
    if _log_size(path):
        return _connect(path, schema, "ro")
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        try:
            return _connect(path, schema, "ro")
        except sqlite3.Error as error:
            if _code(error) not in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN):
                raise
    return _connect(path, schema, "ro&immutable=1")


def _log_size(path: Path) -> int:
    size = 0
    for suffix in ("-wal", "-journal"):
        with suppress(FileNotFoundError):
            size += Path(f"{path.resolve()}{suffix}").stat().st_size
    return size


def _connect(path: Path, schema: Schema, mode: str) -> sqlite3.Connection:
    database = _connection(f"{path.absolute().as_uri()}?mode={mode}")
    try:
        for pragma in schema.pragmas if mode == "rw" else ():
            database.execute(f"PRAGMA {pragma}")
        version = _checked_version(database, path, schema)
        if mode == "rw":
            database.execute(f"PRAGMA journal_mode = {schema.journal}")
            if version < (newest := len(schema.migrations)):
                log.info("migrating the %s %s from format version %d to %d", schema.what, path, version, newest)
                with showing_progress(database, f"migrating the {schema.what} {path}"):
                    _migrate(database, schema.mark, schema.migrations)
                log.info("migrated the %s %s", schema.what, path)
    except BaseException:
        database.close()
        raise
    return database


def _connection(uri: str) -> sqlite3.Connection:
    database = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    database.text_factory = _text_or_bytes
    return database


def _text_or_bytes(raw: bytes) -> str | bytes:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """All of the block is on the disk when it ends, or none of it is and it raises."""
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        database.execute("COMMIT")
    except BaseException:
        if database.in_transaction:
            database.execute("ROLLBACK")
        raise


@contextmanager
def showing_progress(database: sqlite3.Connection, work: str) -> Iterator[None]:
    """While a long statement runs, tell the log and systemd that it does."""
    began = told = time.monotonic()

    def look() -> None:
        nonlocal told
        if (now := time.monotonic()) - told >= _PROGRESS_INTERVAL:
            log.info("still %s, after %.0f s", work, (told := now) - began)
            keep_alive()

    database.set_progress_handler(look, _STEPS_PER_LOOK)
    try:
        yield
    finally:
        database.set_progress_handler(None, 0)


def _migrate(database: sqlite3.Connection, mark: bytes, migrations: Sequence[Sequence[str]]) -> None:
    with transaction(database):
        # Another process may have migrated it while this one waited for the lock.
        for migration in migrations[database.execute("PRAGMA user_version").fetchone()[0] :]:
            for statement in migration:
                database.execute(statement)
        database.execute(f"PRAGMA application_id = {int.from_bytes(mark)}")
        database.execute(f"PRAGMA user_version = {len(migrations)}")


def _checked_version(database: sqlite3.Connection, path: Path, schema: Schema) -> int:
    database.execute("BEGIN")  # so that no writer makes the file shrink meanwhile
    found = _definitions(database)
    mark, version, pages, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count", "page_size")
    )
    size = _log_size(path) + path.stat().st_size  # in this order, since pages pass from the log to the file
    database.execute("ROLLBACK")
    is_marked = mark == int.from_bytes(schema.mark)
    if is_marked and version > len(schema.migrations):
        raise too_new(f"the {schema.what} {path}", version, len(schema.migrations))
    # Further indexes and tables do no harm.
    has_tables = _expected_definitions(tuple(map(tuple, schema.migrations[: max(version, 1)]))) <= found
    if found and not (is_marked or has_tables):
        raise BadInput(f"{path} is a database, but not an asconlink {schema.what}")
    if size < pages * page_size:
        raise damaged(path, schema, "it is cut short")
    if not (is_marked and has_tables and version > 0):
        raise damaged(path, schema, "its header or its schema is garbled" if found else "it holds no tables")
    return int(version)


def _definitions(database: sqlite3.Connection) -> frozenset[tuple[str, ...]]:
    rows = database.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'")
    return frozenset(tuple(str(sql).split()) for (sql,) in rows)


@cache
def _expected_definitions(migrations: tuple[tuple[str, ...], ...]) -> frozenset[tuple[str, ...]]:
    with closing(_connection(":memory:")) as database:
        _migrate(database, b"", migrations)
        return _definitions(database)
