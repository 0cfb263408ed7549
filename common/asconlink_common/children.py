"""Child processes that never outlive their parent."""

import ctypes
import os
import pwd
import resource
import signal
import subprocess
from contextlib import suppress
from typing import Any

_PR_SET_PDEATHSIG = 1


def spawn(command: list[str], **options: Any) -> subprocess.Popen[str]:
    """Start a child that Ctrl-C does not reach, so that the parent can stop its children in order.

    On Linux it is told to stop even if the parent is killed outright. Call this from the main
    thread: the kernel takes the end of the calling thread for the end of the parent.
    """
    prctl = getattr(ctypes.CDLL(None), "prctl", None)
    return subprocess.Popen(
        command,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)),
        **options,
    )


def unprivileged(name: str) -> dict[str, Any]:
    """For root, the options with which `spawn` runs a server as that user or as nobody."""
    for user in (name, "nobody") if os.geteuid() == 0 else ():
        with suppress(KeyError):
            account = pwd.getpwnam(user)
            return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return {}


def allow_open_files() -> int:
    """Raise the limit of this process, and of the children to come, as far as it goes. Return it."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def end(*children: subprocess.Popen[str], timeout: float = 10) -> None:
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(timeout)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
