"""The track points of GPX 1.0 and 1.1. Waypoints and routes are plans and marks, not where someone was."""

from collections.abc import Iterator
from datetime import datetime
from xml.parsers import expat

from asconlink_common.errors import BadInput
from asconlink_common.readings import Reading
from asconlink_node.sources.formats.origin import Origin
from asconlink_node.sources.formats.other_numbers import OtherNumbers
from asconlink_node.sources.formats.reader import FileSource, Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.track_points import STANDARD_CHILDREN, STANDARD_PARENTS, Element, Point, contents_of
from asconlink_node.sources.formats.validity import AT_ZERO, NO_FIX, is_at_zero
from asconlink_node.sources.formats.values import is_position, possible
from asconlink_node.sources.formats.zones import Timeline

MAX_DEPTH = 32
MAX_TAG_BYTES = 1024 * 1024
MAX_NAMES, MAX_NAME_CHARACTERS = 10_000, 256
_MAX_VALUE_CHARACTERS = 1024
_MOST_ELEMENTS = 1000  # of one track point
# All that we read is ASCII. With other bytes masked, a wrongly declared encoding does no harm.
_MASK = bytes(byte if 32 <= byte < 128 or byte in b"\t\r\n" else ord("_") for byte in range(256))


class _Document:
    """One pass through the XML, within the limits."""

    def __init__(self, origin: Origin) -> None:
        self.cut_at: int | None = None
        self.marks = 0
        self.has_other_extensions = False
        self._origin = origin
        self._open: list[str] = []
        self._names: set[str] = set()
        self._count = 0
        self._point: Point | None = None
        self._child: Element | None = None
        self._finished: list[Point] = []
        self._parser = expat.ParserCreate("us-ascii")
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.StartDoctypeDeclHandler = self._doctype

    def points(self) -> Iterator[Point]:
        fed = 0
        for chunk in self._origin.chunks():
            content = (chunk if fed else chunk.lstrip()).rstrip(b"\0\x1a").translate(_MASK)
            fed += len(content)
            try:
                self._parser.Parse(content)
            except expat.ExpatError as error:
                raise self._refusal(f"the XML is broken: {expat.ErrorString(error.code)}") from None
            if fed - self._parser.CurrentByteIndex > MAX_TAG_BYTES:
                raise self._refusal(f"a tag or comment is over {MAX_TAG_BYTES} bytes")
            yield from self._take()
        try:
            self._parser.Parse(b"", True)
        except expat.ExpatError:
            self.cut_at = self._parser.CurrentLineNumber
        yield from self._take()

    def _take(self) -> list[Point]:
        finished, self._finished = self._finished, []
        return finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        if not self._open and name != "gpx":
            raise BadInput(f"{self._origin.label} is not GPX: its root is <{name[:40]}>", "convert it to GPX")
        if len(self._open) >= MAX_DEPTH:
            raise self._refusal(f"elements are nested over {MAX_DEPTH} deep")
        if tag not in self._names or not self._names.issuperset(attributes):
            for written in {tag, *attributes} - self._names:
                self._add_name(written)
        self._child = None
        if name == "trkpt":
            self._count += 1
            position = {key: Element(key, key, name, None, attributes.pop(key, "")) for key in ("lat", "lon")}
            self._point = Point(self._count, self._parser.CurrentLineNumber, position)
        elif name in ("wpt", "rtept"):
            self.marks += 1
        elif self._point:
            # Our own export spells out a name that no tag can have.
            full_name = attributes.pop("name", name) if tag.startswith("asconlink:") else name
            self._add_child(self._point, Element(tag, full_name, self._open[-1], attributes.pop("unit", None)))
        elif name == "extensions" and self._open[-1] not in ("wpt", "rtept"):
            self.has_other_extensions = True
        if attributes and self._point:
            self._add_attributes(self._point, name, attributes)
        self._open.append(name)

    def _add_child(self, point: Point, child: Element) -> None:
        if child.name in STANDARD_CHILDREN and child.parent in STANDARD_PARENTS and child.name not in point.standard:
            self._child = point.standard[child.name] = child
        elif len(point.others) < _MOST_ELEMENTS:
            self._child = child
            point.others.append(child)

    def _add_attributes(self, point: Point, owner: str, attributes: dict[str, str]) -> None:
        for key, text in attributes.items():
            if owner != "link" and not key.startswith(("xmlns", "xsi:")) and len(point.others) < _MOST_ELEMENTS:
                name = key.rpartition(":")[2] if owner == "trkpt" else f"{owner}_{key.rpartition(':')[2]}"
                point.others.append(Element(key, name, owner, text=text[:_MAX_VALUE_CHARACTERS]))

    def _add_name(self, name: str) -> None:
        """The parser keeps each name of a tag or attribute, with its prefix, until the document ends."""
        if len(name) > MAX_NAME_CHARACTERS:
            raise self._refusal(f"the name of a tag or attribute is over {MAX_NAME_CHARACTERS} characters")
        if len(self._names) >= MAX_NAMES:
            raise self._refusal(f"tags and attributes have over {MAX_NAMES} different names")
        self._names.add(name)

    def _text(self, text: str) -> None:
        if not (self._point and (child := self._child)):
            return
        if len(child.text) <= _MAX_VALUE_CHARACTERS:
            child.text += text
        if len(child.text) > _MAX_VALUE_CHARACTERS and self._point.standard.get(child.name) is child:
            raise self._refusal(f"<{child.name}> is over {_MAX_VALUE_CHARACTERS} characters")

    def _end(self, _tag: str) -> None:
        self._child = None
        if self._open.pop() == "trkpt" and self._point:
            self._finished.append(self._point)
            self._point = None

    def _doctype(self, _name: str, _system: str | None, _public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise self._refusal("a DOCTYPE with entities or other declarations is not read, and GPX needs none")

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"{self._origin.label}, line {self._parser.CurrentLineNumber}: {cause}")


class GpxSource(FileSource):
    TYPE = "gpx"

    def _prepare(self) -> None:
        if not self._origin.regular:
            return
        # Nothing can be read past broken XML, so it is found before the first point is sent.
        document = _Document(self._origin)
        if not sum(1 for _ in document.points()):
            marks = f", only {document.marks} waypoints or route points" if document.marks else ""
            raise BadInput(f"{self._origin.label} holds no GPX track points{marks}")

    def _rows(self, report: Report) -> Iterator[Row]:
        document, timeline = _Document(self._origin), Timeline(self._zone, report)
        others = OtherNumbers(report, wanted=self._extras)
        for point in document.points():
            if point.is_void:
                report.skip(point.line, NO_FIX)
                continue
            contents = contents_of(point, report)
            values = possible(contents.known, point.line, report)
            if not is_position(values) or is_at_zero(values):
                report.skip(point.line, AT_ZERO if is_at_zero(values) else "the track point has no position")
                continue
            written = point.text("time")
            try:
                time = timeline.instant(datetime.fromisoformat(written)) if written else None
            except ValueError as error:
                report.skip(point.line, error.cause if isinstance(error, BadInput) else "not an ISO 8601 time", written)
                continue
            raw = f"{point.text('lat')},{point.text('lon')},{written}".encode()
            extra, units = others.pick(contents.others, contents.units, point.line)
            yield Row(Reading("location", values, self.name, time, extra=extra, units=units), point.number, raw)
        if document.cut_at:
            report.skip(document.cut_at, "the XML is cut short")
        if document.marks:
            report.note(f"{document.marks} waypoints and route points are not part of a track, and were not read")
        if document.has_other_extensions:
            report.note("extensions outside track points, such as a track's totals, were not read")
