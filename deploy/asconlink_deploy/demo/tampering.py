"""The demo's last act: it replays and alters frames that it captured, and asks the gateway what became of them."""

import random
from collections import Counter

from asconlink_common.errors import Failure
from asconlink_common.protocol.frames import DATA, DATA_HEADER_SIZE
from asconlink_common.protocol.outcomes import Outcome
from asconlink_deploy.lab.local import Lab
from asconlink_deploy.lab.wiretap import Wiretap

_FRAMES_PER_TRICK = 5


def tamper(lab: Lab, tap: Wiretap) -> None:
    """Call it once the nodes have stopped, so that every new count is of a frame from here."""
    captured = [(node, frame) for node, frame in list(tap.frames) if frame.startswith(DATA)][-_FRAMES_PER_TRICK:]
    if not captured:
        print("No frame was captured, so there is none to tamper with.")
        return
    tricks = {
        "replayed": captured,
        "with one bit flipped": [(node, _flip_a_bit(frame)) for node, frame in captured],
        "cut short": [(node, frame[:DATA_HEADER_SIZE]) for node, frame in captured],
    }
    if len(nodes := sorted(tap.frame_counts)) > 1:
        tricks["moved to another node"] = [(nodes[nodes.index(node) - 1], frame) for node, frame in captured]

    print("Now the broker turns hostile, with frames that it captured. The counts are the gateway's own:")
    stored, accepted = lab.metrics().total("asconlink_readings_total"), 0
    for trick, frames in tricks.items():
        outcomes = _send(lab, tap, frames)
        accepted += outcomes[Outcome.ACCEPTED]
        print(f"  {len(frames)} frames {trick:22} -> {', '.join(f'{n} {name}' for name, n in outcomes.items())}")
    stored = lab.metrics().total("asconlink_readings_total") - stored
    print(f"  Accepted: {accepted}. Readings added: {stored:.0f}.", flush=True)
    if accepted or stored:
        raise Failure("the gateway accepted a frame that was tampered with")


def _flip_a_bit(frame: bytes) -> bytes:
    altered = bytearray(frame)
    altered[random.randrange(DATA_HEADER_SIZE, len(frame))] ^= 1 << random.randrange(8)
    return bytes(altered)


def _send(lab: Lab, tap: Wiretap, frames: list[tuple[str, bytes]]) -> Counter[Outcome]:
    before = _outcomes(lab)
    for node in {node for node, _ in frames}:
        tap.inject(node, [frame for owner, frame in frames if owner == node])
    lab.wait_until(lambda: (_outcomes(lab) - before).total() >= len(frames), "the gateway to count the frames")
    return _outcomes(lab) - before


def _outcomes(lab: Lab) -> Counter[Outcome]:
    metrics = lab.metrics()
    return Counter({outcome: int(metrics.total("asconlink_frames_total", outcome=outcome)) for outcome in Outcome})
