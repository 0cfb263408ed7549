import math
import sqlite3
from contextlib import closing

import pytest

from asconlink_node.outbox import Entry, Outbox, Stamp
from asconlink_node.outbox.file import OutboxFile


def entry(n, expendable=True, location=False):
    return Entry(n, b"content %08d" % n, Stamp("gateway", n), expendable, location, location)


def ids(entries):
    return [found.record_id for found in entries.values()]


def everything(outbox):
    lent = {}
    while more := outbox.lend(7):
        lent |= more
    return lent


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.db"


@pytest.fixture
def full_disk(monkeypatch):
    def refuse(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(OutboxFile, "commit", refuse)
        yield patch


def filled(path, entries, **options):
    outbox = Outbox(path, **options)
    for one in entries:
        outbox.add(one, 0)
    outbox.flush(0)
    return outbox


def test_a_reading_acknowledged_in_time_is_never_written(path):
    with closing(Outbox(path)) as outbox:
        outbox.add(entry(1), sampled_at=100)
        assert 100 < outbox.flush_due < 101
        outbox.acknowledge(outbox.lend(10), 100.1)
        assert (len(outbox), outbox.flush_due) == (0, math.inf)


def test_only_an_ack_removes_a_reading(path):
    with closing(filled(path, map(entry, range(5)))) as outbox:
        outbox.add(entry(5), 1)
        row_ids = list(outbox.lend(10))
        outbox.acknowledge([row_ids[1], row_ids[1], row_ids[3], 999], 1)
        outbox.flush(1)
    with closing(Outbox(path)) as outbox:
        assert list(everything(outbox).values()) == [entry(n) for n in (0, 2, 4, 5)]


def test_a_full_outbox_drops_the_oldest_sensor_readings_and_counts_them(path):
    with closing(filled(path, [entry(n, expendable=n >= 3) for n in range(8)], capacity=8)) as outbox:
        lent = outbox.lend(4)
        for n in range(8, 11):
            outbox.add(entry(n), 1)
            outbox.flush(1)
        assert ids(lent | everything(outbox)) == [0, 1, 2, 3, 7, 8, 9, 10]
    with closing(Outbox(path)) as outbox:
        assert (len(outbox), outbox.metadata.dropped) == (8, 3)


def test_files_may_fill_half_and_pipes_three_quarters(path):
    with closing(filled(path, map(entry, range(3)), capacity=12)) as outbox:
        assert (outbox.room_for("file"), outbox.room_for("pipe")) == (3, 6)


def test_the_newest_location_jumps_the_queue_once_also_after_a_restart(path):
    filled(path, [entry(n, location=n in (2, 4)) for n in range(6)]).close()
    with closing(Outbox(path)) as outbox:
        newest = outbox.lend_newest_location()
        assert (ids(newest), outbox.lend_newest_location()) == ([4], {})
        outbox.acknowledge(newest, 0)
        assert ids(everything(outbox)) == [0, 1, 2, 3, 5]


def test_on_a_full_disk_readings_wait_in_memory_within_a_bound(path, full_disk):
    with closing(filled(path, map(entry, range(20_005)))) as outbox:
        assert (outbox.failing, len(outbox), outbox.metadata.dropped, outbox.room_for("pipe")) == (True, 20_000, 5, 0)
        assert outbox.flush_due == 1
        assert ids(outbox.lend(2)) == [5, 6]
        full_disk.undo()
        outbox.flush(1)
        assert not outbox.failing
    with closing(Outbox(path)) as outbox:
        assert len(outbox) == 20_000


def test_a_garbled_row_is_dropped_alone(path):
    filled(path, map(entry, range(3))).close()
    path.write_bytes(path.read_bytes().replace(b"content 00000001", b"content 0000000X"))
    with closing(Outbox(path)) as outbox:
        assert (ids(everything(outbox)), outbox.metadata.dropped, len(outbox)) == ([0, 2], 1, 2)


def test_a_place_is_settled_whatever_was_queued_after_it(path):
    with closing(filled(path, [entry(0), entry(1, location=True)])) as outbox:
        row_id = outbox.last_row_id
        outbox.acknowledge(outbox.lend_newest_location(), 0)
        assert not outbox.is_settled_up_to(row_id)
        first = outbox.lend(5)
        outbox.add(entry(2), 0)
        assert not outbox.is_settled_up_to(row_id)
        outbox.acknowledge(first, 0)
        assert (outbox.is_settled_up_to(row_id), outbox.is_settled_up_to(outbox.last_row_id)) == (True, False)
