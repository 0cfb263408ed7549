"""Costly things that are made once, for all of pytest's workers or for all runs."""

import fcntl
import os
import shutil
import stat
from pathlib import Path

# Root runs the programs that are kept here. In the temp folder, any user could have put them there first.
CACHE = Path("/var/cache/asconlink-tests")


def made_once(folder, fill):
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = folder.with_name(f"{folder.name}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder


def kept(name, fill, cache=CACHE):
    """Like `made_once`, but it outlasts the run."""
    cache.mkdir(mode=0o700, exist_ok=True)
    found = cache.lstat()
    private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077
    assert private, f"{cache} is not a folder of this user alone, so remove it"
    return made_once(cache / name, fill)
