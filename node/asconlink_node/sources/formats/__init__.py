"""Readings from files and pipes. docs/reference/files.md and formats.md say what is read.

A format is imported only when it is used.
"""

import importlib
from dataclasses import replace
from pathlib import Path

from asconlink_common.errors import BadInput, unknown
from asconlink_node.sources.formats.content import JSON_FORMATS, tell_type
from asconlink_node.sources.formats.origin import STDIN, Origin
from asconlink_node.sources.source import Stream
from asconlink_node.sources.spec import TYPES, SourceSpec

_READERS = {
    "csv": "CsvSource",
    "nmea": "NmeaSource",
    "gpx": "GpxSource",
    "jsonl": "JsonlSource",
    "rtl_433": "Rtl433Source",
    "owntracks": "OwntracksSource",
    "gpsd": "GpsdSource",
}


def open_file(spec: SourceSpec) -> Stream:
    """Raise `BadInput` for whatever can be found wrong without waiting. A pipe is not opened yet."""
    spec = _with_its_format(spec)
    if spec.type is not None and spec.type not in _READERS:
        near = _nearest_type(spec.type)
        choices = f"choose from {', '.join(TYPES)}"
        raise BadInput(
            f"the source type {spec.type!r} is not available", f"did you mean {near!r}? {choices}" if near else choices
        )
    if spec.where is None:
        raise BadInput(f"{spec.type} needs a file", f"write {spec.type}:PATH, or {spec.type}:- for standard input")
    if spec.type is None:
        _refuse_misspelt_type(spec.where)
    origin = Origin(spec.where)
    file_type = tell_type(origin, spec.type)
    reader = getattr(importlib.import_module(f"{__name__}.{file_type}"), _READERS[file_type])
    source: Stream = reader(spec, origin)
    return source


def _with_its_format(spec: SourceSpec) -> SourceSpec:
    """`jsonl:-,format=gpsd` names what gpsd said, since `gpsd:` is followed by a running one's address."""
    if spec.type != "jsonl" or "format" not in spec.options:
        return spec
    options = dict(spec.options)
    if (name := options.pop("format")) not in JSON_FORMATS:
        raise unknown("format", name, JSON_FORMATS)
    return replace(spec, type=name, options=options)


def _refuse_misspelt_type(where: str) -> None:
    word, colon, rest = where.partition(":")
    if where == STDIN or "/" in word or "." in word or Path(where).exists():
        return
    if near := _nearest_type(word):
        raise BadInput(f"{where!r} is neither a file nor a source type", f"did you mean {near + colon + rest!r}?")


def _nearest_type(word: str) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(word.lower(), TYPES, n=1)), None)
