"""What a column's heading says that it measures.

A heading such as "Outdoor Temp (°F)" is split into words, which the vocabulary turns into a claim: the field, the
unit, and how far the claim can be trusted.
"""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from asconlink_node.sources.formats.csv.fields import TARGETS
from asconlink_node.sources.formats.csv.units import UNIT_WORDS, Unit, find_unit
from asconlink_node.sources.formats.csv.vocabulary import meaning_of, words_of


class Trust(IntEnum):
    """Of the columns for one field, the most trusted is taken."""

    EXPLICIT = 0  # "outdoor temperature", "station pressure"
    PLAIN = 1
    SECOND = 2  # "daily temperature", or "sensor temperature", which may be the instrument's own
    NUMBERED = 3  # "temp2": good enough only if it is alone
    DOUBTFUL = 4  # "kitchen temperature": never taken without asking


class Claim(NamedTuple):
    """The column at `index` holds `field`. `part` picks one of several values that commas part within a cell.

    A column that `is_optional` becomes an extra if its unit stays unknown. Any other stops the reading.
    """

    index_: int
    field: str
    unit: Unit | None
    trust: Trust = Trust.PLAIN
    part: int | None = None
    is_optional: bool = False


# Stations call their sea-level figure "barometer", and home-made loggers call the raw one that.
BAROMETER = "barometer"
# A table with an unclear column for one of these is refused. It is read without any other field.
ESSENTIAL = ("temperature_c", "humidity_pct", "pressure_hpa", "sea_level_pressure_hpa", "lat", "lon")

# A field, the meanings that its heading must have, and those that it may have. The first rule that fits holds.
_RULES = [
    (field, set(needed.split()), {*allowed.split(), "filler", "sensor"})
    for field, needed, allowed in (
        ("temperature_c", "temperature", "outdoor hourly daily dry bulb from humidity pressure"),
        ("temperature_c", "dry bulb", "outdoor hourly daily"),
        ("humidity_pct", "humidity", "outdoor hourly daily relative"),
        *(
            ("sea_level_pressure_hpa", needed, "outdoor indoor hourly daily level sea pressure barometric barometer")
            for needed in ("slp", "pressure sea", "pressure relative", "barometer sea", "barometer relative")
        ),
        *(
            ("pressure_hpa", needed, "outdoor indoor hourly daily level absolute station surface barometric barometer")
            for needed in ("qfe", "pressure", "qfe pressure", "barometer absolute", "barometer station")
        ),
        (BAROMETER, "barometer", "outdoor indoor"),
        ("wind_direction_deg", "wind direction", "outdoor hourly daily from"),
        ("wind_direction_deg", "wind course", ""),
        ("wind_speed_m_s", "wind", "outdoor hourly daily speed"),
        ("wind_direction_deg", "wind", ""),
        ("rain_total_mm", "rain total", "outdoor"),
        ("rain_mm", "rain", "outdoor amount depth hourly daily"),
        ("lat", "lat", "gps"),
        ("lon", "lon", "gps"),
        ("altitude_m", "altitude", "gps sea level"),
        ("speed_m_s", "speed", "gps"),
        ("course_deg", "course", "gps"),
        ("course_deg", "direction", "gps"),
        ("accuracy_m", "accuracy", "gps"),
    )
]
LETTERS = dict.fromkeys(("t", "tc", "tf", "ta"), "temperature") | {"h": "humidity", "p": "pressure"}
_SENSE_HAT = (("temp", "h"), ("temp", "p"))
_INSIDE_WORDS = {"temp": "temperature", "feucht": "humidity", "humid": "humidity", "druck": "pressure"}
# What loggers put round a name. None of it says what is measured, or where.
_DECORATION = re.compile(
    r"[(\[]\d{1,2}[)\]]|\(?# ?\d+\)?"  # an index or a serial number: AirTC(1), Temp #2
    r"|(?<![A-Za-z])(?i:ch|chan|channel|kanal|port|probe|input|ai|node|dev|sn)[ _.:-]{0,2}\d+"
    r"|(?<![A-Za-z\d])(?!PM|CO\d|RH|W[SD]|T[A-Z]?\d)[A-Z]{1,5}-?\d{2,}[A-Z]{0,2}(?![a-z\d])"  # a model: H08, HMP155
    r"|(?<![A-Za-z\d])S-[A-Z]{3}(?:-M\d+)?"
    r"|^Solar and UVI "  # Ecowitt's group of two quantities
    r"|_(?:S|D1|DU)(?=_WVT)"  # Campbell's mean wind speed and direction
    r"|(?:_\d){3}(?!\d)|(?<=[a-zA-Z])[ _]?0\d(?![\w.])|^\d{1,3}[ _.:-]+(?=[A-Z][A-Za-z])(?![Mm]in|H(?:ou)?r|Day)"
)
_HOBO_SENSOR = re.compile(r"^[\w.-]+\.? (?=(?:Temp|RH)\b.*\((?:LGR )?S/N)")
_SERIAL_NUMBER = re.compile(r"\((?:LGR |SEN )?S/N[^)]*\)")
# HOBOlink: the sensor's model and serial numbers, the unit, and the station's name.
_HOBOLINK = re.compile(r" \([^()]*\d{4,}:\d{4,}-\w+\)(, [^,]*)(?:,.*)?")
# HOBOware ends a heading with the user's label. Mostly that names a place, but it may say that the probe is not in air.
_PROBE_LABEL = re.compile(r"^(Temp\b.*)\(LGR S/N[^)]*LBL: (?![^)]*(?i:air|luft))((?i:soil|water|boden|wasser)[^)]*)\)")
# Short forms that are tried only where the heading has made no claim.
_SHORT_FORMS = [
    (re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE), words, trust)
    for pattern, words, trust in (
        (r"g(?:rou)?nd[ _]?sp(?:ee)?d|gspd|sog", " speed ", Trust.SECOND),
        (r"trk|crs", " course ", Trust.SECOND),
        (r"hdg", " course ", Trust.NUMBERED),
        (r"prevailing|dominant", " ", Trust.SECOND),
        (r"galt", " altitude ", Trust.SECOND),
        (r"wndspd", " wind speed ", Trust.SECOND),
        (r"wnddi?r", " wind direction ", Trust.SECOND),
        (r"rain[ _]?(?:acc|cum|cumul|running(?:[ _]total)?)|(?:acc|cum)[ _]?rain", " rain total ", Trust.SECOND),
    )
]


def claim_of(index: int, heading: str) -> Claim | None:
    claim = _best_claim(_with_label(heading)) if any(map(str.isalpha, heading)) else None
    return claim and claim._replace(index_=index)


def undecorated(heading: str) -> str:
    heading = _HOBOLINK.sub(r"\1", _with_label(unicodedata.normalize("NFKC", heading.replace("º", "°"))))
    return _DECORATION.sub(" ", _SERIAL_NUMBER.sub(" ", _HOBO_SENSOR.sub("", heading)))


def _with_label(heading: str) -> str:
    return _PROBE_LABEL.sub(r"\2 \1", heading)


@lru_cache(maxsize=1024)
def _best_claim(heading: str) -> Claim | None:
    claim = _claim(heading)
    if claim and claim.trust != Trust.DOUBTFUL:
        return claim
    for text, trust in (
        (undecorated(heading), Trust.NUMBERED),
        *((pattern.sub(words, heading), trust) for pattern, words, trust in _SHORT_FORMS),
    ):
        if text != heading and (other := _claim(text)) and other.trust != Trust.DOUBTFUL:
            return other._replace(trust=max(trust, other.trust), is_optional=other.field not in ESSENTIAL)
    return claim


def _claim(heading: str) -> Claim | None:
    words = list(words_of(heading))
    if tuple(words[:2]) in _SENSE_HAT:
        del words[1]
    meanings = {part for word in words for part in (meaning_of(word) or "").split()}
    units = [word for word in words if word in UNIT_WORDS]
    strange = [word for word in words if not meaning_of(word) and word not in UNIT_WORDS]
    if units[:1] == ["bar"] and meanings <= {"filler", "absolute", "relative"} and not strange:
        meanings.add(BAROMETER)
        del units[0]
    if strange and not meanings - {"filler", "outdoor", "relative"}:
        if strange[0] in LETTERS:
            units += ["f"] if strange[0] == "tf" else []
            # One letter is a name only with a unit or a word beside it. A bare "t" may as well be the time.
            meanings.add(LETTERS[strange[0]])
            strange = strange[1:] if len(words) > 1 else strange
        else:
            meanings |= {meaning for stem, meaning in _INSIDE_WORDS.items() if any(stem in word for word in strange)}
    if meanings - {"filler"} == {"outdoor"} and {"degc", "degf"} & set(units):
        meanings.add("temperature")
    if meanings & {"lat", "lon"}:
        strange = [word for word in strange if word not in ("n", "s", "e", "w", "x", "y", "north", "east")]
    for field, needed, allowed in _RULES:
        if needed <= meanings <= needed | allowed:
            found = {find_unit(_quantity(field), word) for word in units if not _is_bare_degree(field, word)}
            # A unit of something else rules the column out. So does "in", where it cannot mean inches.
            if None not in found and len(found) <= 1:
                trust = _trust(field, meanings, strange)
                # H2S or P_load is too far from a humidity or a pressure to stop a table.
                is_remote = trust == Trust.DOUBTFUL and words[0] in LETTERS and len(words) > 1 and not found
                return Claim(0, field, next(iter(found), None), trust, is_optional=is_remote)
    return None


def stated_unit(quantity: str, heading: str) -> Unit | None:
    """The last unit of this quantity in a heading, whatever else the heading says."""
    found = (find_unit(quantity, word) for word in reversed(words_of(heading)) if word in UNIT_WORDS)
    return next(filter(None, found), None)


def squashed(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


def _quantity(field: str) -> str:
    return "pressure" if field == BAROMETER else TARGETS[field].quantity


def _is_bare_degree(field: str, word: str) -> bool:
    return field == "temperature_c" and word in ("deg", "degree", "degrees", "grad")


def _trust(field: str, meanings: set[str], strange: list[str]) -> Trust:
    # A station's hourly or daily rain is a sum that moves or resets, which fits neither of our two fields.
    if field.startswith("rain") and (strange or meanings & {"hourly", "daily"}):
        return Trust.DOUBTFUL
    if strange:
        is_numbered = len(strange) == 1 and strange[0].isdigit() and len(strange[0]) == 1
        return Trust.NUMBERED if is_numbered else Trust.DOUBTFUL
    if meanings & {"daily", "sensor"}:
        return Trust.SECOND
    return Trust.EXPLICIT if meanings & {"outdoor", "absolute", "station", "qfe"} else Trust.PLAIN
