import pytest


def table(heading, *rows):
    return f"time;{heading}\n" + "".join(f"2024-06-19 12:{i:02};{row}\n" for i, row in enumerate(rows))


def positions(readings):
    return [(reading["lat"], reading["lon"]) for reading in readings if reading["kind"] == "location"]


@pytest.mark.parametrize(
    ("heading", "without", "with_fix"),
    [
        ("VALID", "No fix", "DGPS"),
        ("VALID", "Estimated (dead reckoning)", "FIXED"),
        ("valid", "false", "true"),
        ("Status", "V", "A"),
        ("fix", "0", "1"),
        ("fix", "none", "3d"),
        ("Fix Quality", "0", "1"),
        ("quality", "0", "2"),
        ("fixType", "1", "3"),
        ("mode", "1", "3"),
        ("Sats", "0", "7"),
        ("satellites_used", "2", "4"),
    ],
)
def test_a_row_with_no_fix_gives_no_position(read, caplog, heading, without, with_fix):
    content = table(f"{heading};lat;lon", f"{without};46.5;7.5", f"{with_fix};47.1;8.2")
    assert positions(read(content)) == [(47.1, 8.2)]
    assert "(line 2): the receiver had no fix" in caplog.text
    assert len(read(content, "fix=none")) == 2


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [("sats", "0", "0"), ("satellites;provider", "0;network", "9;gps"), ("status", "0", "1"), ("mode", "1", "1")],
)
def test_a_column_that_says_nothing_of_the_fix(read, heading, first, second):
    assert len(read(table(f"{heading};lat;lon", f"{first};46.5;7.5", f"{second};47.1;8.2"))) == 2


def test_an_option_names_the_column_of_the_fix(read):
    assert positions(read(table("ok;lat;lon", "0;46.5;7.5", "1;47.1;8.2"), "fix=ok")) == [(47.1, 8.2)]


def test_exactly_zero_zero_is_no_position_but_the_weather_stays(read):
    readings = read(table("temp;lat;lon", "1;0.0;0.0", "2;0;8.2"))
    assert [reading.get("temperature_c") for reading in readings] == [1, 2, None]
    assert positions(readings) == [(0, 8.2)]


@pytest.mark.parametrize(
    ("heading", "cell", "options"),
    [
        ("GPS", "-33.5 151.25", ""),
        ("Location", "-33.5, 151.25", ""),
        ("coordinates", "(-33.5,151.25)", ""),
        ("Position", "33°30'S 151°15'E", ""),
        ("Position", "151.25E 33.5S", ""),
        ("Koordinaten", "-33,5 151,25", ""),
        ("lon/lat", "151.25/-33.5", ""),
        ("geom", "POINT(151.25 -33.5)", ""),
        ("coordinates", "[151.25, -33.5]", "position_order=lon_lat"),
        ("where", "-33.5 151.25", "position=where"),
        ("where", "-33.5 151.25", "lat=2,lon=2"),
    ],
)
def test_a_position_in_one_cell(read, heading, cell, options):
    assert positions(read(table(f"{heading};Alt (m)", ";0", f"{cell};10"), options)) == [(-33.5, 151.25)]


def test_a_pair_in_square_brackets_may_be_either_way_round(refusal):
    assert "position_order=lat_lon|lon_lat" in refusal(table("coordinates", "[8.2, 47.1]"))


def test_a_damaged_pair_is_not_logged(read, caplog):
    assert len(read(table("GPS", "47.1234 8.4321", "47.1234 8.4321x"))) == 1
    assert "lat is not a number" in caplog.text
    assert "4321" not in caplog.text


@pytest.mark.parametrize(("heading", "bad", "good"), [("Invalid", "1", "0"), ("gps_no_fix", "TRUE", "FALSE")])
def test_a_column_may_say_that_a_fix_is_invalid(read, heading, bad, good):
    rows = f"2024-06-19T12:00Z,46.5,7.5,{bad}\n2024-06-19T12:01Z,47.1,8.2,{good}\n"
    assert [reading["lat"] for reading in read(f"time,lat,lon,{heading}\n{rows}")] == [47.1]
