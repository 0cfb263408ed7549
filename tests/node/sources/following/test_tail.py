"""How one growing file is read."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from asconlink_common.errors import BadInput
from asconlink_common.times import format_instant, parse_instant
from asconlink_node.sampling.supervisor import Supervisor
from asconlink_node.sources.following.log_file import LogFile
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec, spec_from_table
from support.hardware import sentence


def minute(n):
    return format_instant(1_718_000_040_000 + 60_000 * n)


def nmea(n):
    clock, place = f"12{n // 60:02}{n % 60:02}.00", "4704.200,N,01526.100,E"
    return sentence(f"GPGGA,{clock},{place},1,08,0.9,{n},M,46.9,M,,") + sentence(
        f"GPRMC,{clock},A,{place},0,0,010624,,,A"
    )


def line(**keys):
    return json.dumps(keys) + "\n"


FORMATS = {
    "csv": lambda n: "time,temp_c,lat,lon\n" * (not n) + f"{minute(n // 2)},20,47,15\n",
    "jsonl": lambda n: line(kind="weather", time=minute(n), rain_mm=n),
    "nmea": nmea,
    "rtl_433": lambda n: line(time=minute(n), model="Nexus-TH", id=1, temperature_C=20, mic="CRC") * 2,
    "owntracks": lambda n: line(_type="location", tst=1_718_000_000 + n, lat=47.1, lon=15.4),
    "gpsd": lambda n: line(**{"class": "TPV"}, mode=3, time=minute(n), lat=47.1, lon=15.4),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_each_reading_at_once_and_as_the_finished_file_does(station, name):
    station.start("log")
    for first, end in [(0, 1), (1, 2), (2, 301), (301, 302), (302, 303)]:
        station.write("log", "".join(map(FORMATS[name], range(first, end))))
        station.run()
        finished = [sample.reading for sample in open_source(parse_spec(f"{station.folder}/log")).samples()]
        assert [sample.reading for sample in station.store.values()] == finished
        station.stop()
        station.start()
    assert (station.sent, finished[0].source) == (len(finished), name)


def test_a_file_is_waited_for_and_so_is_the_end_of_a_row(station):
    station.start("log.csv")
    for piece in (None, "", "time,press", "ure_hpa\n", f"{minute(0)},10"):
        if piece is not None:
            station.write("log.csv", piece)
        assert (station.run(), station.follower.is_waiting) == ([], True)
    station.write("log.csv", f"13\r\n{minute(1)},10")
    assert (station.values("pressure_hpa"), station.follower.is_waiting) == ([1013], False)


def test_a_whole_object_needs_no_line_ending(station):
    station.start("log")
    for piece, found in [('{"a": 1', []), ("2}", [{"a": 12}]), ('\n{"a": 3}', [{"a": 3}]), ("\n", [])]:
        station.write("log", piece)
        assert station.values("data") == found
    assert (station.sent, station.follower.skipped) == (2, 0)


def test_only_rows_that_come_while_it_watches_are_dated(station):
    station.write("log", line(n=0))
    station.start("log")
    station.run()
    station.write("log", line(n=1))
    station.run()
    station.write("log", line(n=2))
    station.seconds += 10  # as when the outbox is full
    station.run()
    station.rename("log", "log.1")
    station.write("log", line(n=3))
    station.run()
    assert [sample.has_waited for sample in station.store.values()] == [True, False, True, False]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_changed_header_is_taken_up(station, restarts):
    station.start("log")
    for text, values in [
        ("time,rain_mm,wind_speed_m_s\n", []),
        (f"time,temp_c,humidity\n{minute(0)},20,50\n", [{"temperature_c": 20, "humidity_pct": 50}]),
        (f"# restarted\ntime,temp_c,humidity\n{minute(1)},21,51\n", [{"temperature_c": 21, "humidity_pct": 51}]),
        ("time,humidity,temp_f\n", []),
        (f"{minute(2)},52,50\n", [{"temperature_c": 10, "humidity_pct": 52}]),
        (f"time,temp_c\n{minute(3)},23\ntime,rain_mm\n{minute(4)},4\n", [{"temperature_c": 23}, {"rain_mm": 4}]),
        ("".join(f"{minute(n)},5\n" for n in range(5, 905)), [{"rain_mm": 5}] * 900),
        (f"{minute(905)},6\n", [{"rain_mm": 6}]),
    ]:
        station.write("log", text)
        assert [reading.values for reading in station.run()] == values
        assert station.follower.skipped == 0
        if restarts:
            station.stop()
            station.start()


@pytest.mark.parametrize(
    ("early", "open_date", "settling", "first"),
    [
        (0, "03/04/2024", "13/04/2024", "2024-04-03"),
        (1, "04/05/2024", "04/13/2024", "2024-04-05"),
        (0, f"{datetime.now(UTC):%y}.12.05", f"{datetime.now(UTC):%y}.12.06", f"{datetime.now(UTC):%Y}-12-05"),
    ],
)
@pytest.mark.parametrize("rows", [2, 1400])
def test_rows_wait_until_the_order_of_their_dates_is_known(station, caplog, early, open_date, settling, first, rows):
    def day(date, count):
        return "".join(f"{date} {n // 60:02}:{n % 60:02},1\n" for n in range(count))

    station.write("log", "time,rain_mm\n" + day("04/04/2024", rows * early))
    station.start("log")
    assert len(station.run()) == rows * early
    station.write("log", day(open_date, rows))
    assert station.run() == []
    assert "date_order=" in str(station.follower.failures[0])
    assert "its rows wait in the file" in caplog.text
    station.write("log", day(settling, 1))
    if station.run() == [] and "." in open_date:  # a year that comes first is never taken without the option
        station.stop()
        station.start("log,date_order=ymd")
        station.run()
    times = [format_instant(sample.reading.time)[:10] for sample in station.store.values()][rows * early :]
    assert (times[:-1], station.follower.failures) == ([first] * rows, [])


def test_a_bare_temperature_is_not_taken_for_celsius_when_it_is_high(station):
    def rows(first, *values):
        return "".join(f"{minute(first + n)},{value}\n" for n, value in enumerate(values))

    station.write("us.csv", "time,temp\n" + rows(0, 41, 50))
    station.write("glitch.csv", "time,temp\n" + rows(10, *[20] * 90, 85, 21, 70, 71))
    station.start("*.csv")
    assert station.values("temperature_c") == [*[20] * 90, 85, 21]
    assert ["temperature_unit=" in str(failure) for failure in station.follower.failures] == [True, True]
    station.remove("glitch.csv")
    station.stop()
    station.start("*.csv,temperature_unit=F")
    assert station.values("temperature_c") == [5, 10]


def test_a_hot_row_that_waits_for_the_next_is_named(station, caplog):
    station.write("log", "time,temp\n" + "".join(f"{minute(n)},20\n" for n in range(40)) + f"{minute(40)},85\n")
    station.start("log")
    assert station.values("temperature_c") == [20] * 40
    assert "line 42 waits for another row" in caplog.text
    station.write("log", f"{minute(41)},21\n")
    assert station.values("temperature_c") == [85, 21]


@pytest.mark.parametrize("blank", ["", "NAN"])
@pytest.mark.parametrize("early", [20, 900])
def test_a_column_that_is_filled_late_is_read_as_in_the_finished_file(station, early, blank):
    station.write("log", "time,humidity,pressure,temp\n")
    station.write("log", "".join(f"{minute(n)},50,{blank},{blank}\n" for n in range(early)))
    station.start("log")
    assert len(station.run()) == early
    for n, (cells, values, restart) in enumerate(
        [
            (f"1013,{blank}", {"pressure_hpa": 1013}, []),
            (f"{blank},21", {"temperature_c": 21}, [station.start]),
            ("1014,22", {"pressure_hpa": 1014, "temperature_c": 22}, [station.stop, station.start]),
            ("1015,23", {"pressure_hpa": 1015, "temperature_c": 23}, []),
        ],
        early,
    ):
        station.write("log", f"{minute(n)},50,{cells}\n")
        assert [reading.values for reading in station.run()] == [{"humidity_pct": 50} | values]
        for step in restart:
            step()
    finished = [sample.reading for sample in open_source(parse_spec(f"{station.folder}/log")).samples()]
    assert [sample.reading for sample in station.store.values()] == finished


def test_a_campbell_header_with_no_row_yet_is_not_refused(station):
    station.start("log")
    for text in (
        '"TOA5","roof","CR1000","12345","CR1000.Std.32","CPU:roof.CR1","4321","Table1"',
        '"TIMESTAMP","RECORD","AirTC_Avg"',
        '"TS","RN","Deg C"',
        '"","","Avg"',
    ):
        station.write("log", text + "\r\n")
        assert (station.run(), station.follower.failures, station.follower.is_waiting) == ([], [], True)
    station.write("log", '"2024-06-15 12:00:00",0,20.5\r\n')
    assert station.values("temperature_c") == [20.5]


def test_a_bad_file_is_named_and_the_others_go_on(station, caplog):
    station.write("a.csv", bytes(range(256)) * 4)
    station.write("b.csv", f"time,wind\n{minute(0)},3\n")
    station.write("c.csv", f"time,rain_mm\n{minute(0)},3\n")
    station.write("d.csv", "time,rain_mm\n".encode("utf-16"))
    (station.folder / "e.csv").mkdir()
    station.start("*.csv")
    assert station.values("rain_mm") == [3]
    named = [str(failure).removeprefix(f"{station.folder}/")[:5] for failure in station.follower.failures]
    assert sorted(named) == ["a.csv", "b.csv", "d.csv"]
    assert caplog.text.count("its rows wait in the file") == 3


def test_a_restart_in_the_second_half_of_a_repeated_hour_keeps_the_right_times(station):
    start = datetime(2024, 10, 26, 23, tzinfo=UTC)
    moments = [start + timedelta(seconds=5 * n) for n in range(2100)]
    rows = [f"{moment.astimezone(ZoneInfo('Europe/Berlin')):%F %T},1\n" for moment in moments]
    station.write("log", "time,rain_mm\n" + "".join(rows[:-1]))
    station.start("log,timezone=Europe/Berlin")
    station.run()
    station.stop()
    station.write("log", rows[-1])
    station.start()
    assert [reading.time for reading in station.run()] == [parse_instant(moments[-1].isoformat())]


def test_resuming_reads_no_more_of_a_long_file_than_of_a_short_one(new_station, tmp_path, monkeypatch):
    read, real, costs = [], LogFile.read, []
    monkeypatch.setattr(LogFile, "read", lambda *arguments: read.append(len(data := real(*arguments))) or data)
    for count in (300, 6000):
        station = new_station(tmp_path / str(count))
        station.write("log", "time,temp,note\n" + "".join(f"{minute(n)},20,{'x' * 200}\n" for n in range(count)))
        station.start("log")
        station.run()
        station.stop()
        station.write("log", f"{minute(count)},21,\n")
        read.clear()
        station.start()
        assert station.values("temperature_c") == [21]
        costs.append(sum(read))
        station.kill()
    assert costs[1] < 1.1 * costs[0]


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["gpx:new"], "GPX, which cannot be followed"),
        (["tracks/*.gpx"], "GPX, which cannot be followed"),
        (["jsonl:-"], "is for files"),
        (["simulated-weather"], "is for files"),
        (["."], "is a folder"),
        (["new.csv,date_order=ydm"], "unknown date order"),
        (["north.csv", "south.csv"], "give each a name="),
    ],
)
def test_what_cannot_be_followed_is_refused_at_the_start(tmp_path, monkeypatch, specs, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match=message):
        Supervisor([parse_spec(f"{spec},follow=true") for spec in specs], None)


def test_settings_may_have_it_as_a_boolean():
    assert [spec_from_table({"where": "log", "follow": value}).follow for value in (True, False)] == [True, False]
    with pytest.raises(BadInput, match="choice for follow"):
        parse_spec("log,follow=always")
