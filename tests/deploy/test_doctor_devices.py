"""What `doctor` says about a node's sensors and receivers."""

import grp
import os
import pwd
from types import SimpleNamespace

import pytest

from asconlink_common.address import free_loopback_address
from asconlink_deploy.doctor import devices
from asconlink_deploy.site.enrolment import enroll
from asconlink_node.sources.devices import i2c
from asconlink_node.sources.spec import parse_spec
from support import asconlink
from support.hardware import lps25h, smbus_with


def findings(*sources):
    return [str(finding) for finding in devices.examine_devices(list(map(parse_spec, sources)), None)]


def test_each_configured_device_is_checked_though_the_broker_is_down(new_lab, sysfs, tmp_path):
    lab = new_lab()
    enroll(lab.site, ["pi"])
    sysfs.hwmon(0, "sht4x", {"temp1_input": 20000, "humidity1_input": 50000})
    sysfs.write({"dev/ttyS0": "", "sys/class/tty/console/active": "ttyS0 tty1", "sys/bus/i2c/devices/i2c-1/": ""})
    root = sysfs.root
    sources = [f"hwmon:{root}", f"sense-hat:{root}/dev/i2c-1", f"nmea:{root}/dev/ttyS0,baud=9600,name=van", "jsonl:-"]
    (config := tmp_path / "node.toml").write_text(f"source = {[*sources, f'gpsd:{free_loopback_address()}']}")
    done = asconlink("doctor", lab.site.bundle_file("pi"), "--config", config, status=1)
    assert "checks that failed: broker, sense-hat, van, gpsd" in done.stderr
    hwmon, hat, van, _ = done.stdout.splitlines()[-4:]
    assert hwmon == "ok    hwmon        it reads sht4x@1-0044"
    assert "the module i2c-dev is not loaded" in hat
    assert "the kernel's console is on" in van
    done = asconlink("doctor", lab.site.bundle_file("pi"), "--config", config, "--source", f"w1:{root}", status=1)
    assert "checks that failed: broker, w1\n" in done.stderr


def test_auto_says_what_it_finds_or_why_it_may_find_nothing(sysfs):
    sysfs.write({"sys/class/i2c-dev/": ""})
    auto = f"auto:{sysfs.root},gpsd=none"
    (nothing,) = findings(auto)
    assert nothing.startswith("FAIL  auto") and "I2C is off (hint: add dtparam=i2c_arm=on" in nothing
    sysfs.w1("28-0001")
    assert findings(auto) == ["ok    w1           it reads 28-0001"]
    assert [line[:10] for line in findings(auto, f"w1:{sysfs.root}")] == ["ok    w1  ", "warn  auto"]


def test_half_a_sense_hat_is_a_warning(sysfs, monkeypatch):
    monkeypatch.setattr(i2c, "SMBus", smbus_with({0x5C: lps25h()}))
    sysfs.write({"dev/i2c-1": ""})
    (finding,) = findings(f"sense-hat:{sysfs.root}/dev/i2c-1")
    assert finding.startswith("warn  sense-hat    hts221: no HTS221 answers at 0x5f")


@pytest.mark.parametrize(
    ("user", "group", "mode", "said"),
    [
        ("asconlink-node", "dialout", 0o660, "with no console on it"),
        ("weather", "dialout", 0o660, "run sudo usermod -aG dialout weather"),
        ("asconlink-node", "tty", 0o620, "it has the group tty and the mode 620"),
    ],
)
def test_access_is_judged_for_the_node_s_user_and_not_the_doctor_s(sysfs, monkeypatch, user, group, mode, said):
    sysfs.write({"dev/ttyS0": ""})
    (port := sysfs.root / "dev/ttyS0").chmod(mode)
    entry = SimpleNamespace(gr_name=group, gr_gid=port.stat().st_gid)
    account = pwd.struct_passwd((user, "x", os.geteuid() + 1, entry.gr_gid + 1, "", "/", ""))
    monkeypatch.setattr(devices, "_other_user", lambda _: account)
    monkeypatch.setattr(grp, "getgrall", lambda: [entry])
    monkeypatch.setattr(grp, "getgrgid", lambda _: entry)
    (finding,) = findings(f"nmea:{port},baud=9600")
    assert said in finding
