"""The C loops of the blocks give what the same loops in Python give."""

import math
import struct
from array import array
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asconlink_gateway.store.blocks._loops import cells_to_bind, extent, figures, pack_rows
from asconlink_gateway.store.grouping import grouped
from asconlink_gateway.store.rows import ABSENT, ID, READING_COLUMNS, VALUES

INTEGERS = st.integers(-(2**63), 2**63 - 1)
NUMBERS = st.floats(-1e300, 1e300) | st.sampled_from([math.nan, 0.0, 1.0])


@given(st.lists(NUMBERS), st.integers(0, 9), st.integers(0, 99))
def test_figures(values, start, end):
    present = {at: value for at, value in enumerate(values) if start <= at < end and not math.isnan(value)}
    found = figures(array("d", values), start, end)
    assert found[0] == len(present)
    if present:
        total = 0.0
        for value in present.values():
            total += value
        low_at, high_at = min(present, key=present.get), max(present, key=present.get)
        assert found[1:] == (values[low_at], values[high_at], total, low_at, high_at, min(present), max(present))


@given(st.lists(INTEGERS) | st.lists(INTEGERS).map(sorted))
def test_extent(values):
    expected = min(values, default=2**63 - 1), max(values, default=-(2**63)), values == sorted(values)
    assert extent(array("q", values)) == expected


CELLS = {"weather": (VALUES, 8), "location": (VALUES + 8, 6), "custom": (0, 0)}


def a_row(node="a", kind="weather", time=1, values=(1.0,) * 14, texts=(ABSENT, ABSENT)):
    named = {"node": node, "kind": kind, "time": time, "received": 7, "source": "roof", "sensor": "s"}
    return *map(named.get, READING_COLUMNS[:VALUES]), *values, *texts


LONG = "x" * 40_000
TEXT_OF = {(ABSENT, ABSENT): None, ("{}", ABSENT): "{}", (ABSENT, "é"): "é", (LONG, ABSENT): None, (ABSENT, LONG): LONG}
ROWS = st.builds(
    a_row,
    st.sampled_from("abc"),
    st.sampled_from(list(CELLS)),
    INTEGERS | st.just(ABSENT),
    st.tuples(*[NUMBERS] * 14),
    st.sampled_from(list(TEXT_OF)),
)


@given(st.lists(ROWS), st.integers(1, 2**62))
def test_pack_rows(rows, first_row_id):
    expected, packed, texts = defaultdict(bytearray), defaultdict(bytearray), []
    for row_id, row in enumerate(rows, first_row_id):
        node, _, kind, time, received, *_ = row
        (first, count), at = CELLS[kind], received if time is ABSENT else time
        expected[node, kind, "roof", "s"] += struct.pack(f"=2q{count}d", row_id, at, *row[first : first + count])
    assert pack_rows(packed, texts, rows, first_row_id, CELLS) == sum(map(len, filter(None, texts)))
    assert packed == expected
    assert texts == [TEXT_OF[tuple(row[-2:])] for row in rows]


@pytest.mark.parametrize("row", [a_row(time=2**63), a_row(kind="other"), a_row(values=[1] * 14), (), list(a_row())])
def test_pack_rows_stops_at_a_row_that_no_gateway_makes(row):
    assert pack_rows(defaultdict(bytearray), [], [row], 1, CELLS) is None


def tables(*cells):
    return st.lists(st.tuples(*[st.sampled_from(cells)] * 10), min_size=1, max_size=8)


@given(tables(ABSENT, "a", 1), st.data())
def test_cells_to_bind(rows, data):
    start = data.draw(st.integers(0, len(rows) - 1))
    some = rows[start : start + data.draw(st.integers(1, len(rows) - start))]
    varying = bytes(at for at in range(10) if at == ID or any(row[at] is not some[0][at] for row in some))
    constant = bytes(at for at in range(10) if at not in varying and some[0][at] is not ABSENT)
    cells = (*(some[0][at] for at in constant), *(row[at] for row in some for at in varying))
    assert cells_to_bind(rows, start, len(some), ABSENT) == ((constant, varying), cells)


@pytest.mark.parametrize(
    ("rows", "size"), [([a_row()], 2), ([a_row()] * 65, 65), ([a_row(), a_row()[1:]], 2), ([list(a_row())], 1)]
)
def test_cells_to_bind_refuses_what_fits_no_statement(rows, size):
    with pytest.raises((IndexError, ValueError)):
        cells_to_bind(rows, 0, size, ABSENT)


@given(tables(ABSENT, "pi-1", "-".join(["pi", "1"]), 1), st.lists(st.integers(0, 9), max_size=4))
def test_grouped(rows, columns):
    expected = defaultdict(list)
    for row in rows:
        expected[tuple(row[at] for at in columns)].append(row)
    assert grouped(rows, *columns) == expected


def test_more_groups_than_it_remembers_stay_apart():
    rows = [a_row(node=f"pi-{number}") for number in range(1000)]
    assert grouped(rows * 2, 0) == {row[:1]: [row, row] for row in rows}
