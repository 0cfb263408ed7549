from array import array
from collections.abc import Sequence

def add_steadily(totals: array[int], starts: tuple[int, int, int], suite: str, before: bytes, after: bytes, /) -> bool:
    """Add the increases between two encoded statuses. After False, the totals are of no more use.

    `starts` says where they have the suite's histogram, its usage, and the bytes. It is -1 for a part that they lack.
    """

def process_json(report: bytes, suite: str, span: Sequence[int], /) -> str | None:
    """`Process.of(status).to_json(span)` for an encoded status. None if that is unusual, or has timed another suite."""
