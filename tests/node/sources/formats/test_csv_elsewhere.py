"""Tables that say what a value means somewhere other than in its heading."""

import pytest


def test_a_year_in_front_is_not_taken_for_the_day(read, refusal):
    table = "Date,Temp C\n24/01/05,1\n24/01/31,2\n24/02/01,3\n"
    assert "date_order=dmy or date_order=ymd" in refusal(table)
    assert read(table, "date_order=ymd")[2]["time"] == "2024-02-01T00:00:00Z"
    assert read("Date,Temp C\n05/01/24,1\n31/01/24,2\n01/02/24,3\n")[2]["time"] == "2024-02-01T00:00:00Z"


@pytest.mark.parametrize(
    "table",
    [
        "Date,Time,AM/PM,Temp C\n01/15/2024,12:00,AM,5\n01/15/2024,02:00,PM,6\n",
        "Date Time,,Temp C\n01/15/2024 12:00,a.m.,5\n01/15/2024 2:00,p.m.,6\n",
        "Year,Month,Day,Hour,Half,Temp C\n2024,1,15,12,am,5\n2024,1,15,2,pm,6\n",
    ],
)
def test_a_column_of_am_and_pm(read, table):
    assert [reading["time"] for reading in read(table)] == ["2024-01-15T00:00:00Z", "2024-01-15T14:00:00Z"]


@pytest.mark.parametrize(
    "table",
    [
        "time,temperature,unit\n2024-01-01T00:00,41,F\n2024-01-01T01:00,5,C\n",
        "# temperature in °F\ntime,temperature\n2024-01-01T00:00,41\n",
        "Temperatures in Fahrenheit\ntime,temperature\n2024-01-01T00:00,41\n",
        "Station X\nUnits: Fahrenheit, mph, inches\n\ntime,temperature,rain\n2024-01-01T00:00,41,0.2\n",
        "Station: Springfield,Max Miller,Elev 120 ft\ntime,temperature,humidity\n2024-01-01T00:00,5,40\n",
    ],
)
def test_a_unit_in_a_column_or_above_the_header(read, table):
    readings = read(table)
    assert {reading["temperature_c"] for reading in readings} == {5}
    assert readings[0].get("rain_mm", 5.08) == 5.08


@pytest.mark.parametrize(
    "table",
    [
        "Latitude (°S),Longitude (°W)\n33.86,70.5\n",
        "Latitude (°S),Longitude (°W)\n-33.86,-70.5\n",
        "Latitude (N/S),Longitude (E/W)\n33.86 S,70.5 W\n",
    ],
)
def test_a_hemisphere_in_the_heading(read, table):
    assert [(reading["lat"], reading["lon"]) for reading in read(table)] == [(-33.86, -70.5)]


def test_indoor_rows_are_kept_apart(read):
    readings = read("time,location,temperature\n2024-01-01T00:00,indoor,21\n2024-01-01T00:00,outdoor,3\n")
    assert [(reading["sensor"], reading["temperature_c"]) for reading in readings] == [("indoor", 21), ("outdoor", 3)]


def test_a_wind_s_mark_for_no_value_in_other_units(read):
    readings = read("Temp C,Wind (mph)\n1,99.9\n1,255\n1,10\n")
    assert [reading.get("wind_speed_m_s") for reading in readings] == [None, None, 4.47]
