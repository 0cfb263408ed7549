"""Where a site's keys and readings are: in its own SQLite files, or in PostgreSQL for several gateways."""

import logging
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol

from asconlink_common.database import Damaged, check_integrity, copy_database, open_database
from asconlink_common.disk import Anchor, is_locked, locked
from asconlink_common.errors import Failure, missing_extra
from asconlink_common.mqtt import Connection
from asconlink_common.protocol.frames import HINT
from asconlink_common.protocol.topics import Route, hint_topic
from asconlink_gateway import erasure
from asconlink_gateway.erasure import Erased
from asconlink_gateway.keystore import KEYSTORE, Keystore
from asconlink_gateway.queries import StoreReader
from asconlink_gateway.retired_keys import warn_of_outdated_keys
from asconlink_gateway.schema import STORE
from asconlink_gateway.site import GatewaySettings, Site
from asconlink_gateway.store import Store

log = logging.getLogger(__name__)


class Post(Protocol):
    """What a running gateway holds, and which nodes it listens to."""

    @property
    def keystore(self) -> Keystore: ...

    @property
    def store(self) -> Store: ...

    @property
    def topics(self) -> list[str]: ...

    def announce(self, connection: Connection) -> None:
        """Tell its nodes that it has subscribed."""

    def follow(self, connection: Connection, nodes: Collection[str]) -> None:
        """Called on each turn, with the nodes that it serves."""

    def confirm_writes(self) -> None:
        """Raise if what was just committed may not last."""


class Storage(Protocol):
    """As text, it is a name for messages."""

    def create(self, *, experiment: bool) -> None: ...

    def keystore(self, *, reading: bool = False) -> Keystore: ...

    def reader(self) -> StoreReader: ...

    def post(self, settings: GatewaySettings) -> AbstractContextManager[Post]: ...

    def gateways(self) -> int:
        """How many are running."""

    def erase(self, node: str, kind: str | None, source: str | None) -> Erased: ...

    def check(self) -> None:
        """Raise if it is damaged or out of reach."""

    def copy_keys(self, path: Path) -> None:
        """Into a new SQLite file, as of one moment."""

    def copy_store(self, path: Path) -> None: ...


def storage_of(site: Site) -> Storage:
    return postgres_storage(address) if (address := site.postgres_address()) else Files(site)


def postgres_storage(address: str) -> Storage:
    with needing_postgres():
        from asconlink_gateway.postgres.storage import Postgres
    return Postgres(address)


@contextmanager
def needing_postgres() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra("postgres", "a site in PostgreSQL", error) from None


class Files:
    def __init__(self, site: Site) -> None:
        self._site, self.store_file = site, site.store_file

    def __str__(self) -> str:
        return str(self._site.folder)

    def create(self, *, experiment: bool) -> None:
        Keystore.create(self._site.keystore_file, experiment=experiment)
        Store(self._site.store_file).close()

    def keystore(self, *, reading: bool = False) -> Keystore:
        return Keystore(self._site.keystore_file, reading=reading)

    def reader(self) -> StoreReader:
        return StoreReader(self._site.store_file)

    @contextmanager
    def post(self, settings: GatewaySettings) -> Iterator[Post]:
        site = self._site
        with ExitStack() as resources:
            busy = Failure(f"another gateway is already running on the site {site.folder}")
            resources.enter_context(locked(site.folder, refusal=busy))
            site.check_not_restoring()
            keystore = resources.enter_context(closing(self.keystore()))
            if not site.store_file.exists():
                log.warning("the store %s is missing, so a new, empty one is made", site.store_file)
            self._refuse_damaged_store()
            store = resources.enter_context(closing(Store(site.store_file)))
            store.watermark.take_stock()
            keys = keystore.keys()
            healths = {name: health for name, health in store.health().items() if name not in keystore.garbled}
            warn_of_outdated_keys(site.retired_keys_file, keys, healths)
            yield _OnlyPost(site, settings.prefix, keystore, store)

    def _refuse_damaged_store(self) -> None:
        """Before it is opened for writing. Even a writer that refuses it copies the log into it as it closes."""
        try:
            self.reader().close()
        except Damaged:
            raise
        except Failure:
            pass  # a writer may yet open it, and else says why not

    def gateways(self) -> int:
        return int(is_locked(self._site.folder))

    def erase(self, node: str, kind: str | None, source: str | None) -> Erased:
        self._refuse_damaged_store()
        with closing(open_database(self._site.store_file, STORE)) as database:
            database.execute("PRAGMA busy_timeout = 30000")
            erased = erasure.delete(database, str(self._site.store_file), node, kind, source)
            erasure.scrub(database, erased.readings)
        return erased

    def check(self) -> None:
        check_integrity(self._site.keystore_file, KEYSTORE)
        check_integrity(self._site.store_file, STORE)

    def copy_keys(self, path: Path) -> None:
        copy_database(self._site.keystore_file, KEYSTORE, path)

    def copy_store(self, path: Path) -> None:
        copy_database(self._site.store_file, STORE, path)


class _OnlyPost:
    """The site's one gateway hears every node."""

    def __init__(self, site: Site, prefix: str, keystore: Keystore, store: Store) -> None:
        self.keystore, self.store, self.topics = keystore, store, [Route(prefix, "+").up]
        self._prefix, self._anchors = prefix, [Anchor(site.store_file), Anchor(site.keystore_file)]

    def announce(self, connection: Connection) -> None:
        connection.publish(hint_topic(self._prefix), HINT)

    def follow(self, connection: Connection, nodes: Collection[str]) -> None:
        pass

    def confirm_writes(self) -> None:
        for anchor in self._anchors:
            anchor.check()
        self.store.watermark.advance()
