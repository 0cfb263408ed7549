"""Long sessions, endless restarts, restored cards and an overloaded gateway."""

import shutil
from collections import Counter, deque

from asconlink_common.protocol import messages
from asconlink_common.protocol.frames import parse_down
from asconlink_common.protocol.handshake import Initiator
from support import numbers
from support.world import numbered, weather

PROBE = messages.pack([b"\x82\x02\x40"], padded=False)


def test_a_session_passes_65536_frames(world):
    node = world.add_node()
    world.run(2)
    session = node.core.client.session
    frames = [(node.up, session.seal(PROBE)) for _ in range(70_000)]
    for at in range(0, len(frames), 1000):
        world.gateway.turn(frames[at : at + 1000])
    node.sample(weather())
    world.run(1)
    assert (node.core.client.session, len(world.readings())) == (session, 1)
    assert world.gateway.health().frames.keys() == {"accepted"}
    world.gateway.turn([frames[100], frames[65_536 + 100], frames[-1]])
    assert world.gateway.health().frames["replay"] == 3


def test_a_session_is_renewed_at_half_its_limit_and_stops_at_the_limit_if_that_fails(world):
    node = world.add_node()
    world.run(2)
    world.carry = lambda topic, frame: [] if frame[0] == 0x11 else [(0.01, frame)]
    world.published.clear()
    session = node.core.client.session
    for n, sequence in enumerate([2**19, *[2**20 - 40] * 60]):
        session.next_sequence = max(session.next_sequence, sequence)
        node.sample(numbered(n))
        world.run(0.2)
    assert any(frame[0] == 0x11 for frame in world.sent(node.up)[:3])
    assert max(int.from_bytes(frame[5:8]) for frame in world.sent(node.up) if frame[0] == 0x14) < 2**20
    assert node.core.client.session is None
    world.heal()
    world.run(35)
    assert numbers(world.readings()) == list(range(61))


def test_after_10000_restarts_the_gateway_holds_at_most_six_sessions(world):
    node = world.add_node()
    admission, most = world.gateway.intake.admission, 0
    for restart in range(10_000):
        now = world.time + restart
        initiator = Initiator(node.bundle.route, node.bundle.secret, restart.to_bytes(4))
        welcome = admission.admit(node.up, initiator.hello.encode(), now, 0).reply
        if restart % 7 == 0:  # most die before their first frame
            session, _ = initiator.finish(parse_down(welcome, 16))
            admission.admit(node.up, session.seal(PROBE), now, 0)
        most = max(most, admission.session_count())
    assert most == 6


def test_a_card_restored_from_last_month_s_image_stores_its_new_readings_and_not_its_old_ones_again(world):
    world.cut()
    node = world.add_node()
    for n in range(10):
        node.sample(numbered(n))
    world.run(2)
    node.kill()
    image = shutil.copytree(node.state, world.folder / "image")
    world.heal()
    for batch in (range(10, 20), range(20, 30)):
        node.power_cycle()
        node.start()
        for n in batch:
            node.sample(numbered(n))
        world.run(5)
        node.kill()
        world.run(30 * 86_400, tick=86_400)
        shutil.rmtree(node.state)
        shutil.copytree(image, node.state)
    assert numbers(world.readings()) == list(range(30))
    assert world.gateway.health().readings["custom", "duplicate"] == 10


def test_a_gateway_too_slow_for_its_fleet_keeps_delivering_and_starves_no_node(world):
    """It takes 4 frames a second, from a queue in the broker. The fleet samples twice as fast as that drains."""
    nodes = [world.add_node(f"pi-{n}", status_interval=60) for n in range(12)]
    queue, turn, taken = deque(), world.gateway.turn, []

    def slow_turn(batch):
        queue.extend(batch)
        taken.append(len(queue) > 0)
        turn([queue.popleft()] if queue else [])

    world.gateway.turn = slow_turn
    big = numbered(0)
    big.values["data"]["pad"] = "x" * 900  # two to a frame
    for tick in range(2400):
        for node in nodes if tick % 3 == 0 else ():
            node.sample(big)
        world.step(0.25)
        if tick == 1200:
            halfway = Counter(reading["node"] for reading in world.readings())
    second_half = Counter(reading["node"] for reading in world.readings()) - halfway
    assert all(taken[10:])
    assert second_half.total() > 0.8 * 2 * 1200, "most of what it takes in is new"
    assert len(second_half) == 12
    assert min(second_half.values()) > second_half.total() / 12 / 2
