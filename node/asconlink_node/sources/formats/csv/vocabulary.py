"""The English and German words of column headings, by what they mean."""

import re
from functools import lru_cache

from asconlink_node.sources.formats.csv.units import UNIT_WORDS, plain_words

_WORDS = {
    "temperature": "temperature temperatures temperatur temp tmp tair tout tavg tmean drybulb",
    "dry": "dry",
    "bulb": "bulb",
    "humidity": "humidity humid humi hum rh rhum relh feuchte feuchtigkeit rf",
    "pressure": "pressure press pres druck bp",
    "barometer": "barometer barom baro",
    "barometric": "barometric",
    "slp": "slp mslp pmsl qff qnh",
    "qfe": "qfe",
    "sea": "sea msl amsl asl meereshoehe meeresspiegel meeresniveau nn nhn red reduced reduziert reduzierter",
    "level": "level",
    "relative": "relative rel relativ relativer",
    "absolute": "absolute abs absolut absoluter",
    "station": "station stn stations stationshoehe",
    "surface": "surface sfc",
    "wind": "wind",
    "wind speed": "wspd wv ws",
    "wind direction": "wdir wd",
    "speed": "speed spd velocity geschwindigkeit geschw",
    "direction": "direction dir richtung",
    "course": "course heading bearing track cog kurs",
    "rain": "rain rainfall precipitation precip prcp regen niederschlag niederschlags niederschlagshoehe",
    "amount": "amount sum tot summe menge",
    "total": "total accum accumulated cumulative counter gesamt",
    "lat": "lat latitude breite breitengrad",
    "lon": "lon lng long longitude laenge laengengrad",
    "altitude": "altitude alt elevation elev ele height hoehe",
    "accuracy": "accuracy hacc eph genauigkeit",
    "gps": "gps gnss position pos location horizontal decimal",
    "outdoor": "out outdoor outdoors outside external exterior ext aussen draussen",
    "indoor": "indoor indoors inside interior int innen room raum zimmer",
    "hourly": "hourly",
    "daily": "daily day today tag tages",
    "from": "from",
    "sensor": "sensor",
    "filler": (
        "air luft ambient atmospheric mean avg average ave mittel mittlere mittelwert current aktuell value wert"
        " reading measured smp wvc wvt of on at the auf der bme bmp dht sht aht hts lps htu"
    ),
    "depth": "depth",
    "dew": "dew dewpoint dewpt dewp dwpt tdew taupunkt",
    "point": "point pt",
    "max": "max maximum maximale hi high highest peak",
    "min": "min minimum minimale lo low lowest",
    "temperature max": "tmax",
    "temperature min": "tmin",
    "gust": "gust gusts boe boee boeen spitze",
    "rate": "rate intensity",
    "snow": "snow schnee",
    "snow depth": "snwd",
    "ground": "ground grnd",
    "solar": "solar slr slrw slrkw ghi swdr global shortwave sonnen",
    "radiation": "radiation irradiance strahlung einstrahlung",
    "light": "light illuminance illumination brightness helligkeit beleuchtungsstaerke",
    "uv": "uv",
    "uv index": "uvi",
    "index": "index",
    "soil": "soil boden erd",
    "soil temperature": "tsoil",
    "moisture": "moisture moist",
    "soil moisture": "vwc",
    "co2": "carbondioxide",
    "pm1": "pmone",
    "pm2_5": "pmtwofive",
    "pm10": "pmten",
    "battery": "battery batt bat batterie vbat vbatt akku",
    "voltage": "voltage spannung",
    "signal": "signal rssi strength",
    # A column with one of these words measures something else, or says something about a measurement.
    "other": (
        "wet chill windchill heat hitze feels feel like apparent gefuehlt"
        " gefuehlte potential virtual cpu gpu soc core chip board pcb internal panel logger device"
        " case enclosure box system instrument rtc grass water wasser pool road skin globe"
        " leaf std stdev stddev sd dev deviation range delta diff change trend tendency tendenz departure"
        " anomaly normal record source flag flags quality qc uncert uncertainty error code status attributes type"
        " unit units count samp samples time date zeit datum probability prob chance cover duration"
        " dauer hours run vapor vapour dampf saturation deficit specific mixing altimeter density forecast set"
        " setpoint target offset weekly week woche monthly month monat yearly year jahr event storm vertical wm"
        " tmx tmn energy dose baroa ph ptemp"
    ),
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_KNOWN = _MEANINGS.keys() | UNIT_WORDS
_LONGEST_WORD = max(map(len, _KNOWN))
_MOST_CHARACTERS = 120
# A height above the ground, or a sensor's part number, says nothing about what is measured.
_NOISE = re.compile(
    r"(?<![\d.])(?:2|10|1\.5) ?m(?![a-z])|\(LGR S/N[^)]*\)"
    r"|(?<![a-z])(?:bm[ep]|dht|sht|aht|hts|lps|htu|am|si|mcp|ds)\d{2,}(?:b20|[hd])?",
    re.IGNORECASE,
)
# Campbell's AirTC and SoilT, where no capitals part them.
_LETTER_BEHIND = re.compile(r"(air|soil)(t[cf]?)(?![a-z])", re.IGNORECASE)
# "Temperatur in °C" is not measured indoors, though temp_in_c may be.
_IN_UNIT = re.compile(rf"(?<=[ (\[])in +(?=(?:{'|'.join(UNIT_WORDS)})(?![a-z]))", re.IGNORECASE)


@lru_cache(maxsize=1024)
def words_of(heading: str) -> tuple[str, ...]:
    """The heading's words in lower case. Run-together ones are parted where all the parts are known."""
    text = plain_words(_LETTER_BEHIND.sub(r"\1 \2", _NOISE.sub(" ", heading[:_MOST_CHARACTERS])))
    text = _IN_UNIT.sub(lambda match: match[0] if match[0][0] == "I" else "", text)
    words: list[str] = []
    for run in re.findall(r"[A-Za-z]+|\d+", text):
        if parts := _parted(run.lower()):
            words += parts
        else:
            for hump in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run):
                words += _parted(hump.lower()) or [hump.lower()]
    return tuple(words)


def meaning_of(word: str) -> str | None:
    return _MEANINGS.get(word)


def is_known(word: str) -> bool:
    return word in _KNOWN


@lru_cache(maxsize=1024)
def _parted(run: str) -> tuple[str, ...] | None:
    if run in _KNOWN:
        return (run,)
    for length in range(min(len(run) - 1, _LONGEST_WORD), 1, -1):
        if run[:length] in _KNOWN and (rest := _parted(run[length:])):
            return (run[:length], *rest)
    return None
