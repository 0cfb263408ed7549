"""The table of `rtl_433 -F csv`. Each row is read as the same message in JSON is, so its rain is a running count."""

from collections.abc import Mapping

from asconlink_node.sources.formats.csv.fields import TARGETS
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.radio_messages import measured, unit_of

_OWN_HEADINGS = {"mic", "battery_ok", "codes", "id"}
_WEATHER_HEADINGS = {"temperature_C", "temperature_F", "wind_avg_km_h", "wind_avg_m_s", "wind_avg_mi_h"}


def is_radio(table: Table) -> bool:
    names = set(table.layout.names)
    has_rain = bool(names & {"rain_mm", "rain_in"}) and len(names & _OWN_HEADINGS) > 1
    return "model" in names and bool(names & _OWN_HEADINGS) and (has_rain or bool(names & _WEATHER_HEADINGS))


def has_column_options(table: Table) -> bool:
    return any(target.option in table.options or target.unit_option in table.options for target in TARGETS.values())


class Radio:
    def __init__(self, table: Table) -> None:
        names = table.layout.names
        self._texts: dict[str, int] = {
            name: names.index(name) for name in ("model", "type", "sensor_type") if name in names
        }
        alone = {index: measured({"model": "", name: 0}) for index, name in enumerate(names)}
        self.known = {index for index, message in alone.items() if message.values}
        self.unread = {index: "rtl_433's bookkeeping" for index, message in alone.items() if message.bookkeeping}

    def read(
        self, cells: list[str], numbers: Mapping[str, float]
    ) -> tuple[dict[str, float], dict[str, float], dict[str, str]]:
        """Known values, extras and their units."""
        texts: dict[str, object] = {
            name: int(text) if (text := cells[i]).isdecimal() else text for name, i in self._texts.items()
        }
        values, extra, _ = measured({**numbers, **texts})
        return values, extra, {name: unit for name in extra if (unit := unit_of(name))}
