import pytest

from asconlink_common.protocol.frames import WELCOME, parse_down
from asconlink_common.protocol.handshake import Initiator
from asconlink_deploy.site.enrolment import enroll, revoke
from asconlink_gateway.link import hello_queue
from support.world import weather


def answer(world):
    return world.gateway.server.admission.answer_waiting_hellos(world.now(), world.utc())


@pytest.fixture
def node(world):
    """Its gateway is busy."""
    node = world.add_node()
    world.run(1)
    world.gateway.server.admission.hellos.expect(hello_queue.AT_ONCE + 1)
    return node


def ask(world, node, number, secret=None):
    initiator = Initiator(node.bundle.route, secret or node.bundle.secret, number.to_bytes(4))
    replies = world.gateway.server.process([(node.up, initiator.hello.encode())])
    assert not any(frame.startswith(WELCOME) for _, frame in replies)
    return initiator


def test_a_gateway_that_is_slower_than_the_nodes_patience_answers_each_once(world, monkeypatch):
    monkeypatch.setattr(hello_queue, "AT_ONCE", 1)
    nodes = [world.add_node(f"pi-{number}") for number in range(8)]
    world.run(6)
    world.gateway.restart()
    world.gateway.server.admission.hellos.expect(len(nodes))
    world.published.clear()
    for node in nodes:
        node.sample(weather())
    for served in range(len(nodes)):
        world.run(1.5)
        assert len(world.readings()) == served
        ((topic, welcome),) = answer(world)
        world.publish(topic, welcome)
    world.run(0.5)
    assert (len(world.readings()), answer(world), world.gateway.server.fleet.handshakes) == (8, [], 8)
    assert sum(world.gateway.health(node.bundle.node).frames["rate_limited"] for node in nodes) > 8


def test_only_a_new_and_authentic_hello_takes_the_place_of_one_that_waits(world, node):
    first, latest = ask(world, node, 1), ask(world, node, 2)
    ask(world, node, 3, secret=bytes(32))
    world.gateway.server.process([(node.up, first.hello.encode()), (node.up, latest.hello.encode())])
    ((topic, welcome),) = answer(world)
    session, _ = latest.finish(parse_down(welcome, 0))
    assert (topic, session.handle) == (node.down, world.gateway.server.admission.sessions()[-1].session.handle)
    assert world.gateway.health().rejected == {"rate_limited": 1, "bad_tag": 1, "replay": 2}


def test_readings_pass_the_queue_and_hellos_do_not(world, node):
    ask(world, node, 1)
    world.gateway.server.admission.hellos.expect(1)
    late = world.add_node("late")
    node.sample(weather())
    world.run(1)
    assert (len(world.readings()), late.core.client.session) == (1, None)
    assert [topic for topic, _ in answer(world)] == [node.down, late.down]
    world.run(2)
    assert late.core.client.session


@pytest.mark.parametrize("withdraw", [revoke, lambda site, names: enroll(site, names, replace=True)])
def test_a_secret_that_is_withdrawn_while_its_hello_waits_gets_no_session(world, node, withdraw):
    ask(world, node, 1)
    node.kill()
    withdraw(world.site, ["pi"])
    world.run(0.5)
    assert (answer(world), world.gateway.server.admission.sessions()) == ([], [])
