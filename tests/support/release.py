"""The product as it was at a commit, for the tests of our promises."""

import os
import subprocess
import sys

from support import ROOT

FIRST_RELEASE = "88df1b11ffd2c7be55e8206e2497bd594bf7d6b6"


def install(commit, folder):
    """Return the environment in which `python -m asconlink` runs that commit."""
    folder.mkdir(exist_ok=True)
    for command in (
        ["git", "-C", ROOT, "archive", "--prefix=source/", "--output", folder / "source.tar", commit],
        ["tar", "-xf", "source.tar"],
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target=installed", "./source"],
    ):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    environment = {"PYTHONPATH": str(folder / "installed")}
    where = [sys.executable, "-P", "-c", "import asconlink_node; print(asconlink_node.__file__)"]
    assert subprocess.check_output(where, env=os.environ | environment, text=True).startswith(str(folder))
    return environment
