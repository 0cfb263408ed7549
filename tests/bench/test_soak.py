import json
import os
import pty
import signal
import time
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest

from asconlink_bench.experiments.soak.meter import Meter
from asconlink_bench.experiments.soak.verdict import conclude
from asconlink_bench.experiments.soak.wording import describe
from asconlink_bench.results import record_file, runs
from asconlink_bench.results.runs import Run
from asconlink_bench.results.samples import Board, Delivery, Rejection, Tally, Usage
from asconlink_bench.results.targets import MIB
from asconlink_common.address import Address
from asconlink_common.bundle import Bundle
from asconlink_common.mqtt.connection import Connection
from asconlink_gateway.site import Site
from support import asconlink, refusal, wait_for

LEAK = """
import sys, threading, time

def leak(hoard=[]):
    while True:
        hoard.append(b"x" * 100_000)
        time.sleep(0.1)

if "gateway" in sys.orig_argv:
    threading.Thread(target=leak, daemon=True).start()
"""


def rows(folder, kind):
    return list(Run(folder).rows(kind)) if (folder / "result.json").exists() else []


def process_of(folder, name):
    """Among the test's own, since the id in the file may have passed to another process."""
    pid = [usage.pid for usage in rows(folder, Usage) if usage.name == name][-1]
    (process,) = (child for child in psutil.Process().children(recursive=True) if child.pid == pid)
    return process


def by_label(entries):
    return {entry["label"]: entry for entry in entries}


@pytest.mark.system("Mosquitto")
def test_a_planted_leak_and_a_planted_stall_appear_in_the_verdict(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LEAK)
    soak = start("soak", "--duration=20", "--out=run", env={**os.environ, "PYTHONPATH": str(tmp_path)})
    wait_for(lambda: len({row.node for row in rows(tmp_path / "run", Delivery)}) == 3)
    broker = process_of(tmp_path / "run", "broker")
    broker.suspend()
    time.sleep(3)
    broker.resume()
    out, err = soak.communicate()

    found = Run(tmp_path / "run").record["results"]
    nodes, processes = by_label(found["nodes"]), by_label(found["processes"])
    assert list(nodes) == ["none", "ascon-128", "aes-128-gcm"]
    for node in nodes.values():
        assert (node["lost"], node["stored"]) == (0, node["sampled"])
        assert node["longest_stalls"][0]["seconds"] >= 2.8
    assert [label for label, process in processes.items() if process["memory"] == "grows"] == ["gateway"]
    assert processes["gateway"]["written_bytes"] is not None
    assert all(process["most_open_files"] > 3 for process in processes.values())
    assert "memory grows by over 1 MiB an hour (gateway)" in out
    assert "The longest held up" in out
    assert (soak.returncode, "the memory of gateway grows" in err, " left: " in err) == (1, True, True)
    assert not (tmp_path / "run/work").exists()


@pytest.mark.system("Mosquitto")
def test_it_outlives_its_terminal_and_its_processes_and_counts_rejections(start, tmp_path):
    folder, (window, terminal) = tmp_path / "run", pty.openpty()
    soak = start("soak", "--suites=ascon-128", "--duration=25", "--out=run", stdout=terminal, stderr=terminal)
    wait_for(lambda: rows(folder, Delivery))
    os.close(terminal)
    os.close(window)
    soak.send_signal(signal.SIGHUP)
    site = Site(folder / "work/site")
    broker = process_of(folder, "broker").net_connections()[0].laddr
    with closing(
        Connection(Address(*broker), Bundle.load(site.bundle_file("n01")).login, ["asconlink/n01/down"])
    ) as own:
        wait_for(lambda: not own.poll(0.1) and own.subscribed)
        own.publish("asconlink/n01/up", b"junk")
        wait_for(lambda: rows(folder, Rejection))
    process_of(folder, "gateway").kill()
    process_of(folder, "n01").terminate()
    soak.wait()
    record = Run(folder).record
    (node,), processes = record["results"]["nodes"], by_label(record["results"]["processes"])
    assert (record["state"], node["lost"], processes["gateway"]["restarts"]) == ("finished", 0, 1)
    assert (record["results"]["rejections"]["malformed"], processes["node ascon-128"]["restarts"]) == (1, 1)


@pytest.mark.parametrize(("ending", "state"), [(signal.SIGKILL, "crashed"), (signal.SIGINT, "interrupted")])
@pytest.mark.system("Mosquitto")
def test_it_resumes(start, tmp_path, ending, state):
    folder = tmp_path / "run"
    soak = start("soak", "--suites=ascon-128", "--duration=12", "--out=run")
    wait_for(lambda: rows(folder, Delivery))
    assert Run(folder).state == "running"
    assert "still running" in refusal("bench", "soak", "--resume", folder)
    family = soak.children(recursive=True)
    soak.send_signal(ending)
    soak.communicate()
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))
    assert (len(family), Run(folder).state) == (4, state)
    assert "--resume" in refusal("bench", "soak", "--out", folder)
    before = rows(folder, Usage)
    with (folder / "usage.csv").open("ab") as file:
        file.write(b"3.1,node,n0" + bytes(5000))

    record = json.loads(asconlink("bench", "soak", "--resume", folder, "--json").stdout)
    (node,), after = record["results"]["nodes"], rows(folder, Usage)
    assert (record["state"], len(record["resumed"]), node["lost"]) == ("finished", 1, 0)
    assert after[: len(before)] == before
    assert len(after) == (folder / "usage.csv").read_text().count("\n") - 1
    assert [usage.elapsed_s for usage in after] == sorted(usage.elapsed_s for usage in after)
    assert "has finished" in refusal("bench", "soak", "--resume", folder)


def made_up(folder, memory, tallies=(), **parts):
    record = record_file.new_record("soak", {"warm_up": 600, "rate": 10}) | {"nodes": {"n01": "ascon-128"}}
    with runs.journal(folder, record) as journal:
        for second in range(0, 3601, 5):
            journal.add([Usage(second, "node", "n01", 7, second / 50, round(memory(second / 3600) * MIB), 9, second)])
        journal.add(tallies or [Tally(3600, "n01", f"{1000:016x}", 100, 0, 0, 0, 0, 0, 1)])
        journal.add([Board(5, 61.5, 0x50001), Board(10, 80, 4), Board(15, 70, None)])
        journal.update(state="finished", **parts)
        return journal.record | conclude(journal)


@pytest.mark.parametrize(
    ("memory", "finding", "growth"),
    [
        (lambda hours: 30 + min(hours * 60, 8), "steady", 0),
        (lambda hours: 30 + 0.5 * hours, "steady", 0.5),
        (lambda hours: 30 + 1.1 * hours, "grows", 1.1),
        (lambda hours: 30 + 4 * (0.5 < hours < 0.667), "unclear", 0),
    ],
)
def test_growth_is_judged_after_the_warm_up(tmp_path, memory, finding, growth):
    (process,) = made_up(tmp_path, memory)["results"]["processes"]
    assert (process["memory"], process["cpu_share"]) == (finding, pytest.approx(0.02))
    assert process["growth_bytes_per_hour"]["value"] / MIB == pytest.approx(growth, abs=0.05)


def test_a_reading_that_the_store_lacks_is_lost_whatever_the_acks_said(tmp_path):
    record = made_up(tmp_path, lambda _: 30, stored={"n01": [[f"{990:016x}", 50], [f"{1043:016x}", 80]]})
    assert record["misses"] == ["ascon-128 lost 3 readings"]
    assert "3 of 100 readings lost" in describe(record)
    assert "at most 80.0 °C. Share of the time throttled: 50%; undervoltage: 50%." in describe(record)


def test_a_stall_without_end_and_a_killed_node_show(tmp_path):
    killed, stuck = Tally(100, "n01", "0" * 16, 1000, 0, 0, 0, 0, 0, 0), Tally(110, "n01", "f" * 8, 1, 0, 0, 0, 0, 0, 0)
    later = [
        stuck._replace(elapsed_s=3000 + n, sampled=9, waiting=8, waited_s=n, final=int(n == 60)) for n in range(61)
    ]
    record = made_up(tmp_path, lambda _: 30, [killed, stuck, *later])
    (node,) = record["results"]["nodes"]
    assert [(stall["at_s"], round(stall["seconds"])) for stall in node["longest_stalls"]] == [(3000, 60), (100.1, 10)]
    assert "8 of 1,009 readings lost" in describe(record)
    assert "Up to 11 more" in describe(record)


@pytest.mark.parametrize(("program", "bits"), [("echo throttled=0x50006", [0x50006]), ("echo VCHI failed; exit 1", [])])
def test_throttling_is_recorded_only_when_the_firmware_tells_it(tmp_path, monkeypatch, program, bits):
    (vcgencmd := tmp_path / "vcgencmd").write_text(f"#!/bin/sh\n{program}\n")
    vcgencmd.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    rows = []
    Meter(Mock(elapsed=1.0, add=rows.extend)).sample({})
    assert [row.throttled for row in rows if isinstance(row, Board) and row.throttled is not None] == bits
