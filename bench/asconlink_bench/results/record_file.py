"""A run's record: what was measured, on which machine, and with which versions."""

import errno
import json
import os
import platform
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from asconlink_broker.mosquitto import find_mosquitto
from asconlink_common.ciphers.ascon import PERMUTATION_BITS
from asconlink_common.clock import Clock
from asconlink_common.disk import write_whole
from asconlink_common.errors import BadInput, Failure, reason
from asconlink_common.times import format_instant
from asconlink_common.version import VERSION

FORMAT_VERSION = 1
RESULT_FILE = "result.json"
_PACKAGES = ("ascon", "cffi", "cryptography", "fast-ascon", "paho-mqtt")


def refuse_if_used(folder: Path) -> None:
    try:
        if folder.exists() and any(folder.iterdir()):
            raise BadInput(f"{folder} is not empty, and results are never overwritten", "choose another --out")
    except OSError as error:
        raise BadInput(f"cannot use {folder} for the results: {reason(error)}") from None


def claim_folder(folder: Path) -> None:
    """Call it before the run, so that nobody waits for a result that cannot be saved."""
    refuse_if_used(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot use {folder} for the results: {reason(error)}") from None


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Failure(
            f"the disk under {folder} is full", "free some space; a soak then goes on with --resume"
        ) from None


def new_record(experiment: str, settings: dict[str, Any]) -> dict[str, Any]:
    return {
        "version": FORMAT_VERSION,
        "experiment": experiment,
        "started": format_instant(Clock().utc()),
        "settings": settings,
        "machine": _machine(),
        "versions": _versions(),
    }


def save(record: dict[str, Any], folder: Path) -> None:
    write_whole(folder / RESULT_FILE, json.dumps(record, indent=2) + "\n", mode=0o644)


def _machine() -> dict[str, Any]:
    try:
        cpu = Path("/proc/cpuinfo").read_text(errors="replace")
    except OSError:
        cpu = ""
    # A Pi names its board under "Model", which says more than its core's name.
    name = re.search(r"^Model\s*: (.+)", cpu, re.MULTILINE) or re.search(r"^model name\s*: (.+)", cpu, re.MULTILINE)
    features = re.search(r"^(?:flags|Features)\s*: (.+)", cpu, re.MULTILINE)
    return {
        "processor": name[1] if name else platform.processor(),
        "architecture": platform.machine(),
        "cores": os.cpu_count(),
        "aes_instructions": "aes" in features[1].split() if features else None,
        "openssl_mask": os.environ.get("OPENSSL_ia32cap") or os.environ.get("OPENSSL_armcap"),  # noqa: SIM112
        "permutation_bits": PERMUTATION_BITS,
        "system": f"{platform.system()} {platform.release()}",
        "os": _distribution(),
    }


def _distribution() -> str | None:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return None


def _versions() -> dict[str, str | None]:
    mosquitto = re.search(r"version (\S+)", _output(find_mosquitto() or "mosquitto", "-h"))
    return {
        "asconlink": VERSION,
        "commit": _commit(),
        "python": platform.python_version(),
        "mosquitto": mosquitto[1] if mosquitto else None,
        **_installed(),
    }


def _commit() -> str | None:
    """Of the clone that this runs from, or that it was built from."""
    clone = Path(__file__).parents[3]
    if (clone / ".git").exists() and (clone / "common/libascon").is_dir():
        return _output("git", "-C", clone, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*") or None
    try:
        return (Path(__file__).parents[1] / "commit.txt").read_text().strip()
    except OSError:
        return None


def _output(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=20).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _installed() -> dict[str, str]:
    versions = {}
    for name in _PACKAGES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions
