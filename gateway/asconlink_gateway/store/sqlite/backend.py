"""What the store and the keystore do their own way in SQLite."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from asconlink_common.database import showing_progress
from asconlink_gateway.store.damage import Damage
from asconlink_gateway.store.duplicates import RECORDED
from asconlink_gateway.store.errors import StoreDamaged, StoreError
from asconlink_gateway.store.grouping import count_by_node_and_kind
from asconlink_gateway.store.interface import Cells, Database
from asconlink_gateway.store.rows import (
    FORMAT_1_COLUMNS,
    LARGE_BYTES,
    LARGE_PER_PAGE,
    READING_COLUMNS,
    Row,
)
from asconlink_gateway.store.selection import Selection
from asconlink_gateway.store.sqlite.connection import SqliteDatabase, store_errors
from asconlink_gateway.store.sqlite.inserts import inserts
from asconlink_gateway.store.sqlite.open_file import OpenFile
from asconlink_gateway.store.sqlite.salvage import readable_rows, salvaged
from asconlink_gateway.store.sqlite.schema import KEYSTORE, STORE
from asconlink_gateway.store.sqlite.watermark import Watermark

_PAGE = 1000
# It changes no format: a release that does not know it keeps it up all the same.
_RECORDED_INDEX = f"""CREATE INDEX IF NOT EXISTS recorded_in_time
    ON readings (node, kind, coalesce(time, received)) WHERE {RECORDED}"""


class SqliteBackend:
    def __init__(self, path: Path, *, writing: bool = False) -> None:
        self.file = SqliteDatabase(path, STORE, create=writing, reading=not writing)
        self.database: Database = self.file
        self.damage, self.watermark = Damage(f"the store {path}"), Watermark(path, self.file)
        self.reading_columns: Sequence[str] = FORMAT_1_COLUMNS if self.file.version == 1 else READING_COLUMNS
        self.open_files: list[OpenFile] = []  # files that must still be there after each commit
        self._flushes: bool | None = True
        if writing:
            # A batch that waited longer for `erase` could be stored more than a second after its node's revocation.
            self.file.execute("PRAGMA busy_timeout = 500")
            # On a full disk, finding duplicates is only slower.
            with suppress(StoreError), showing_progress(self.file.connection, f"indexing the store {path}"):
                self.file.execute(_RECORDED_INDEX)

    def in_order(
        self, table: str, columns: Sequence[str], selection: Selection, time: str, order: str
    ) -> Iterator[Cells]:
        """Chooses the rows at once and fetches them in pages: one long read would keep the gateway's log growing.

        A broken page can hide rows with no error, so the table is checked, unless nodes are chosen: their index
        spares reading the whole of it.
        """
        file, (where, parameters) = self.file, selection.where(time)
        chosen, source = f"temp.chosen_{table}", f"main.{table}"
        file.execute(f"DROP TABLE IF EXISTS {chosen}")
        try:
            # Reading each row's last cell now means that no page fails once the first has been handed out.
            choice = f"""SELECT place, coalesce(length({columns[-1]}), length({columns[-2]})) > {LARGE_BYTES} AS large
                FROM {source} {"" if selection.node else "NOT INDEXED"} WHERE {where} ORDER BY {order}, place"""
            file.execute(f"CREATE TABLE {chosen} AS {choice}", *parameters)
            whole = bool(selection.node) or file.passes(f"main.quick_check({table})")
        except StoreDamaged:
            whole = False
        if not whole:
            rest = salvaged(file, table, columns, self.damage)
            yield from file.stream(f"SELECT * FROM {rest} WHERE {where} ORDER BY {order}, place", *parameters)
            return
        page = f"""SELECT place, {", ".join(columns)} FROM {chosen} AS chosen CROSS JOIN {source} USING (place)
            WHERE chosen.rowid > $1 AND chosen.rowid <= $2 ORDER BY chosen.rowid"""
        last_large = f"""SELECT rowid FROM {chosen} WHERE rowid > $1 AND rowid <= $1 + {_PAGE} AND large
            ORDER BY rowid LIMIT 1 OFFSET {LARGE_PER_PAGE}"""
        start, count = 0, file.query(f"SELECT count(*) FROM {chosen}")[0][0]
        while start < count:
            ((end,),) = file.query(last_large, start) or [(start + _PAGE,)]
            yield from file.query(page, start, end)
            start = end

    def readings_after(self, row_id: int, most: int) -> list[Cells]:
        columns = self.reading_columns
        query = f"SELECT place, {', '.join(columns)} FROM readings WHERE place > $1 ORDER BY place LIMIT $2"
        try:
            return self.file.query(query, row_id, most)
        except StoreDamaged:
            return list(islice(readable_rows(self.file, "readings", columns, row_id, self.damage), most))

    def last_row_id(self) -> int:
        return int(self.file.query("SELECT coalesce(max(place), 0) FROM readings")[0][0])

    def heartbeat(self) -> object:
        return self.file.query("SELECT max(heartbeat) FROM gateway")[0][0]

    def lost_readings(self) -> str | None:
        return self.watermark.loss()

    @contextmanager
    def transaction(self, *, flush: bool = True) -> Iterator[None]:
        if flush != self._flushes:
            self._flushes = None  # until that has worked
            self.file.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            self._flushes = flush
        try:
            with self.file.transaction():
                yield
        finally:  # a removed file may be why the transaction failed
            for file in self.open_files:
                file.check()
        self.watermark.advance()

    def insert_readings(self, rows: Sequence[Row]) -> Counter[tuple[str, str]]:
        with store_errors():
            added = sum(self.file.connection.execute(*insert).rowcount for insert in inserts(rows))
        if added == len(rows):
            return count_by_node_and_kind(rows)
        return Counter(self.file.query("SELECT node, kind FROM readings ORDER BY place DESC LIMIT $1", added))

    def save_last_seen(self, instants: Mapping[str, int], slack_ms: int) -> None:
        # In the order of the index, so that each page is fetched about once.
        rows = [(utc, node, utc - slack_ms, utc) for node, utc in sorted(instants.items())]
        update = "UPDATE nodes SET last_seen = ? WHERE node = ? AND (last_seen BETWEEN ? AND ?) IS NOT TRUE"
        with store_errors():
            self.file.connection.executemany(update, rows)

    def move_nodes_to_end(self, nodes: Sequence[str]) -> None:
        move = "UPDATE nodes SET rowid = (SELECT max(rowid) + 1 FROM nodes) WHERE node = $1"
        self.file.execute_many(move, [(node,) for node in nodes])

    def save_heartbeat(self, utc: int, padding: int) -> None:
        self.file.execute("INSERT OR REPLACE INTO gateway VALUES (1, $1, zeroblob($2))", utc, padding)
        # Kept, the padding would count against retention. Its pages are written all the same, because they are wiped.
        self.file.execute("UPDATE gateway SET ballast = NULL")
        # A cache that takes hours to fill looks like a leak, and the kernel keeps the pages anyway.
        self.file.execute("PRAGMA shrink_memory")

    def lock_housekeeping(self, *, wait: bool = False) -> bool:
        return True

    def bytes_in_use(self) -> int:
        pages, free, page_size = self._pages()
        return (pages - free) * page_size

    def shrink(self, size: int, most_pages: int) -> bool:
        _, free, page_size = self._pages()
        surplus = free - max(size - self.bytes_in_use(), 0) // page_size
        for _ in range(min(surplus, most_pages)):
            self.file.query("PRAGMA incremental_vacuum(1)")  # Python runs only its first step, which is one page
        return surplus > most_pages

    def empty_the_log(self) -> None:
        with suppress(StoreError):
            self.file.query("PRAGMA wal_checkpoint(PASSIVE)")

    def _pages(self) -> tuple[int, ...]:
        return self.file.query("SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size")[0]


class SqliteKeyBackend:
    def __init__(self, path: Path, *, reading: bool = False) -> None:
        self.file = SqliteDatabase(path, KEYSTORE, reading=reading)
        self.database: Database = self.file
        self.name, self.changes = f"the keystore {path}", 0

    def version(self) -> int:
        return int(self.file.query("PRAGMA data_version")[0][0]) + self.changes  # SQLite counts only what others write

    @contextmanager
    def changing(self) -> Iterator[None]:
        self.changes += 1
        with self.file.transaction():
            yield

    def is_whole(self) -> bool:
        return self.file.passes("quick_check(1)")

    def has_handshakes(self) -> bool:
        return bool(self.file.version >= 2)
