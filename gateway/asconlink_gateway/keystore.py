"""The nodes' secrets, in a file apart from the readings. Only the gateway and the key commands open it."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from asconlink_common.database import Database, Schema, open_database, passes, transaction
from asconlink_common.protocol.limits import SECRET_SIZE
from asconlink_gateway.damage import Damage, require
from asconlink_gateway.health import is_instant
from asconlink_gateway.keys import NodeKey
from asconlink_gateway.queries import is_node_name

KEYSTORE = Schema(
    "keystore",
    b"AsKy",
    # No log beside the file, and no free page in it, keeps a secret that was dropped.
    journal="DELETE",
    pragmas=["synchronous = EXTRA", "secure_delete = ON"],
    migrations=[
        [
            "CREATE TABLE site (experiment INTEGER NOT NULL)",
            """CREATE TABLE nodes (
                name TEXT PRIMARY KEY,
                suite TEXT NOT NULL,
                secret BLOB,
                next_secret BLOB,
                since INTEGER NOT NULL
            ) WITHOUT ROWID""",
        ],
    ],
)
KEY_COLUMNS = "name, suite, secret, next_secret, since"


class Keystore:
    def __init__(self, path: Path, *, reading: bool = False) -> None:
        self._attach(open_database(path, KEYSTORE, reading_suffices=reading), f"the keystore {path}")

    def _attach(self, database: Database, name: str) -> None:
        self._database, self._seen_version = database, object()
        self.damage = Damage(name)
        self.garbled: set[str] = set()  # the nodes that `keys` last left out
        # Kept here and not in the settings, so that no variable or slip of an editor can switch it on.
        self.experiment = self._database.execute("SELECT max(experiment) FROM site").fetchone()[0] == 1

    @staticmethod
    def create(path: Path, *, experiment: bool) -> None:
        with closing(open_database(path, KEYSTORE, create=True)) as database:
            database.execute("INSERT INTO site VALUES (?)", [experiment])

    def close(self) -> None:
        self._database.close()

    def keys(self) -> dict[str, NodeKey]:
        """A node whose row is garbled is left out, and so shut out. `damage` names it."""
        if not self._is_whole():
            self.damage.note("its table is broken, so nodes may be missing")
        return self._sound_keys(self._database.execute(f"SELECT {KEY_COLUMNS} FROM nodes ORDER BY name"))

    def _sound_keys(self, rows: Iterable[tuple[Any, ...]]) -> dict[str, NodeKey]:
        keys, self.garbled = {}, set()
        for name, *cells in rows:
            if not is_node_name(name):
                self.damage.note("the name of a node is garbled")
            elif key := self.damage.decoded("the key of", name, _checked_key, name, *cells):
                keys[name] = key
            else:
                self.garbled.add(name)
        return keys

    def _is_whole(self) -> bool:
        return passes(self._database, "quick_check(1)")

    def keys_if_changed(self) -> dict[str, NodeKey] | None:
        """All keys the first time, and afterwards only if another process has written."""
        if (version := self._version()) == self._seen_version:
            return None
        keys, self._seen_version = self.keys(), version
        return keys

    def put(self, keys: Iterable[NodeKey]) -> None:
        rows = [(key.name, key.suite, key.secret, key.next_secret, key.since) for key in keys]
        self._change(
            """INSERT INTO nodes VALUES (?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET suite = excluded.suite,
            secret = excluded.secret, next_secret = excluded.next_secret, since = excluded.since""",
            rows,
        )

    # The next three change only their own columns, since a gateway and a key command may write at the same time.

    def set_suite(self, names: Iterable[str], suite: str) -> None:
        self._change("UPDATE nodes SET suite = ? WHERE name = ?", [(suite, name) for name in names])

    def stage(self, next_secrets: Mapping[str, bytes]) -> None:
        """A staged secret is never replaced: the node may hold it already."""
        query = "UPDATE nodes SET next_secret = ? WHERE name = ? AND secret IS NOT NULL AND next_secret IS NULL"
        self._change(query, [(secret, name) for name, secret in next_secrets.items()])

    def promote(self, name: str, next_secret: bytes, utc: int) -> bool:
        """Return False if the node was revoked or enrolled again meanwhile."""
        query = (
            "UPDATE nodes SET secret = next_secret, next_secret = NULL, since = ? WHERE name = ? AND next_secret = ?"
        )
        self._seen_version = object()  # SQLite tells only of what other connections write
        return self._change(query, [(utc, name, next_secret)]) == 1

    def _version(self) -> object:
        return self._database.execute("PRAGMA data_version").fetchone()

    def _change(self, query: str, rows: Iterable[tuple[object, ...]]) -> int:
        with transaction(self._database):
            return int(self._database.executemany(query, rows).rowcount)


def _checked_key(name: str, suite: str, secret: bytes | None, next_secret: bytes | None, since: int) -> NodeKey:
    key = NodeKey(name, suite, secret, next_secret, since)
    require(type(suite) is str and suite.isprintable(), is_instant(since), secret or next_secret is None)
    require(*(type(each) is bytes and len(each) == SECRET_SIZE for each in key.secrets))
    return key
