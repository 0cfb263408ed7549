"""Files that survive a power cut, and folders that one process owns."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from asconlink_common.errors import Failure

# A holder that was just killed, or that only asks `is_locked`, is gone in a moment.
_LOCK_PAUSES = (0, 0.05, 0.2)


def write_private(path: Path, text: str) -> None:
    write_whole(path, text, mode=0o600)


def write_whole(path: Path, text: str, *, mode: int) -> None:
    """After a crash the file holds the old text or the new, never a part."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    except OSError as error:
        error.filename = str(path)
        raise
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            give_to_owner_of(path.parent, descriptor)
            if mode != 0o600:
                os.fchmod(descriptor, mode)
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
    sync(path.parent)


def give_to_owner_of(folder: Path, file: Path | int) -> None:
    """After `sudo asconlink ...`, the folder's owner must still be able to read the file."""
    if os.geteuid() == 0:
        owner = folder.stat()
        os.chown(file, owner.st_uid, owner.st_gid)


@contextmanager
def restored_on_failure(paths: Sequence[Path]) -> Iterator[None]:
    """Undo the block's `write_private`s if it raises. Links and renames need no room, so a full disk can do it."""
    spares = {path: path.with_name(f".{path.name}.before") for path in paths}
    try:
        for path, spare in spares.items():
            spare.unlink(missing_ok=True)
            if path.exists():
                spare.hardlink_to(path)
        try:
            yield
        except BaseException:
            for path, spare in spares.items():
                spare.replace(path) if spare.exists() else path.unlink(missing_ok=True)
            raise
    finally:
        for spare in spares.values():
            spare.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Flush a file, or the names in a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def others_can_read(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o077)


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


class Anchor:
    """Notices that a file which is held open was deleted or replaced, after which writes to it would be lost."""

    def __init__(self, path: Path) -> None:
        self._path, self._identity = path, path.stat()

    def check(self) -> None:
        try:
            if os.path.samestat(self._path.stat(), self._identity):
                return
        except FileNotFoundError:
            pass
        raise Failure(
            f"{self._path} was removed or replaced while in use", "stop the gateway first, then start it again"
        )
