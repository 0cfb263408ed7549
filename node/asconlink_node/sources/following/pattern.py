"""The files that a path or a glob names, and those that rotation makes of them, such as `log.csv.1`."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

# A count or a date, as logrotate and Python's logging add them.
_ROTATED = re.compile(r"(.+?)(?:\.\d+|\.old|[._-]\d{4}[._-]?\d\d[\d._T:-]*)")
# A folder's time may be this coarse, so a change soon after a listing need not show in it.
_COARSEST_TIME = 2.0


class _Listing(NamedTuple):
    modified: int
    trusted_from: float | None  # None once it was listed after that
    paths: list[str]
    digest: int


class Pattern:
    def __init__(self, where: str) -> None:
        self.text = os.path.abspath(os.path.expanduser(where))
        is_plain = os.path.exists(self.text) or not glob.has_magic(where)
        folder, name = os.path.split(glob.escape(self.text) if is_plain else self.text)
        if not (is_plain or os.path.isabs(os.path.expanduser(where))):  # the working folder's name is no pattern
            folder = os.path.normpath(os.path.join(glob.escape(os.getcwd()), os.path.dirname(where)))
        self._folders, self._name = folder, re.compile(fnmatch.translate(name))
        self._takes_hidden = name.startswith(".")
        self._listings: dict[str, _Listing] = {}

    @property
    def paths(self) -> Iterator[str]:
        """As of the last `refresh`."""
        return (path for listing in self._listings.values() for path in listing.paths)

    @property
    def folder_count(self) -> int:
        return len(self._listings)

    def matches(self, path: str) -> bool:
        name = os.path.basename(path)
        return bool(self._name.match(name)) and (self._takes_hidden or not name.startswith("."))

    def refresh(self, now: float) -> bool:
        """Return whether a name has come or gone, or leads to another file."""
        before, self._listings = self._listings, {}
        for folder in glob.glob(self._folders, recursive=True):
            try:
                self._listings[folder] = self._list(folder, before.get(folder), now)
            except OSError:
                continue
        return _digests(before) != _digests(self._listings)

    def _list(self, folder: str, last: _Listing | None, now: float) -> _Listing:
        modified = os.stat(folder).st_mtime_ns
        trusted_from: float | None = now + _COARSEST_TIME
        if last and last.modified == modified:
            if last.trusted_from is None:
                return last
            trusted_from = last.trusted_from if now < last.trusted_from else None
        with os.scandir(folder) as entries:
            found = {entry.path: entry.inode() for entry in entries if self._is_watched(entry.name)}
        return _Listing(modified, trusted_from, list(found), hash(frozenset(found.items())))

    def _is_watched(self, name: str) -> bool:
        return any(map(self.matches, filter(None, (name, before_rotation(name)))))


def before_rotation(path: str) -> str | None:
    """`logs/day.csv` for `logs/day.csv.1`."""
    folder, name = os.path.split(path)
    match = _ROTATED.fullmatch(name)
    return os.path.join(folder, match[1]) if match else None


def is_named_after(path: str, original: str) -> bool:
    """As `day.csv.1`, `day.csv.bak` and `day-2024-06-15.csv` are after `day.csv`."""
    stem = os.path.splitext(original)[0]
    return path.startswith(stem) and path[len(stem) : len(stem) + 1] in (".", "-", "_")


def _digests(listings: dict[str, _Listing]) -> set[int]:
    return {listing.digest for listing in listings.values() if listing.paths}
