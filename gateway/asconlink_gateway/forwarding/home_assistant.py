"""Home Assistant's MQTT discovery: a device for each node, with its sensors and its tracker."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from asconlink_common.version import VERSION
from asconlink_gateway.forwarding.formats import availability_topic, status_topic
from asconlink_gateway.forwarding.outlet import Message
from asconlink_gateway.forwarding.settings import ForwardSettings
from asconlink_gateway.freshness import Freshness, measured_at, possible_values


class _Sensor(NamedTuple):
    name: str
    device_class: str
    unit_of_measurement: str
    state_class: str = "measurement"


_SENSORS = {
    "temperature_c": _Sensor("Temperature", "temperature", "°C"),
    "humidity_pct": _Sensor("Humidity", "humidity", "%"),
    "pressure_hpa": _Sensor("Pressure", "atmospheric_pressure", "hPa"),
    "sea_level_pressure_hpa": _Sensor("Sea-level pressure", "atmospheric_pressure", "hPa"),
    "wind_speed_m_s": _Sensor("Wind speed", "wind_speed", "m/s"),
    "wind_direction_deg": _Sensor("Wind direction", "wind_direction", "°", "measurement_angle"),
    "rain_mm": _Sensor("Rain", "precipitation", "mm"),
    "rain_total_mm": _Sensor("Rain total", "precipitation", "mm", "total_increasing"),
}
# A radio hears every station that passes by.
_MOST_ENTITIES_PER_NODE = 200
# Home Assistant subscribes to a state only after it has read the configuration.
_REPEAT_AFTER_MS = 3_000
_LATE_MS = 60_000
_UNKNOWN = "None"


@dataclass(slots=True)
class _Entity:
    config: Message
    topic: str
    state: str = ""
    at: int | None = None  # when the state was measured
    repeat_at: int | None = None
    sent_late: bool = False


class HomeAssistant:
    """Configurations are retained, and states are not.

    Home Assistant takes each state for the present, and counts `expire_after` from its arrival. So only fresh states
    are sent, and one that was sent late is taken back when it really expires.
    """

    def __init__(self, settings: ForwardSettings) -> None:
        self._settings, self._freshness = settings, Freshness(settings.home_assistant_expire_after)
        self._nodes: dict[str, dict[str, _Entity]] = {}
        # It says `online` there when it has started. That topic does not follow its discovery prefix by itself.
        self.birth_topics = sorted({"homeassistant/status", f"{settings.home_assistant_prefix}/status"})
        self.state_filter = self._state_topic("+", "+")

    def messages(self, reading: Mapping[str, Any], utc: int) -> Iterator[Message]:
        if reading["clock"] == "recorded" or (at := measured_at(reading)) is None:
            return
        known = self._nodes.setdefault(node := reading["node"], {})
        for name, component, state, config in self._entities(reading):
            if name not in known:
                if len(known) >= _MOST_ENTITIES_PER_NODE:
                    continue
                topic = self._state_topic(node, name)
                config |= {"json_attributes_topic" if component == "device_tracker" else "state_topic": topic}
                discovery = Message(self._config_topic(component, node, name), self._config(node, name, config), True)
                known[name] = _Entity(discovery, topic, repeat_at=utc + _REPEAT_AFTER_MS)
                yield discovery
            if self._freshness.replaces(at, (entity := known[name]).at, utc):
                entity.state, entity.at = json.dumps(state), at
                yield from self._state(entity, utc)

    def present(self, utc: int) -> Iterator[Message]:
        """All that a Home Assistant needs which has just started."""
        for entity in self._all():
            entity.repeat_at = utc + _REPEAT_AFTER_MS
            yield entity.config
            yield from self._state(entity, utc)

    def follow_ups(self, utc: int) -> Iterator[Message]:
        for entity in self._all():
            if entity.repeat_at is not None and utc >= entity.repeat_at:
                entity.repeat_at = None
                yield from self._state(entity, utc)
            if entity.sent_late and not self._is_fresh(entity, utc):
                entity.sent_late = False
                yield from _take_back(entity.topic)

    def state_topics(self) -> set[str]:
        return {entity.topic for entity in self._all()}

    def unretain(self, topic: str) -> Iterator[Message]:
        """Remove a state that an earlier release retained. That alone would revive an expired sensor's old value."""
        yield Message(topic, "", True)
        yield from _take_back(topic)

    def withdraw_position(self, node: str) -> Iterator[Message]:
        """One that an earlier release retained must not outlast its erasure, or being switched off."""
        yield Message(self._state_topic(node, "location"), "", True)
        if self._settings.home_assistant and node not in self._settings.locations:
            yield Message(self._config_topic("device_tracker", node, "location"), "", True)

    def _all(self) -> Iterator[_Entity]:
        return (entity for known in self._nodes.values() for entity in known.values())

    def _is_fresh(self, entity: _Entity, utc: int) -> bool:
        return entity.at is not None and self._freshness.holds(entity.at, utc)

    def _state(self, entity: _Entity, utc: int) -> Iterator[Message]:
        if entity.at is not None and self._is_fresh(entity, utc):
            entity.sent_late = utc - entity.at > _LATE_MS
            yield Message(entity.topic, entity.state)

    def _entities(self, reading: Mapping[str, Any]) -> Iterator[tuple[str, str, object, dict[str, object]]]:
        if "lat" in (values := possible_values(reading)):
            accuracy = {"gps_accuracy": round(values["accuracy_m"])} if "accuracy_m" in values else {}
            position = {"latitude": values["lat"], "longitude": values["lon"], **accuracy}
            yield "location", "device_tracker", position, {"name": "Location", "source_type": "gps"}
        origin = " ".join(filter(None, [reading["source"], reading.get("sensor")]))
        for field, sensor in _SENSORS.items():
            if field in values:
                config: dict[str, object] = {**sensor._asdict(), "name": f"{sensor.name} ({origin})"}
                config["expire_after"] = round(self._settings.home_assistant_expire_after)
                yield f"{_identifier(origin)}_{field}", "sensor", values[field], config

    def _config(self, node: str, entity: str, config: Mapping[str, object]) -> str:
        device = f"{_identifier(self._settings.prefix)}_{node}"
        topics = status_topic(self._settings), availability_topic(self._settings, node)
        common = {
            "unique_id": f"{device}_{entity}",
            "availability": [{"topic": topic} for topic in topics],
            "availability_mode": "all",
            "device": {"identifiers": [device], "name": node, "model": "asconlink node"},
            "origin": {"name": "asconlink", "sw_version": VERSION},
        }
        return json.dumps({**config, **common})

    def _config_topic(self, component: str, node: str, entity: str) -> str:
        device = f"{_identifier(self._settings.prefix)}_{node}"
        return f"{self._settings.home_assistant_prefix}/{component}/{device}/{entity}/config"

    def _state_topic(self, node: str, entity: str) -> str:
        return f"{self._settings.prefix}/{node}/state/{entity}"


def _take_back(topic: str) -> Iterator[Message]:
    if not topic.endswith("/location"):  # a tracker does not expire
        yield Message(topic, _UNKNOWN)


def _identifier(text: str) -> str:
    """Of the letters that Home Assistant allows. The hash keeps names apart that differ only in others."""
    kept = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return kept if kept == text else f"{kept}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
