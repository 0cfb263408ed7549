import gc
import threading
from dataclasses import replace
from unittest.mock import Mock

import pytest

from asconlink_common.address import Address
from asconlink_common.protocol.frames import WELCOME, parse_down
from asconlink_common.protocol.handshake import Initiator
from asconlink_deploy.site.enrolment import enroll, revoke
from asconlink_gateway import service
from asconlink_gateway.link import hello_queue
from asconlink_gateway.link.indexer import Indexer
from asconlink_gateway.link.pacer import Pacer
from asconlink_gateway.store.errors import StoreError
from support.world import weather


def answer(world):
    return world.gateway.server.answer_waiting_hellos()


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


@pytest.mark.parametrize(
    ("withdraw", "outcome"), [(revoke, "revoked"), (lambda site, names: enroll(site, names, replace=True), "bad_tag")]
)
def test_a_secret_that_is_withdrawn_while_its_hello_waits_gets_no_session(world, node, withdraw, outcome):
    ask(world, node, 1)
    node.kill()
    withdraw(world.site, ["pi"])
    world.run(0.5)
    assert (answer(world), world.gateway.server.admission.sessions()) == ([], [])
    assert (world.gateway.server.fleet.handshakes, world.gateway.health().rejected) == (1, {outcome: 1})


def test_no_hello_is_answered_while_the_keystore_cannot_be_read(world, node, monkeypatch):
    ask(world, node, 1)
    monkeypatch.setattr(world.gateway.server._assignment, "refresh", Mock(side_effect=StoreError("it is locked")))
    world.run(0.3)
    assert (answer(world), len(world.gateway.server.admission.hellos)) == ([], 0)


def test_a_welcome_that_has_waited_follows_the_acks_of_its_node(world, node):
    server = world.gateway.server
    server.pacer = Pacer(0.4)
    node.sample(weather(1))
    world.run(0.1)
    ask(world, node, 1)
    node.sample(weather(2))
    assert server.process([(node.up, frame) for frame in node.core.client.poll(node.now())]) == []
    assert [frame.startswith(WELCOME) for _, frame in answer(world)] == [False, True]
    assert len(world.readings()) == 2


def test_a_renewal_in_each_busy_turn_does_not_keep_the_indexer_from_its_work(world, node, monkeypatch):
    stop, numbers, step = threading.Event(), iter(range(1, 6)), Mock()

    def poll(_):
        if (number := next(numbers)) == 5:
            stop.set()
        hello = Initiator(node.bundle.route, node.bundle.secret, number.to_bytes(4)).hello.encode()
        return [(node.up, b"x")] * hello_queue.AT_ONCE + [(node.up, hello)]

    world.gateway.kill()
    monkeypatch.setattr(service, "Connection", Mock(return_value=Mock(poll=poll)))
    monkeypatch.setattr(service, "_TIME_TO_RETURN", 0)
    monkeypatch.setattr(Indexer, "step", step)
    monkeypatch.setattr(gc, "set_threshold", Mock())
    service.run_gateway(world.site, replace(world.site.settings(), http=Address("127.0.0.1", 0)), stop)
    assert step.call_count == 5
