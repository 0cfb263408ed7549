"""Units, as options and headings spell them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    quantity: str
    factor: float = 1
    zero: float = 0

    def convert(self, value: float) -> float:
        return (value - self.zero) * self.factor


# Each unit with its spellings, as `plain_words` leaves them.
_SPELLINGS = {
    Unit("C", "temperature"): "c degc celsius centigrade",
    Unit("F", "temperature", 5 / 9, 32): "f degf fahrenheit",
    Unit("K", "temperature", 1, 273.15): "k degk kelvin",
    Unit("0.1C", "temperature", 0.1): "tenthdegc tenthc",
    Unit("%", "humidity"): "pct percent prozent",
    Unit("fraction", "humidity", 100): "fraction",
    Unit("hPa", "pressure"): "hpa mbar mb millibar millibars hectopascal hectopascals",
    Unit("Pa", "pressure", 0.01): "pa pascal pascals",
    Unit("kPa", "pressure", 10): "kpa",
    Unit("bar", "pressure", 1000): "bar",
    Unit("inHg", "pressure", 33.86389): "inhg in inch inches",
    Unit("mmHg", "pressure", 1.333224): "mmhg torr mm",
    Unit("psi", "pressure", 68.94757): "psi",
    Unit("atm", "pressure", 1013.25): "atm",
    Unit("0.1hPa", "pressure", 0.1): "tenthhpa",
    Unit("m/s", "speed"): "mps ms",
    Unit("km/h", "speed", 1 / 3.6): "kmh kph kmph",
    Unit("mph", "speed", 0.44704): "mph",
    Unit("knots", "speed", 1852 / 3600): "knots knot knoten kn kt kts",
    Unit("ft/s", "speed", 0.3048): "fps",
    Unit("0.1m/s", "speed", 0.1): "tenthmps",
    Unit("mm", "rain"): "mm millimeter millimeters millimetres",
    Unit("cm", "rain", 10): "cm",
    Unit("in", "rain", 25.4): "in inch inches",
    Unit("0.1mm", "rain", 0.1): "tenthmm",
    Unit("m", "length"): "m meter meters metre metres",
    Unit("ft", "length", 0.3048): "ft feet",
    Unit("km", "length", 1000): "km",
    Unit("degrees", "angle"): "deg degree degrees grad degt",
    Unit("radians", "angle", 57.29577951308232): "rad radians",
    Unit("10deg", "angle", 10): "tensdeg",
    Unit("mm/h", "rain rate"): "mmperhour mm",
    Unit("cm/h", "rain rate", 10): "cmperhour cm",
    Unit("in/h", "rain rate", 25.4): "inperhour in",
    Unit("mm/min", "rain rate", 60): "mmpermin",
    Unit("mm", "depth"): "mm millimeter millimeters millimetres",
    Unit("cm", "depth", 10): "cm",
    Unit("m", "depth", 1000): "m meter meters metre metres",
    Unit("in", "depth", 25.4): "in inch inches",
    Unit("%", "share"): "pct percent prozent",
    Unit("fraction", "share", 100): "fraction byvolume",
    Unit("W/m2", "irradiance"): "wpersqm",
    Unit("kW/m2", "irradiance", 1000): "kwpersqm",
    Unit("lx", "illuminance"): "lx lux",
    Unit("klx", "illuminance", 1000): "klx klux",
    Unit("ppm", "gas"): "ppm",
    Unit("ppb", "gas", 0.001): "ppb",
    Unit("ug/m3", "dust"): "ugpercbm",
    Unit("mg/m3", "dust", 1000): "mgpercbm",
    Unit("V", "voltage"): "v volt volts",
    Unit("mV", "voltage", 0.001): "mv millivolts",
    Unit("dBm", "signal"): "dbm",
    Unit("", "index"): "",
}
UNITS = {unit.name: unit for unit in reversed(_SPELLINGS)}  # of two with one name, the first
UNIT_WORDS = {word for words in _SPELLINGS.values() for word in words.split()}
_BY_WORD = {(unit.quantity, word): unit for unit, words in _SPELLINGS.items() for word in words.split()}

_SIGNS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss", "%": " pct ", "Â": ""}
    | dict.fromkeys("°º˚", " deg ")
    | {"℃": " degc ", "℉": " degf ", "µ": "u", "\u03bc": "u"}
)
# Spellings of several words become one word. "wm" stands for any other unit of light or density.
_PHRASES = [
    (re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE), f" {word} ")
    for word, pattern in {
        "degc": r"(?:deg(?:rees?)?|grad|[*'])[ _.]*c(?:elsius)?|oc",
        "degf": r"(?:deg(?:rees?)?|grad|[*'])[ _.]*f(?:ahrenheit)?",
        "degk": r"deg(?:rees?)?[ _.]*k(?:elvin)?",
        "tensdeg": r"10'?s deg",
        "kmh": r"km[ _/]+h(?:r|our)?(?:-1)?|(?:km|kilomet\w+)[ _]per[ _]h(?:our)?",
        "mps": r"m[ _/]+s(?:ec)?(?:-1)?|(?:m|met(?:er|re)s?)(?:[ _]per[ _]|/)s(?:ec(?:ond)?)?",
        "mph": r"mi(?:les)?(?:[ _/]|[ _]per[ _])h(?:r|our)?",
        "fps": r"ft/s",
        "inhg": r"in(?:ch(?:es)?)?[ _.]*(?:of )?(?:hg|mercury)",
        "mmhg": r"mm[ _]*hg",
        **{f"{depth}perhour": rf"{depth}(?:[/_]|[ _]per[ _])(?:h|hr|hour)|{depth} h-1" for depth in ("mm", "cm", "in")},
        "mmpermin": r"mm[/_]min",
        "rate": r"(?:in|cm)[/_]min",
        **{f"{watt}persqm": rf"{watt}(?:atts?)?[ _/]*m[\^*]*-?2" for watt in ("w", "kw")},
        **{f"{mass}percbm": rf"{mass}[ _/]*m[\^*]*-?3" for mass in ("ug", "mg")},
        "ppm": r"umol/mol",
        "byvolume": r"(c?m)\^?3[ _/]\1\^?-?3",
        # Names with digits in them.
        "carbondioxide": r"co2",
        "pmten": r"pm[ _]?10(?:[._]0)?(?!\d)",
        "pmtwofive": r"pm[ _]?2[._,p]?5(?!\d)",
        "pmone": r"pm[ _]?1(?:[._]0)?(?!\d)",
        "mm": r"(?:l|kg)/(?:m\^?2|qm)",
        "wm": r"[gw]/(?:m|kg)",
    }.items()
]
_TENTHS = re.compile(r"(?:0[.,]1|1/10|tenths?(?: of)?) *(degc|c|hpa|mps|mm)(?![a-z])", re.IGNORECASE)


def plain_words(text: str) -> str:
    """The text in ASCII, with each unit as one word. Capitals stay, since they may be all that parts two words."""
    text = unicodedata.normalize("NFC", text).translate(_SIGNS).replace("Watts/", " Watts/")
    text = unicodedata.normalize("NFKD", text)
    text = "".join(letter if letter.isascii() else "" if unicodedata.combining(letter) else " " for letter in text)
    for pattern, word in _PHRASES:
        text = pattern.sub(word, text)
    return _TENTHS.sub(lambda match: f" tenth{match[1].lower()}", text)


@lru_cache(maxsize=256)
def find_unit(quantity: str, text: str) -> Unit | None:
    """The unit of this quantity that the text spells, if it spells one."""
    for unit in units_of(quantity):
        if unit.name.lower() == text.lower():
            return unit
    return _BY_WORD.get((quantity, plain_words(text).lower().removesuffix("rh").strip()))  # as in 45 %RH


def units_of(quantity: str) -> list[Unit]:
    return [unit for unit in _SPELLINGS if unit.quantity == quantity]
