"""Frames wait for each other, and nothing that must be quick waits with them."""

import cbor2
import pytest

from asconlink_common.protocol import messages
from asconlink_common.protocol.frames import WELCOME, parse_down
from asconlink_common.protocol.topics import Route
from asconlink_deploy.site.enrolment import revoke
from asconlink_gateway.link.admission import Opened
from asconlink_gateway.link.pacer import Pacer
from asconlink_gateway.link.peer import Link
from support import refusal
from support.world import EPOCH, numbered


@pytest.fixture
def node(world):
    """Its gateway commits each half second, and has just done so."""
    node = world.add_node(status_interval=600)
    world.run(3)
    world.gateway.server.pacer = Pacer(0.5)
    assert len(hand(world, node, reading(0))) == 1
    return node


def reading(record_id):
    return cbor2.dumps([0, record_id, EPOCH + record_id, 2, [0, 0, None, {0: 2150}]])


def hand(world, node, *encoded):
    return world.gateway.server.process([(node.up, node.core.client.session.seal(messages.pack(encoded, padded=True)))])


def later(world, seconds):
    world.time += seconds
    return world.gateway.server.process([])


def ack(node, replies):
    ((_, frame),) = replies
    return messages.decode_ack(messages.unpack(node.core.client.session.open(parse_down(frame, 16)))[0])


def test_frames_share_one_commit_and_no_ack_comes_before_it(world, node):
    first, commits = node.core.client.session.next_sequence, world.gateway.server.committer.commits
    assert hand(world, node, reading(1)) == later(world, 0.2) == []
    assert hand(world, node, reading(2)) == later(world, 0.29) == []
    assert len(world.readings()) == 1
    answer = ack(node, later(world, 0.02))
    assert (answer.ranges, answer.held_us) == ([range(first, first + 2)], 410_000)  # the mean of 0.51 and 0.31 s
    assert (len(world.readings()), world.gateway.server.committer.commits) == (3, commits + 1)


def test_a_frame_after_a_quiet_spell_does_not_wait(world, node):
    later(world, 0.51)
    assert ack(node, hand(world, node, reading(1))).held_us == 0


def test_a_probe_passes_the_frames_that_wait(world, node):
    hand(world, node, reading(1))
    probe = node.core.client.session.next_sequence
    assert ack(node, hand(world, node, messages.encode_probe(b"ping"))).ranges == [range(probe, probe + 1)]
    assert len(world.readings()) == 1


def test_a_probe_does_not_hide_how_long_a_frame_has_waited(world, node):
    hand(world, node, reading(1))
    later(world, 0.4)
    assert ack(node, hand(world, node, messages.encode_probe(b"ping"))).held_us == 0
    assert ack(node, later(world, 0.11)).held_us == 510_000


def test_a_backlog_does_not_wait(world, node):
    assert hand(world, node, *map(reading, range(1, 31))) == []
    assert len(ack(node, hand(world, node, *map(reading, range(31, 61)))).ranges[0]) == 2


def test_a_full_batch_does_not_wait():
    pacer, frame = Pacer(0.5), opened("pi")
    pacer.add([frame])
    pacer.release(0)
    pacer.add([frame] * 2999)
    assert pacer.release(0) == []
    pacer.add([frame])
    assert len(pacer.release(0)) == 3000


def test_a_hello_is_answered_at_once_and_after_the_acks_of_its_own_node(world, node):
    hello = world.sent(node.up)[0]
    for peer in world.gateway.server.admission._peers.values():
        peer.hellos = b""
    hand(world, node, reading(1))
    replies = world.gateway.server.process([(node.up, hello)])
    assert [frame[:1] == WELCOME for _, frame in replies] == [False, True]
    assert len(world.readings()) == 2


def test_a_revocation_beats_the_frames_that_wait(world, node):
    hand(world, node, reading(1))
    revoke(world.site, ["pi"])
    assert later(world, 0.5) == []
    assert len(world.readings()) == 1


def test_at_the_longest_interval_no_node_sends_anything_twice(world, node):
    node.restart()
    world.run(3)
    for n in range(100):
        node.sample(numbered(n))
        world.run(0.1, tick=0.01)
    world.run(1)
    assert not node.core.outbox
    assert len(world.readings()) == 101
    assert {outcome for (_, outcome), count in world.gateway.health().readings.items() if count} == {"stored"}


@pytest.mark.parametrize(
    ("count", "wait", "rest"),
    [(1, 0, 0), (6, 0.005, 0), (51, 0.05, 0.01), (201, 0.2, 0.04), (701, 0.3, 0.05), (2000, 0.4, 0.05)],
)
def test_the_interval_follows_the_number_of_nodes_that_talk(count, wait, rest):
    pacer, frames = Pacer(None), [opened(f"pi-{n}") for n in range(count)]
    pacer.add(frames)
    assert pacer.release(10) == frames
    pacer.add(frames[:1])
    assert (pacer.due, pacer.rest) == pytest.approx((10 + wait, rest))
    assert pacer.release(13) == frames[:1]
    pacer.add(frames[:1])
    assert (pacer.due, pacer.rest) == (13, 0)


def opened(name):
    return Opened(Link(Route("asconlink", name), None, b"", 0, 0, 0), 0, b"", 0)


@pytest.mark.parametrize(
    ("lines", "interval"),
    [("", None), ("sd_card = true", 0.5), ('sd_card = true\ncommit_interval = "250ms"', 0.25)],
)
def test_the_settings_choose_the_interval(world, lines, interval):
    world.site.settings_file.write_text(f"{world.site.settings_file.read_text()}\n{lines}\n")
    assert world.site.settings().fixed_commit_interval == interval


def test_an_interval_that_nodes_would_not_wait_for_is_refused(world):
    assert "longer than nodes wait" in refusal("gateway", world.site.folder, env={"ASCONLINK_COMMIT_INTERVAL": "1s"})


def test_an_interval_of_zero_gets_a_hint_that_would_be_accepted(world):
    assert 'from "1ms" to "500ms"' in refusal("gateway", world.site.folder, env={"ASCONLINK_COMMIT_INTERVAL": "0"})
