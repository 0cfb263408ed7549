"""How far the store has been forwarded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from asconlink_common import settings
from asconlink_common.disk import write_private
from asconlink_common.errors import BadInput, Failure, TooNew
from asconlink_common.locks import locked
from asconlink_common.settings import parse_count, setting
from asconlink_gateway.store.reader import StoreReader

_VERSION = 1


@dataclass(frozen=True)
class Cursor:
    """The last reading that the broker has acknowledged."""

    place: int = setting(parse_count, 0)  # its row id, under the name that the file has for it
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

    def row_id_in(self, store: StoreReader) -> int:
        """A restored store gives out again row ids that this cursor has passed, to readings that came later."""
        return store.last_row_id_by(self.place, self.received)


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
