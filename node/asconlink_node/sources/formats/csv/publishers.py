"""Publishers whose headings are codes, or leave out what only their manuals say."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from asconlink_node.sources.formats.csv.fields import TARGETS
from asconlink_node.sources.formats.csv.headings import BAROMETER, Claim, Trust, claim_of, squashed
from asconlink_node.sources.formats.csv.units import UNITS

_FIELDS = {target.option: field for field, target in TARGETS.items()}
_SEA_LEVEL = "sea_level_pressure_hpa"


class Publisher(NamedTuple):
    """`marks` are sets of squashed headings, any of which shows the publisher.

    `codes` maps "field unit part" to the headings that hold it. If there are any, no other heading is read.
    `corrects` maps the field that a heading seems to name to the one that it means here.
    """

    name: str
    marks: Sequence[str]
    codes: Mapping[str, str] = {}
    corrects: Mapping[str, str] = {}
    inhg_means_us_units: bool = False
    units_vary: bool = False


_PUBLISHERS = (
    Publisher(
        "DWD",
        ["stationsid messdatum"],
        {
            "temperature C": "tttu tt10 tt ttstd tmk ttter",
            "humidity %": "rftu rf10 rfstd upm rfter",
            "pressure hPa": "p0 pp10 pm pstd",
            "sea_level_pressure hPa": "p",
            "wind_speed m/s": "f ff ff10 fm",
            "wind_direction degrees": "d dd dd10",
            "rain mm": "r1 rws10 rsk rs",
        },
    ),
    Publisher(
        "KNMI",
        ["stn yyyymmdd"],
        {
            "temperature 0.1C": "t tg",
            "humidity %": "u ug",
            "sea_level_pressure 0.1hPa": "p pg",
            "wind_speed 0.1m/s": "fh fg",
            "rain 0.1mm": "rh",
        },
    ),
    Publisher(
        "Meteostat",
        ["wspd pres wpgt", "wspd pres tsun", "dwpt rhum pres"],
        {
            "temperature C": "temp tavg",
            "humidity %": "rhum",
            "sea_level_pressure hPa": "pres",
            "wind_speed km/h": "wspd",
            "wind_direction degrees": "wdir",
            "rain mm": "prcp",
        },
    ),
    # Its station pressure is left out, because it is written without its thousands.
    Publisher(
        "NOAA GSOD",
        ["temp dewp wdsp"],
        {"temperature F": "temp", "sea_level_pressure hPa": "slp", "wind_speed knots": "wdsp", "rain in": "prcp"},
    ),
    Publisher(
        "NOAA ISD",
        ["wnd tmp dew"],
        {
            "temperature 0.1C 0": "tmp",
            "sea_level_pressure 0.1hPa 0": "slp",
            "wind_direction degrees 0": "wnd",
            "wind_speed 0.1m/s 3": "wnd",
        },
    ),
    Publisher(
        "NOAA NDBC",
        ["wdir wspd wvht atmp"],
        {
            "temperature C": "atmp",
            "sea_level_pressure hPa": "pres",
            "wind_speed m/s": "wspd",
            "wind_direction degrees": "wdir",
        },
    ),
    Publisher(
        "Iowa Environmental Mesonet",
        ["station valid tmpf", "station valid tmpc"],
        {
            "temperature F": "tmpf",
            "temperature C": "tmpc",
            "humidity %": "relh",
            "sea_level_pressure hPa": "mslp",
            "wind_speed knots": "sknt",
            "wind_direction degrees": "drct",
        },
    ),
    Publisher(
        "NASA POWER",
        ["year t2m"],
        {
            "temperature C": "t2m",
            "humidity %": "rh2m",
            "pressure kPa": "ps",
            "wind_speed m/s": "ws10m ws2m",
            "wind_direction degrees": "wd10m wd2m",
        },
    ),
    Publisher(
        "GPSLogger",
        ["lat lon elevation bearing speed provider"],
        {
            "lat degrees": "lat",
            "lon degrees": "lon",
            "speed m/s": "speed",
            "course degrees": "bearing",
            "altitude m": "elevation",
            "accuracy m": "accuracy",
        },
    ),
    # A download is in US units, metric ones or tenths of those, and does not say which.
    Publisher("NOAA GHCN", ["station date tavg", "station date prcp"], units_vary=True),
    Publisher("NOAA LCD", ["hourlydrybulbtemperature"], inhg_means_us_units=True),
    Publisher("WeeWX", ["outtemp barometer"], corrects={BAROMETER: _SEA_LEVEL}, inhg_means_us_units=True),
    Publisher("Davis WeatherLink", ["tempout bar"], corrects={BAROMETER: _SEA_LEVEL}),
    Publisher("Environment Canada", ["climateid"], corrects={"rain_total_mm": "rain_mm"}),
    Publisher("OpenWeather", ["dt feelslike pressure"], corrects={"pressure_hpa": _SEA_LEVEL}),
    Publisher(
        "Weather Underground",
        ["softwaretype", "windspeedgustmph", "windspeedgustkmh", "preciprate precipaccum"],
        corrects={"pressure_hpa": _SEA_LEVEL, "speed_m_s": "wind_speed_m_s"},
    ),
)
_PLAIN = Publisher("", [])


def publisher_of(names: Sequence[str]) -> Publisher:
    present = set(map(squashed, names))
    for publisher in _PUBLISHERS:
        if any(present.issuperset(mark.split()) for mark in publisher.marks):
            return publisher
    # Davis's downloads put a unit into each heading, but no other maker has these two indices.
    is_davis = any(name.startswith(("thwindex", "thswindex")) for name in present)
    return next(publisher for publisher in _PUBLISHERS if publisher.name == "Davis WeatherLink") if is_davis else _PLAIN


def claims_of(publisher: Publisher, names: Sequence[str], headings: Sequence[str]) -> list[Claim]:
    """`names` are the header row's own cells. `headings` add the rows above and below, such as units."""
    if not publisher.codes:
        claims = filter(None, (claim_of(index, heading) for index, heading in enumerate(headings)))
        return [claim._replace(field=publisher.corrects.get(claim.field, claim.field)) for claim in claims]
    coded = []
    for index, name in enumerate(map(squashed, names)):
        for meaning, codes in publisher.codes.items():
            if name in codes.split():
                option, unit, *part = meaning.split()
                coded.append(Claim(index, _FIELDS[option], UNITS[unit], Trust.PLAIN, int(part[0]) if part else None))
    return coded
