"""The playbooks, over SSH and sudo."""

import json
import os
import re
import tomllib

import pytest

from deploy.fleet.kits import MUTE, later_kit, release_of
from deploy.fleet.machines import SIMULATED, SITE
from deploy.fleet.tools import run
from support import ROOT

pytestmark = pytest.mark.timeout(1200)
_CLOSED_PORT = 2200


class Fleet:
    def __init__(self, folder, network, kit):
        self._folder, self._network, self._ports = folder, network, {}
        run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", folder / "key")
        self.groups = {}
        self.variables = {
            "ansible_connection": "ssh",  # whatever the user's own settings say, since "local" would be this host
            "ansible_host": "127.0.0.1",
            "ansible_user": "pi",
            "ansible_ssh_private_key_file": str(folder / "key"),
            "ansible_ssh_common_args": f"-F none -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={folder}/k",
            "asconlink_kit": str(kit),
            "asconlink_init_options": ["--broker", "localhost:1883"],
            "asconlink_settings": SIMULATED,
        }

    def add(self, name, machine):
        self._ports[name] = port = _CLOSED_PORT + 1 + len(self._ports)
        machine.path("/home/pi/.ssh").mkdir()
        machine.path("/home/pi/.ssh/authorized_keys").write_text((self._folder / "key.pub").read_text())
        machine.path("/etc/ssh/sshd_config.d/port.conf").write_text(f"Port {port}\n")
        machine.run("ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key && systemctl start ssh")
        return machine

    def play(self, playbook, *options, status=0, **variables):
        groups = {
            f"asconlink_{group}": {"hosts": {n: {"ansible_port": self._ports.get(n, _CLOSED_PORT)} for n in names}}
            for group, names in self.groups.items()
        }
        inventory = self._folder / "inventory.json"
        inventory.write_text(json.dumps({"all": {"vars": self.variables | variables, "children": groups}}))
        return run(
            *(*self._network.enter, "ansible-playbook", "-i", inventory, ROOT / "deploy/ansible" / playbook, *options),
            env={**os.environ, "ANSIBLE_HOME": str(self._folder), "LC_ALL": "C.UTF-8", **self._connections},
            status=status,
        ).stdout

    @property
    def _connections(self):
        """Kept briefly, and under a name that is short enough for a socket."""
        return {"ANSIBLE_SSH_CONTROL_PATH_DIR": str(self._folder), "ANSIBLE_SSH_CONTROL_PATH": "%(directory)s/%%p"}


def changed(output):
    recap = re.findall(r"^(\S+) +: ok=\d+ +changed=(\d+)", output, re.MULTILINE)
    assert recap
    return {name for name, count in recap if count != "0"}


@pytest.fixture
def fleet(tmp_path_factory, network, kit):
    return Fleet(tmp_path_factory.mktemp("ssh"), network, kit)


def test_a_fleet_is_set_up_upgraded_and_rolled_back(fleet, boot, debian, kit, tmp_path):
    gateway, first, second = (fleet.add(name, boot(name, [debian])) for name in ("gateway", "pi-01", "pi-02"))
    fleet.groups = {"gateways": ["gateway"], "brokers": ["gateway"], "nodes": ["pi-away", "pi-01", "pi-02"]}

    output = fleet.play("fleet.yml", "-vvv", "--diff")
    assert "offline, and left as they were: pi-away" in output
    assert {name: node["state"] for name, node in gateway.nodes().items()} == {
        "pi-01": "online",
        "pi-02": "online",
        "pi-away": "never seen",
    }
    bundle = first.path("/etc/asconlink/bundle.toml").read_bytes()
    assert tomllib.loads(bundle.decode())["node"] == "pi-01"
    logs = output + "".join(machine.run("journalctl --all").stdout for machine in (gateway, first))
    assert tomllib.loads(bundle.decode())["secret"] not in logs
    assert run("base64", "-w0", input=bundle.decode()).stdout not in logs

    gateway.run(f"rm {SITE}/bundles/pi-01.toml && asconlink revoke {SITE} pi-away")
    output = fleet.play("fleet.yml", asconlink_batches=2)
    assert changed(output) == set()
    assert output.count("PLAY [Nodes]") == 1
    assert "revoked, and left as they were: pi-away" in output

    mute = str(later_kit(kit, tmp_path, "9.1.0", MUTE))
    output = fleet.play("fleet.yml", status=2, asconlink_kit=mute, asconlink_patience=2)
    assert "pi-01 delivered nothing in 2 s" in output
    releases = [gateway.release("gateway"), gateway.release("broker"), first.release("node"), second.release("node")]
    assert releases == ["9.1.0", "9.1.0", "9.1.0", release_of(kit)]

    assert changed(fleet.play("rollback.yml")) == set()  # the wrong kit
    assert changed(fleet.play("rollback.yml", asconlink_kit=mute)) == {"pi-01"}
    assert first.release("node") == release_of(kit)
    assert gateway.await_reading("pi-01")["kind"] == "weather"


@pytest.mark.long
def test_a_broker_on_another_host_gets_the_logins_and_no_link_secret(fleet, boot, debian):
    gateway, other = (fleet.add(name, boot(name, [debian])) for name in ("gateway", "other"))
    fleet.groups = {"gateways": ["gateway"], "brokers": ["other"], "nodes": ["gateway"]}
    sensorless = {"asconlink_settings": "status_interval = 1\n", "asconlink_expect_readings": False}
    options = {
        "asconlink_init_options": ["--broker", "localhost:8883", "--tls"],
        "asconlink_enroll_options": ["--suite", "ascon-128a"],
    }
    fleet.play("fleet.yml", asconlink_name="roof", **sensorless, **options)
    assert (gateway.nodes()["roof"]["state"], gateway.nodes()["roof"]["suite"]) == ("online", "ascon-128a")
    files = other.run("find /var/lib/asconlink -type f").stdout.split()
    expected = ("acl", "broker.crt", "broker.key", "mosquitto.conf", "passwords")
    assert sorted(files) == [f"{SITE}/broker/{name}" for name in expected]


def test_no_node_is_touched_without_its_gateways(fleet, boot, debian):
    pi = fleet.add("pi-01", boot("pi-01", [debian]))
    fleet.groups = {"gateways": ["away"], "nodes": ["pi-01"]}
    assert "UNREACHABLE" in fleet.play("fleet.yml", status=4)
    assert "the gateways come first" in fleet.play("fleet.yml", "--limit=pi-01", status=2)
    assert not pi.path("/opt/asconlink").exists()
