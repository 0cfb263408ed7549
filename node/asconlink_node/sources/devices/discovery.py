"""The source `auto`: what is attached to this machine.

It opens no serial port that does not name itself a GPS receiver: that would reset an Arduino, or
garble a login console.
"""

import logging
import re
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from asconlink_common.errors import BadInput, Failure
from asconlink_node.sources.devices.polled import Polled
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import SourceSpec

log = logging.getLogger(__name__)

# Where each type of sensor shows, below the root. The kernel keeps I2C from a chip that it drives, so none shows twice.
_SENSOR_PATHS = {
    "iio": "sys/bus/iio/devices",
    "hwmon": "sys/class/hwmon",
    "w1": "sys/bus/w1/devices",
    "bme280": "dev/i2c-1",
    "sense-hat": "dev/i2c-1",
}
_GPS_NAME = re.compile(r"gps|gnss|u-blox|garmin|globalsat", re.IGNORECASE)


class Discovery:
    """`auto:ROOT` looks under another root, such as a host's inside a container."""

    NOTHING_FOUND = Failure(
        "found no sensor in IIO or hwmon or on the 1-Wire or I2C bus, no gpsd with a receiver, and no GPS on USB",
        "name a GPS on the Pi's own pins as nmea:/dev/serial0; docs/reference/sensors.md has the wiring",
    )

    def __init__(self, spec: SourceSpec, named: Collection[str | None] = ()) -> None:
        """`named` are the types of the sensors that the node has already, which it must not read twice."""
        spec.allow_options(["gpsd"])
        if spec.where and not Path(spec.where).is_dir():
            raise BadInput(f"{spec.where} is not a folder", "write auto alone, or name the root above sys and dev")
        self._spec, self._root = replace(spec, options={}), Path(spec.where or "/")
        self._gpsd = spec.options.get("gpsd")
        if self._gpsd not in (None, "none"):
            open_source(SourceSpec("gpsd", self._gpsd))
        self._found = {"gpsd" if kind in ("nmea", None) else kind for kind in named}

    def new_sources(self) -> list[SourceSpec]:
        """Those that no earlier call has returned. Each takes the name, interval and calibration given to `auto`."""
        found = []
        searches = {kind: self._if_attached(kind, self._root / path) for kind, path in _SENSOR_PATHS.items()}
        for role, search in (searches | {"gpsd": self._receivers()}).items():
            if role not in self._found and (spec := next(search, None)):
                self._found.add(role)
                log.info("auto found %s", f"{spec.type}:{spec.where}" if spec.where else spec.type)
                found.append(spec)
        return found

    def _if_attached(self, kind: str, path: Path) -> Iterator[SourceSpec]:
        spec = replace(self._spec, type=kind, where=str(path))
        with suppress(Failure):
            if path.exists() and isinstance(source := open_source(spec), Polled) and source.devices():
                yield spec

    def _receivers(self) -> Iterator[SourceSpec]:
        """gpsd comes first, since it holds the port of any receiver that it knows."""
        if self._gpsd != "none" and gpsd_has_a_receiver(self._gpsd):
            yield replace(self._spec, type="gpsd", where=self._gpsd)
        by_name = sorted(path for path in self._root.glob("dev/serial/by-id/*") if _GPS_NAME.search(path.name))
        for port in (*by_name, *sorted(self._root.glob("dev/gps[0-9]*"))):
            yield replace(self._spec, type="nmea", where=str(port))


def gpsd_has_a_receiver(where: str | None) -> bool:
    from asconlink_node.sources.devices.gpsd import gpsd_address, messages

    with suppress(Failure), closing(messages(gpsd_address(where), threading.Event())) as stream:
        return any(message.get("class") == "DEVICES" and message.get("devices") for message in islice(stream, 6))
    return False
