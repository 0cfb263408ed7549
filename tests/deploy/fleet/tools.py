"""Running programs."""

import os
import subprocess

# `make test-platforms` sets it.
EVERY_PLATFORM = bool(os.environ.get("EVERY_PLATFORM"))


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **{"input": "", **options})
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done
