import subprocess
import sys

import pytest

from support import refusal

MIB = 2**20
CPU_A_READING = """
if running("gateway"):
    from asconlink_gateway.store.sqlite.backend import SqliteBackend
    before(SqliteBackend, "insert_readings", lambda store, rows: burn(200e-6 * len(rows)))
if running("_subscribe"):
    from paho.mqtt.client import MQTTMessage
    before(MQTTMessage, "__init__", lambda *_: burn(500e-6))
"""
SLOW_ANSWERS = """
if running("gateway"):
    import socket
    for name in ("send", "sendall"):
        before(socket.socket, name, lambda *_: time.sleep(0.02))
"""
LARGE_AND_SLOW_TO_START = """
if running("gateway"):
    ballast = b"x" * 300 * 2**20
    time.sleep(4)
"""


@pytest.mark.system("Mosquitto")
def test_planted_cpu_time_shows_in_the_gateway_and_in_paho(planted):
    results, _ = planted(CPU_A_READING, "gateway", "--parts=cpu", "--nodes=3", "--frames=5000")
    assert results["paho_cpu_seconds"] >= 500e-6
    for kind in ("single", "packed"):
        assert results[f"{kind}_cpu_seconds"] >= 180e-6  # the kernel counts in steps of 10 ms
        assert results[f"{kind}_readings_a_second"] <= 1 / 200e-6
    assert results["packed_cpu_seconds"] < 40 * 200e-6  # a reading's share, and not its whole frame's


@pytest.mark.system("Mosquitto")
def test_a_planted_delay_shows_in_the_probes(planted):
    results, misses = planted(SLOW_ANSWERS, "gateway", "--parts=probe", "--probes=10")
    assert results["probe_seconds"] >= 0.02
    assert results["probe_ratio"] == pytest.approx(results["probe_seconds"] / results["echo_seconds"])
    assert ("probe_ratio" in misses) == (results["probe_ratio"] > 1.5)


@pytest.mark.system("Mosquitto")
def test_planted_memory_and_a_slow_start_show_and_no_node_loses_or_starves(planted):
    small = "--parts=overload,fleet", "--nodes=3", "--fleet=20", "--duration=2"
    results, misses = planted(LARGE_AND_SLOW_TO_START, "gateway", *small)
    assert 300 * MIB < results["fleet_memory_bytes"] < 450 * MIB
    assert "fleet_memory_bytes" in misses
    assert results["fleet_return_seconds"] >= 4
    assert results["fleet_readings"] >= 2 * 20  # each node delivers before the kill and after it
    assert (results["fleet_lost"], results["overload_starved_nodes"]) == (0, 0)


def test_what_cannot_be_measured_is_refused_before_anything_starts():
    assert "fleet" in refusal("bench", "gateway", "--parts=cpu,flete")
    line = subprocess.run(
        ["sh", "-c", 'ulimit -n 256 && exec "$0" -P -m asconlink bench gateway', sys.executable],
        capture_output=True,
        text=True,
    ).stderr
    assert "10000 nodes need more open files than the limit of 256" in line
