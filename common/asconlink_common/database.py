"""SQLite files with a type, a version and migrations.

A file gets its name only when it is complete, so one that is empty or lacks a table is damaged, and never new.
Whoever only reads it changes no byte of it or of its log.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from asconlink_common.disk import give_to_owner_of, sync
from asconlink_common.errors import BadInput, Failure, reason, too_new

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


class Database(Protocol):
    """What SQLite's connection offers, and the gateway's one to PostgreSQL too."""

    @property
    def in_transaction(self) -> bool: ...

    def execute(self, query: str, parameters: Any = ..., /) -> Any: ...

    def executemany(self, query: str, rows: Iterable[Any], /) -> Any: ...

    def close(self) -> None: ...


class Damaged(Failure):
    """The file is not a whole database."""


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: sqlite3.Error) -> bool:
    # A garbled format number in the header has no error code of its own.
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error) == "unsupported file format"


def open_database(
    path: Path, schema: Schema, *, create: bool = False, reading_suffices: bool = False
) -> sqlite3.Connection:
    """Open the file and bring it to the newest version. A newer one is refused and left untouched.

    With `reading_suffices`, an older file stays as it is, and a temporary copy of it is migrated.
    Text that is not UTF-8 comes back as bytes, so that one garbled cell does not end a whole query.
    """
    try:
        if create and not path.exists():
            _create(path.resolve(), schema)
        if not path.exists():
            raise BadInput(f"the {schema.what} {path} is missing", RESTORE)
        if not path.stat().st_size:  # SQLite would take it for a new one, and delete its log
            raise _damaged(path, schema, "the file is empty")
        return _open_to_read(path, schema) if reading_suffices else _connect(path, schema, "rw")
    except UnicodeDecodeError:  # SQLite's own message quotes the garbled schema
        raise _damaged(path, schema, "its schema is garbled") from None
    except sqlite3.Error as error:
        if is_damage(error):
            raise _damaged(path, schema, "it is cut short or garbled") from None
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
            raise Failure(f"a write to the {schema.what} {path} was cut short", "start the gateway once") from None
        raise Failure(f"cannot open the {schema.what} {path}: {error}", "check its owner and the free space") from None


def _damaged(path: Path, schema: Schema, cause: str) -> Damaged:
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
        if version < len(schema.migrations):
            if mode != "rw":
                with closing(database) as original:
                    original.backup(database := _connection(""))
            _migrate(database, schema.mark, schema.migrations)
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
def transaction(database: Database) -> Iterator[None]:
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
def failing_as(consequence: str) -> Iterator[None]:
    """Give a fault of the disk the words for what it has prevented."""
    try:
        yield
    except (BrokenPipeError, PermissionError):
        raise
    except (OSError, sqlite3.Error) as error:
        damaged = isinstance(error, sqlite3.Error) and is_damage(error)
        hint = RESTORE if damaged else "check the free space there, and run the command again"
        raise Failure(f"{consequence}: {reason(error)}", hint) from None


def passes(database: Database, check: str) -> bool:
    """Run one of SQLite's own checks, such as `quick_check`."""
    try:
        return list(database.execute(f"PRAGMA {check}")) == [("ok",)]
    except sqlite3.Error as error:
        if is_damage(error):
            return False
        raise


def check_integrity(path: Path, schema: Schema) -> None:
    """Read every page, and compare each index with its table."""
    unreadable = failing_as(f"the {schema.what} {path} cannot be checked")
    with closing(open_database(path, schema, reading_suffices=True)) as database, unreadable:
        if not passes(database, "integrity_check(1)"):
            raise _damaged(path, schema, "a table or an index is broken")


def copy_database(path: Path, schema: Schema, copy: Path) -> None:
    """Copy the file as of one moment, while others may be writing to it. Raise `Damaged` if the copy is not whole."""
    with closing(open_database(path, schema, reading_suffices=True)) as database:
        copy.touch(mode=0o600, exist_ok=False)
        try:
            # A copy of a broken table can be sound in itself, and lack rows.
            if whole := passes(database, "quick_check(1)"):
                database.execute("VACUUM INTO ?", [str(copy.absolute())])
                check_integrity(copy, schema)
        except (Damaged, sqlite3.IntegrityError):
            whole = False
    if not whole:
        raise _damaged(path, schema, "a table or an index is broken")
    sync(copy)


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
        raise _damaged(path, schema, "it is cut short")
    if not (is_marked and has_tables and version > 0):
        raise _damaged(path, schema, "its header or its schema is garbled" if found else "it holds no tables")
    return int(version)


def _definitions(database: sqlite3.Connection) -> frozenset[tuple[str, ...]]:
    rows = database.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'")
    return frozenset(tuple(str(sql).split()) for (sql,) in rows)


@cache
def _expected_definitions(migrations: tuple[tuple[str, ...], ...]) -> frozenset[tuple[str, ...]]:
    with closing(_connection(":memory:")) as database:
        _migrate(database, b"", migrations)
        return _definitions(database)
