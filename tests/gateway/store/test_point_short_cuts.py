"""The short cuts for a stream that gains a few readings give what the long way gives, or nothing."""

import math
import struct
from array import array
from random import Random

import pytest

from asconlink_common.quantities import QUANTITIES
from asconlink_common.times import INSTANTS
from asconlink_gateway.store.blocks.fields import Fields
from asconlink_gateway.store.blocks.intake import OWN_COLUMNS, points_from
from asconlink_gateway.store.blocks.plain import plain_points
from asconlink_gateway.store.blocks.points import NO_POINTS, Points, stored_with


def points(times, names=("a", "Gewächshaus"), value=float):
    columns = {name: array("d", map(value, times)) for name in names}
    return Points(array("q", times), array("q", [2 * time for time in times]), columns)


def is_appended(old, new, most=5000):
    stored = old.to_bytes()
    short = stored_with(stored, new, most)
    assert short in (None, Points.from_bytes(stored).plus(new).to_bytes())
    return short is not None


@pytest.mark.parametrize("names", [(), ["a"], ["x" * 23, "y" * 24, "z" * 300], list(map(str, range(24)))])
def test_points_that_follow_are_appended_whatever_the_lengths(names):
    for old in 0, 1, 2, 3, 30, 31, 32:
        for new in 1, 2, 3, 33:
            assert is_appended(points(range(old), names), points(range(old, old + new), names))
    assert is_appended(NO_POINTS, points([5], names))


def test_it_leaves_what_is_late_too_much_or_of_other_columns():
    old = points([1, 2, 3])
    assert is_appended(old, points([4]), most=5)
    assert not is_appended(old, points([4]), most=4)
    assert not any(is_appended(old, points(times)) for times in ([], [2], [3], range(4, 3000)))
    assert not any(is_appended(old, points([4], names)) for names in ("a", "ab", "abc", ("Gewächshaus", "a")))
    assert not is_appended(NO_POINTS, points(range(100), map(str, range(100))))


def test_it_agrees_wherever_values_are_absent():
    rng = Random(0)

    def some(times):
        share = rng.choice([0, 0.2, 0.9])
        return points(times, value=lambda _: math.nan if rng.random() < share else 1.0)

    assert 50 < sum(is_appended(some(range(20)), some(range(20, 24))) for _ in range(300)) < 250


def test_it_takes_nothing_that_is_cut():
    stored = points([1, 2, 3]).to_bytes()
    assert not any(stored_with(stored[:size], points([4]), 100) for size in range(len(stored)))


def is_plain(kind, times, cells):
    row_ids, names, short_fields, long_fields = range(7, 7 + len(times)), OWN_COLUMNS[kind], Fields(), Fields()
    rows = zip(row_ids, times, *(cells.get(name, [math.nan] * len(times)) for name in names), strict=True)
    packed = bytearray(b"".join(struct.pack(f"2q{len(names)}d", *row) for row in rows))
    if short := plain_points(kind, packed, short_fields):
        assert short == points_from(kind, row_ids, times, cells, (), long_fields)
    assert short_fields == long_fields
    return bool(short)


@pytest.mark.parametrize("kind", OWN_COLUMNS)
def test_plain_rows_are_in_order_and_have_each_value_in_range_or_none(kind):
    usual = {name: [QUANTITIES[name].low, QUANTITIES[name].high] for name in OWN_COLUMNS[kind]}
    assert is_plain(kind, [5, 5], usual)
    assert is_plain(kind, [INSTANTS[0], INSTANTS[-1]], usual)
    assert not any(is_plain(kind, times, usual) for times in ([6, 5], [INSTANTS[0] - 1, 5], [5, INSTANTS[-1] + 1]))
    for name, (low, high) in usual.items():
        others = {other: values for other, values in usual.items() if other != name}
        assert is_plain(kind, [5, 6], others) == (name not in ("lat", "lon"))
        for odd in math.nan, math.nextafter(low, -math.inf), math.nextafter(high, math.inf):
            assert not is_plain(kind, [5, 6], usual | {name: [low, odd]})


def test_streams_that_were_stored_with_the_same_fields_do_not_share_them():
    stored = Fields({"a": "m"}).to_bytes()
    Fields.from_bytes(stored).admit("b", "")
    assert Fields.from_bytes(stored) == Fields({"a": "m"})
