"""A node's and a gateway's logic together, on a network and clocks of the test's own."""

import sqlite3
from contextlib import closing

import pytest

from asconlink_common.errors import BadInput
from asconlink_deploy.enrolment import enroll
from support import numbers
from support.world import World, location, numbered, weather

pytestmark = pytest.mark.both_stores


def test_a_healthy_link_sends_each_reading_in_96_bytes_and_spares_the_card(world):
    node = world.add_node()
    world.run(1)
    world.published.clear()
    log = node.state / "outbox.db-wal"
    written = log.read_bytes()
    for _ in range(8):
        node.sample(weather())
        world.run(1)
    assert [len(frame) for frame in world.sent(node.up)] == [96] * 8
    assert len(world.readings()) == 8
    assert log.read_bytes() == written


def test_a_backlog_travels_packed_with_the_newest_location_first(world):
    node = world.add_node()
    world.cut()
    for n in range(2000):
        node.sample(location(lat=n / 100))
        world.step(0.05)
    world.heal()
    world.published.clear()
    world.run(40)
    assert len(world.readings()) == 2000
    assert len(world.sent(node.up)) < 60
    assert [reading["lat"] for _, reading in world.gateway.store.arrivals(0)][:2] == [19.99, 0.0]


def test_loss_and_reordering_deliver_everything_once_and_look_like_no_replay(world):
    node, rng = world.add_node(), world.rng
    world.carry = lambda topic, frame: [] if rng.random() < 0.3 else [(rng.uniform(0, 1.5), frame)]
    for n in range(600):
        node.sample(numbered(n))
        world.run(0.2)
    world.heal()
    world.run(60)
    assert numbers(world.readings()) == list(range(600))
    assert len(node.core.outbox) == 0
    assert world.gateway.health().frames["replay"] == 0
    assert world.gateway.health().readings["custom", "duplicate"] > 0


def test_a_failed_commit_is_not_acknowledged(world, monkeypatch):
    def refuse(*_):
        raise sqlite3.OperationalError("database or disk is full")

    node = world.add_node()
    world.run(1)
    with monkeypatch.context() as patch:
        patch.setattr(world.gateway.store, "add_readings", refuse)
        node.sample(weather())
        world.run(20)
        assert (len(node.core.outbox), world.readings(), world.gateway.health().readings) == (1, [], {})
    world.run(20)
    assert (len(node.core.outbox), len(world.readings())) == (0, 1)


def test_frames_that_arrive_together_share_one_commit_and_one_ack_a_node(world):
    nodes = [world.add_node(f"pi-{n}") for n in range(5)]
    world.run(1)
    commits = world.gateway.intake.ledger.commits
    world.published.clear()
    for node in nodes:
        for n in range(100):
            node.sample(numbered(n))
    world.run(1)
    assert [(len(world.sent(node.up)), len(world.sent(node.down))) for node in nodes] == [(2, 1)] * 5
    assert world.gateway.intake.ledger.commits == commits + 1


@pytest.mark.parametrize("hint_arrives", [True, False])
def test_a_node_finds_a_restarted_gateway(world, hint_arrives):
    node = world.add_node()
    world.run(6)
    if not hint_arrives:
        world.cut()
    world.gateway.restart()
    world.heal()
    node.sample(weather())
    world.run(1.5 if hint_arrives else 4)
    assert len(world.readings()) == 1


def test_a_flood_of_hints_starts_one_handshake_in_five_seconds(world):
    world.add_node()
    for _ in range(600):
        world.inject("asconlink/gateway", b"")
        world.run(0.1)
    assert 8 <= world.gateway.intake.fleet.handshakes <= 13


@pytest.mark.sqlite_only  # an hour of commits to a server takes too long
def test_a_session_is_renewed_each_hour(world):
    node = world.add_node()
    world.run(2)
    first = node.core.client.session
    world.run(3500, tick=0.5)
    assert node.core.client.session is first
    world.run(110, tick=0.5)
    assert node.core.client.session not in (first, None)


def test_drops_are_reported_even_if_the_process_that_counted_them_died(world):
    world.cut()
    node = world.add_node(outbox_readings=10)
    for n in range(25):
        node.sample(numbered(n))
    world.run(2)
    world.heal()
    for _ in range(2):
        node.restart()
        world.run(3)
        assert world.gateway.health().totals["dropped"] == 15
    assert numbers(world.readings()) == list(range(15, 25))


def test_a_state_folder_keeps_its_readings_for_its_own_node(world):
    world.cut()
    node = world.add_node()
    node.sample(location())
    world.run(1)
    node.kill()
    with pytest.raises(BadInput, match="1 undelivered readings of the node pi"):
        world.add_node("other", state="pi")
    enroll(world.site, ["pi"], replace=True)
    world.heal()
    world.add_node()
    world.run(3)
    assert [reading["node"] for reading in world.readings()] == ["pi"]


def test_the_suite_none_carries_simulated_locations_and_refuses_real_ones(tmp_path):
    with closing(World(tmp_path, experiment=True)) as world:
        node = world.add_node(suite="none")
        node.sample(location(source="simulated-location", simulated=True))
        world.run(1)
        assert len(world.readings()) == 1
        world.published.clear()
        node.sample(location())
        with pytest.raises(BadInput, match="real location"):
            world.run(1)
        assert (world.sent(node.up), len(node.core.outbox)) == ([], 1)
