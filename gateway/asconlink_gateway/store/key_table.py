"""The statements of the keystore. `keys.keystore` gives them their meaning."""

from collections.abc import Iterable, Sequence

from asconlink_gateway.store.interface import Cells, KeyBackend

_COLUMNS = "name, suite, secret, next_secret, since"


class KeyTable:
    """The last three changes touch only their own columns, since a gateway and a key command may write at once."""

    def __init__(self, backend: KeyBackend) -> None:
        self.backend, self._database = backend, backend.database

    def is_experiment(self) -> bool:
        return self._database.query("SELECT max(experiment) FROM site") == [(1,)]

    def rows(self, gateway: str | None) -> list[Cells]:
        """Of all nodes, or of those that are leased to a gateway."""
        if gateway is None:
            return self._database.query(f"SELECT {_COLUMNS} FROM nodes ORDER BY name")
        leased = f"SELECT {_COLUMNS} FROM nodes JOIN asconlink.leases ON node = name WHERE gateway = $1 ORDER BY name"
        return self._database.query(leased, gateway)

    def put(self, rows: Iterable[Sequence[object]]) -> None:
        self._change(
            """INSERT INTO nodes VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE SET suite = excluded.suite,
            secret = excluded.secret, next_secret = excluded.next_secret, since = excluded.since""",
            rows,
        )

    def set_suite(self, names: Iterable[str], suite: str) -> None:
        self._change("UPDATE nodes SET suite = $2 WHERE name = $1", [(name, suite) for name in names])

    def stage(self, next_secrets: Iterable[tuple[str, bytes]]) -> None:
        statement = "UPDATE nodes SET next_secret = $2 WHERE name = $1 AND secret IS NOT NULL AND next_secret IS NULL"
        self._change(statement, next_secrets)

    def promote(self, name: str, next_secret: bytes, utc: int) -> bool:
        statement = """UPDATE nodes SET secret = next_secret, next_secret = NULL, since = $3
            WHERE name = $1 AND next_secret = $2"""
        return self._change(statement, [(name, next_secret, utc)]) == 1

    def _change(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        with self.backend.changing():
            return self._database.execute_many(statement, rows)
