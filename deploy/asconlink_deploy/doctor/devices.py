"""The checks of the sensors and receivers that a node is configured with. No serial port is opened."""

import grp
import os
import pwd
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from asconlink_common.errors import Failure
from asconlink_deploy.doctor.findings import Caution, Finding, check
from asconlink_node.sources.devices.discovery import Discovery, gpsd_has_a_receiver
from asconlink_node.sources.devices.i2c import bus_path
from asconlink_node.sources.devices.pi_setup import access_failure, i2c_failure, serial_failure
from asconlink_node.sources.devices.polled import Polled
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import AUTO, SourceSpec

_ON_I2C = ("bme280", "sense-hat")
_POLLED = ("iio", "hwmon", "w1", *_ON_I2C)
# Its unit gives it these groups, which the account itself does not have.
_SERVICE_USER, _SERVICE_GROUPS = "asconlink-node", ("dialout", "i2c")


def examine_devices(specs: Sequence[SourceSpec], state: Path | None) -> Iterator[Finding]:
    """One finding for each source that is a device. The owner of `state` is the user who must have access."""
    devices = [spec for spec in specs if _is_device(spec)]
    for spec in devices:
        yield check(spec.name or spec.type or "nmea", partial(_examine, spec, state))
    for spec in (spec for spec in specs if spec.type == AUTO):
        try:
            found = Discovery(spec, {device.type for device in devices}).new_sources()
        except Failure as failure:
            yield Finding("FAIL", AUTO, str(failure))
            continue
        for each in found:
            yield check(f"{each.type}", partial(_examine, each, state))
        if not found:
            yield check(AUTO, partial(_nothing_found, spec, is_alone=len(specs) == 1))


def _is_device(spec: SourceSpec) -> bool:
    """A file or a pipe is not opened, since that could use up its readings."""
    if spec.type in ("nmea", None):
        where = spec.where or ""
        is_pipe = where.startswith(("/dev/stdin", "/dev/fd/", "/dev/null", "/dev/shm/"))
        return "baud" in spec.options or (where.startswith("/dev/") and not is_pipe)
    return spec.type in (*_POLLED, "gpsd")


def _examine(spec: SourceSpec, state: Path | None) -> str:
    source = open_source(spec)
    if isinstance(source, Polled):
        if spec.type in _ON_I2C and (bus := Path(bus_path(spec))).exists():
            _check_access(bus, "i2c", state)
        return _measure_once(source)
    if spec.type == "gpsd":
        if not gpsd_has_a_receiver(spec.where):
            raise Failure("no gpsd with a receiver answers", "start gpsd, and name the port in /etc/default/gpsd")
        return "it has a receiver"
    port = Path(spec.where or "")
    if failure := serial_failure(port):
        raise failure
    _check_access(port, "dialout", state)
    return f"{port} is there, with no console on it"


def _measure_once(source: Polled) -> str:
    working = [sample.reading.sensor or "" for sample in source.measure()]
    faults = "; ".join(f"{label}: {fault}" for label, fault in source.faults.items())
    if not working:
        raise Failure(faults, "try again, since one measurement can fail by chance; then check the wiring")
    if faults:
        raise Caution(faults, "if that stays so, check the wiring")
    return f"it reads {', '.join(working)}"


def _nothing_found(spec: SourceSpec, *, is_alone: bool) -> str:
    """`auto` passes over a bus that it cannot open, so that is the likeliest cause."""
    bus = Path(spec.where or "/", "dev/i2c-1")
    cause, hint = Discovery.NOTHING_FOUND.cause, Discovery.NOTHING_FOUND.hint
    try:
        os.close(os.open(bus, os.O_RDWR))
    except OSError as error:
        failure = i2c_failure(bus, error)
        cause, hint = f"{cause}; {failure.cause}", failure.hint
    raise Failure(cause, hint) if is_alone else Caution(cause, hint)


def _check_access(device: Path, group: str, state: Path | None) -> None:
    """Under sudo anything can be opened, so the mode is held against the groups of the node's own user."""
    user = _other_user(state)
    if user is None:
        if not os.access(device, os.R_OK | os.W_OK):
            raise access_failure(device, group)
        return
    groups = set(os.getgrouplist(user.pw_name, user.pw_gid))
    if user.pw_name == _SERVICE_USER:
        groups |= {each.gr_gid for each in grp.getgrall() if each.gr_name in _SERVICE_GROUPS}
    node = device.stat()
    shift = 6 if node.st_uid == user.pw_uid else 3 if node.st_gid in groups else 0
    if node.st_mode >> shift & 0o6 != 0o6:
        raise access_failure(device, group, user.pw_name)


def _other_user(state: Path | None) -> pwd.struct_passwd | None:
    with suppress(OSError, KeyError):
        if state and (owner := state.stat().st_uid) not in (0, os.geteuid()):
            return pwd.getpwuid(owner)
    return None
