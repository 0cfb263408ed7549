"""What the three services tell systemd. `test_units` shows what systemd makes of it."""

import socket

import psutil
import pytest

from asconlink_deploy.site.enrolment import enroll
from support import said, wait_for

pytestmark = pytest.mark.system("Mosquitto")


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path_factory, monkeypatch):
    path = str(tmp_path_factory.mktemp("notify") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(path if request.param == "path" else "\0" + path)
        line.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", path if request.param == "path" else "@" + path)
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        yield line


@pytest.mark.parametrize("role", ["node", "gateway", "broker"])
def test_a_service_is_ready_once_and_then_gives_signs_of_life_even_with_no_peer(role, systemd, new_lab):
    lab = new_lab()
    enroll(lab.site, ["pi"])
    {"node": lambda: lab.start_node("pi"), "gateway": lab.start_gateway, "broker": lab.start_broker}[role]()
    assert [systemd.recv(100) for _ in range(4)] == [b"READY=1", *[b"WATCHDOG=1"] * 3]


@pytest.mark.parametrize("systemd", ["path"], indirect=True)
def test_the_broker_gives_no_sign_while_mosquitto_hangs(systemd, new_lab):
    broker = new_lab().start_broker()
    assert systemd.recv(100) == b"READY=1"
    (mosquitto,) = psutil.Process(broker.process.pid).children()
    mosquitto.suspend()
    try:
        wait_for(lambda: said(broker, "Mosquitto does not answer"))
        systemd.setblocking(False)
        with pytest.raises(BlockingIOError):
            while True:
                systemd.recv(100)
        wait_for(lambda: sum("does not answer" in line for line in list(broker.lines)) > 1)
        with pytest.raises(BlockingIOError):
            systemd.recv(100)
    finally:
        mosquitto.resume()
    systemd.settimeout(60)
    assert systemd.recv(100) == b"WATCHDOG=1"


@pytest.mark.parametrize("systemd", ["path"], indirect=True)
@pytest.mark.parametrize("tls_hosts", [None, ()], ids=["plain", "tls"])
def test_the_broker_keeps_its_own_checks_out_of_the_log(tls_hosts, systemd, new_lab):
    lab = new_lab(tls_hosts=tls_hosts)
    broker = lab.start_broker()
    for _ in range(5):
        systemd.recv(100)
    lab.start_gateway()
    wait_for(lambda: said(broker, "New client connected"))
    assert [line.split(" from ")[0] for line in broker.lines][1:3] == ["New connection", "New client connected"]
