from array import array

def add_steadily(totals: array[int], starts: tuple[int, int, int], suite: str, before: bytes, after: bytes, /) -> bool:
    """Add the increases between two encoded statuses. After False, the totals are of no more use.

    `starts` says where they have the suite's histogram, its usage, and the bytes. It is -1 for a part that they lack.
    """
