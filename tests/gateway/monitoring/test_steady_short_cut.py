"""The short cuts through a node's totals and its process give what the long way gives, or nothing."""

from array import array
from dataclasses import replace
from random import Random

import pytest

from asconlink_common.protocol import cbor
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.messages import STATUS
from asconlink_common.protocol.status import FIELDS, Status, decode_status, encode_status
from asconlink_gateway.monitoring._steady import process_json
from asconlink_gateway.monitoring.health import NodeHealth
from asconlink_gateway.monitoring.process import COUNTS, Process
from asconlink_gateway.monitoring.totals import Totals

SUITE = "ascon-128"
ODD_VALUES = [None, True, False, 0, 1, 2, 100, 101, -1, 2**32, 2**42, 2**63 - 1, 2**63, 1.0, "", b"", [1], {}, {"a": 0}]
ODD_VALUES += [{SUITE: [count] * size} for count in (0, 99, True, 2**63) for size in (15, 16)]
ODD_VALUES += [{"none": [99] * 16}, {SUITE: [99] * 16, "none": [99] * 16}, {"a": [0, 1, "why"]}]


def running(seconds, **more):
    counts = ("cpu_us", "held_us", "dropped", "damaged_outboxes", "gaps", "sent_bytes", "received_bytes")
    usual = {name: factor * seconds for factor, name in enumerate(counts, 2)}
    usual |= {"uptime_s": seconds, "memory_bytes": 5000 + seconds, "outbox": 1, "temperature_mc": -seconds}
    usual |= {"round_trips": {SUITE: [n * seconds for n in range(16)]}, "version": "1", "sources": {"bme280": 0}}
    return replace(Status(0xAB, seconds, 1000 * seconds, **usual), **more)


def changed(status, key, value):
    table = cbor.loads(encode_status(status))[1] | {key: value}
    return cbor.dumps([STATUS, dict(sorted(table.items()))])


def after(health, report, suite=SUITE):
    report = encode_status(report) if isinstance(report, Status) else report
    if new := health.after(decode_status(cbor.loads(report)), report, suite, 0):
        new.extend_span(health, 1000)
    return new


def spelt_out(health):
    """It takes no short cut."""
    return replace(health, kept_process=health.process)


def is_taken(health, report, suite=SUITE):
    """And either way, the result is the long way's."""
    report = encode_status(report) if isinstance(report, Status) else report
    short, long = after(health, report, suite), after(spelt_out(health), report, suite)
    assert (short and short.to_json()) == (long and spelt_out(long).to_json())
    return bool(health.sums.plus_steadily(health.report, report, suite))


@pytest.fixture
def warm():
    """Its totals have all their parts."""
    return after(after(NodeHealth(), running(10)), running(20))


@pytest.mark.parametrize("absent", ["version", "cpu_us", "uptime_s", "round_trips", "sent_bytes", "gaps", "outbox"])
def test_it_takes_a_steady_node_whatever_that_measures(absent):
    first, second, third = (running(seconds, **{absent: None}) for seconds in (10, 20, 30))
    health = after(after(NodeHealth(), first), second)
    assert health.kept_process is None
    assert is_taken(health, third)


def test_it_takes_a_real_node_s(world):
    world.add_node()
    world.run(35, tick=1)
    health = world.gateway.server.fleet.nodes["pi"]
    world.run(10, tick=1)
    assert health.kept_process is None
    assert is_taken(health, world.gateway.health().report)


def test_a_count_that_one_status_leaves_out_is_kept_and_does_not_count_twice(warm):
    health = after(after(warm, running(30, gaps=None)), running(40, gaps=None))
    assert after(health, running(50)).totals["gaps"] == running(50).gaps


def test_it_agrees_on_any_value_under_any_key_of_either_status(warm):
    taken = 0
    for key in range(2, len(FIELDS) + 3):
        for value in ODD_VALUES:
            health = after(warm, changed(running(30), key, value))
            taken += is_taken(warm, changed(running(30), key, value)) + is_taken(health, running(40))
            taken += is_taken(health, changed(running(40), key, value))
    assert taken > 300


@pytest.mark.parametrize(
    ("last", "now"),
    [
        *(({}, {"session_age_ms": ms}) for ms in (0, 38_500, 38_501, 41_499, 41_500)),
        ({}, {"session_age_ms": 30_000, "uptime_s": 30}),
        *(({"session_age_ms": ms}, {"session_age_ms": 10_000 + ms}) for ms in (499, 500)),
        *(({"uptime_s": seconds}, {"uptime_s": 10 + seconds}) for seconds in (1, 2)),
    ],
)
def test_it_counts_the_same_times_as_steady(warm, last, now):
    assert is_taken(after(warm, running(30, **last)), running(40, **now))


def test_it_leaves_another_process_a_late_status_and_an_old_rate_to_the_long_way(warm):
    assert is_taken(warm, running(30, uptime_s=4 * 86_400))
    for change in {"process": 1}, {"counter": 20}, {"uptime_s": 4 * 86_400 + 1}:
        assert not is_taken(warm, running(30, **change))


def test_it_takes_the_first_status_after_the_gateway_s_restart(warm):
    restored = NodeHealth.from_row(None, warm.report, warm.to_json())
    assert restored.kept_process is None
    assert is_taken(restored, running(30, session_age_ms=0))


def test_it_leaves_a_new_suite_a_new_part_and_an_overflow_to_the_long_way(warm):
    assert not is_taken(warm, running(30), "none")
    assert not is_taken(warm, running(30), "not ours")
    assert not is_taken(after(NodeHealth(), running(10)), running(20))
    for position in range(len(warm.sums.numbers)):
        numbers = array("Q", warm.sums.numbers)
        numbers[position] = 2**64 - 1
        is_taken(replace(warm, sums=Totals(warm.sums.layout, numbers)), running(30))


def test_it_writes_the_longest_process_and_leaves_a_span_that_is_out_of_range(warm):
    most = 2**63 - 1
    counts = dict.fromkeys(("process", "counter", *COUNTS, "sent_bytes", "received_bytes", "send_every_ms"), most)
    status = running(2**31 - 2, **counts, round_trips={SUITE: [most] * 16})
    assert process_json(encode_status(status), SUITE, [most] * 3) == Process.of(status).to_json([most] * 3)
    assert all(process_json(warm.report, SUITE, [0, 0, odd]) is None for odd in (-1, 2**63))


def test_it_agrees_on_what_is_cut_or_garbled(warm):
    report, rng, taken = encode_status(running(30)), Random(0), 0
    assert not any(warm.sums.plus_steadily(warm.report, report[:size], SUITE) for size in range(len(report)))
    for _ in range(2000):
        at = rng.randrange(len(report))
        garbled = report[:at] + rng.randbytes(1) + report[at + 1 :]
        try:
            decode_status(message := cbor.loads(garbled))
        except (Unreadable, TypeError, KeyError):
            warm.sums.plus_steadily(garbled, garbled, SUITE)
        else:
            taken += is_taken(warm, cbor.dumps(message))
    assert taken > 100
