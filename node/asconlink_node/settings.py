"""A node's own settings. Identity and secrets are in its bundle."""

from dataclasses import dataclass, replace
from pathlib import Path

from asconlink_common import settings
from asconlink_common.address import Address, parse_address
from asconlink_common.errors import BadInput
from asconlink_common.settings import parse_count, parse_text, setting
from asconlink_common.times import parse_duration
from asconlink_node.link.reporter import DEFAULT_INTERVAL
from asconlink_node.outbox import DEFAULT_CAPACITY
from asconlink_node.sampling.calibration import parse_altitude
from asconlink_node.sources.spec import SourceSpec, parse_spec, spec_from_table

_VERSION = 1


def _parse_sources(value: object) -> tuple[SourceSpec, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(spec_from_table(item) if isinstance(item, dict) else parse_spec(parse_text(item)) for item in items)


@dataclass(frozen=True)
class NodeSettings:
    state: Path | None = setting(lambda value: Path(parse_text(value)), None)
    source: tuple[SourceSpec, ...] = setting(_parse_sources, ())
    interval: float | None = setting(parse_duration, None)
    broker: Address | None = setting(parse_address, None)
    status_interval: float = setting(parse_duration, DEFAULT_INTERVAL)
    outbox_readings: int = setting(parse_count, DEFAULT_CAPACITY)
    station_altitude: float | None = setting(parse_altitude, None)

    @classmethod
    def load(cls, config: Path | None, **flags: object) -> "NodeSettings":
        table = settings.read_file(config, "settings file", _VERSION) if config else {}
        loaded = settings.resolve(cls, table, str(config), flags)
        specs = []
        for spec in loaded.source:
            # The flag paces every source, while the setting is only a default.
            interval = loaded.interval if flags.get("interval") else spec.interval
            calibration = spec.calibration
            if calibration.station_altitude is None:
                calibration = calibration._replace(station_altitude=loaded.station_altitude)
            specs.append(replace(spec, interval=interval, calibration=calibration))
        return replace(loaded, source=tuple(specs))

    @property
    def state_folder(self) -> Path:
        if self.state is None:
            raise BadInput("the node needs a state folder for its outbox", "add --state DIR")
        return self.state
