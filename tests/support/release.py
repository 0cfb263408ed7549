"""The product as it was at a commit, for the tests of our promises."""

import os
import subprocess
import sys

from support import ROOT
from support.cache import made_once

FIRST_RELEASE = "88df1b11ffd2c7be55e8206e2497bd594bf7d6b6"


def git(*arguments):
    return _run("git", "-C", ROOT, *arguments)


def install(commit, parent):
    """Return the variables with which `python -m asconlink` runs that commit."""

    def fill(folder):
        git("archive", "--prefix=source/", "--output", folder / "source.tar", commit)
        _run("tar", "-xf", "source.tar", cwd=folder)
        # Optimising the ciphers would take most of the time.
        for script in ("setup.py", "common/build_libascon.py"):
            (path := folder / "source" / script).write_text(path.read_text().replace('"-O3"', '"-O0"'))
        _run(sys.executable, "-m", "pip", "install", "--no-deps", "--target=installed", "./source", cwd=folder)

    installed = made_once(parent / f"release-{git('rev-parse', commit).strip()}", fill) / "installed"
    environment = {"PYTHONPATH": str(installed)}
    where = "import asconlink, asconlink_node; print(*asconlink.__path__, *asconlink_node.__path__)"
    found = _run(sys.executable, "-P", "-c", where, env=os.environ | environment)
    assert found.count(str(installed)) == 2, found
    return environment


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
