"""Corrections that apply to the weather readings of any source."""

from collections.abc import MutableMapping
from dataclasses import replace
from typing import NamedTuple

from asconlink_common.readings import FIELDS
from asconlink_common.settings import parse_number
from asconlink_node.sources.source import Sample

# Each option, the largest size that it can sensibly have, and the fields that it is added to.
_OFFSETS = {
    "temperature_offset": (50, ["temperature_c"]),
    "humidity_offset": (100, ["humidity_pct"]),
    "pressure_offset": (200, ["pressure_hpa", "sea_level_pressure_hpa"]),
    "wind_direction_offset": (360, ["wind_direction_deg"]),
}
CALIBRATION_OPTIONS = (*_OFFSETS, "station_altitude")


def parse_altitude(value: object) -> float:
    return parse_number(value, "station_altitude", -500, 9000)


class Calibration(NamedTuple):
    offsets: tuple[tuple[str, float], ...] = ()
    station_altitude: float | None = None

    @classmethod
    def taken_from(cls, options: MutableMapping[str, str]) -> "Calibration":
        offsets = []
        for option, (limit, fields) in _OFFSETS.items():
            if option in options:
                offset = parse_number(options.pop(option), option, -limit, limit)
                offsets += [(field, offset) for field in fields]
        altitude = options.pop("station_altitude", None)
        return cls(tuple(offsets), None if altitude is None else parse_altitude(altitude))

    def apply(self, sample: Sample) -> Sample:
        if self == NO_CALIBRATION or sample.reading.kind != "weather":
            return sample
        values = dict(sample.reading.values)
        for name, offset in self.offsets:
            if name in values:
                values[name] = _within_its_range(name, values[name] + offset)
        if self.station_altitude is not None and "pressure_hpa" in values:
            limits = FIELDS["weather"]["sea_level_pressure_hpa"]
            if limits.low <= (reduced := _at_sea_level(values["pressure_hpa"], self.station_altitude)) <= limits.high:
                values.setdefault("sea_level_pressure_hpa", reduced)
        return sample._replace(reading=replace(sample.reading, values=values))


NO_CALIBRATION = Calibration()


def _within_its_range(name: str, value: float) -> float:
    low, high = FIELDS["weather"][name].low, FIELDS["weather"][name].high
    return round(value % 360 if name == "wind_direction_deg" else min(max(value, low), high), 2) + 0


def _at_sea_level(pressure: float, altitude: float) -> float:
    """By the standard atmosphere. A Pi's own thermometer is too often indoors, or warmed by the board, to help."""
    return round(pressure / float((1 - 0.0065 * altitude / 288.15) ** 5.25588), 2)
