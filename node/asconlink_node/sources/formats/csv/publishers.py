"""Publishers whose headings are codes, or leave out what only their manuals say."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from asconlink_common.quantities import LATER_FIELDS
from asconlink_node.sources.formats.csv.fields import TARGETS
from asconlink_node.sources.formats.csv.further import further_claims
from asconlink_node.sources.formats.csv.headings import BAROMETER, Claim, Trust, claim_of, squashed, stated_unit
from asconlink_node.sources.formats.csv.units import find_unit

_FIELDS = {target.option: field for field, target in TARGETS.items()}
_SEA_LEVEL = "sea_level_pressure_hpa"


class Publisher(NamedTuple):
    """`marks` are sets of squashed headings, any of which shows the publisher.

    `codes` maps "field unit part" to the headings that hold it. If there are any, no other heading is read.
    `adds` is like it, for a publisher whose other headings are plain words. There the unit may be left out.
    `corrects` maps the field that a heading seems to name to the one that it means here.
    `missing` maps a number to the headings under which it means "not measured", and `units` gives those of extras.
    `false_friends` are headings that only seem to name a quantity. Those that match `packed` hold several codes.
    `has_one_system` means that a table's temperatures share one unit, and so do its winds.
    """

    name: str
    marks: Sequence[str]
    codes: Mapping[str, str] = {}
    adds: Mapping[str, str] = {}
    corrects: Mapping[str, str] = {}
    missing: Mapping[float, str] = {}
    units: Mapping[str, str] = {}
    false_friends: str = ""
    packed: str | None = None
    inhg_means_us_units: bool = False
    units_vary: bool = False
    has_one_system: bool = False

    def marks_of(self, name: str) -> Collection[float]:
        return {number for number, codes in self.missing.items() if squashed(name) in codes.split()}

    def unit_of(self, name: str) -> str | None:
        return next((unit for unit, codes in self.units.items() if squashed(name) in codes.split()), None)


_POWER_CODES = {
    "temperature C": "t2m",
    "humidity %": "rh2m",
    "pressure kPa": "ps",
    "wind_speed m/s": "ws10m ws2m",
    "wind_direction degrees": "wd10m wd2m",
    "dew_point C": "t2mdew",
    "temperature_min C": "t2mmin",
    "temperature_max C": "t2mmax",
}
_POWER_MARKS = ("t2m", "t2mmax", "rh2m", "ws10m", "ws2m", "prectotcorr")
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
            "wind_gust m/s": "fx fx10 fx911",
            "dew_point C": "td td10 tdstd",
            "temperature_min C": "tnk tn10",
            "temperature_max C": "txk tx10",
            "snow_depth cm": "shktag shtag",
        },
        units={"°C": "tgk tm510 tfstd", "hPa": "vpm vpstd", "h": "sdk sd10", "min": "sdso", "J/cm²": "gs10 ds10"},
    ),
    Publisher(
        "KNMI",
        ["stn yyyymmdd"],
        {
            "temperature 0.1C": "t tg",
            "humidity %": "u ug",
            "sea_level_pressure 0.1hPa": "p pg",
            "wind_speed 0.1m/s": "fh fg",
            "wind_direction degrees": "dd ddvec",
            "rain 0.1mm": "rh",
            "wind_gust 0.1m/s": "fx fxx",
            "dew_point 0.1C": "td",
            "temperature_min 0.1C": "tn",
            "temperature_max 0.1C": "tx",
        },
        # -1 is a trace. A direction of 0 is calm, and one of 990 variable.
        missing={-1: "rh rhx sq", 0: "dd ddvec", 990: "dd ddvec"},
        units={
            "0.1 m/s": "ff fhvec fhx fhn",
            "0.1 °C": "t10n",
            "0.1 hPa": "px pn",
            "0.1 mm": "rhx ev24",
            "0.1 h": "sq dr",
            "J/cm²": "q",
            "%": "ux un sp",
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
            "wind_gust km/h": "wpgt",
            "dew_point C": "dwpt",
            "temperature_min C": "tmin",
            "temperature_max C": "tmax",
            "snow_depth mm": "snow",
        },
        units={"min": "tsun"},
    ),
    # Its station pressure stays an extra, because it is written without its thousands.
    Publisher(
        "NOAA GSOD",
        ["temp dewp wdsp"],
        {
            "temperature F": "temp",
            "sea_level_pressure hPa": "slp",
            "wind_speed knots": "wdsp",
            "rain in": "prcp",
            "wind_gust knots": "gust",
            "dew_point F": "dewp",
            "temperature_min F": "min",
            "temperature_max F": "max",
            "snow_depth in": "sndp",
        },
        missing={999.9: "stp visib mxspd", 9999.9: "stp"},
        units={"mi": "visib", "knots": "mxspd"},
    ),
    Publisher(
        "NOAA ISD",
        ["wnd tmp dew"],
        {
            "temperature 0.1C 0": "tmp",
            "sea_level_pressure 0.1hPa 0": "slp",
            "wind_direction degrees 0": "wnd",
            "wind_speed 0.1m/s 3": "wnd",
            "dew_point 0.1C 0": "dew",
            "wind_gust 0.1m/s 0": "oc1",
        },
        packed=r"[A-Z]{2}\d",
    ),
    Publisher(
        "NOAA NDBC",
        ["wdir wspd wvht atmp", "wd wspd wvht atmp"],
        {
            "temperature C": "atmp",
            "sea_level_pressure hPa": "pres bar",
            "wind_speed m/s": "wspd",
            "wind_direction degrees": "wdir wd",
            "wind_gust m/s": "gst",
            "dew_point C": "dewp",
        },
        missing={99: "wvht dpd apd vis ptdy tide", 999: "mwd wtmp"},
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
            "wind_gust knots": "gust",
            "dew_point F": "dwpf",
            "dew_point C": "dwpc",
            "snow_depth in": "snowdepth",
        },
        adds={"wind_speed mph": "sped", "wind_gust mph": "gustmph"},
        units={"in": "p01i", "mm": "p01m", "inHg": "alti", "mi": "vsby", "°F": "feel", "ft": "skyl1 skyl2 skyl3 skyl4"},
    ),
    # An hourly table's rain may be in mm a day or in mm an hour.
    Publisher("NASA POWER", [f"year hr {code}" for code in _POWER_MARKS], _POWER_CODES),
    Publisher(
        "NASA POWER", [f"year {code}" for code in _POWER_MARKS], _POWER_CODES | {"rain mm": "prectotcorr prectot"}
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
            "battery_pct %": "battery",
        },
        units={"m": "geoidheight distance"},
    ),
    # A download is in US units, metric ones or tenths of those, and does not say which.
    Publisher(
        "NOAA GHCN",
        ["station date tavg", "station date prcp", "station date tmax"],
        adds={"wind_speed": "awnd"},
        units_vary=True,
        has_one_system=True,
    ),
    Publisher("NOAA LCD", ["hourlydrybulbtemperature"], inhg_means_us_units=True, has_one_system=True),
    Publisher(
        "WeeWX",
        ["outtemp barometer"],
        adds={"solar_radiation W/m2": "radiation", "uv_index": "uv"},
        corrects={BAROMETER: _SEA_LEVEL},
        inhg_means_us_units=True,
        has_one_system=True,
    ),
    Publisher(
        "Davis WeatherLink",
        ["tempout bar", "tempout hitemp outhum"],
        adds={"wind_gust": "hispeed", "solar_radiation W/m2": "solarrad"},
        corrects={BAROMETER: _SEA_LEVEL},
        has_one_system=True,
    ),
    Publisher("Environment Canada", ["climateid"], corrects={"rain_total_mm": "rain_mm"}),
    Publisher(
        "OpenWeather",
        ["dt feelslike pressure"],
        adds={"pressure hPa": "grndlevel", "rain mm": "rain1h"},
        corrects={"pressure_hpa": _SEA_LEVEL},
        units={"mm": "rain3h snow1h snow3h", "%": "cloudsall", "m": "visibility"},
        has_one_system=True,
    ),
    Publisher(
        "Weather Underground",
        ["softwaretype", "windspeedgustmph", "windspeedgustkmh", "preciprate precipaccum"],
        adds={"uv_index": "uv"},
        corrects={"pressure_hpa": _SEA_LEVEL, "speed_m_s": "wind_speed_m_s"},
    ),
    # The CS650 and CS655 call the soil's temperature T, and its permittivity P.
    Publisher(
        "Campbell's soil probes",
        ["vwc ec t", "vwcavg ecavg tavg"],
        adds={"soil_temperature": "t tavg"},
        false_friends="p pavg pa paavg",
    ),
)
RTL_433 = Publisher("rtl_433", [], corrects={"rain_mm": "rain_total_mm"})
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
    coded = _coded(publisher, names, headings)
    claims = [claim for claim in coded if claim.field not in LATER_FIELDS]
    if not publisher.codes:
        taken = {claim.index_ for claim in coded}
        taken |= {index for index, name in enumerate(names) if squashed(name) in publisher.false_friends.split()}
        plain = filter(None, (claim_of(i, heading) for i, heading in enumerate(headings) if i not in taken))
        claims += [claim._replace(field=publisher.corrects.get(claim.field, claim.field)) for claim in plain]
    return claims


def further_claims_of(publisher: Publisher, names: Sequence[str], headings: Sequence[str]) -> list[Claim]:
    coded = _coded(publisher, names, headings)
    claims = [claim._replace(trust=Trust.EXPLICIT) for claim in coded if claim.field in LATER_FIELDS]
    if not publisher.codes:
        taken = {claim.index_ for claim in coded}
        claims += [claim for i, text in enumerate(headings) if i not in taken for claim in further_claims(i, text)]
    return [claim._replace(is_optional=True) for claim in claims]


def _coded(publisher: Publisher, names: Sequence[str], headings: Sequence[str]) -> list[Claim]:
    coded = []
    for meanings, trust in ((publisher.codes, Trust.PLAIN), (publisher.adds, Trust.SECOND)):
        for index, name in enumerate(map(squashed, names) if meanings else ()):
            for meaning in (meaning for meaning, codes in meanings.items() if name in codes.split()):
                option, *more = meaning.split()
                quantity = TARGETS[_FIELDS[option]].quantity
                unit = find_unit(quantity, more[0]) if more else stated_unit(quantity, headings[index])
                part = int(more[1]) if len(more) > 1 else None
                coded.append(Claim(index, _FIELDS[option], unit, trust, part, is_optional=trust != Trust.PLAIN))
    return coded
