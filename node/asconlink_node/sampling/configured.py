"""Opens the sources that a node is given, and checks that they go together. Nothing runs yet."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asconlink_common.errors import BadInput
from asconlink_node.sampling.calibration import NO_CALIBRATION
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.source import Sensor, Stream
from asconlink_node.sources.spec import AUTO, SourceSpec


class Configured(NamedTuple):
    spec: SourceSpec
    source: Stream | Sensor


def open_sources(specs: Sequence[SourceSpec], enrolment: str) -> dict[str, Configured]:
    """All but `auto`, each under a key. A file's key is the same in the next run, which finds its position by it."""
    if sum(spec.where == "-" for spec in specs) > 1:
        raise BadInput("only one source can read standard input")
    opened: dict[str, Configured] = {}
    ways_of_reading: dict[object, object] = {}
    for spec in (spec for spec in specs if spec.type != AUTO):
        source = open_source(spec)
        if not (isinstance(source, Stream) and source.nature == "file"):
            opened[str(len(opened))] = Configured(spec, source)
            continue
        file, way = (source.inode, spec.name), (source.name, spec.options, spec.calibration)
        if file not in ways_of_reading:  # one that is named twice is read once
            opened[_key(spec, enrolment)] = Configured(spec, source)
        if ways_of_reading.setdefault(file, way) != way:
            raise BadInput(f"two sources read {spec.where}, and nobody could tell them apart", "give each a name=")
    return opened


def _key(spec: SourceSpec, enrolment: str) -> str:
    """Another path, other options or another enrolment make a file a new job.

    Another calibration does not, or all its old readings would be stored again with other values.
    """
    path = str(Path(spec.where or "").absolute())
    job = [enrolment, spec.type, path, spec.name, sorted(spec.options.items()), list(NO_CALIBRATION)]
    job += [] if spec.extras else ["extra=none"]
    return hashlib.sha256(ascii(job).encode()).hexdigest()[:32]
