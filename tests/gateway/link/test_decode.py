"""The short cut in C gives the rows that Python gives, or leaves the plaintext to it."""

import gc
import math
import sys
from collections import Counter
from itertools import combinations

import cbor2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from asconlink_common.protocol import messages, pieces
from asconlink_gateway.link.decode import decode_row, fast_decode
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS
from asconlink_gateway.store.selection import Selection
from asconlink_gateway.store.sqlite import inserts
from support.records import pieces_agree, rows_agree
from support.world import EPOCH


def near(*edges):
    return st.sampled_from([sign * edge + step for edge in edges for sign in (1, -1) for step in (-1, 0, 1)])


def plaintext_of(*found):
    return messages.pack([cbor2.dumps(message) for message in found], padded=True)


def usual(record_id=1, kind=0):
    return [0, record_id, EPOCH, 0, [kind, "roof", "28-0001", {0: -2150, 1: 1}]]


odd = st.sampled_from([None, True, 1.0, b"a", [], {}, "", "é", "two\nlines", "x" * 65, "{}", -1, 2**64 - 1, 2**64])
measured = st.tuples(
    st.just(0),
    st.integers(0, 2**64 - 1),
    st.none() | st.integers(-(2**45) + 1, 2**45 - 1) | near(EPOCH),
    st.integers(0, 3),
    st.tuples(
        st.integers(0, 1),
        st.integers(0, 10) | st.just("Dach, süd"),
        st.none() | st.just("28-0001"),
        st.fixed_dictionaries({0: near(23, 255, 9499), 1: st.integers(0, 10_000)}, optional={5: st.integers(0, 9)}),
    ),
)
doubtful = st.tuples(
    st.integers(0, 1),
    st.integers(0, 9) | odd,
    near(2**45, 2**63) | odd,
    st.integers(0, 4) | odd,
    st.tuples(
        st.integers(0, 3) | odd,
        st.integers(0, 12) | odd,
        st.none() | odd,
        st.dictionaries(st.integers(-1, 9) | st.just(64), near(0, 9500, 9 * 10**8, 2**40, 2**63) | odd, max_size=3)
        | odd,
    ),
)


@given(st.lists(measured, min_size=1, max_size=30))
def test_weather_and_locations_take_the_short_cut(found):
    assert rows_agree(plaintext_of(*found))


@settings(max_examples=1000)
@given(measured, doubtful, st.integers(0, 7))
@example(usual(), [0, 1, EPOCH, 0, [1, 0, None, {0: 1}]], 7)  # a location without its longitude
def test_one_doubtful_part_never_gives_another_row(good, bad, part):
    parts = [*good[:4], *good[4]]
    parts[part] = [*bad[:4], *bad[4]][part]
    rows_agree(plaintext_of(usual(), [*parts[:4], parts[4:]]))


def test_no_changed_byte_and_no_cut_gives_another_row():
    plaintext = plaintext_of(usual(2**40), usual(kind=1))
    cuts = [plaintext[:size] for size in range(len(plaintext))]
    changes = [cut + bytes([byte]) + plaintext[len(cut) + 1 :] for cut in cuts for byte in range(256)]
    taken = Counter(map(rows_agree, cuts + changes))
    assert taken[True] > 1000 and taken[False] > 1000


@pytest.mark.parametrize("size", [2000, 40_000])  # the larger one's pieces have a digest
def test_pieces_take_the_short_cut(size):
    assert all(map(pieces_agree, pieces.plaintexts([cbor2.dumps(bytes(size))])))


@pytest.mark.parametrize("digest", [[], [b"digest"]])
def test_no_changed_byte_and_no_cut_gives_another_piece(digest):
    plaintext = plaintext_of([messages.PIECE, 30, 31, b"part\x80\0", *digest])
    cuts = [plaintext[:size] for size in range(len(plaintext))]
    changes = [cut + bytes([byte]) + plaintext[len(cut) + 1 :] for cut in cuts for byte in range(256)]
    taken = Counter(map(pieces_agree, cuts + changes))
    assert taken[True] > 1000 and taken[False] > 1000


def test_messages_of_more_topics_than_it_remembers_keep_their_own():
    topics = [f"room/{number * number % 23}" + "/long" * (number % 20) for number in range(100)]
    assert rows_agree(plaintext_of(*([0, 1, 2, 0, [3, 0, None, [topic, b"1", False]]] for topic in topics * 2)))


@pytest.mark.parametrize(
    "last",
    [
        usual(),
        *([0, 1, 2, 0, content] for content in ([0, "a\n", None, {0: 1}], [1, 0, None, {0: 1}])),
        *([0, 1, 2, 0, [0, 0, "é", {8: 1}, [["é", "°"], value]]] for value in (1, "x")),
        *([0, 1, 2, 0, [2, 0, None, text]] for text in ('{"a":1e+16}', '{"a":1e16}')),
        *([0, 1, 2, 0, [3, 0, "a", ["é" * 40, payload, False]]] for payload in (b"\xff", "é".encode())),
    ],
)
def test_it_leaks_nothing_whether_it_succeeds_or_gives_up(last):
    plaintext, node = plaintext_of(usual(2**40), last), "".join(["pi", "-1"])

    def held_after(calls):
        for _ in range(calls):
            fast_decode(node, plaintext, EPOCH)
        gc.collect()
        return sys.getallocatedblocks(), sys.getrefcount(node), sys.getrefcount(None)

    before, after = held_after(100), held_after(10_000)
    assert all(abs(more - less) < 1000 for less, more in zip(before, after, strict=True))


@pytest.mark.both_stores
@pytest.mark.parametrize("count", [1, 7, 8, 9, 63, 64, 65, 64 + 8, 2 * 64 + 3 * 8 + 5])
def test_a_batch_of_any_size_is_stored_in_order_and_counted(world, count):
    store = world.gateway.store.backend
    rows = [decode_row(f"pi-{n % 2}", usual(n, kind=n // 2 % 2), EPOCH) for n in range(count)]
    with store.transaction():
        assert store.insert_readings(rows[::3]) == Counter((row[0], row[2]) for row in rows[::3])
        assert store.insert_readings(rows + rows[-1:]) == Counter((row[0], row[2]) for row in rows if row[1] % 3)
        assert store.insert_readings(rows) == {}
    stored = list(world.gateway.store.reader.readings(Selection()))
    assert [int(reading["id"], 16) for reading in stored] == sorted(range(count), key=lambda n: n % 3 > 0)
    assert all(None not in reading.values() and len(reading) == 10 for reading in stored)


@pytest.mark.parametrize("usual_after", [0, math.inf])
@pytest.mark.parametrize("odd_one", [0, 63, 64, 127, 128])
def test_a_cell_that_only_one_row_of_a_large_batch_has_is_stored(world, monkeypatch, odd_one, usual_after):
    monkeypatch.setattr(inserts, "_USUAL_AFTER", usual_after)
    rows = [decode_row("pi", usual(n), EPOCH) for n in range(130)]
    rows[odd_one] = decode_row("pi", [0, odd_one, None, 3, [2, "tank", None, "{}"]], EPOCH)
    with (store := world.gateway.store.backend).transaction():
        store.insert_readings(rows)
    stored = world.gateway.sql(f"SELECT {', '.join(READING_COLUMNS)} FROM readings ORDER BY place")
    assert stored == [tuple(None if cell is ABSENT else cell for cell in row) for row in rows]


def test_a_layout_that_keeps_coming_gets_its_own_statement_however_many_came_before():
    row = decode_row("pi", usual(), EPOCH)
    for filled in combinations(range(len(row)), 2):
        list(inserts.inserts([tuple(1 if column in filled else ABSENT for column in range(len(row)))] * 64))
    sizes = [len(cells) for _, cells in inserts.inserts([decode_row("pi", usual(n), EPOCH) for n in range(640)])]
    assert sizes[-1] < 64 * len(row) / 4
    assert len(inserts._uses) < 100


def test_a_large_batch_of_one_reading_stores_it_once(world, monkeypatch):
    monkeypatch.setattr(inserts, "_USUAL_AFTER", 0)
    with (store := world.gateway.store.backend).transaction():
        assert store.insert_readings([decode_row("pi", usual(), EPOCH)] * 64).total() == 1
