"""A series as a sensor of Home Assistant: its id, and what its configuration says of it."""

import hashlib
import re
from functools import lru_cache

from asconlink_common.quantities import FIRST_FIELDS, QUANTITIES
from asconlink_gateway.series import Series, title

_STATE_CLASSES = {"angle": "measurement_angle", "counter": "total_increasing"}
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")
_READABLE_LETTERS = 100


@lru_cache(maxsize=8192)
def sensor_id(series: Series) -> str:
    """Unique within its node. Home Assistant keeps a sensor's history under it, so it must never change."""
    if series.field in FIRST_FIELDS:
        return f"{identifier(_origin(series))}_{series.field}"
    # The hash keeps `soil_temperature_c` of the source `bed` apart from `temperature_c` of the source `bed_soil`.
    readable = _FORBIDDEN.sub("_", f"{_origin(series)}_{series.field}")[:_READABLE_LETTERS]
    return readable + "_" + _digest("\n".join((series.source, series.sensor, series.field)))[:10]


def sensor_config(series: Series, unit: str) -> dict[str, object]:
    """Only known quantities get a device class: Home Assistant rejects a sensor whose unit does not fit its class."""
    quantity = QUANTITIES.get(series.field)
    config = {
        "name": f"{title(series.field)} ({_origin(series)})",
        "device_class": quantity and quantity.device_class,
        "unit_of_measurement": unit,
        "state_class": _STATE_CLASSES.get(quantity.summary if quantity else "", "measurement"),
    }
    return {key: value for key, value in config.items() if value}


def identifier(text: str) -> str:
    """Of the letters that Home Assistant allows. The hash keeps names apart that differ only in others."""
    kept = _FORBIDDEN.sub("_", text)
    return kept if kept == text else f"{kept}_{_digest(text)[:6]}"


def _origin(series: Series) -> str:
    return f"{series.source} {series.sensor}" if series.sensor else series.source


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
