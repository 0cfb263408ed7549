from contextlib import closing

import cbor2
import pytest

from asconlink_common.protocol import messages, records
from asconlink_common.protocol.frames import parse_down
from asconlink_common.protocol.status import Status, encode_status
from asconlink_gateway.queries import Selection
from asconlink_gateway.rows import _form
from asconlink_gateway.storage import storage_of
from support.world import EPOCH

pytestmark = pytest.mark.both_stores

DAY = 86_400


@pytest.fixture
def node(world):
    node = world.add_node(status_interval=600)
    world.run(3)
    return node


def reading(record_id, source=0):
    return cbor2.dumps([0, record_id, EPOCH, 2, [0, source, None, {0: 2150}]])


def deliver(world, node, *encoded, plaintext=None):
    """Hand one frame to the gateway, and return whether it was acknowledged."""
    session = node.core.client.session
    sequence = session.next_sequence
    replies = world.gateway.intake.process([(node.up, session.seal(plaintext or messages.pack(encoded, padded=True)))])
    acks = [messages.decode_ack(messages.unpack(session.open(parse_down(frame, 16)))[0]) for _, frame in replies]
    return [ack.ranges for ack in acks] == [[range(sequence, sequence + 1)]]


def rows(world, table):
    with closing(storage_of(world.site).reader()) as store:
        return store._database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def history(world):
    with closing(storage_of(world.site).reader()) as store:
        return list(store.statuses(Selection()))


def test_a_record_id_is_stored_once_for_each_node(world, node):
    other = world.add_node("other")
    world.run(1)
    assert deliver(world, node, reading(2**64 - 1), reading(2**64 - 1), reading(0))
    assert deliver(world, other, reading(0))
    assert [(r["node"], r["id"]) for r in world.readings()] == [("pi", "f" * 16), ("pi", "0" * 16), ("other", "0" * 16)]
    assert world.gateway.health().readings == {("weather", "stored"): 2, ("weather", "duplicate"): 1}


def test_probes_are_acknowledged_without_the_disk(world, node):
    commits = world.gateway.intake.ledger.commits
    assert deliver(world, node, cbor2.dumps([messages.PROBE, b"ping"]))
    assert world.gateway.intake.ledger.commits == commits


def test_what_is_not_understood_waits_in_quarantine_for_an_upgrade(world, node, monkeypatch):
    _form.cache_clear()  # it may remember the upgrade from the run on the other store
    future_source = len(records.BUILT_IN_SOURCES)
    for _ in range(2):
        assert deliver(world, node, reading(1, future_source), reading(2))
        assert deliver(world, node, plaintext=b"not even CBOR")
    counts = world.gateway.health().readings
    assert (counts["weather", "quarantined"], counts["unknown", "quarantined"], rows(world, "quarantine")) == (2, 2, 2)

    monkeypatch.setattr("asconlink_gateway.rows.BUILT_IN_SOURCES", (*records.BUILT_IN_SOURCES, "lidar"))
    world.gateway.restart()
    assert [reading["source"] for reading in world.readings()] == ["csv", "lidar"]
    assert rows(world, "quarantine") == 1


def test_a_message_of_an_unknown_type_is_kept_before_it_is_acknowledged(world, node):
    assert deliver(world, node, cbor2.dumps([77, 1, EPOCH, 2, [0, 0, None, {0: 2150}]]), reading(2))
    world.gateway.restart()
    assert (rows(world, "quarantine"), len(world.readings())) == (1, 1)


@pytest.mark.parametrize("content", [[1, 0, None, {0: 109951 * 10**7, 1: 0}], [0, 0, None, {0: 2150, 1: 10_001}]])
def test_an_impossible_value_goes_to_quarantine(world, node, content):
    assert deliver(world, node, cbor2.dumps([0, 1, EPOCH, 2, content]))
    assert (rows(world, "quarantine"), world.readings()) == (1, [])


def test_the_quarantine_keeps_all_it_acknowledges_and_gives_it_up_in_steps(world, node, monkeypatch):
    _form.cache_clear()
    future_source = len(records.BUILT_IN_SOURCES)
    for start in range(0, 10_200, 60):
        assert deliver(world, node, *(reading(n, future_source) for n in range(start, start + 60)))
    assert deliver(world, node, reading(20_000))
    assert (rows(world, "quarantine"), rows(world, "readings")) == (10_200, 1)

    monkeypatch.setattr("asconlink_gateway.rows.BUILT_IN_SOURCES", (*records.BUILT_IN_SOURCES, "lidar"))
    world.gateway.restart()
    assert rows(world, "quarantine") == 9200
    world.run(1)
    assert (rows(world, "quarantine"), rows(world, "readings")) == (0, 10_201)
    _form.cache_clear()


@pytest.mark.sqlite_only
def test_the_cost_of_quarantine_does_not_grow_with_it(world, node):
    def steps_for(start):
        steps = []
        world.gateway.store.database.set_progress_handler(lambda: steps.append(1), 100)
        assert deliver(world, node, *(reading(n, source=99) for n in range(start, start + 60)))
        return len(steps)

    costs = [steps_for(start) for start in range(0, 3000, 60)]
    assert costs[-1] <= 2 * costs[0]


def test_totals_never_go_back_across_late_statuses_and_restarts(world, node):
    def cpu_after(process, counter, cpu_us):
        assert deliver(world, node, encode_status(Status(process, counter, cpu_us=cpu_us)))
        return world.gateway.health().totals["cpu_us"]

    assert [cpu_after(1, 1, 100), cpu_after(1, 3, 300), cpu_after(1, 2, 200)] == [100, 300, 300]
    assert [cpu_after(2, 1, 10), cpu_after(1, 4, 350)] == [310, 360]
    world.gateway.restart()
    world.run(10)
    assert cpu_after(2, 2, 30) == 380


def test_history_is_whole_for_seven_days_and_hourly_after_that(world, node):
    for _ in range(3 * 6):
        node.vitals = {"cpu_us": round(world.time) * 1000}
        world.run(5, tick=1)
        world.step(600)
    whole = history(world)
    assert len(whole) >= 18
    node.kill()
    world.run(7 * DAY - 4 * 3600, tick=3600)
    assert history(world) == whole
    world.run(DAY, tick=3600)
    firsts = list({row["time"][:13]: row for row in reversed(whole)}.values())[::-1]
    assert history(world) == firsts
    assert firsts[2]["cpu_s"] > 6
    assert firsts[2]["round_trips"] >= 12


@pytest.mark.sqlite_only
def test_commits_are_durable(world, node):
    """No test can cut the power, so this pins the settings that SQLite needs to survive it."""
    databases = [world.gateway.store, node.core.outbox._storage.file, world.gateway.keystore]
    query = "SELECT * FROM pragma_journal_mode, pragma_synchronous"
    assert [owner._database.execute(query).fetchone() for owner in databases] == [("wal", 2), ("wal", 2), ("delete", 3)]
