"""Spares the follower reading back what the gateway has just stored, which costs more than storing it did.

It only counts if the store's tail turns out to be exactly those readings. Otherwise the follower reads the tail, so
nothing depends on it.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from asconlink_gateway.store.blocks._loops import pack_rows
from asconlink_gateway.store.blocks.coverage import Coverage
from asconlink_gateway.store.blocks.fields import Fields
from asconlink_gateway.store.blocks.intake import OWN_COLUMNS, Intake, points_from
from asconlink_gateway.store.blocks.plain import plain_points
from asconlink_gateway.store.blocks.points import Points, absent
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS, Row

# Readings that are large enough to reach this cost little more for being read back.
_MOST_BYTES, _BYTES_PER_ROW = 40 << 20, 100
# Where a row has the values of each kind. A packed row has its row id, its time, and those.
_CELLS = {kind: (READING_COLUMNS.index(names[0]) if names else 0, len(names)) for kind, names in OWN_COLUMNS.items()}
_WIDTHS = {kind: 2 + len(names) for kind, names in OWN_COLUMNS.items()}


class Shortcut:
    def __init__(self, after: int, token: int) -> None:
        """`token` is that of the round which ends at the row id `after`."""
        self._after, self._token, self.last_row_id = after, token, after
        self._packed: defaultdict[tuple[str, str, str, object], bytearray] = defaultdict(bytearray)
        self._texts: list[str | None] = []  # of each row
        self._letters = 0

    @property
    def readings_per_stream(self) -> float:
        return len(self._texts) / (len(self._packed) or 1)

    def add(self, rows: Sequence[Row]) -> bool:
        """In the order in which they were inserted. After False, it is of no more use."""
        first, self.last_row_id = self.last_row_id + 1, self.last_row_id + len(rows)
        letters = pack_rows(self._packed, self._texts, list(rows), first, _CELLS)
        self._letters += letters or 0
        return letters is not None and self._letters + _BYTES_PER_ROW * len(self._texts) < _MOST_BYTES

    def is_the_tail(self, coverage: Coverage, last_row_id: int) -> bool:
        """It is not if another gateway has added to it, or if `erase` has ended the round."""
        return (coverage.tail_after, coverage.round, last_row_id) == (self._after, self._token, self.last_row_id)

    def intakes(self, most_streams: int, most_readings: int) -> Iterator[Intake]:
        """One for each step, which ends once it has so many. A stream that has more by itself takes several."""
        step: Intake = {}
        readings = 0
        for node, kind, source, sensor in list(self._packed):
            packed, row_size = self._packed.pop((node, kind, source, sensor)), 8 * _WIDTHS[kind]
            name = f"{node}\n{kind}\n{source}\n{'' if sensor is ABSENT else sensor}"
            for start in range(0, len(packed), most_readings * row_size):
                part = packed[start : start + most_readings * row_size]
                step[name], readings = partial(self._points, kind, part), readings + len(part) // row_size
                if len(step) >= most_streams or readings >= most_readings:
                    yield step
                    step, readings = {}, 0
        if step:
            yield step

    def _points(self, kind: str, packed: bytearray, fields: Fields) -> Points:
        if not self._letters and (points := plain_points(kind, packed, fields)):
            return points
        integers, floats, width = array("q", packed), array("d", packed), _WIDTHS[kind]
        row_ids, nothing = integers[0::width], absent(len(floats) // width).tobytes()
        present = {
            name: column
            for cell, name in enumerate(OWN_COLUMNS[kind], 2)
            if (column := floats[cell::width]).tobytes() != nothing
        }
        first, all_texts = self._after + 1, self._texts
        texts = [all_texts[row_id - first] for row_id in row_ids] if self._letters else []
        return points_from(kind, row_ids, integers[1::width], present, texts if any(texts) else (), fields)
