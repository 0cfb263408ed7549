"""Says which step of a Pi's set-up is missing when a device is not there, or cannot be opened.

A path such as /host/dev/i2c-1 is explained by the /sys and /boot beside its `dev`.
"""

import grp
import os
import re
from pathlib import Path

from asconlink_common.errors import Failure, reason

_CONFIG_FILES = ("boot/firmware/config.txt", "boot/config.txt")
_I2C_ON = r"dtparam=(.*,)?(i2c_arm|i2c1?)(=(on|1|true|yes))?(,.*)?"
_HEADER_PORTS = ("serial0", "ttyAMA0", "ttyS0")
# A camera, a clock or a gyroscope with no driver is not why a weather sensor is missing.
_SENSOR_NAME = re.compile(r"sht|sts|aht|lm75|tmp1|bm[ep]|hdc|htu|si70|ms5|bh17|tsl|veml|ltr|scd|sps|sgp|ccs|ens1")
_PI_5 = re.compile(r"Raspberry Pi (5|500|Compute Module 5)\b")


def i2c_failure(bus: Path, error: OSError) -> Failure:
    if isinstance(error, PermissionError):
        return access_failure(bus, "i2c")
    cause, root = f"cannot open {bus}", _root_of(bus)
    if not isinstance(error, FileNotFoundError):
        return Failure(f"{cause}: {reason(error)}", "name an I2C bus, such as /dev/i2c-1")
    if (root / "sys/class/i2c-dev" / bus.name).exists():
        return Failure(f"{cause}: the kernel has the bus, but no device node", "pass the device into the container")
    load = "run sudo modprobe i2c-dev, and add the line i2c-dev to /etc/modules"
    if (root / "sys/bus/i2c/devices" / bus.name).exists():
        return Failure(f"{cause}: the module i2c-dev is not loaded", load)
    if bus.name != "i2c-1":
        return Failure(f"{cause}: there is no such bus", "the header's pins 3 and 5 are bus 1; others need an overlay")
    hint = _config_hint(root, "dtparam=i2c_arm=on", _I2C_ON)
    if (root / "sys/class/i2c-dev").exists():
        return Failure(f"{cause}: I2C is off", hint)
    return Failure(f"{cause}: I2C is off, and the module i2c-dev is not loaded", f"{load}; {hint}")


def access_failure(device: Path, usual_group: str, user: str = "$USER") -> Failure:
    try:
        state = device.stat()
        group = grp.getgrgid(state.st_gid).gr_name
    except (OSError, KeyError):
        return Failure(f"cannot open {device}: Permission denied", f"join the group {usual_group}")
    if group != usual_group or state.st_mode & 0o060 != 0o060:
        return Failure(
            f"cannot open {device}: it has the group {group} and the mode {state.st_mode & 0o777:o}",
            f"give it the group {usual_group} and the mode 660 with a udev rule",
        )
    return Failure(
        f"cannot open {device}: the user is not in the group {group}",
        f"run sudo usermod -aG {group} {user}, and log in again",
    )


def serial_failure(port: Path) -> Failure | None:
    """What keeps a receiver from being heard on this port, as far as can be told without opening it."""
    root, name = _root_of(port), Path(os.path.realpath(port)).name
    is_pi_5 = bool(_PI_5.match(_text(root / "sys/firmware/devicetree/base/model")))
    if is_pi_5 and port.name == "serial0" and name != "ttyAMA0":
        enable = "" if (root / "dev/ttyAMA0").exists() else f"; {_uart_hint(root, is_pi_5)}"
        return Failure(f"on a Pi 5, {port} is the debug connector", f"the header's pins are /dev/ttyAMA0{enable}")
    has_console = name in _text(root / "sys/class/tty/console/active").split()
    no_console = "run sudo raspi-config nonint do_serial_cons 1, which takes console= out of cmdline.txt, and reboot"
    if not port.exists():
        if port.name not in _HEADER_PORTS:
            return Failure(f"there is no {port}", "check that it is plugged in")
        # The stock command line has one, which starts as soon as the UART does.
        will_have_console = not is_pi_5 and "console=serial0" in _text(_config_file(root).with_name("cmdline.txt"))
        hint = _uart_hint(root, is_pi_5) + (f"; also {no_console}" if will_have_console else "")
        return Failure(f"there is no {port}: the UART is off", hint)
    if has_console:
        return Failure(f"the kernel's console is on {port}", no_console)
    if (root / f"run/systemd/units/invocation:serial-getty@{name}.service").is_symlink():
        return Failure(f"a login prompt runs on {port}", f"run sudo systemctl disable --now serial-getty@{name}")
    return None


def driver_hint(folder: Path, chip: str, example: str) -> str:
    """For a sensor that is not in `folder`, where IIO or hwmon lists its devices. `chip` may be empty."""
    root = _root_of(folder)
    if chip.startswith(("hts221", "lps25")):
        return "a stock kernel does not offer the Sense HAT here, so use the source sense-hat"
    for client in sorted(root.glob("sys/bus/i2c/devices/*-00??")):
        name = _text(client / "name")
        if (name.startswith(chip) if chip else _SENSOR_NAME.match(name)) and not (client / "driver").exists():
            return (
                f"an overlay declares {name} at {client.name}, but no driver has taken it: check the wiring and the "
                "overlay's addr=, then reboot; dmesg tells whether this kernel has the driver"
            )
    if chip.startswith("dht"):
        return _config_hint(root, "dtoverlay=dht11,gpiopin=4", r"dtoverlay=dht11\b.*")
    name = re.split(r"[^a-z0-9]", chip)[0] or example
    hint = _config_hint(root, f"dtoverlay=i2c-sensor,{name}", rf"dtoverlay=i2c-sensor[,:](.*,)?{name}.*")
    return f"{hint}; /boot/firmware/overlays/README lists the chips" if chip else f"for instance, {hint}"


def one_wire_hint(folder: Path) -> str:
    if any(folder.glob("w1_bus_master*")):
        return "the bus is on, so check the wiring and the 4.7 kΩ pull-up resistor"
    return _config_hint(_root_of(folder), "dtoverlay=w1-gpio", r"dtoverlay=w1-gpio.*")


def _uart_hint(root: Path, is_pi_5: bool) -> str:
    if is_pi_5:
        return _config_hint(root, "dtparam=uart0=on", r"dtparam=uart0(=on)?")
    return _config_hint(root, "enable_uart=1", "enable_uart=1")


def _config_hint(root: Path, line: str, pattern: str) -> str:
    file = _config_file(root)
    if any(re.fullmatch(pattern, written.strip()) for written in _text(file).splitlines()):
        return f"{file} has {line}, so check that it stands under [all], and reboot"
    return f"add {line} to {file}, and reboot"


def _config_file(root: Path) -> Path:
    return next((root / name for name in _CONFIG_FILES if _text(root / name)), root / _CONFIG_FILES[0])


def _root_of(path: Path) -> Path:
    return next((folder.parent for folder in path.parents if folder.name in ("dev", "sys")), Path("/"))


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return ""
