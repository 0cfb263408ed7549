"""The known quantities beyond temperature, humidity, pressure, wind, rain and a position."""

import pytest

from asconlink_common.quantities import LATER_FIELDS
from asconlink_node.sources.formats.csv.fields import TARGETS

NOON = {"kind": "weather", "time": "2024-06-19T12:00:00Z"}


def table(heading, cells):
    return f"time;{heading}\n2024-06-19 12:00;{cells}\n"


@pytest.mark.parametrize(
    ("heading", "cell", "field", "value"),
    [
        ("Gust (km/h)", "36", "wind_gust_m_s", 10),
        ("windgustmph", "10", "wind_gust_m_s", 4.47),
        ("WS_ms_Max", "7", "wind_gust_m_s", 7),
        ("Gust", "10 knots", "wind_gust_m_s", 5.14),
        ("Dew Point (°F)", "50", "dew_point_c", 10),
        ("Taupunkt in °C", "9,5", "dew_point_c", 9.5),
        ("Min Temp (C)", "-3", "temperature_min_c", -3),
        ("AirTF_Max", "50", "temperature_max_c", 10),
        ("Rain rate (in/hr)", "1", "rain_rate_mm_h", 25.4),
        ("Rain (mm/h)", "2", "rain_rate_mm_h", 2),
        ("Schneehöhe (cm)", "12", "snow_depth_mm", 120),
        ("Solar Radiation (W/m²)", "512", "solar_radiation_w_m2", 512),
        ("SlrkW_Avg (kW/m^2)", "0.5", "solar_radiation_w_m2", 500),
        ("lux", "7999", "illuminance_lx", 7999),
        ("UVI", "3", "uv_index", 3),
        ("SoilT_Avg (°C)", "14", "soil_temperature_c", 14),
        ("Soil moisture (m³/m³)", "0.312", "soil_moisture_pct", 31.2),
        ("tempinf", "68", "indoor_temperature_c", 20),
        ("Inside Hum", "44", "indoor_humidity_pct", 44),
        ("CO₂ [ppm]", "419", "co2_ppm", 419),
        ("PM1.0 (µg/m³)", "1", "pm1_ug_m3", 1),
        ("PM2.5 (ug/m3)", "2", "pm2_5_ug_m3", 2),
        ("PM10 (mg/m3)", "0.02", "pm10_ug_m3", 20),
        ("BattV", "12.625", "battery_v", 12.625),
        ("Battery (mV)", "3712", "battery_v", 3.712),
        ("Battery", "85%", "battery_pct", 85),
        ("RSSI (dBm)", "-99", "signal_dbm", -99),
    ],
)
def test_a_heading_gives_quantity_and_unit(read, heading, cell, field, value):
    assert read(table(heading, cell)) == [NOON | {field: value}]


@pytest.mark.parametrize("field", LATER_FIELDS)
def test_each_is_read_under_its_own_name_and_has_an_option(read, field):
    assert read(table(field, "7")) == [NOON | {field: 7}]
    assert read(table(f"other;{field}", "8;7"), f"{TARGETS[field].option}=none")[0]["extra"] == {"other": 8, field: 7}


@pytest.mark.parametrize("heading", ["Gust", "Dew point", "battery", "co2", "pm25", "RSSI", "Snow depth", "UV"])
def test_with_no_unit_it_is_an_extra(read, heading):
    assert read(table(f"Temp (C);{heading}", "20;7")) == [NOON | {"temperature_c": 20, "extra": {heading: 7}}]


@pytest.mark.parametrize(
    ("heading", "options", "expected"),
    [
        ("Gust", "wind_gust_unit=km/h", {"wind_gust_m_s": 10}),
        ("Gust", "wind_speed_unit=km/h", {"wind_gust_m_s": 10}),
        ("Gust (m/s)", "wind_speed_unit=km/h", {"wind_gust_m_s": 36}),
        ("A3", "soil_moisture=A3,soil_moisture_unit=%", {"soil_moisture_pct": 36}),
        ("A3", "battery=2,battery_unit=mV", {"battery_v": 0.036}),
        ("A3", "uv_index=2", {"uv_index": 36}),
    ],
)
def test_options_name_a_column_and_its_unit(read, heading, options, expected):
    assert read(table(heading, "36"), options) == [NOON | expected]


def test_a_named_column_needs_its_unit(refusal):
    assert "snow_depth_unit=mm|cm|m|in" in refusal(table("A3", "36"), "snow_depth=A3")


def test_several_columns_for_one_quantity_are_all_extras(read, caplog):
    content = "time,VWC_10cm,VWC_30cm,VWC_60cm\n,m3/m3,m3/m3,m3/m3\n2024-06-19 12:00,0.312,0.290,0.25\n"
    (reading,) = read(content)
    assert reading["extra"] == {"VWC_10cm": 0.312, "VWC_30cm": 0.29, "VWC_60cm": 0.25}
    assert reading["units"] == dict.fromkeys(reading["extra"], "m3/m3")
    assert "3 columns may be soil_moisture_pct" in caplog.text
    assert read(content, "soil_moisture=VWC_30cm")[0]["soil_moisture_pct"] == 29


def test_a_gust_goes_before_the_highest_mean_wind(read):
    (reading,) = read(table("Max Wind Speed (m/s);Max Gust Speed (m/s)", "8;10"))
    assert (reading["wind_gust_m_s"], reading["extra"]) == (10, {"Max Wind Speed (m/s)": 8})


def test_a_further_quantity_never_stops_a_table(read, caplog):
    assert read(table("Temp (C);Light (lx)", "20;1,250")) == [NOON | {"temperature_c": 20}]
    assert "'Light (lx)' reads two ways; set decimal=" in caplog.text
    assert read(table("Temp (C);Gust (m/s)", "20")) == [NOON | {"temperature_c": 20}]


def test_a_tracker_s_battery_goes_with_its_location(read):
    assert read(table("lat;lon;Battery (V);hdop", "1;2;3.7;0.9")) == [
        NOON | {"kind": "location", "lat": 1, "lon": 2, "battery_v": 3.7, "extra": {"hdop": 0.9}}
    ]


def test_a_station_s_battery_goes_with_its_weather(read):
    assert read(table("lat;lon;Battery (V);hdop;temp", "1;2;3.7;0.9;20")) == [
        NOON | {"temperature_c": 20, "battery_v": 3.7, "extra": {"hdop": 0.9}},
        NOON | {"kind": "location", "lat": 1, "lon": 2},
    ]


def test_a_hobo_probe_that_is_labelled_soil_is_not_the_air(read):
    soil, air = (f'"Temp, °C (LGR S/N: 2001, SEN S/N: 2002, LBL: {label})"' for label in ("Soil", "North field"))
    (reading,) = read(f"time,{soil},{air}\n2026-06-13 12:00,12,20\n")
    assert (reading["temperature_c"], reading["soil_temperature_c"]) == (20, 12)


def test_hobolink_puts_serial_numbers_and_the_station_round_a_unit(read):
    (reading,) = read(
        'Date,"Temperature (S-THB 2001:2002-1), *F, Farm","RH (S-THB 2001:2002-2), %, Farm",'
        '"Solar Radiation (S-LIB 2001:2005-1), W/m^2, Farm"\n2026-06-13 12:00,41,50,512\n'
    )
    assert (reading["temperature_c"], reading["humidity_pct"], reading["solar_radiation_w_m2"]) == (5, 50, 512)


def test_the_error_mark_of_a_hobo_is_no_value(read):
    assert "extra" not in read("time,temp,EC\n2026-06-13 12:00,12,-888.88\n2026-06-13 12:10,12,0.2\n")[0]


def test_a_group_that_names_two_quantities_hides_neither(read):
    (reading,) = read("time,Solar and UVI Solar(W/m²),Solar and UVI UVI\n2026-06-13 12:00,512,4\n")
    assert (reading["solar_radiation_w_m2"], reading["uv_index"]) == (512, 4)
