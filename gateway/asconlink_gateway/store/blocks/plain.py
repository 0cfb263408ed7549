"""A short cut from a stream's packed rows to its points, for readings that are in order and have nothing amiss."""

from array import array

from asconlink_common.quantities import QUANTITIES
from asconlink_common.times import INSTANTS
from asconlink_gateway.store.blocks._points import plain_columns
from asconlink_gateway.store.blocks.fields import Fields
from asconlink_gateway.store.blocks.intake import OWN_COLUMNS
from asconlink_gateway.store.blocks.points import Points

_INTEGER, _REAL = array("q", [0]), array("d", [0])
_UNITS = {name: quantity.unit for name, quantity in QUANTITIES.items()}
_RANGES = {
    kind: tuple((name, QUANTITIES[name].low, QUANTITIES[name].high) for name in names)
    for kind, names in OWN_COLUMNS.items()
}


def plain_points(kind: str, packed: bytearray, fields: Fields) -> Points | None:
    """What `points_from` makes of rows from `pack_rows` that have no texts. None if it might mend or refuse one."""
    if not (found := plain_columns(_INTEGER, _REAL, packed, _RANGES[kind])):
        return None
    times, _, columns = found
    is_placed = kind != "location" or ("lat" in columns and "lon" in columns)
    if not (is_placed and INSTANTS.start <= times[0] and times[-1] < INSTANTS.stop):
        return None
    for name in columns:
        fields.units[name] = _UNITS[name]
    return Points._make(found)
