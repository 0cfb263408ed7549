"""What a source says about a Pi that is not set up for it."""

import pytest

from asconlink_common.errors import Failure
from asconlink_node.sources.devices import sysfs as sysfs_module
from asconlink_node.sources.devices.pi_setup import serial_failure
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec

CONFIG, MODEL = "boot/firmware/config.txt", "sys/firmware/devicetree/base/model"
PI_4 = {MODEL: "Raspberry Pi 4 Model B Rev 1.4\0", CONFIG: "#dtparam=i2c_arm=on\n[all]\n"}
PI_5 = {MODEL: "Raspberry Pi 5 Model B Rev 1.0\0"}
MODULE, ADAPTER = {"sys/class/i2c-dev/": ""}, {"sys/bus/i2c/devices/i2c-1/": ""}


@pytest.mark.parametrize(
    ("source", "files", "said"),
    [
        ("bme280:{}/dev/i2c-1", {}, r"I2C is off, and the module i2c-dev .*modprobe.*add dtparam=i2c_arm=on to"),
        ("sense-hat:{}/dev/i2c-1", MODULE, r"I2C is off \(hint: add dtparam=i2c_arm=on to .*config.txt, and reboot"),
        ("bme280:{}/dev/i2c-1", MODULE | {CONFIG: "dtparam=i2c_arm=on"}, r"has dtparam=i2c_arm=on, so .*reboot"),
        ("bme280:{}/dev/i2c-1", ADAPTER, r"i2c-1: the module i2c-dev is not loaded"),
        ("bme280:{}/dev/i2c-1", ADAPTER | {"sys/class/i2c-dev/i2c-1/": ""}, "no device node"),
        ("bme280:{}/dev/i2c-3", MODULE, "no such bus"),
        ("bme280:{}/dev/i2c-1", {"dev/i2c-1": ""}, "name an I2C bus"),
        ("hwmon:sht4x", {}, "add dtoverlay=i2c-sensor,sht4x to"),
        ("hwmon:sht4x", {CONFIG: "dtoverlay=i2c-sensor,sht4x,addr=0x45"}, "has dtoverlay=i2c-sensor,sht4x, so"),
        ("hwmon", {"sys/bus/i2c/devices/1-0038/name": "aht10\n"}, "declares aht10 at 1-0038, but no driver has"),
        ("iio:dht11", {}, "add dtoverlay=dht11"),
        ("iio:hts221", {}, "use the source sense-hat"),
        ("w1", {}, "add dtoverlay=w1-gpio to"),
        ("w1", {"sys/bus/w1/devices/w1_bus_master1/": ""}, "the bus is on, so check the wiring"),
    ],
)
def test_a_sensor_names_the_missing_step(sysfs, monkeypatch, source, files, said):
    monkeypatch.setattr(sysfs_module, "_SYS", sysfs.root / "sys")
    sysfs.write(PI_4 | files)
    with pytest.raises(Failure, match=said):
        open_source(parse_spec(source.format(sysfs.root))).devices()


@pytest.mark.parametrize(
    ("port", "serial0", "files", "said"),
    [
        ("serial0", None, {}, ["the UART is off", "add enable_uart=1"]),
        ("serial0", None, {"boot/firmware/cmdline.txt": "console=serial0,115200"}, ["enable_uart", "do_serial_cons"]),
        ("serial0", "ttyS0", {"sys/class/tty/console/active": "ttyS0 tty1\n"}, ["console is on", "do_serial_cons 1"]),
        ("serial0", "ttyAMA10", PI_5, ["debug connector", "/dev/ttyAMA0", "add dtparam=uart0=on"]),
        ("ttyAMA0", "ttyAMA10", PI_5, ["the UART is off", "add dtparam=uart0=on"]),
        ("ttyACM0", None, {}, ["plugged in"]),
        ("ttyAMA0", "ttyAMA10", PI_5 | {"dev/ttyAMA0": "", "sys/class/tty/console/active": "ttyAMA10 tty1\n"}, []),
        ("serial0", "ttyS0", {"sys/class/tty/console/active": "tty1\n"}, []),
    ],
)
def test_a_serial_port_names_the_missing_step(sysfs, port, serial0, files, said):
    sysfs.write(PI_4 | files)
    if serial0:
        sysfs.write({f"dev/{serial0}": ""})
        (sysfs.root / "dev/serial0").symlink_to(serial0)
    failure = serial_failure(sysfs.root / "dev" / port)
    assert (failure is None) == (not said)
    assert [words for words in said if words not in str(failure)] == []


def test_a_login_prompt_without_a_console(sysfs):
    sysfs.write({"dev/ttyS0": "", "run/systemd/units/": ""})
    (sysfs.root / "run/systemd/units/invocation:serial-getty@ttyS0.service").symlink_to("0123abcd")
    assert "disable --now serial-getty@ttyS0" in str(serial_failure(sysfs.root / "dev/ttyS0"))
