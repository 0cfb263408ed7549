"""A site in PostgreSQL."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from asconlink_common.database import transaction
from asconlink_common.errors import BadInput, Failure
from asconlink_common.mqtt import Connection
from asconlink_common.protocol.frames import HINT
from asconlink_common.protocol.topics import GATEWAY, Route
from asconlink_gateway import erasure
from asconlink_gateway.erasure import Erased
from asconlink_gateway.postgres import schema, transfer
from asconlink_gateway.postgres.keystore import LeasedKeystore, PostgresKeystore
from asconlink_gateway.postgres.lease import Lease
from asconlink_gateway.postgres.server import Server, ServerError, describe
from asconlink_gateway.postgres.store import PostgresReader, PostgresStore
from asconlink_gateway.site import GatewaySettings, Site

# A gateway that freezes inside a transaction, or waits for a lock, must not keep its nodes from the others.
_GATEWAY_LIMITS = {"idle_in_transaction_session_timeout": "5s", "lock_timeout": "5s"}


class Postgres:
    def __init__(self, address: str) -> None:
        self._address, self._name = address, describe(address)

    def __str__(self) -> str:
        return self._name

    def _connect(self, part: str, *, reading: bool = False, **settings: str) -> Server:
        with self._reaching(server := Server(self._address, part, **settings)):
            schema.bring_up_to_date(server, self._name, reading=reading)
            server.execute(f"SELECT FROM {part}.nodes LIMIT 0")  # a search path would hide that a right is lacking
        return server

    @contextmanager
    def _creating(self) -> Iterator[Server]:
        """Give empty tables to fill. They come into being only if the block ends well."""
        with closing(Server(self._address, schema.STORE)) as server, self._reaching(server), transaction(server):
            schema.create(server, self._name)
            yield server

    def create(self, *, experiment: bool) -> None:
        with self._creating() as server:
            server.execute("INSERT INTO asconlink_keys.site VALUES (?)", [int(experiment)])

    def take_over(self, site: Site) -> tuple[int, int]:
        """Copy all of its files, or nothing. Return the numbers of nodes and of readings."""
        _check_settings(site.written_settings())
        with self._creating() as server:
            keys = dict(transfer.into_postgres(site.keystore_file, transfer.KEYS, server))
            return keys["nodes"], dict(transfer.into_postgres(site.store_file, transfer.READINGS, server))["readings"]

    def copy_keys(self, path: Path) -> None:
        with closing(self._connect(schema.KEYS, reading=True)) as server:
            transfer.into_file(server, transfer.KEYS, path)

    def copy_store(self, path: Path) -> None:
        with closing(self._connect(schema.STORE, reading=True)) as server:
            transfer.into_file(server, transfer.READINGS, path)

    def keystore(self, *, reading: bool = False) -> PostgresKeystore:
        return PostgresKeystore(self._connect(schema.KEYS, reading=reading))

    def reader(self) -> PostgresReader:
        return PostgresReader(self._connect(schema.STORE, reading=True))

    @contextmanager
    def post(self, settings: GatewaySettings) -> Iterator["SharedPost"]:
        _check_settings(settings)
        with ExitStack() as resources:
            keys, readings = (
                resources.enter_context(closing(self._connect(part, reading=False, **_GATEWAY_LIMITS)))
                for part in (schema.KEYS, schema.STORE)
            )
            resources.callback((lease := Lease(keys)).end)
            keystore, store = LeasedKeystore(keys, lease), PostgresStore(readings, lease.gateway)
            yield SharedPost(settings.prefix, lease, keystore, store)

    def gateways(self) -> int:
        with closing(self._connect(schema.STORE, reading=True)) as server:
            return int(server.execute("SELECT count(*) FROM gateways WHERE expires > now()").fetchall()[0][0])

    def erase(self, node: str, kind: str | None, source: str | None) -> Erased:
        with closing(self._connect(schema.STORE)) as server:
            erased = erasure.delete(server, self._name, node, kind, source)
            server.execute("VACUUM readings, quarantine")
        return erased

    def check(self) -> None:
        with closing(self._connect(schema.STORE, reading=True)) as server:
            if server.execute("SHOW fsync").fetchone() == ("off",):
                raise Failure(f"{self} does not flush, so a power cut can lose acknowledged readings", "set fsync = on")

    @contextmanager
    def _reaching(self, server: Server) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            server.close()
            if isinstance(error, ServerError):
                raise Failure(f"cannot use {self}: {error}", "check its address, login and rights") from None
            raise


def _check_settings(settings: GatewaySettings) -> None:
    if settings.retention_size:
        raise BadInput("retention_size does not work with PostgreSQL, whose files do not shrink", "use retention_age")


class SharedPost:
    """It subscribes to its own nodes alone, so the broker does the sorting and no gateway reads another's frames."""

    def __init__(self, prefix: str, lease: Lease, keystore: LeasedKeystore, store: PostgresStore) -> None:
        self.keystore, self.store = keystore, store
        self._prefix, self._lease = prefix, lease
        self._nodes: Collection[str] = ()

    @property
    def topics(self) -> list[str]:
        """No node has the gateway's name. That topic is only there so that it never has none."""
        return [Route(self._prefix, node).up for node in (GATEWAY, *self._nodes)]

    def announce(self, connection: Connection) -> None:
        self._hint(connection, self._nodes)

    def follow(self, connection: Connection, nodes: Collection[str]) -> None:
        self._lease.can_serve = connection.subscribed
        if nodes is not self._nodes:
            gained, self._nodes = set(nodes).difference(self._nodes), nodes
            connection.set_topics(self.topics)
            self._hint(connection, gained)

    def confirm_writes(self) -> None:
        """Each transaction has checked the lease."""

    def _hint(self, connection: Connection, nodes: Collection[str]) -> None:
        for node in nodes:
            connection.publish(Route(self._prefix, node).down, HINT)
