import json
import shlex
import subprocess
import sys

import pytest

from asconlink_bench.experiments import gateway
from asconlink_bench.experiments.gateway import latency, postgres
from asconlink_bench.harness.releases import lab_of
from asconlink_common.errors import BadInput
from support import refusal

MIB = 2**20
THIS_RELEASE = shlex.join([sys.executable, "-P", "-m", "asconlink"])
CPU_A_READING = """
if running("gateway"):
    from asconlink_gateway.store.sqlite.backend import SqliteBackend
    before(SqliteBackend, "insert_readings", lambda store, rows: burn(200e-6 * len(rows)))
if running("_subscribe"):
    from paho.mqtt.client import MQTTMessage
    before(MQTTMessage, "__init__", lambda *_: burn(500e-6))
"""
SLOW_ROLLUPS = """
if running("gateway"):
    from asconlink_gateway.store.blocks import changes
    before(changes, "add", lambda database, intake: burn(0.3 * bool(intake)))
"""
# It stands in for Telegraf, which no package of Debian holds.
SLOW_TELEGRAF = """
import json, sys, tomllib
from paho.mqtt import subscribe
from sitecustomize import burn

with open(sys.argv[1].removeprefix("--config="), "rb") as file:
    config = tomllib.load(file)
(source,), (sink,) = config["inputs"]["mqtt_consumer"], config["outputs"]["file"]
host, port = source["servers"][0].removeprefix("tcp://").split(":")
with open(sink["files"][0], "a", buffering=1) as output:
    def write(client, data, message):
        burn(300e-6)
        print(json.loads(message.payload), file=output)
    subscribe.callback(write, source["topics"], hostname=host, port=int(port), auth=source)
"""
SLOW_ANSWERS = """
if running("gateway"):
    import socket
    for name in ("send", "sendall"):
        before(socket.socket, name, lambda *_: time.sleep(0.02))
"""
ONE_NODE_MISSING = """
if "bench" in sys.orig_argv:
    from asconlink_gateway.store.reader import StoreReader
    readings = StoreReader.readings
    StoreReader.readings = lambda *arguments: (each for each in readings(*arguments) if each["node"] != "pi-1")
"""
A_HURRIED_CROWD = """
if "bench" in sys.orig_argv:
    from asconlink_bench.experiments.gateway import crowd
    crowd._INTERVAL = 1
if running("gateway"):
    ballast = b"x" * 600 * 2**20
"""
LARGE_AND_SLOW_TO_START = """
if running("gateway"):
    ballast = b"x" * 300 * 2**20
    time.sleep(4)
"""


@pytest.mark.system("Mosquitto")
def test_planted_cpu_time_shows_in_the_gateway_and_in_its_yardsticks(planted, tmp_path):
    (telegraf := tmp_path / "slow").write_text(f"#!{sys.executable}\n{SLOW_TELEGRAF}")
    telegraf.chmod(0o700)
    small = "--parts=cpu", "--nodes=3", "--frames=2500", f"--telegraf={telegraf}"
    results, _ = planted(CPU_A_READING, "gateway", *small)
    assert min(results["paho_cpu_seconds"], results["paho_qos0_cpu_seconds"]) >= 500e-6
    assert results["telegraf_cpu_seconds"] >= 300e-6
    for yardstick, ratio in (("paho_qos0", "qos0"), ("telegraf", "telegraf")):
        share = results["single_cpu_seconds"] / results[f"{yardstick}_cpu_seconds"]
        assert results[f"single_{ratio}_ratio"] == pytest.approx(share, rel=0.4)  # each is a median of its own
    for kind in ("single", "packed"):
        assert results[f"{kind}_cpu_seconds"] >= 200e-6
        assert results[f"{kind}_readings_a_second"] <= 1 / 200e-6
    assert results["packed_cpu_seconds"] < 40 * 200e-6  # a reading's share, and not its whole frame's


@pytest.mark.system("Mosquitto")
def test_the_rollups_that_follow_the_last_ack_count_in_the_cpu_for_a_reading(planted):
    results, _ = planted(SLOW_ROLLUPS, "gateway", "--parts=cpu", "--nodes=2", "--frames=5000")
    assert results["single_cpu_seconds"] >= 0.3 / 1000


@pytest.mark.system("Mosquitto")
def test_a_planted_delay_shows_in_the_probes(planted):
    results, misses = planted(SLOW_ANSWERS, "gateway", "--parts=probe", "--probes=10")
    assert results["probe_seconds"] >= 0.02
    assert results["probe_ratio"] == pytest.approx(results["probe_seconds"] / results["echo_seconds"])
    assert ("probe_ratio" in misses) == (results["probe_ratio"] > 1.5)


@pytest.mark.system("Mosquitto")
def test_planted_memory_and_a_slow_start_show_and_no_node_loses_or_starves(planted):
    small = "--parts=overload,fleet", "--nodes=3", "--fleet=20", "--duration=2", f"--against={THIS_RELEASE}"
    results, misses = planted(LARGE_AND_SLOW_TO_START, "gateway", *small)
    assert 300 * MIB < results["fleet_memory_bytes"] < 450 * MIB
    assert "fleet_memory_bytes" in misses
    assert results["fleet_return_seconds"] >= results["fleet_resume_seconds"] >= 4
    for what, unit in (("cpu", "share"), ("scrape", "seconds"), ("resume", "seconds"), ("resume_cpu", "seconds")):
        ours, theirs = results[f"fleet_{what}_{unit}"], results[f"fleet_against_{what}_{unit}"]
        assert results[f"fleet_{what}_against_ratio"] == pytest.approx(ours / theirs)
    assert "fleet_resume_against_ratio" in misses
    assert results["fleet_readings"] >= 20  # each node delivers one after the kill
    assert (results["fleet_lost"], results["overload_starved_nodes"]) == (0, 0)


@pytest.mark.system("Mosquitto")
def test_readings_that_are_acknowledged_but_gone_count_as_lost_and_absent_yardsticks_judge_nothing(planted, tmp_path):
    out = tmp_path / "out"
    results, misses = planted(
        ONE_NODE_MISSING, "gateway", "--parts=fleet", "--fleet=2", "--duration=0.1", f"--out={out}"
    )
    assert 0 < results["fleet_lost"] < results["fleet_readings"]
    assert misses == {"fleet_lost"}
    record = json.loads((out / "result.json").read_text())
    assert record["not_judged"] == [f"fleet_{what}_against_ratio" for what in ("cpu", "scrape", "resume")]
    assert gateway.describe(record).count("not judged") == 3
    assert "judged only with --against" in gateway.describe(record)


@pytest.mark.system("Mosquitto")
def test_each_node_of_a_crowd_has_its_own_session_on_a_shared_connection(planted):
    results, misses = planted(A_HURRIED_CROWD, "gateway", "--parts=crowd", "--crowd=150", "--duration=0.5")
    assert results["crowd_handshakes"] >= results["crowd_nodes"] == 150
    assert results["crowd_readings"] >= 150
    assert results["crowd_lost"] == 0
    assert "crowd_memory_bytes" in misses
    assert "100 nodes share each connection" in gateway.describe({"results": results})


@pytest.mark.system("Mosquitto")
def test_a_wrapper_around_the_other_release_is_refused(tmp_path):
    (wrapper := tmp_path / "wrapper").write_text(f'{THIS_RELEASE} "$@"\nexit $?\n')
    with pytest.raises(BadInput, match="further process"), lab_of(f"sh {wrapper}", ["pi"], "ascon-128"):
        pass


def test_without_postgresql_its_part_is_left_out_and_not_judged_unless_it_was_named(monkeypatch):
    def absent():
        raise BadInput("PostgreSQL is not installed")

    monkeypatch.setattr(postgres, "find_programs", absent)
    monkeypatch.setattr(postgres, "postgres_storage", str)
    monkeypatch.setattr(latency, "measure", lambda settings: {"probe_ratio": 1.0})
    options = dict.fromkeys(("nodes", "frames", "probes", "fleet", "duration"), 1) | {"suite": "ascon-128"}
    record = gateway.measure(parts=["probe", "postgres"], optional_parts=["postgres"], **options)
    assert record["not_judged"]
    assert all(key.startswith("postgres_") for key in record["not_judged"])
    assert "postgres was left out: PostgreSQL is not installed" in gateway.describe(record)
    with pytest.raises(BadInput, match="not installed"):
        gateway.measure(parts=["probe", "postgres"], **options)


def test_what_cannot_be_measured_is_refused_before_anything_starts():
    assert "fleet" in refusal("bench", "gateway", "--parts=cpu,flete")
    assert "No such file" in refusal("bench", "gateway", "--parts=cpu", "--against=/nonexistent/asconlink")
    assert "is not asconlink" in refusal("bench", "gateway", "--parts=cpu", f"--against={sys.executable}")
    assert "cannot run" in refusal("bench", "gateway", "--parts=cpu", "--against=")
    assert "cannot run" in refusal("bench", "gateway", "--parts=cpu", "--against='open")
    assert "no program" in refusal("bench", "gateway", "--parts=cpu", "--telegraf=/nonexistent/telegraf")
    line = subprocess.run(
        ["sh", "-c", 'ulimit -n 256 && exec "$0" -P -m asconlink bench gateway', sys.executable],
        capture_output=True,
        text=True,
    ).stderr
    assert "10000 nodes need more open files than the limit of 256" in line
