"""The link through a bridge and through a cluster, set up as docs/guides/brokers.md says."""

import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from asconlink_common import children
from asconlink_common.address import free_loopback_address
from asconlink_common.login import Login
from asconlink_deploy.site.enrolment import enroll
from support import ROOT, exported, numbered_file, numbers

BRIDGE, BRIDGE_ACL, NATS = re.findall(r"```text\n(.*?)```", (ROOT / "docs/guides/brokers.md").read_text(), re.DOTALL)


def filled(text, **values):
    return re.sub(r"\b[A-Z_]{4,}\b", lambda word: str(values[word[0].lower()]), text)


def append(path, text):
    path.write_text(f"{path.read_text()}\n{text}")


def assert_delivers(lab, broker, tmp_path):
    source = numbered_file(tmp_path / "log.jsonl", 2000)
    assert lab.start_node("pi", "--broker", broker, "--source", source, "--until-done").process.wait(90) == 0
    assert numbers(exported(lab.site.folder)) == list(range(2000))


@pytest.mark.system("Mosquitto")
def test_through_a_mosquitto_bridge(new_lab, tmp_path):
    lab, edge = new_lab(), free_loopback_address()
    enroll(lab.site, ["pi"])
    copy = shutil.copytree(lab.site.broker_folder, tmp_path / "edge")
    append(copy / "mosquitto.conf", filled(BRIDGE, site_broker=lab.settings.broker, bridge_password="sesame"))
    append(lab.site.broker_folder / "acl", BRIDGE_ACL)
    subprocess.run(["mosquitto_passwd", "-b", lab.site.broker_folder / "passwords", "bridge", "sesame"], check=True)
    lab.start_broker()
    lab.start_gateway()
    lab.wait_until_healthy()
    lab._start("edge", "asconlink", "broker", copy, "--listen", edge)
    assert_delivers(lab, edge, tmp_path)


@pytest.mark.system("NATS")
def test_through_two_clustered_nats_servers(new_lab, tmp_path):
    lab = new_lab(login=Login("weather", "sesame"))
    enroll(lab.site, ["pi"], username="weather", password="sesame")
    doors, routes = [lab.settings.broker, free_loopback_address()], [free_loopback_address() for _ in range(2)]
    with ExitStack() as servers:
        for n in range(2):
            addresses = {"cluster_address": routes[n], "other_cluster_address": routes[1 - n], "mqtt_address": doors[n]}
            text = filled(
                NATS, name=f"n{n}", folder=f"n{n}", password="sesame", nats_address=free_loopback_address(), **addresses
            )
            (tmp_path / f"n{n}.conf").write_text(text)
            command = [shutil.which("nats-server") or "/usr/sbin/nats-server", "-c", f"n{n}.conf", "-l", f"n{n}.log"]
            servers.callback(children.end, children.spawn(command, cwd=tmp_path))
        lab.start_gateway()
        lab.wait_until_healthy()
        assert_delivers(lab, doors[1], tmp_path)
