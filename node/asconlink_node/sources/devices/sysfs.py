"""Finds and reads the devices that the kernel's drivers show under /sys."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asconlink_common.errors import Failure, reason
from asconlink_node.sources.devices.polled import BadMeasurement

BUS_ADDRESS = re.compile(r"\d+-[0-9a-f]{4}|spi\d+\.\d+")
_SYS = Path("/sys")


class Device(NamedTuple):
    """The number in `iio:deviceN` or `hwmonN` can change at any boot, so `label` is the chip's name and bus address."""

    path: Path
    chip: str
    label: str

    @classmethod
    def at(cls, path: Path) -> "Device":
        try:
            chip = read_text(path / "name")
        except OSError:
            chip = ""
        parent = path.resolve().parent
        address = (parent.parent if parent.name == "hwmon" else parent).name
        name = chip or path.name
        return cls(path, chip, f"{name}@{address}" if BUS_ADDRESS.fullmatch(address) else name)


def chosen(devices: Sequence[Device], wanted: str) -> dict[str, Device]:
    """Those whose label starts with `wanted`, or whose folder has that name, each under a label of its own."""
    counts = Counter(device.label for device in devices)
    return {
        (device.label if counts[device.label] == 1 else f"{device.label}/{device.path.name}"): device
        for device in devices
        if device.label.startswith(wanted) or device.path.name == wanted
    }


def device_folder(where: str | None, below_sys: str) -> Path:
    """The folder that lists a kind of device. A path may lead to it, to a device in it, or to a copy of /sys or /."""
    if where is None or "/" not in where:
        return _SYS / below_sys
    path = Path(where)
    below = (path / top / below_sys for top in ("sys", ""))
    return next((folder for folder in below if folder.is_dir()), path / "sys" / below_sys if _is_root(path) else path)


def _is_root(path: Path) -> bool:
    return (path / "sys").is_dir()


def device_paths(folder: Path, own_file: str) -> list[Path]:
    """The devices in a folder, or the folder itself if it has a device's `own_file`."""
    try:
        return [folder] if (folder / own_file).exists() else sorted(folder.iterdir())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Failure(f"cannot read {folder}: {reason(error)}") from None


def read_text(path: Path) -> str:
    # One read: each one of a sysfs file starts a measurement.
    with path.open("rb", buffering=0) as file:
        return file.read(4096).decode(errors="replace").strip()


def read_number(path: Path) -> float:
    try:
        return float(read_text(path))
    except ValueError:
        raise BadMeasurement("it is not a number") from None
