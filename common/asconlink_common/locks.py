"""Folders that one process owns. The kernel frees a lock however its process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asconlink_common.errors import Failure

# A holder that was just killed, or that only asks `is_locked`, is gone in a moment.
_LOCK_PAUSES = (0, 0.05, 0.2)


@contextmanager
def locked(folder: Path, *, refusal: Failure | None = None) -> Iterator[None]:
    """Hold the folder's lock, which the kernel frees however the process ends.

    While another process has it, raise `refusal` if there is one, and otherwise wait.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if refusal is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        elif not any(_try_to_lock(descriptor, after=pause) for pause in _LOCK_PAUSES):
            raise refusal
        yield
    finally:
        os.close(descriptor)


def is_locked(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return not _try_to_lock(descriptor, after=0)
    finally:
        os.close(descriptor)


def _try_to_lock(descriptor: int, after: float) -> bool:
    time.sleep(after)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
