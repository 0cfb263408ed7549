"""What tests in several folders need."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent


def asconlink(*arguments, status=0, env=None, **options):
    """Run the command as a user would."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "asconlink", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=150,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def refusal(*arguments, status=2, **options):
    """The one line with which a command fails."""
    done = asconlink(*arguments, status=status, **options)
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert done.stdout == ""
    return line


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def exported(folder, *options):
    return json_lines(asconlink("export", folder, *options).stdout)


def node_status(folder, name="pi"):
    nodes = json.loads(asconlink("status", folder, "--json").stdout)["nodes"]
    return next(node for node in nodes if node["node"] == name)


def stored(lab, **labels):
    return lab.metrics().total("asconlink_readings_total", outcome="stored", **labels)


def wait_for(condition, timeout=60):
    """Return the first true value. The timeout only keeps a broken build from hanging."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def said(child, words):
    return any(words in line for line in list(child.lines))


def numbered_file(path, count):
    """A JSON Lines file of custom readings that count from 0."""
    path.write_text("".join(f'{{"n": {n}}}\n' for n in range(count)))
    return path


def numbers(readings):
    return sorted(reading["data"]["n"] for reading in readings)
