from itertools import chain, count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asconlink_gateway.link.read_ahead import read_ahead

FULL = 2000


def frames(*sizes, nodes=100):
    """A frame of each size from each node in turn, as a broker passes them on."""
    return [(f"pi-{node}", turn.to_bytes(2) + bytes(size)) for turn, size in enumerate(sizes) for node in range(nodes)]


def reader(reads):
    return lambda: reads.pop(0) if reads else []


@pytest.mark.parametrize("few", [[], frames(96), frames(FULL, nodes=10)])
def test_a_quiet_link_is_read_once_and_keeps_its_order(few):
    assert read_ahead(few, lambda: pytest.fail("it read on")) == [few]


def test_backlogs_are_taken_node_by_node_after_a_live_reading():
    backlogs, live = frames(*[FULL] * 8), ("live", bytes(96))
    portions = read_ahead(backlogs[:200], reader([backlogs[200:500], [*backlogs[500:], live]]))
    assert portions[0][0] == live
    assert len(portions) == 4 and all(len({topic for topic, _ in portion}) <= 28 for portion in portions)


@pytest.mark.parametrize(("size", "most_reads"), [(96, 3), (FULL, 2), (300_000, 0)])
def test_it_stops_reading_a_flood(size, most_reads):
    reads, flood = count(), frames(size, nodes=500)
    portions = read_ahead(flood, lambda: next(reads) * [] or flood)
    assert next(reads) == most_reads
    assert all(len(portion) <= 500 and (len(portion) - 1) * size < 400 << 10 for portion in portions)


@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([0, 96, 90_000])), max_size=9), min_size=1))
def test_each_frame_that_is_read_is_passed_on_once_and_in_its_nodes_order(shapes):
    numbers = count()
    reads = [[(topic, next(numbers).to_bytes(2) + bytes(size)) for topic, size in shape] for shape in shapes]
    unread = reads[1:]
    passed_on = list(chain(*read_ahead(reads[0], reader(unread))))
    read = list(chain(*reads[: len(reads) - len(unread)]))
    assert sorted(passed_on, key=lambda frame: frame[0]) == sorted(read, key=lambda frame: frame[0])
