import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

_PLANTING_TOOLS = """
import sys, threading, time

def running(word):
    return any(argument.endswith(word) for argument in sys.orig_argv) and "bench" not in sys.orig_argv

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def before(owner, name, plant):
    real = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: (plant(*arguments), real(*arguments, **options))[1])

def repeat(plant):
    threading.Thread(target=lambda: [(plant(), time.sleep(0.1)) for _ in range(3000)], daemon=True).start()
"""


@pytest.fixture
def planted(tmp_path):
    """Runs an experiment in which every Python process starts with `code`, and returns its results and its misses.

    A planted cost is a floor under a figure on any machine, so no test depends on how fast this one is.
    """

    def run(code, *arguments):
        (tmp_path / "sitecustomize.py").write_text(_PLANTING_TOOLS + code)
        command = [sys.executable, "-P", "-m", "asconlink", "bench", *arguments, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": str(tmp_path)})
        assert done.stdout, done.stderr
        record = json.loads(done.stdout)
        assert done.returncode == bool(record["misses"])
        return record["results"], set(record["misses"])

    return run


@pytest.fixture
def start(tmp_path):
    """Starts an experiment in the background. Whatever the test leaves running is ended."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-P", "-m", "asconlink", "bench", *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        started.append(psutil.Popen(command, cwd=tmp_path, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
