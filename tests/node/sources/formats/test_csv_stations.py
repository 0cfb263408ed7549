"""Tables of several stations or entities, and a gauge's running count."""

import pytest


def table(heading, *rows):
    return f"time,{heading}\n" + "".join(f"2024-06-19 {i // 60:02}:{i % 60:02},{row}\n" for i, row in enumerate(rows))


def sensors(readings):
    return [reading.get("sensor") for reading in readings]


def values(readings):
    return [{key: value for key, value in row.items() if key not in ("kind", "time")} for row in readings]


@pytest.mark.parametrize("heading", ["station", "Station Name", "STN", "site_id", "entity_id", "id", "channel", "name"])
def test_several_stations_are_sensors_and_one_is_not(read, heading):
    assert sensors(read(table(f"{heading},temp", *["7,1", "9,2"] * 2))) == ["7", "9"] * 2
    assert sensors(read(table(f"{heading},temp", *["7,1"] * 4))) == [None] * 4


def test_a_station_that_starts_far_down_names_the_first_too(read):
    assert set(sensors(read(table("station,temp", *["A,1"] * 700, "B,2")))) == {"A", "B"}


def test_on_a_pipe_a_second_station_is_kept_apart(pipe, caplog):
    samples, write = pipe("csv")
    write(table("station,temp", "A,1", "B,2", "A,3"))
    assert [next(samples).reading.sensor for _ in range(3)] == [None, "B", None]
    assert "add sensor=2" in caplog.text


def test_row_numbers_and_places_along_a_track_are_no_sensors(read):
    assert sensors(read(table("id,temp", "1,1", "2,1", "3,1"))) == [None] * 3
    track = table("name,lat,lon", *["Home,1,2"] * 3, *["Work,1,3"] * 3, *["Home,1,2"] * 3)
    assert set(sensors(read(track))) == {None}


def test_several_columns_make_one_sensor(read):
    content = table("station,sensor,temp", "A,1,5", "B,1,6", "B,2,7")
    assert sensors(read(content)) == ["A/1", "B/1", "B/2"]
    assert sensors(read(content, "sensor=sensor+station")) == ["1/A", "1/B", "2/B"]
    assert sensors(read(content, "sensor=none")) == [None] * 3


RADIO = "model,id,channel,battery_ok,temperature_C,temperature_F,rain_in,mic"


def test_rtl_433_s_table_is_read_as_its_json_is(read):
    content = table(RADIO, "Acme-WS,4,,1,,50,2,CRC", "Acme-TH,9,2,0,3.5,,,CRC", "Acme-Grill,1,,1,180,,,CRC")
    assert values(read(content, "extra=none")) == [
        {"sensor": "Acme-WS/4", "temperature_c": 10, "rain_total_mm": 50.8},
        {"sensor": "Acme-TH/9/2", "temperature_c": 3.5},
    ]
    assert read(content)[2]["extra"] == {"battery_ok": 1, "temperature_C": 180}


def test_rtl_433_s_rain_is_a_count_also_with_options(read):
    content = table(RADIO, "Acme-WS,4,,1,,50,2,CRC")
    assert read(content, "temperature=temperature_F")[0]["rain_total_mm"] == 50.8


@pytest.mark.parametrize(
    "depths",
    [
        "120.3 120.3 120.6",
        "40.4 40.4 40.4",
        "3.2 3.2 3.4 3.4 3.8",
        "121.2 120.6 120.6",
        "0 " * 30 + "0.2 " * 9 + "0.6 " * 9 + "1.0 " * 9 + "0 0",
    ],
)
def test_rain_that_never_falls_back_is_asked_about(read, refusal, depths):
    content = table("rain_mm", *depths.split())
    assert "add rain_total=2 if it is, or else rain=2" in refusal(content)
    assert read(content, "rain_total=2")[1]["rain_total_mm"] == read(content, "rain=2")[1]["rain_mm"]


@pytest.mark.parametrize("depths", ["0 0 0", "0.2 0.2 0.2", "0 0.2 0.4 0.6", "12 14 3", "0.2 0.2 0.4 0 " * 20])
def test_showers_are_rain_per_row(read, depths):
    assert [row["rain_mm"] for row in read(table("rain_mm", *depths.split()))] == list(map(float, depths.split()))


def test_in_long_form_each_name_is_a_quantity_or_an_extra(read):
    rows = ["A,temperature,50,°F", "A,humidity,40,%", "B,no2,5.0,ppb", "B,wind speed,3,", "B,latitude,47.1,deg"]
    assert values(read(table("station,parameter,value,unit", *rows))) == [
        {"sensor": "A", "temperature_c": 10},
        {"sensor": "A", "humidity_pct": 40},
        {"sensor": "B", "extra": {"no2": 5}, "units": {"no2": "ppb"}},
        {"sensor": "B", "extra": {"wind speed": 3}},
    ]


ENTITIES = table(
    "entity_id,state", "sensor.shed_power,40", "sensor.outdoor_temperature,50", "sensor.shed_power,unknown"
)


def test_each_entity_is_a_series(read):
    assert values(read(ENTITIES, "temperature_unit=F")) == [
        {"sensor": "sensor.shed_power", "extra": {"sensor.shed_power": 40}},
        {"sensor": "sensor.outdoor_temperature", "temperature_c": 10},
    ]
    assert read(ENTITIES)[1]["extra"] == {"sensor.outdoor_temperature": 50}


def test_mixed_entities_cannot_all_be_one_quantity(read, refusal):
    assert "'state' mixes entities" in refusal(ENTITIES, "temperature=state")
    assert values(read(table("entity_id,state", "sensor.shed,4"), "temperature=state")) == [{"temperature_c": 4}]
    assert sensors(read(table("sensor,value", "a,4", "b,5"), "temperature=value")) == ["a", "b"]


def test_a_query_s_result_in_long_form(read):
    content = table("result,_value,_field,_measurement", "_result,1.5,temperature_c,env")
    assert values(read(content)) == [{"temperature_c": 1.5}]


def test_words_and_depths_that_tell_the_rows_of_one_time_apart_are_the_sensor(read):
    rows = [f"2026-06-13 12:{m},ok,{plot},{depth},31\n" for m in (10, 20) for plot in "AB" for depth in (10, 30)]
    readings = read("time,Remark,Plot,Depth (cm),Soil Moisture (%)\n" + "".join(rows))
    assert sensors(readings) == ["A/10", "A/30", "B/10", "B/30"] * 2


def test_words_that_change_within_a_day_are_no_sensor(read):
    rows = [f"2026-06-{day},{sky},12\n" for day in (13, 14) for sky in ("Fog", "Fog", "Sun")]
    assert set(sensors(read("date,Sky,temp\n" + "".join(rows)))) == {None}


def test_loggers_are_told_apart_by_their_serial_numbers(read):
    assert sensors(read(table("Logger Serial,temp", "2001,1", "2002,2"))) == ["2001", "2002"]


def test_a_short_count_that_starts_at_zero_is_noticed(refusal):
    assert "rain_total=2" in refusal(table("Rain (mm)", 0, 0.2, 0.2, 0.6, 0.6, 1.6, 1.6, 1.6))


def test_a_running_count_and_its_unit_are_asked_for_at_once(refusal):
    error = refusal(table("Wind (mph),Rain", "5,1.2", "5,1.2", "5,1.3"))
    assert "rain_unit=" in error
    assert "rain_total=3" in error
