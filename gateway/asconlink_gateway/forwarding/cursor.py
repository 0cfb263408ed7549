"""How far the store has been forwarded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from asconlink_common import settings
from asconlink_common.disk import locked, write_private
from asconlink_common.errors import BadInput, Failure, TooNew
from asconlink_common.settings import parse_count, setting
from asconlink_gateway.queries import StoreReader

_VERSION = 1


@dataclass(frozen=True)
class Cursor:
    """The last reading that the broker has acknowledged."""

    place: int = setting(parse_count, 0)
    received: int = setting(parse_count, 0)

    @classmethod
    def load(cls, path: Path) -> "Cursor":
        try:
            table = settings.read_file(path, "cursor", _VERSION) if path.exists() else {}
            return settings.from_table(cls, table, str(path))
        except TooNew:
            raise
        except BadInput as error:
            raise BadInput(error.cause, "delete it to forward the whole store again") from None

    def save(self, path: Path) -> None:
        write_private(path, settings.to_toml({"version": _VERSION, **vars(self)}))

    def place_in(self, store: StoreReader) -> int:
        """A restored store gives out again places that this cursor has passed, to readings that came later."""
        query = "SELECT place FROM readings WHERE place <= :place AND received <= :received ORDER BY place DESC LIMIT 1"
        (place,) = store.database.execute(query, vars(self)).fetchone() or [0]
        return int(place)


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Keep other forwarders from this cursor. Each save replaces its file, so the lock is an empty folder beside it."""
    lock = path.with_name(f".{path.name}.lock")
    if not path.parent.is_dir():
        raise BadInput(f"the cursor's folder {path.parent} does not exist")
    lock.mkdir(exist_ok=True)
    refusal = Failure(f"another forwarder is using {path}", "stop it, or give this one its own --cursor")
    with locked(lock, refusal=refusal):
        yield
