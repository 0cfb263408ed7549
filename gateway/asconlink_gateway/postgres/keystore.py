"""The keystore in PostgreSQL, and the part of it that one gateway serves."""

from collections.abc import Iterable

from asconlink_common.database import transaction
from asconlink_gateway.keys import NodeKey
from asconlink_gateway.keystore import KEY_COLUMNS, Keystore
from asconlink_gateway.postgres.lease import Lease
from asconlink_gateway.postgres.server import Server


class PostgresKeystore(Keystore):
    def __init__(self, server: Server) -> None:
        self._attach(server, "the keystore in PostgreSQL")

    def _is_whole(self) -> bool:
        return True  # the server answers for its own pages

    def _version(self) -> object:
        return self._database.execute("SELECT changes FROM site").fetchone()

    def _change(self, query: str, rows: Iterable[tuple[object, ...]]) -> int:
        with transaction(self._database):
            self._database.execute("UPDATE site SET changes = changes + 1")  # its lock also makes writers take turns
            return int(self._database.executemany(query, rows).rowcount)


class LeasedKeystore(PostgresKeystore):
    """To the gateway, a node that another one serves is simply not there."""

    def __init__(self, server: Server, lease: Lease) -> None:
        super().__init__(server)
        self._lease = lease

    def keys(self) -> dict[str, NodeKey]:
        query = f"SELECT {KEY_COLUMNS} FROM nodes JOIN asconlink.leases ON node = name WHERE gateway = ? ORDER BY name"
        return self._sound_keys(self._database.execute(query, [self._lease.gateway]))

    def _version(self) -> object:
        version = super()._version()
        self._lease.keep(keys_version=version)
        return version, self._lease.changes
