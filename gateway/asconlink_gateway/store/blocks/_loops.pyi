from array import array
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

def figures(column: array[float], start: int, end: int, /) -> tuple[int, float, float, float, int, int, int, int]:
    """Of the values between two indexes that are not NaN.

    Their count, lowest, highest and sum, and the indexes of the lowest, the highest, the first and the last.
    """

def extent(column: array[int], /) -> tuple[int, int, bool]:
    """The lowest, the highest, and whether they ascend. With none, the lowest is above all and the highest below."""

def pack_rows(
    packed: defaultdict[Any, bytearray],
    texts: list[str | None],
    rows: list[tuple[Any, ...]],
    first_row_id: int,
    cells: dict[str, tuple[int, int]],
    /,
) -> int | None:
    """Append each row under its node, kind, source and sensor: its row id, its time, and its values as doubles.

    `cells` gives each kind's first cell of a value, and how many there are. `texts` gains the row's `data` or `more`.
    Return the length of those texts together. It stops and returns None at a row that no gateway makes.
    """

def spread_numbers(
    texts: list[Any], start: int, form: int, places: Mapping[bytes, list[tuple[int, array[float]]] | None], /
) -> int:
    """From the index `start` on, write the numbers of each text into columns, at the index of the text.

    `places` gives the position and the column of each number that a shape has. It stops at a text that is unusual, or
    whose shape has None, and returns that index. After the last text it returns their count.
    """

def group_rows(groups: defaultdict[Any, list[tuple[Any, ...]]], rows: list[tuple[Any, ...]], columns: bytes, /) -> None:
    """Append each row under its cells in those columns, of which there are at most four."""

def cells_to_bind(
    rows: list[tuple[Any, ...]], start: int, size: int, absent: object, /
) -> tuple[tuple[bytes, bytes], tuple[Any, ...]]:
    """For a statement that inserts `size` rows, at most 64: its constant and its varying columns, and its parameters.

    A column is constant if all have the very same object in it, and is left out if that is `absent`. The id always
    counts as varying. The parameters are the constant cells, and then the varying cells of each row.
    """
