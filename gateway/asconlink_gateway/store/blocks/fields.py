"""Which fields a stream has."""

from dataclasses import dataclass, field
from functools import lru_cache

from asconlink_common.quantities import QUANTITIES
from asconlink_gateway.series import MOST_OPEN_SERIES
from asconlink_gateway.store.blocks.points import sealed, unsealed


@dataclass(slots=True)
class Fields:
    """A stream's fields with their latest units. A script may make up a key for each reading, so there is a limit."""

    units: dict[str, str] = field(default_factory=dict)
    cut: bool = False  # whether one has been left out

    def admit(self, name: str, unit: str) -> bool:
        if name not in self.units and name not in QUANTITIES and (self.cut or self._is_full()):
            self.cut = True
            return False
        self.units[name] = unit
        return True

    def to_bytes(self) -> bytes:
        return _encoded(self.cut, *self.units.items())

    @classmethod
    def from_bytes(cls, stored: object) -> "Fields":
        units, cut = _decoded(stored)
        return cls(units.copy(), cut)

    def _is_full(self) -> bool:
        return len(self.units) >= MOST_OPEN_SERIES and len(self.units.keys() - QUANTITIES.keys()) >= MOST_OPEN_SERIES


# Most streams of a fleet have the same fields.
_decoded = lru_cache(64)(unsealed)


@lru_cache(64)
def _encoded(cut: bool, *units: tuple[str, str]) -> bytes:
    return sealed([dict(units), cut])
