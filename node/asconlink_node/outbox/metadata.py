"""What a node remembers beside its readings. It is written in the same transaction, so the two always agree."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

# On the card it is a table of JSON values by name.
Notes: TypeAlias = Mapping[str, Any]
_LOSSES = ("dropped", "damaged")


class Position(NamedTuple):
    """How many of a file's readings are queued or delivered, and a digest that tells whether they changed."""

    readings: int = 0
    digest: int = 0

    def after(self, row_hash: int) -> "Position":
        return Position(self.readings + 1, (self.digest + row_hash) % 2**64)


class Offsets(NamedTuple):
    """The clock offsets of one boot. Each is the instant at which the boot began, by some clock."""

    first: int | None = None
    last: int | None = None
    gnss: int | None = None
    # Where `last` comes from, and the seconds since boot at which it was taken.
    clock: str = "gateway"
    synchronised: bool = False
    taken: float = 0


@dataclass
class Metadata:
    node: str | None = None  # whose readings these are
    dropped: int = 0  # readings that were lost, of which the gateway has not been told yet
    damaged: int = 0  # and likewise outbox files
    positions: dict[str, Position] = field(default_factory=dict)  # by the key of a file source
    # How much of each file the store held when a command last ran until it was done. The latest comes last.
    confirmed: dict[str, Position] = field(default_factory=dict)
    offsets: dict[str, Offsets] = field(default_factory=dict)  # by boot id

    def to_notes(self) -> Notes:
        """Offsets take two notes, since a node that is rolled back expects three numbers in the first."""
        return {
            **{name: value for name in ("node", *_LOSSES) if (value := getattr(self, name))},
            **{f"file {key}": list(position) for key, position in self.positions.items()},
            **({"confirmed": [[key, *position] for key, position in self.confirmed.items()]} if self.confirmed else {}),
            **{f"boot {boot}": list(offsets[:3]) for boot, offsets in self.offsets.items()},
            **{f"clock {boot}": list(offsets[3:]) for boot, offsets in self.offsets.items()},
        }

    @classmethod
    def from_notes(cls, notes: Notes) -> "Metadata":
        metadata = cls(notes.get("node"), *(notes.get(name, 0) for name in _LOSSES))
        metadata.confirmed = {key: Position(*position) for key, *position in notes.get("confirmed", ())}
        for name, value in notes.items():
            kind, _, key = name.partition(" ")
            if kind == "file":
                metadata.positions[key] = Position(*value)
            elif kind == "boot":
                metadata.offsets[key] = Offsets(*value, *notes.get(f"clock {key}", ()))
        return metadata
