"""What installing the tests' tools does to a host, here one in a container."""

import shutil

import pytest

from support import ROOT

pytestmark = pytest.mark.timeout(900)
POLICY = "#!/bin/sh\nexit 0  # the user's own, which lets every service start\n"
INSTALL = ". /root/debian-packages.sh; need mosquitto mosquitto; need sshd openssh-server; install_missing a-test"


def test_it_names_the_packages_and_leaves_their_services_off_and_the_user_s_on(boot, debian):
    host = boot("host", [debian])
    host.run("ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key && systemctl enable --now ssh")
    host.path("/usr/sbin/policy-rc.d").write_text(POLICY)
    host.path("/usr/sbin/policy-rc.d").chmod(0o755)
    shutil.copy(ROOT / "scripts/debian-packages.sh", host.path("/root"))

    said = host.run(INSTALL).stderr
    assert "Missing for a-test: mosquitto\n" in said
    assert {"mosquitto", "libmosquitto1"} <= set(said.partition("apt will install")[2].split())
    assert "warning" not in said
    assert host.path("/usr/sbin/policy-rc.d").read_text() == POLICY
    assert host.run("journalctl --quiet --unit=mosquitto; find /etc/rc?.d -name 'S*mosquitto'").stdout == ""
    assert host.run(INSTALL).stderr == ""

    host.close()
    host.power_on()
    for unit, wanted in {"mosquitto": {"inactive", "disabled"}, "ssh": {"active", "enabled"}}.items():
        assert set(host.run(f"systemctl show --value -p ActiveState -p UnitFileState {unit}").stdout.split()) == wanted
