"""JSON Lines: any program's objects, and the readings that `read` and `export` print."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

from asconlink_common.errors import BadInput
from asconlink_common.extras import Written
from asconlink_common.readings import MAX_CUSTOM_DEPTH, Reading, check
from asconlink_node.sources.formats.flat import FlatLines, has_extras
from asconlink_node.sources.formats.reader import TOO_LONG, FileSource, Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.formats.zones import Timeline

_KEEPING_DIGITS = json.JSONDecoder(parse_float=Written)


class JsonlSource(FileSource):
    """Also the base of the formats that are one program's JSON lines."""

    TYPE = "jsonl"
    HAS_PREFIXES: ClassVar[bool] = False  # such as a time stamp before each object
    KEEPS_DIGITS: ClassVar[bool] = False

    def _prepare(self) -> None:
        if not self._origin.regular:
            return
        # Some lines of an indented document are whole objects, and reading only those would lose the others.
        first = next(filter(None, ((line.raw or b"").strip() for line in islice(self._origin.lines(), 100))), b"")
        if first in (b"{", b"[") or first.startswith(b"[{"):
            raise BadInput(
                f"{self._origin.label} is a JSON document, not one object a line",
                "convert it with jq -c . or, for an array, jq -c '.[]'",
            )

    def _rows(self, report: Report) -> Iterator[Row]:
        lines = FlatLines(self.name, Timeline(self._zone, report), report, extras=self._extras)
        for number, raw, data in self._objects(report):
            try:
                if "kind" in data:
                    # Only extras keep their digits. Custom data is plain JSON, of which record ids are made.
                    flat = parse_object(_content(raw), keep_digits=True) if has_extras(data) else data
                    reading = lines.reading(flat, number)
                else:
                    check(reading := Reading("custom", {"data": data}, self.name))
            except BadInput as error:
                report.skip(number, error.cause)
            else:
                yield Row(reading, number, raw)

    def _objects(self, report: Report) -> Iterator[tuple[int, bytes, dict[str, Any]]]:
        for number, raw, _ in self._origin.lines():
            if raw is None:
                report.skip(number, TOO_LONG)
                continue
            content = _content(raw)
            if not content or content.startswith((b"#", b"//")):
                continue
            if self.HAS_PREFIXES:
                content = content[max(content.find(b"{"), 0) :]
            try:
                data = parse_object(content, keep_digits=self.KEEPS_DIGITS)
            except BadInput as error:
                report.skip(number, error.cause)
            else:
                yield number, raw, data


def _content(raw: bytes) -> bytes:
    # A power cut leaves zeros, joined files leave their byte-order marks, and DOS leaves a Ctrl-Z.
    return raw.strip(b" \t\0\x1a\x1e").removeprefix(b"\xef\xbb\xbf")


def parse_object(content: bytes, *, keep_digits: bool = False) -> dict[str, Any]:
    try:
        data = (_KEEPING_DIGITS.decode if keep_digits else json.loads)(content.decode())
    except UnicodeDecodeError:
        raise BadInput("not UTF-8") from None
    except ValueError:
        raise BadInput("not valid JSON") from None
    except RecursionError:
        raise BadInput(f"nested over {MAX_CUSTOM_DEPTH} deep") from None
    if not isinstance(data, dict):
        raise BadInput("not a JSON object")
    return data
