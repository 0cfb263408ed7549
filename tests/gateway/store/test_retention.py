import pytest

from asconlink_common.errors import BadInput
from asconlink_common.readings import Reading
from asconlink_gateway.store.retention import Retention
from asconlink_gateway.store.writer import Unsaved
from support import numbers
from support.world import numbered

pytestmark = pytest.mark.both_stores

DAY = 86_400


def deliver(world, node, readings):
    node.start()
    for reading in readings:
        node.sample(reading)
    while node.core.outbox:
        world.run(1)
    node.kill()


@pytest.fixture
def node(world):
    node = world.add_node()
    node.kill()
    return node


def retain(world, **limits):
    world.gateway.retention = Retention(**limits)
    world.gateway.restart()


def test_readings_are_kept_for_good_by_default(world, node):
    deliver(world, node, map(numbered, range(5)))
    world.run(3650 * DAY, tick=365 * DAY)
    assert len(world.readings()) == 5


def test_age_counts_from_arrival(world, node):
    retain(world, age=30 * DAY)
    deliver(world, node, map(numbered, range(12_000)))
    world.run(20 * DAY, tick=DAY)
    deliver(world, node, [Reading("custom", {"data": {"n": -1}}, "csv", time=0)])
    world.run(9 * DAY, tick=DAY)
    assert len(world.readings()) == 12_001
    world.run(2 * DAY, tick=DAY)
    world.run(1)
    assert numbers(world.readings()) == [-1]
    assert world.gateway.server.fleet.expired_readings == 12_000


def test_rows_that_a_wrong_clock_put_in_the_future_do_not_block_it(world, node, monkeypatch):
    retain(world, age=DAY)
    with monkeypatch.context() as patch:
        patch.setattr("support.world.EPOCH", 4_000_000_000_000)
        deliver(world, node, map(numbered, range(300)))
    deliver(world, node, [numbered(300)])
    world.run(2 * DAY, tick=DAY)
    assert numbers(world.readings()) == list(range(300))


def test_readings_that_came_while_the_clock_was_years_behind_are_not_expired_at_once(world, node):
    retain(world, age=30 * DAY)
    deliver(world, node, [numbered(0)])
    world.gateway.wall_clock_error = -730 * DAY * 1000
    deliver(world, node, [numbered(1)])
    world.gateway.wall_clock_error = 0
    world.run(DAY, tick=DAY / 2)
    assert numbers(world.readings()) == [0, 1]


@pytest.mark.sqlite_only
def test_size_keeps_the_newest_readings_and_shrinks_the_file(world, node):
    def padded(n):
        return Reading("custom", {"data": {"n": n, "pad": "x" * 500}}, "jsonl")

    deliver(world, node, map(padded, range(6000)))
    retain(world, size=1_000_000)
    for start in (6000, 8000):
        deliver(world, node, map(padded, range(start, start + 2000)))
        world.run(5)
    world.gateway.kill()
    kept = numbers(world.readings())
    assert kept == list(range(kept[0], 10_000))
    assert 800_000 < world.site.store_file.stat().st_size <= 1_000_000


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ('retention_age = "90d"', Retention(90 * DAY, None)),
        ('retention_size = "1.5GiB"', Retention(None, 3 * 2**29)),
        ('retention_size = "500 MB"', Retention(None, 500_000_000)),
        ("retention_age = 90", "has no unit"),
        ("retention_size = 10", "less than 1MB"),
        ('retention_size = "big"', "not a size"),
    ],
)
@pytest.mark.sqlite_only
def test_its_settings(world, line, outcome):
    with world.site.settings_file.open("a") as file:
        file.write(line)
    if isinstance(outcome, str):
        with pytest.raises(BadInput, match=outcome):
            world.site.settings()
    else:
        assert world.site.settings().retention == outcome


@pytest.mark.sqlite_only
def test_the_probe_for_room_really_writes_and_takes_none_from_the_readings(world, node):
    log = world.site.store_file.with_name("store.db-wal")
    retain(world, size=1_000_000)
    deliver(world, node, map(numbered, range(3000)))
    before, store = log.stat().st_size, world.gateway.store
    store.save(Unsaved({}, {}, {}), 0, heartbeat=0, padding=2**20)
    assert log.stat().st_size >= before + 2**20
    world.run(5)
    assert len(world.readings()) == 3000
