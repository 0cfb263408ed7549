import pytest

from asconlink_common.quantities import FIRST_FIELDS


def table(heading, *cells):
    return f"time;{heading}\n" + "".join(f"2024-06-19 12:{row:02};{cell}\n" for row, cell in enumerate(cells))


def values(readings):
    return [{key: value for key, value in row.items() if key in FIRST_FIELDS} for row in readings]


@pytest.mark.parametrize(
    ("heading", "cell", "field", "value"),
    [
        ("Temperature (°F)", "50", "temperature_c", 10),
        ("temp_K", "273.15", "temperature_c", 0),
        ("tempf", "32", "temperature_c", 0),
        ("Air Temp [deg C]", "\u22123,5", "temperature_c", -3.5),
        ("Temperatur in °C", "21,375", "temperature_c", 21.38),
        ("temperature", "293.15", "temperature_c", 20),
        ("temp", "\uff12\uff10", "temperature_c", 20),
        ("Temperature", "21.5*C", "temperature_c", 21.5),
        ("Humidity", "45 %RH", "humidity_pct", 45),
        ("Temperature (0.1 °C)", "105", "temperature_c", 10.5),
        ("Inside (°C);Outside (°C)", "24;9", "temperature_c", 9),
        ("sensor_temp;air_temp", "30;9", "temperature_c", 9),
        ("temp1", "7", "temperature_c", 7),
        ("Temperature", "50°F", "temperature_c", 10),
        ("Luftfeuchtigkeit", "45 %", "humidity_pct", 45),
        ("pressure_Pa", "101 325", "pressure_hpa", 1013.25),
        ("Pressure [kPa]", "99.9", "pressure_hpa", 999),
        ("Pressure (hPa)", "999.9", "pressure_hpa", 999.9),
        ("Pressure (mmHg)", "750", "pressure_hpa", 999.92),
        ("pressure", "29.92", "pressure_hpa", 1013.21),
        ("Pressure (mb)", "1,013.2", "pressure_hpa", 1013.2),
        ("QNH", "1013", "sea_level_pressure_hpa", 1013),
        ("Luftdruck auf Meereshöhe", "1013", "sea_level_pressure_hpa", 1013),
        ("baromrelin", "29.92", "sea_level_pressure_hpa", 1013.21),
        ("Wind speed (knots)", "10", "wind_speed_m_s", 5.14),
        ("Windgeschwindigkeit (km/h)", "36", "wind_speed_m_s", 10),
        ("windspeedmph", "Calm", "wind_speed_m_s", 0),
        ("wind_dir", "NNW", "wind_direction_deg", 337.5),
        ("Niederschlag (l/m²)", "1,5", "rain_mm", 1.5),
    ],
)
def test_a_heading_gives_field_and_unit(read, heading, cell, field, value):
    assert values(read(table(heading, cell))) == [{field: value}]


@pytest.mark.parametrize(
    "decoy",
    [
        *("Dew point (°C)", "Tdew (degC)", "Indoor Temperature", "inTemp", "temp_in_c", "Temp In (C)", "tempinf"),
        *("CPU temp", "Innentemperatur", "Bodentemperatur", "Max Temperature", "Wet bulb temp", "Water temp"),
        *("Feels like temperature", "Temperature flag", "Humidity (g/m3)", "Rain (mm/h)", "Vapor pressure (hPa)"),
    ],
)
def test_a_decoy_is_never_read_as_the_outdoor_air(read, decoy):
    assert values(read(table(f"{decoy};Temperature (C)", "30;20"))) == [{"temperature_c": 20}]
    assert values(read(table(decoy, "30"))) == [{}]


def test_of_two_columns_for_the_same_air_the_first_is_taken_and_named(read, caplog):
    assert values(read(table("dht22_temp;bmp280_temp", "20;21"))) == [{"temperature_c": 20}]
    assert "'dht22_temp' is taken before 'bmp280_temp'" in caplog.text


@pytest.mark.parametrize(
    ("heading", "cell", "named", "option", "settled"),
    [
        ("temp1;temp2", "20;21", "temperature=3 for 'temp2'", "temperature=temp2", {"temperature_c": 21}),
        ("Kitchen temp", "20", "temperature=2", "temperature=2", {"temperature_c": 20}),
        ("temperature", "68", "temperature_unit=C|F", "temperature_unit=°F", {"temperature_c": 20}),
        ("temp;pressure", "32;30", "temperature_unit", "temperature_unit=F,pressure=none", {"temperature_c": 0}),
        ("pressure", "750", "pressure_unit=hPa|mmHg", "pressure_unit=hPa", {"pressure_hpa": 750}),
        ("humidity", "0.45", "humidity_unit", "humidity_unit=fraction", {"humidity_pct": 45}),
        ("wind", "36", "wind_speed_unit", "wind_speed_unit=km/h", {"wind_speed_m_s": 10}),
        ("Barometer", "1013", "sea_level_pressure=2", "sea_level_pressure=2", {"sea_level_pressure_hpa": 1013}),
        ("Luftdruck (hPa)", "1.013", "decimal=comma", "decimal=comma", {"pressure_hpa": 1013}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read, refusal, heading, cell, named, option, settled):
    assert named in refusal(table(heading, cell))
    assert values(read(table(heading, cell), option)) == [settled]


def test_a_cold_start_does_not_make_fahrenheit_celsius(refusal):
    assert "temperature_unit" in refusal("temperature\n" + "30\n" * 400 + "85\n" * 100)


def test_like_columns_lend_their_unit(read):
    assert values(read(table("Wind speed;Gust (km/h)", "36;50"))) == [{"wind_speed_m_s": 10}]


@pytest.mark.parametrize("mark", ["", "--", "---", "NaN", "n/a", "NULL", "-999", "-9999.0", "-99.9", "-- °C", "#N/A"])
def test_a_missing_value_is_absent_and_zero_is_kept(read, caplog, mark):
    assert values(read(table("temp (F);rh", f"{mark};0", "32;50"))) == [
        {"humidity_pct": 0},
        {"temperature_c": 0, "humidity_pct": 50},
    ]
    assert "WARNING" not in caplog.text


def test_an_impossible_value_is_absent_and_named(read, caplog):
    assert values(read(table("temp (C);rh", "-127;50", "20;wet"))) == [{"humidity_pct": 50}, {"temperature_c": 20}]
    assert "(line 2): temperature_c is outside -95 to 150 ('-127.0')" in caplog.text
    assert "(line 3): humidity_pct is not a number ('wet')" in caplog.text


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Latitude;Longitude", "-33.5;-99.9"),
        ("gps_lat;gps_lng", "33,5 S;99,9 W"),
        ("Breite;Länge", "33°30'00\"S;99°54'W"),
        ("lat;N/S;lon;E/W", "33.5;S;99.9;W"),
        ("lat;N/S;lon;E/W", "3.35E+01;S;9.99E+01;W"),
    ],
)
def test_positions(read, heading, cell):
    assert read(table(heading, cell)) == [
        {"kind": "location", "time": "2024-06-19T12:00:00Z", "lat": -33.5, "lon": -99.9}
    ]


def test_motion_goes_with_a_position(read):
    assert values(read(table("lat;lon;alt (ft);speed_kmh;heading;accuracy", "1;2;100;36;90;4"))) == [
        {"lat": 1, "lon": 2, "altitude_m": 30.48, "speed_m_s": 10, "course_deg": 90, "accuracy_m": 4}
    ]


def test_a_row_with_both_kinds_gives_its_position_when_that_changes(source_of):
    samples = list(source_of(table("temp;lat;lon", "20;1;2", "21;1;2", "22;1;3")).samples())
    assert [sample.reading.kind for sample in samples] == ["weather", "location", "weather", "weather", "location"]
    assert len({sample.record_id for sample in samples}) == 5


def test_no_position_reaches_the_log(read, caplog):
    content = table("lat;lon", "1;2", "47.1234x;15.4321", "471.234;15.4321") + "47.1234;15.4321;3\n"
    assert len(read(content)) == 1
    assert "skipped" in caplog.text
    assert not any(digits in caplog.text for digits in (".1234", ".234", ".4321"))


def test_our_own_export_reads_back(source_of):
    export = (
        "node,id,kind,time,received,clock,source,sensor,temperature_c,humidity_pct,pressure_hpa,sea_level_pressure_hpa,"
        "wind_speed_m_s,wind_direction_deg,rain_mm,rain_total_mm,lat,lon,altitude_m,speed_m_s,course_deg,accuracy_m,data\n"
        "pi,00ab,weather,2024-06-19T12:00:00Z,2025-01-01T00:00:00Z,recorded,w1,'=probe,99.9,50,999,1015,99,225,0,999,,,,,,,\n"
        "pi,00ac,location,,2025-01-01T00:00:00Z,recorded,simulated-location,,,,,,,,,,1.5,-2.5,-999,1,90,3,\n"
        'pi,00ad,custom,2024-06-19T12:00:01.500Z,2025-01-01T00:00:00Z,gateway,jsonl,,,,,,,,,,,,,,,,"{""door"":[1,2]}"\n'
    )
    weather, location, custom = (sample.reading for sample in source_of(export).samples())
    assert (weather.time, weather.source, weather.sensor) == (1718798400000, "csv", "=probe")
    assert list(weather.values.values()) == [99.9, 50, 999, 1015, 99, 225, 0, 999]
    assert (location.time, location.source) == (None, "simulated-csv")
    assert list(location.values.values()) == [1.5, -2.5, -999, 1, 90, 3]
    assert (custom.time, custom.values) == (1718798401500, {"data": {"door": [1, 2]}})
