"""A count of lost readings that a full card can still take: it is the name of an empty file."""

from contextlib import suppress
from pathlib import Path

from asconlink_common.disk import sync


class LossMarker:
    def __init__(self, outbox: Path) -> None:
        self._folder, self._prefix = outbox.parent, f"{outbox.stem}.lost-"
        counts = (path.name.removeprefix(self._prefix) for path in self._folder.glob(f"{self._prefix}*"))
        self.count = max((int(count) for count in counts if count.isdecimal()), default=0)

    def set(self, count: int) -> None:
        """On a card that takes nothing at all, only the log tells of the loss."""
        if count == self.count:
            return
        old, new = (self._folder / f"{self._prefix}{number}" for number in (self.count, count))
        with suppress(OSError):
            if count:
                old.rename(new) if old.exists() else new.touch(mode=0o600)
            else:
                old.unlink(missing_ok=True)
            self.count = count
            sync(self._folder)
