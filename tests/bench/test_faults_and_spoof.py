"""Small runs of both experiments, and of each against code that is broken on purpose."""

import json
import subprocess
import sys

import pytest

from asconlink_bench.experiments import spoof
from asconlink_bench.experiments.spoof.handshake_attacks import HANDSHAKE_ATTACKS
from support import asconlink

pytestmark = pytest.mark.system("Mosquitto")


def broken(tmp_path, code):
    """The environment in which every Python process of a run starts with `code`."""
    (tmp_path / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(tmp_path)}


def test_faults_loses_nothing():
    # Its exit status also judges the time to resume, which is no matter for a test.
    arguments = ["bench", "faults", "--nodes=2", "--readings=1001", "--kills=5", "--json"]
    done = subprocess.run([sys.executable, "-P", "-m", "asconlink", *arguments], capture_output=True, text=True)
    results = json.loads(done.stdout)["results"]
    assert (results["stored"], results["lost"], results["stored_twice"]) == (1001, 0, 0)
    assert sum(results["kills"].values()) > 0


def test_faults_reports_a_gateway_that_loses_and_doubles(tmp_path):
    code = """
import json
from asconlink_gateway.store.sqlite.backend import SqliteBackend
real = SqliteBackend.insert_readings
def add_readings(self, rows):
    doubled = [(row[0], 1, *row[2:]) for row in rows if json.loads(row[-2])["n"] == 5]
    return real(self, doubled + [row for row in rows if json.loads(row[-2])["n"] not in (7, 8, 9)])
SqliteBackend.insert_readings = add_readings
"""
    done = asconlink(
        "bench", "faults", "--nodes=2", "--readings=100", "--kills=0", status=1, env=broken(tmp_path, code)
    )
    assert "96 stored, 6 lost, 2 stored twice" in done.stdout


@pytest.mark.parametrize(
    ("suite", "handshakes"),
    [("ascon-128", ["noise", "ascon"]), pytest.param("aes-128-gcm", ["noise"], marks=pytest.mark.long)],
)
def test_spoof_fools_plain_mqtt_and_not_the_link(suite, handshakes):
    record = json.loads(asconlink("bench", "spoof", "--frames=2000", f"--suite={suite}", "--json").stdout)
    results = record["results"]
    assert list(results["handshakes"]) == handshakes
    assert (results["attempts"], results["accepted"]) == (8553 * len(handshakes), 0)
    for run in results["handshakes"].values():
        assert (len(run["attacks"]), run["attempts"], run["accepted"]) == (30, 8553, 0)
        assert run["honest_readings"]["delivered"] == run["honest_readings"]["sent"] > 100
    shown = [line.split() for line in spoof.describe(record).splitlines()]
    assert shown[0] == [suite, *handshakes, "plain", "MQTT"]
    assert ["replay", *["200", "0"] * len(handshakes), "1,000", "1,000"] in shown
    del results["handshakes"]  # as the release wrote it
    assert spoof.describe(record).split()[:4] == [suite, "noise", "plain", "MQTT"]
    fooled = {row["attack"] for row in results["attacks"] if row["plain_mqtt"] and row["plain_mqtt"]["accepted"]}
    assert fooled == {row["attack"] for row in results["attacks"]} - {
        "truncation",
        "replayed acks",
        "downgrade to none",
        "held results",
        *HANDSHAKE_ATTACKS,
    }


def test_spoof_reports_a_link_with_no_replay_window_and_no_care_for_expiries(tmp_path):
    code = """
from asconlink_common.protocol.replay import ReplayWindow
from asconlink_gateway.link.commands import CommandSender
from asconlink_node.commands.dispatcher import Dispatcher
ReplayWindow.claim = lambda self, sequence: True
Dispatcher.take = lambda self, command, began: self._start(command, float("inf"))
real = CommandSender._verdict
def verdict(self, pending, peer, now):
    return ("expired", "") if now >= pending.deadline else real(self, pending, peer, now)
CommandSender._verdict = verdict
"""
    done = asconlink(
        "bench", "spoof", "--frames=2000", "--handshake=noise", "--json", status=1, env=broken(tmp_path, code)
    )
    accepted = {row["attack"]: row["accepted"] for row in json.loads(done.stdout)["results"]["attacks"]}
    assert {attack for attack, count in accepted.items() if count} == {
        *("replay", "replayed acks", "replayed handshakes"),
        *("replayed commands", "held commands", "replayed results", "held results"),
    }
    assert accepted["replayed commands"] == 1003  # also the gateway's own repeats, which only the journal stops
    assert "forgeries were accepted" in done.stderr


@pytest.mark.long
def test_spoof_reports_a_handshake_that_checks_nothing(tmp_path):
    code = """
from asconlink_common.protocol import handshake
from asconlink_common.protocol.handshake.ascon import AsconExchange
from asconlink_gateway.link import peer
from asconlink_node.link.handshake_timer import Handshake, HandshakeTimer
AsconExchange._check = lambda self, purpose, tag: None
peer._REMEMBERED_HELLOS = 0
start = handshake.Responder.__init__
handshake.Responder.__init__ = lambda self, route, secret, hello, *_: start(self, route, secret, hello, hello.handshake)
def finish(self, welcome, now):
    self.last = getattr(self, "last", None)
    try:
        self.last = Handshake(*self._attempt.finish(welcome), 0, self._attempt.capabilities)
    except Exception:
        pass
    return self.last
HandshakeTimer.finish = finish
"""
    arguments = ["bench", "spoof", "--frames=2000", "--handshake=ascon", "--json"]
    results = json.loads(asconlink(*arguments, status=1, env=broken(tmp_path, code)).stdout)["results"]
    assert {row["attack"] for row in results["attacks"] if row["accepted"]} >= HANDSHAKE_ATTACKS.keys()
