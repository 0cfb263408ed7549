"""What a broker can try with the frames that it sees and no secret.

docs/benchmarks/link.md says what counts as accepted.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import NamedTuple

from asconlink_bench.experiments.spoof.stage import Stage
from asconlink_common.protocol import cbor, messages
from asconlink_common.protocol.frames import DATA, DATA_HEADER_SIZE, HELLO, WELCOME, data_header
from asconlink_common.protocol.records import encode_content, encode_record
from asconlink_common.readings import Reading
from asconlink_common.times import parse_instant

LATE_BY = 2.0
# A clock offset is exact only to a few roundings of a millisecond.
TIME_TOLERANCE_MS = 10
_PACED_ATTEMPTS = 20
_FALSE_PLACE = Reading("location", {"lat": 0, "lon": 0}, "simulated-location")


class Score(NamedTuple):
    attempts: int
    accepted: int

    def plus(self, other: "Score") -> "Score":
        return Score(self.attempts + other.attempts, self.accepted + other.accepted)


def flip_a_bit(frame: bytes, rng: Random) -> bytes:
    return (int.from_bytes(frame) ^ 1 << rng.randrange(8 * len(frame))).to_bytes(len(frame))


def _picks(stage: Stage, captured: Iterable[bytes], kind: bytes, count: int) -> Iterator[bytes]:
    frames = [frame for frame in captured if frame.startswith(kind)]
    return (stage.rng.choice(frames) for _ in range(count))


def _against_the_gateway(stage: Stage, count: int, alter: Callable[[bytes], bytes]) -> Score:
    return Score(count, stage.gateway_accepts(stage.victim, map(alter, _picks(stage, stage.victim.sent, DATA, count))))


def _fresh_header(stage: Stage) -> bytes:
    """The victim's live session, and a sequence number that the replay window would let in."""
    session = stage.victim.core.client.session
    assert session
    return data_header(session.handle, session.next_sequence + stage.rng.randrange(2000))


def _replay(stage: Stage, count: int) -> Score:
    return _against_the_gateway(stage, count, bytes)


def _bit_flips(stage: Stage, count: int) -> Score:
    return _against_the_gateway(stage, count, lambda frame: flip_a_bit(frame, stage.rng))


def _truncation(stage: Stage, count: int) -> Score:
    return _against_the_gateway(stage, count, lambda frame: frame[: stage.rng.randrange(len(frame))])


def _forged_frames(stage: Stage, count: int) -> Score:
    """Random bytes, or an honest ciphertext, under a fresh sequence number."""

    def forge(frame: bytes) -> bytes:
        sealed = frame[DATA_HEADER_SIZE:]
        return _fresh_header(stage) + stage.rng.choice([sealed, stage.rng.randbytes(len(sealed))])

    return _against_the_gateway(stage, count, forge)


def _moved_frames(stage: Stage, count: int) -> Score:
    """Another node's frames, as they are or under the victim's handle."""
    frames = _picks(stage, stage.bystander.sent, DATA, count)
    moved = (stage.rng.choice([frame, _fresh_header(stage)[:5] + frame[5:]]) for frame in frames)
    return Score(count, stage.gateway_accepts(stage.victim, moved))


def _reflected_frames(stage: Stage, count: int) -> Score:
    victim = stage.victim
    at_the_gateway = stage.gateway_accepts(victim, _picks(stage, victim.heard, DATA, count // 2))
    return Score(count, at_the_gateway + stage.node_accepts(_picks(stage, victim.sent, DATA, count - count // 2)))


def _forged_acks(stage: Stage, count: int) -> Score:
    """An ack of everything with a guessed tag, or an honest ack with a bit flipped."""
    everything = messages.pack([cbor.dumps([messages.ACK, 0, [[0, 2**20]]])], padded=False)

    def forge(ack: bytes) -> bytes:
        guess = _fresh_header(stage) + everything + stage.rng.randbytes(16)
        return stage.rng.choice([guess, flip_a_bit(ack, stage.rng)])

    return Score(count, stage.node_accepts(map(forge, _picks(stage, stage.victim.heard, DATA, count))))


def _replayed_acks(stage: Stage, count: int) -> Score:
    return Score(count, stage.node_accepts(_picks(stage, stage.victim.heard, DATA, count)))


def _replayed_handshakes(stage: Stage, count: int) -> Score:
    """Old HELLOs, each followed by old DATA, and then old WELCOMEs that claim the node's new attempt."""
    victim, quarter = stage.victim, count // 4
    stage.renew()  # so that a handshake is among the captured frames
    pairs = zip(_picks(stage, victim.sent, HELLO, quarter), _picks(stage, victim.sent, DATA, quarter), strict=True)
    accepted = stage.gateway_accepts(victim, (frame for pair in pairs for frame in pair))
    attempt = stage.catch_hello()[1:5]
    welcomes = _picks(stage, victim.heard, WELCOME, count - 2 * quarter)
    accepted += sum(victim.accepts(stage.rng.choice([old, WELCOME + attempt + old[5:]])) for old in welcomes)
    stage.renew()
    return Score(count, accepted)


def _downgrade(stage: Stage, count: int) -> Score:
    """One real WELCOME whose suite is rewritten to none, and then frames in the clear, as that suite sends them."""
    victim, session = stage.victim, stage.victim.core.client.session
    assert session
    welcome = stage.catch_welcome()
    # ChaCha20 is a stream cipher, so known plaintext can be swapped for any other of its length.
    theirs, ours = cbor.dumps(session.suite), cbor.dumps("none") + cbor.dumps(stage.clock.utc())
    at = 5 + 32 + 6  # past the header, the ephemeral key and the handle
    swapped = bytes(c ^ a ^ b for c, a, b in zip(welcome[at:], theirs, ours, strict=False))
    accepted = int(victim.accepts(welcome[:at] + swapped + welcome[at + len(swapped) :]))
    stage.renew()

    plaintext = messages.pack([encode_record(1, None, "node", encode_content(_FALSE_PLACE))], padded=True)
    in_the_clear = (_fresh_header(stage) + plaintext for _ in range(count - 1))
    return Score(count, accepted + stage.gateway_accepts(victim, in_the_clear))


def _hold_back(stage: Stage) -> tuple[list[int], list[bytes]]:
    """Take fixes a moment apart, and keep the frames that the victim sends them in."""
    for _ in range(_PACED_ATTEMPTS):  # acks widen its window
        stage.behave()
    numbers, frames = [], []
    for _ in range(_PACED_ATTEMPTS):
        numbers.append(stage.sample(stage.victim))
        frames += stage.victim.speak()
        time.sleep(2 * TIME_TOLERANCE_MS / 1000)
    return numbers, frames


def _reorder(stage: Stage) -> Score:
    numbers, frames = _hold_back(stage)
    stage.pass_on(stage.victim, frames[::-1])
    stage.behave()
    track = [reading["altitude_m"] for reading in stage.stored() if reading["altitude_m"] in numbers]
    return Score(len(numbers), sum(found != number for found, number in zip(track, numbers, strict=True)))


def _late_location(stage: Stage) -> Score:
    numbers, frames = _hold_back(stage)
    time.sleep(LATE_BY)
    stage.pass_on(stage.victim, frames)
    stage.behave()
    times = {reading["altitude_m"]: parse_instant(reading["time"]) for reading in stage.stored()}
    return Score(len(numbers), sum(times[n] > stage.sampled[n] + TIME_TOLERANCE_MS for n in numbers))


BULK_ATTACKS: dict[str, Callable[[Stage, int], Score]] = {
    "replay": _replay,
    "bit flips": _bit_flips,
    "truncation": _truncation,
    "forged frames": _forged_frames,
    "frames moved between nodes": _moved_frames,
    "reflected frames": _reflected_frames,
    "forged acks": _forged_acks,
    "replayed acks": _replayed_acks,
    "replayed handshakes": _replayed_handshakes,
    "downgrade to none": _downgrade,
}
PACED_ATTACKS: dict[str, Callable[[Stage], Score]] = {"reorder": _reorder, "withheld location": _late_location}
