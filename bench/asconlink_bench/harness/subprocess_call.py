"""Runs a function of an experiment in a process of its own, so that its time and memory count apart."""

import importlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from asconlink_common import children
from asconlink_common.errors import Failure


def start(function: Callable[..., None], *arguments: object) -> subprocess.Popen[str]:
    """The arguments travel as JSON through a pipe, since they may hold a password."""
    command = [sys.executable, "-P", "-m", __name__, function.__module__, function.__name__]
    child = children.spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdin
    with child.stdin:
        print(json.dumps(arguments), file=child.stdin)
    return child


@contextmanager
def subprocess_lines(function: Callable[..., None], *arguments: object) -> Iterator[Iterator[str]]:
    """Give the lines that it prints."""
    with start(function, *arguments) as child:

        def lines() -> Iterator[str]:
            yield from child.stdout or ()
            raise Failure(f"a process of the experiment ended early, with status {child.wait()}")

        try:
            yield lines()
        finally:
            children.end(child)


if __name__ == "__main__":
    getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(*json.loads(input()))
