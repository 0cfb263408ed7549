"""Sorts the rows of a batch by some of their cells."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from asconlink_gateway.store.blocks._loops import group_rows
from asconlink_gateway.store.rows import KIND, NODE, Row


def grouped(rows: Sequence[Row], *columns: int) -> dict[Any, list[Row]]:
    groups = defaultdict[Any, list[Row]](list)
    group_rows(groups, rows if type(rows) is list else list(rows), bytes(columns))
    return groups


def count_by_node_and_kind(rows: Sequence[Row]) -> Counter[tuple[str, str]]:
    return Counter({key: len(group) for key, group in grouped(rows, NODE, KIND).items()})
