"""`follow=true`: a growing file, or a glob of them. docs/guides/following.md says what users can expect.

`pattern` lists the files, and `rotation` keeps a cursor on each of them, whatever becomes of its name. A `tail` feeds
one file's new lines to the usual reader of its format, and the `follower` takes turns among the tails.

Reading a row twice does no harm, because it gets the same record id. So cursors are saved late, and seldom.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace

from asconlink_common.errors import BadInput
from asconlink_node.sampling.calibration import NO_CALIBRATION
from asconlink_node.sources.following.follower import Follower
from asconlink_node.sources.following.pattern import Pattern
from asconlink_node.sources.following.section import new_reader
from asconlink_node.sources.formats.content import tell_type
from asconlink_node.sources.formats.origin import STDIN, Origin
from asconlink_node.sources.source import Sample, Stream
from asconlink_node.sources.spec import SourceSpec

_TYPES_BY_ENDING = {".gpx": "gpx", ".nmea": "nmea", ".jsonl": "jsonl", ".json": "jsonl", ".rec": "owntracks"}


class FollowedSource(Stream):
    """Creating one checks the options. What is wrong with a file is told later, and stops only that file."""

    nature = "followed"

    def __init__(self, spec: SourceSpec) -> None:
        if spec.where is None:
            raise BadInput(f"{spec.type} needs a file", f"write {spec.type}:PATH,follow=true")
        pattern = Pattern(spec.where)
        if spec.where == STDIN or (os.path.exists(pattern.text) and not Origin(spec.where).regular):
            raise BadInput("follow=true is for files", "leave it out: a pipe is read as its lines arrive anyway")
        reader = new_reader(replace(spec, type=spec.type or _likely_type(pattern)))
        self._spec, self.name, self.label, self.inode = spec, reader.name, spec.where, pattern.text
        self._stop = threading.Event()

    def samples(self) -> Iterator[Sample]:
        """From the start of the files, with no end. A node has a `Follower` of its own, which remembers its place."""
        with closing(Follower(replace(self._spec, calibration=NO_CALIBRATION), None, lambda _: None)) as follower:
            yield from follower.follow(self._stop)

    @property
    def times_drained(self) -> int:
        return 0

    def take_no_more(self) -> None:
        self._stop.set()


def _likely_type(pattern: Pattern) -> str:
    """It names the source in the node's status. Each file is read as the type that its own content shows."""
    pattern.refresh(0)
    for path in sorted(filter(pattern.matches, pattern.paths))[-1:]:
        with suppress(BadInput):
            if (origin := Origin(path)).regular:
                return tell_type(origin, None)
    return next((name for ending, name in _TYPES_BY_ENDING.items() if pattern.text.endswith(ending)), "csv")
