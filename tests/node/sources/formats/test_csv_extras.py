"""No column vanishes: a number that is no known quantity is an extra, and any other column is named."""

import io

import pytest

from asconlink_common.quantities import FIRST_FIELDS, LATER_FIELDS
from asconlink_gateway.export.table import reading_columns, write_csv


def table(heading, *rows):
    return f"time;temp (C);{heading}\n" + "".join(f"2024-06-19 12:{i:02};20;{row}\n" for i, row in enumerate(rows))


def digits(reading):
    return {name: repr(value) for name, value in reading.get("extra", {}).items()}


@pytest.mark.parametrize(
    ("cell", "written"),
    [("0.310", "0.310"), ("0,310", "0.310"), ("7", "7"), ("+07.50", "7.50"), ("1.234,50", "1234.50"), ("1e-3", "1e-3")],
)
def test_an_extra_keeps_its_digits(read, cell, written):
    assert digits(read(table("EC", cell))[0]) == {"EC": written}


@pytest.mark.parametrize(
    ("heading", "cell", "unit"),
    [
        ("EC (dS/m)", "1", "dS/m"),
        ("PAR [µmol/m²/s]", "1", "µmol/m²/s"),
        ("Water - °F", "1", "°F"),
        ("suction_kPa", "1", "kPa"),
        ("Visibility", "1 km", "km"),
        ("Flow (north)", "1", None),
        ("phase_A", "1", None),
    ],
)
def test_an_extra_s_unit(read, heading, cell, unit):
    (reading,) = read(table(heading, cell))
    assert (reading["extra"], reading.get("units", {}).get(heading)) == ({heading: 1}, unit)


def test_a_logger_s_rows_of_units_and_processing_are_no_part_of_the_name(read):
    content = (
        '"TOA5","Field","CR300","12","CR300.Std.9","CPU:f.CR300","1","Soil"\n"TIMESTAMP","RECORD","EC","Lvl"\n'
        '"TS","RN","dS/m","m"\n"","","Avg","Smp"\n"2024-06-19 12:00:00",7999,0.31,2\n'
    )
    (reading,) = read(content)
    assert (reading["extra"], reading["units"]) == ({"RECORD": 7999, "EC": 0.31, "Lvl": 2}, {"EC": "dS/m", "Lvl": "m"})


@pytest.mark.parametrize("mark", ["", "NAN", "INF", "--", "-9999", "-999.0", "n/a"])
def test_a_missing_value_is_no_extra(read, caplog, mark):
    assert [digits(reading) for reading in read(table("EC", "0", mark))] == [{"EC": "0"}, {}]
    assert "WARNING" not in caplog.text


def test_among_values_like_it_a_mark_is_a_value(read):
    assert [reading["extra"]["accel"] for reading in read(table("accel", "-1002", "-999"))] == [-1002, -999]


def test_names_are_unique_and_short_enough(read):
    (reading,) = read(table(f"EC;EC;{'é' * 90}a;{'é' * 90}b", "1;2;3;4"))
    assert reading["extra"] == {"EC": 1, "EC (column 4)": 2, "é" * 64: 3, f"{'é' * 56} (column 6)": 4}


def test_one_note_names_every_column_that_gives_nothing(read, caplog):
    read(table("EC;sky;spare;;sent;site_lat", "1;clear;;5;2024-06-20 00:00;47.1234"))
    (note,) = [message for message in caplog.messages if "not read" in message]
    assert note.endswith(
        "extras: 'EC'; not read (text): 'sky'; not read (empty or no numbers): 'spare';"
        " not read (no heading): column 6;"
        " not read (another time, which time= can choose): 'sent'; not read (a position): 'site_lat'"
    )


def test_text_among_numbers_is_reported_but_not_shown(read, caplog):
    assert [digits(reading) for reading in read(table("EC", "1", "47.1N8.2E", "2"))] == [{"EC": "1"}, {}, {"EC": "2"}]
    assert "(line 3): 'EC' is not a number" in caplog.text
    assert "47.1" not in caplog.text


def test_extra_none_leaves_them_out_and_says_so(read, refusal, caplog):
    assert read(table("EC;pH", "1;7"), "extra=none") == [
        {"kind": "weather", "time": "2024-06-19T12:00:00Z", "temperature_c": 20}
    ]
    assert "not read (extra=none): 'EC', 'pH'" in caplog.text
    assert "no column with outdoor weather" in refusal("time,EC\n2024-06-19 12:00,1\n", "extra=none")


@pytest.mark.parametrize("title", ["", "Tank log\nSerial,1234\n\n"])
def test_a_table_of_only_extras_reads_and_says_how_to_map_them(read, caplog, title):
    assert read(title + "time,level,10cm\n2024-06-19 12:00,1.5,2\n") == [
        {"kind": "weather", "time": "2024-06-19T12:00:00Z", "extra": {"level": 1.5, "10cm": 2}}
    ]
    assert "as in temperature=2" in caplog.text


def test_a_table_of_only_text_is_refused(refusal):
    assert "no column with outdoor weather" in refusal("time,sky\n2024-06-19 12:00,clear\n")


@pytest.mark.parametrize("count", [200, 498])
def test_a_wide_row_arrives_whole(read, caplog, count):
    (reading,) = read(table(";".join(f"c{i}" for i in range(count)), ";".join(f"{i}.5" for i in range(count))))
    assert reading["extra"] == {f"c{i}": i + 0.5 for i in range(count)}
    assert max(map(len, caplog.messages)) < 400


def test_a_column_that_is_blank_far_down_still_arrives(read):
    content = "time,temp,EC\n" + "2024-06-19 12:00,20,\n" * 300 + "2024-06-19 12:00,20,0.5\n"
    assert read(content)[-1]["extra"] == {"EC": 0.5}


def test_on_a_pipe_columns_that_start_blank_still_arrive(pipe, caplog):
    samples, write = pipe("csv")
    write("time,level,EC,pH,humidity,lat,lon\n2024-06-19 12:00,1,NAN,ERR,,,\n")
    assert next(samples).reading.extra == {"level": 1}
    assert "not read (empty so far; numbers will be extras): 'EC'" in caplog.text
    write("2024-06-19 12:01,1,0.5,7,50,47.1,8.2\n")
    weather, location = next(samples).reading, next(samples).reading
    assert (weather.values, weather.extra) == ({"humidity_pct": 50}, {"level": 1, "EC": 0.5, "pH": 7})
    assert location.values == {"lat": 47.1, "lon": 8.2}


def test_on_a_pipe_a_table_of_only_extras_does_not_wait(pipe):
    samples, write = pipe("csv")
    write("time,level\n2024-06-19 12:00,1.5\n")
    assert next(samples).reading.extra == {"level": 1.5}


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Latitude", "47.1234"),
        ("lat;lon;home_lat;home_lon", "47.1234;8.1234;46.5;7.5"),
        ("lat;lon;startlat;startlon", "47.1234;8.1234;46.5;7.5"),
        ("lat;lon;smoothed", "47.1234;8.1234;47.12341"),
        ("X (m);Y (m)", "600000;200000"),
        ("POINT_X;POINT_Y", "8.1;47.1"),
        ("East;North", "600000;200000"),
        ("Широта;Долгота", "47.1;8.1"),
    ],
)
def test_a_position_is_never_an_extra(read, caplog, heading, cells):
    assert read(table(f"mag_x;mag_y;{heading}", f"1;2;{cells}"))[0]["extra"] == {"mag_x": 1, "mag_y": 2}
    assert "not read (a position)" in caplog.text


def test_a_column_with_no_heading_may_be_a_position(read):
    assert "extra" not in read("2024-06-19 12:00,20,47.1,8.2\n", "temperature=2")[0]


def export(*rows):
    names = ["node", "id", "kind", "time", "received", "clock", "source", "sensor", *FIRST_FIELDS, "data"]
    names += [*LATER_FIELDS, "extra", "units", "extra.EC", "extra.timestamp", "extra.temp"]
    common = {"node": "pi", "id": "12", "received": "2025-01-01T00:00:00Z", "clock": "recorded", "source": "csv"}
    cells = [names, *([(common | row).get(name, "") for name in names] for row in rows)]
    return "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in cells)


def test_our_own_export_reads_back_whole(read):
    weather, location, bare = read(
        export(
            {"kind": "weather", "wind_gust_m_s": "99", "battery_v": "3.712", "extra.EC": "0.310", "extra.temp": "'-999"}
            | {"units": '{"EC":"dS/m","more":"V"}', "extra": '{"more":1.50}', "extra.timestamp": "1718798400"},
            {"kind": "location", "lat": "0", "lon": "0", "battery_pct": "80", "extra.EC": "2"},
            {"kind": "weather", "node": "other", "extra.EC": "3"},
        )
    )
    assert digits(weather) == {"EC": "0.310", "timestamp": "1718798400", "temp": "-999", "more": "1.50"}
    assert weather["units"] == {"EC": "dS/m", "more": "V"}
    assert (weather["time"], weather["wind_gust_m_s"], weather["battery_v"]) == (None, 99, 3.712)
    assert location == {"kind": "location", "time": None, "lat": 0, "lon": 0, "battery_pct": 80, "extra": {"EC": 2}}
    assert bare == {"kind": "weather", "time": None, "extra": {"EC": 3}}


@pytest.mark.parametrize("cells", [{"extra": "[1]"}, {"extra": '{"lat":1}'}, {"extra": '{"a":"b"}'}, {"extra.EC": "x"}])
def test_an_export_s_damaged_extras_skip_their_row(read, caplog, cells):
    good = {"kind": "weather", "temperature_c": "1"}
    assert len(read(export(good, good | cells))) == 1
    assert "skipped 1 line (line 3)" in caplog.text


def test_what_the_gateway_writes_is_what_was_read(read):
    """So many extras do not all get a column of their own."""
    headings = ["=A1", "Gust (m/s)", "Dew point", "sensor temp 2", *(f"c{i} (mV)" for i in range(490))]
    readings = read(table(";".join(headings), ";".join(["-1.50", "7", "9", "3", *["0.310"] * 490])))
    rows = [{"node": "pi", "source": "csv", **reading} for reading in readings]
    write_csv(rows, reading_columns(list(readings[0]["extra"])), out := io.StringIO())
    again = read(out.getvalue())
    assert (again, digits(again[0])) == (readings, digits(readings[0]))
    assert len(again[0]["extra"]) == 493


@pytest.mark.parametrize("heading", ["#", "INDEX", "No.", "ROW_ID", "Unnamed: 0", "id", "Nr"])
def test_a_row_is_the_same_reading_under_another_row_number(read, heading, caplog):
    caplog.set_level("INFO")
    assert read(table(heading, 1, 2)) == read(table(heading, 7, 8)) == read(table("x", "", ""))
    assert f"not read (numbers the rows): {heading!r}" in caplog.text


@pytest.mark.parametrize(("heading", "cell"), [("RECORD", 7), ("NO", 12), ("Index", 0.5)])
def test_a_logger_s_own_count_and_a_measurement_are_no_row_numbers(read, heading, cell):
    assert read(table(heading, cell))[0]["extra"] == {heading: cell}


def test_the_panel_temperature_of_a_campbell_logger_stops_no_table(read):
    (reading,) = read("time,PTemp_C_Avg,VWC (%)\n2026-06-13 12:00,22.1,31\n")
    assert (reading["extra"], reading["soil_moisture_pct"]) == ({"PTemp_C_Avg": 22.1}, 31)


def test_ns_beside_ew_is_a_position(read):
    assert "extra" not in read("time,temp,NS,EW\n2026-06-13 12:00,12,4707.404,00814.070\n")[0]


def test_a_pipe_with_only_extras_gives_its_first_row_at_once(pipe):
    samples, write = pipe("csv")
    write("level,flow\n1.5,2\n")
    assert next(samples).reading.extra == {"level": 1.5, "flow": 2}
