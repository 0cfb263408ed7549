"""Some readings of one stream as columns of numbers, and the bytes in which they are stored."""

import math
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import cbor2

from asconlink_gateway.store.blocks._loops import extent
from asconlink_gateway.store.blocks._points import appended
from asconlink_gateway.store.errors import GarbledBlock

Integers: TypeAlias = "array[int]"
Floats: TypeAlias = "array[float]"

_ABSENT = array("d", [math.nan])


class Points(NamedTuple):
    """In order of time, and then of row id. Where a reading lacks a field, that column has NaN."""

    times: Integers
    row_ids: Integers
    columns: dict[str, Floats]

    @property
    def oldest(self) -> int:
        """The lowest row id."""
        return extent(self.row_ids)[0]

    def part(self, start: int, end: int | None = None) -> "Points":
        columns = {field: column[start:end] for field, column in self.columns.items()}
        return Points(self.times[start:end], self.row_ids[start:end], columns)

    def between(self, since: int, until: int) -> "Points":
        return self.part(bisect_left(self.times, since), bisect_left(self.times, until))

    def where(self, keep: Callable[[int], bool]) -> "Points":
        """Those whose row id passes."""
        return self._picked([index for index, row_id in enumerate(self.row_ids) if keep(row_id)])

    def after(self, row_id: int) -> "Points":
        """Those with a higher one."""
        return self if self.oldest > row_id else self.where(row_id.__lt__)

    def plus(self, other: "Points") -> "Points":
        if not (self.times and other.times):
            return self if self.times else other
        mine, others = _ABSENT * len(self.times), _ABSENT * len(other.times)
        columns = {
            field: self.columns.get(field, mine) + other.columns.get(field, others)
            for field in self.columns | other.columns
        }
        joined = Points(self.times + other.times, self.row_ids + other.row_ids, columns)
        follows = (self.times[-1], self.row_ids[-1]) < (other.times[0], other.row_ids[0])
        return joined if follows else joined._sorted()

    def to_bytes(self) -> bytes:
        columns = {field: _packed(column) for field, column in self.columns.items()}
        return sealed([self.times.tobytes(), self.row_ids.tobytes(), columns])

    @classmethod
    def from_bytes(cls, stored: object) -> "Points":
        times, row_ids, columns = unsealed(stored)
        for field, raw in columns.items():
            columns[field] = array("d", raw if len(raw) == len(times) else zlib.decompress(raw))
        return cls(array("q", times), array("q", row_ids), columns)

    @classmethod
    def in_order(cls, times: Iterable[int], row_ids: Iterable[int], columns: dict[str, Floats]) -> "Points":
        """From readings in order of row id."""
        points = cls(array("q", times), array("q", row_ids), columns)
        return points if extent(points.times)[2] else points._sorted()

    def _sorted(self) -> "Points":
        keys = list(zip(self.times, self.row_ids, strict=True))
        return self._picked(sorted(range(len(keys)), key=keys.__getitem__))

    def _picked(self, indexes: list[int]) -> "Points":
        def pick(column: "array[Any]") -> "array[Any]":
            return array(column.typecode, map(column.__getitem__, indexes))

        return Points(pick(self.times), pick(self.row_ids), {field: pick(each) for field, each in self.columns.items()})


NO_POINTS = Points(array("q"), array("q"), {})


def absent(count: int) -> Floats:
    return _ABSENT * count


def sealed(value: object) -> bytes:
    """With a checksum, since a flipped bit would make a wrong answer that looks right."""
    return _with_checksum(cbor2.dumps(value))


def unsealed(stored: object) -> Any:
    return cbor2.loads(checked(stored)[4:])


def checked(stored: object) -> bytes:
    if type(stored) is not bytes or zlib.crc32(body := stored[4:]).to_bytes(4) != stored[:4] or not body:
        raise GarbledBlock
    return stored


def stored_with(stored: bytes, points: Points, most: int) -> bytes | None:
    """A short cut through `from_bytes`, `plus` and `to_bytes`, for bytes that were `checked`.

    None if they would hold `most` points or more, or if anything is unusual.
    """
    body = appended(stored, points, most)
    return body and _with_checksum(body)


def _with_checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4) + body


def _packed(column: Floats) -> bytes:
    """A script may use each of its keys only now and then. The length tells whether a column is compressed."""
    raw = column.tobytes()
    return min(raw, zlib.compress(raw, 1), key=len) if column and math.isnan(column[0] + column[-1]) else raw
