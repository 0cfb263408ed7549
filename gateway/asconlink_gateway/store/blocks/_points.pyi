from array import array
from typing import TypeAlias

_Points: TypeAlias = tuple[array[int], array[int], dict[str, array[float]]]

def appended(stored: bytes, points: _Points, most: int, /) -> bytes | None:
    """What is stored of some points once these follow them, but without its checksum.

    None if they are `most` then. Also if they are out of order or have other columns, or one may need compressing.
    """

def plain_columns(
    integer: array[int], real: array[float], packed: bytearray, ranges: tuple[tuple[str, float, float], ...], /
) -> _Points | None:
    """From rows of a row id, a time and a value for each of the `ranges`. The first two are arrays of one item.

    None unless the times ascend, and each column is within its range throughout, or NaN throughout and so left out.
    """
