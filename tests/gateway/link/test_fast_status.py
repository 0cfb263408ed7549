"""The short cut gives what the long way gives, or nothing."""

from dataclasses import replace
from random import Random

import pytest

from asconlink_common.protocol import cbor, messages
from asconlink_common.protocol.status import FIELDS, Status, encode_status
from asconlink_gateway.link.fast_status import fast_status
from support.records import statuses_agree

USUAL = Status(
    2**62,
    7,
    70_000,
    version="0.2.0",
    cpu_us=2**33,
    round_trips={"ascon-128": list(range(250, 266)), "none": [0] * 16},
    outbox_failing=False,
    sources={"bme280": 0, "Gewächshaus": 2},
    temperature_mc=-4500,
    wants_receipts=True,
    sleeps=True,
)
ODD_VALUES = [None, True, 0, 2, -1, 10**6, -(10**6), 2**63 - 1, 2**63, 1.0, "", "\n", "x" * 65, b"", [], [1], {}]
ODD_VALUES += [{"a": value} for value in (0, 3, True, [1] * 15, [1] * 16, [2**63] * 16, [True] * 16, [0, 1, "why"])]
ODD_VALUES += [{1: 1}, {"\n": [1] * 16}, dict.fromkeys("abcde", [1] * 16), dict.fromkeys("abcdefghijklmnopq", 0)]


@pytest.mark.parametrize("padded", [True, False])
@pytest.mark.parametrize("status", [USUAL, Status(0, 0), replace(USUAL, round_trips={}, sources={})])
def test_it_takes_a_usual_status(status, padded):
    assert fast_status(messages.pack([encode_status(status)], padded=padded)) == (status, encode_status(status))


def test_it_takes_a_real_node_s(world):
    world.add_node()
    world.run(1)
    assert statuses_agree(messages.pack([world.gateway.health().report], padded=True))


def test_it_agrees_on_any_value_under_any_key():
    tables = [{0: 1, 1: 1, key: value} for key in range(len(FIELDS) + 2) for value in ODD_VALUES]
    tables += [{}, {0: 1}, {1: 1}, {0: 1, 2: 1}, {1: 1, 0: 1}]
    taken = sum(statuses_agree(messages.pack([cbor.dumps([messages.STATUS, table])], padded=False)) for table in tables)
    assert 50 < taken < len(tables) / 4


def test_it_agrees_on_what_is_cut_or_garbled():
    plaintext, rng = messages.pack([encode_status(USUAL)], padded=False), Random(0)
    assert not any(statuses_agree(plaintext[:size]) for size in range(len(plaintext)))
    assert not statuses_agree(plaintext + b"\0\1")
    assert not statuses_agree(messages.pack([encode_status(USUAL)] * 2, padded=False))
    taken = 0
    for _ in range(5000):
        at = rng.randrange(len(plaintext))
        taken += statuses_agree(plaintext[:at] + rng.randbytes(rng.randrange(3)) + plaintext[at + 1 :])
    assert taken > 100
