"""Prometheus's text format, for the series that exist once for each node.

A large fleet has half a million of them. prometheus-client makes an object of each, which takes ten
times as long and more memory than the rest of the gateway.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

_NODE = "\0"
_NODES_PER_CHUNK = 200
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Family(NamedTuple):
    name: str
    type: str
    help: str

    def text(self, lines: Iterable[str]) -> Iterator[bytes]:
        yield f"# HELP {self.name} {self.help}\n# TYPE {self.name} {self.type}\n".encode()
        remaining = iter(lines)
        while chunk := "".join(islice(remaining, _NODES_PER_CHUNK)):
            yield chunk.encode()

    def series(self, suffix: str = "", **labels: str) -> str:
        """The line of a series, as a template for `fill`. Templates may be joined. No label is escaped."""
        pairs = ",".join(f'{label}="{value}"' for label, value in sorted({"node": _NODE, **labels}.items()))
        return f"{self.name}{suffix}{{{pairs}}} %s\n"

    def line(self, value: float, **labels: str) -> str:
        """The line of a series whose labels hold users' text."""
        pairs = ",".join(f'{label}="{text.translate(_ESCAPES)}"' for label, text in sorted(labels.items()))
        return f"{self.name}{{{pairs}}} {value!r}\n"


def fill(template: str, node: str, values: Sequence[float]) -> str:
    return template.replace(_NODE, node) % tuple(values)
