"""What a heading says of the further quantities, such as gusts, the dew point or a battery.

These claims are stricter than those of `headings`: a column that is not clearly one of them is still carried, as an
extra.
"""

from asconlink_common.quantities import LATER_FIELDS, QUANTITIES
from asconlink_node.sources.formats.csv.fields import TARGETS
from asconlink_node.sources.formats.csv.headings import LETTERS, Claim, Trust, undecorated
from asconlink_node.sources.formats.csv.units import UNIT_WORDS, find_unit
from asconlink_node.sources.formats.csv.vocabulary import meaning_of, words_of

_AIR = "outdoor hourly daily"
# A field, the meanings that its heading must have, those that it may have, and how good a match that is.
_RULES = [
    (field, set(needed.split()), {*allowed.split(), "filler", "sensor"}, trust)
    for field, needed, allowed, trust in (
        ("wind_gust_m_s", "gust", f"{_AIR} wind speed max", Trust.PLAIN),
        ("wind_gust_m_s", "wind max", f"{_AIR} speed", Trust.SECOND),
        ("dew_point_c", "dew", f"{_AIR} point temperature", Trust.PLAIN),
        ("temperature_min_c", "temperature min", f"{_AIR} dry bulb", Trust.PLAIN),
        ("temperature_max_c", "temperature max", f"{_AIR} dry bulb", Trust.PLAIN),
        ("rain_rate_mm_h", "rain rate", "outdoor", Trust.PLAIN),
        *(("snow_depth_mm", f"snow {how}", "daily", Trust.PLAIN) for how in ("depth", "altitude", "ground")),
        ("solar_radiation_w_m2", "solar", "outdoor radiation", Trust.PLAIN),
        ("solar_radiation_w_m2", "radiation", "outdoor", Trust.SECOND),
        ("illuminance_lx", "light", "outdoor level solar", Trust.PLAIN),
        ("uv_index", "uv index", "outdoor solar", Trust.PLAIN),
        ("soil_temperature_c", "soil temperature", "", Trust.PLAIN),
        *(("soil_moisture_pct", f"soil {what}", "", Trust.PLAIN) for what in ("moisture", "humidity")),
        ("indoor_temperature_c", "indoor temperature", "", Trust.PLAIN),
        ("indoor_humidity_pct", "indoor humidity", "relative", Trust.PLAIN),
        ("co2_ppm", "co2", "outdoor indoor level", Trust.PLAIN),
        *((f"{size}_ug_m3", size, "outdoor indoor", Trust.PLAIN) for size in ("pm1", "pm2_5", "pm10")),
        ("battery_v", "battery", "voltage level", Trust.PLAIN),
        ("battery_v", "battery min", "voltage", Trust.SECOND),  # as Campbell's loggers keep it
        ("battery_pct", "battery", "level", Trust.PLAIN),
        ("signal_dbm", "signal", "level", Trust.PLAIN),
    )
]
_IMPLIED_BY_UNIT = {"lux": "light", "lx": "light", "mmperhour": "rate", "inperhour": "rate", "mmpermin": "rate"}


def further_claims(index: int, heading: str) -> list[Claim]:
    """A heading that says more, such as a depth, makes a doubtful claim: it is only a rival to the others."""
    if heading in LATER_FIELDS:
        return [Claim(index, heading, find_unit(TARGETS[heading].quantity, QUANTITIES[heading].unit), Trust.EXPLICIT)]
    words = words_of(undecorated(heading))
    units = [word for word in words if word in UNIT_WORDS]
    meanings = {part for word in words for part in (meaning_of(word) or "").split()}
    meanings |= {_IMPLIED_BY_UNIT[word] for word in units if word in _IMPLIED_BY_UNIT}
    strange = [word for word in words if not meaning_of(word) and word not in UNIT_WORDS]
    if strange and LETTERS.get(strange[0]) == "temperature":  # SoilT, T_max
        meanings.add("temperature")
        units += {"tc": ["c"], "tf": ["f"]}.get(strange.pop(0), [])
    if "in" in units and meanings & {"temperature", "humidity", "dew"}:
        meanings.add("indoor")
        units.remove("in")
    if "solar" in meanings and "rad" in units:  # radiation, not radians
        units.remove("rad")
    claims = []
    for field, needed, allowed, trust in _RULES:
        if not needed <= meanings <= needed | allowed:
            continue
        quantity = TARGETS[field].quantity
        found = {find_unit(quantity, word) for word in units if not (quantity == "temperature" and word == "deg")}
        if strange:
            if any(found) or any(map(str.isdigit, strange)):
                claims.append(Claim(index, field, next(filter(None, found), None), Trust.DOUBTFUL))
        elif None not in found and len(found) <= 1:
            claims.append(Claim(index, field, next(iter(found), None), Trust.SECOND if "daily" in meanings else trust))
    return claims
