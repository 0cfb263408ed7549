"""Which reading is which: real processes send files again, renamed, overlapping and side by side."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter

import pytest

from asconlink_common.address import free_loopback_address
from asconlink_common.protocol.records import content_id
from asconlink_common.readings import Reading
from asconlink_common.times import format_instant, parse_instant
from asconlink_deploy.site.enrolment import enroll
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec
from support import asconlink, exported, numbered_file, said, stored, wait_for
from support.hardware import sentence


@pytest.fixture
def lab(lab, tmp_path, monkeypatch):
    enroll(lab.site, ["pi"])
    monkeypatch.chdir(tmp_path)
    return lab


@pytest.fixture
def send(lab):
    def run(*sources, **options):
        state, sources = lab.site.folder / "nodes/pi", [f"--source={source}" for source in sources]
        return asconlink(
            "node", lab.site.bundle_file("pi"), "--state", state, *sources, "--until-done", **options
        ).stderr

    return run


@pytest.fixture
def table(tmp_path):
    def write(name, hours, rain=lambda hour: 0):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text("time,rain_mm\n" + "".join(f"2024-06-15T{hour:02}:00Z,{rain(hour)}\n" for hour in hours))
        return name

    return write


def counts(log):
    found = re.search(r"done: (\d+) stored, (\d+) already there, (\d+) skipped, (\d+) lost", log)
    return tuple(map(int, found.groups()))


def parked_receiver(path, day):
    lines = []
    for second in range(10):
        lines.append(sentence(f"GPGGA,1200{second:02}.00,4704.200,N,01526.100,E,1,08,0.9,365.4,M,46.9,M,,"))
        lines.append(sentence(f"GPRMC,1200{second:02}.00,A,4704.200,N,01526.100,E,0,0,{day:02}0624,,,A"))
    path.write_text("".join(lines))
    return path


def test_the_id_of_a_timed_reading_never_changes():
    """From the SHA-256 of 851b000001901931d000677765617468657263637376f6a20019086606181e."""
    reading = Reading("weather", {"rain_mm": 0.3, "temperature_c": 21.5}, "csv", 1718409613312)
    assert content_id(reading) == 0x1DBFCC6146244F68


@pytest.mark.parametrize("names", [("north/log.csv", "south/log.csv"), ("north.csv", "south.csv")])
def test_two_stations_in_one_command_stay_apart_in_any_order(lab, send, table, names):
    north, south = table(names[0], range(24)), table(names[1], range(24), lambda hour: int(hour < 2))
    assert counts(log := send(north, south)) == (48, 0, 0, 0)
    assert "give each a name=" in log
    assert (counts(send(south, north)), counts(send(south))) == ((0, 48, 0, 0), (0, 24, 0, 0))
    assert len(exported(lab.site.folder)) == 48


def test_equal_lines_with_no_time_stay_apart_too_and_the_user_is_told(lab, send, tmp_path):
    for station in ("north", "south"):
        (tmp_path / station).mkdir()
        numbered_file(tmp_path / station / "log.jsonl", 10)
    assert counts(log := send("north/log.jsonl", "south/log.jsonl")) == (20, 0, 0, 0)
    assert "north/log.jsonl: a line with no time is known only by" in log


def test_a_service_sends_a_row_that_its_first_file_gains_although_the_second_has_its_like(lab, table):
    sources = [f"--source={table('north.csv', range(2))}", f"--source={table('south.csv', range(3))}"]
    for total in (5, 6):
        lab.start_node("pi", *sources)
        wait_for(lambda total=total: stored(lab) == total)
        lab.stop("pi")
        table("north.csv", range(3))


def test_the_next_day_of_a_parked_receiver_is_new_to_a_command_and_to_a_service(lab, send, tmp_path):
    for day in (1, 2):
        assert counts(send(parked_receiver(tmp_path / "gps.nmea", day))) == (10, 0, 0, 0)
    for day in (3, 4):
        lab.start_node("pi", f"--source={parked_receiver(tmp_path / 'gps.nmea', day)}")
        wait_for(lambda day=day: stored(lab) == 10 * day)
        lab.stop("pi")


@pytest.mark.both_stores
def test_a_file_that_is_renamed_slid_or_piped_adds_only_its_new_rows(lab, send, table, tmp_path):
    hours = [0, 1, 1, 2, 3, 1]
    assert counts(send(table("day.csv", hours))) == (6, 0, 0, 0)
    assert counts(send(table("day.csv.1", hours))) == (0, 6, 0, 0)
    assert counts(send(table("day.csv", [*hours[1:], 4]))) == (1, 5, 0, 0)
    assert counts(log := send("csv:-", input=(tmp_path / "day.csv").read_text() + "junk,1\n")) == (0, 6, 1, 0)
    assert "differ" not in log
    assert Counter(int(reading["time"][11:13]) for reading in exported(lab.site.folder)) == Counter([*hours, 4])


@pytest.mark.both_stores
def test_a_later_file_that_disagrees_is_stored_with_a_warning(lab, send, table):
    rain = iter(range(25))
    assert "differ" not in send(table("north.csv", [*range(24), 0], lambda hour: next(rain)))
    assert counts(log := send(table("south.csv", range(24), lambda hour: hour + 50 * (hour > 21)))) == (2, 22, 0, 0)
    assert "may need a name=" in log
    assert "2 of those stored differ" in log
    assert "differ" not in send("south.csv,name=south")


def test_one_file_is_one_file_however_its_path_is_spelt(lab, send, tmp_path):
    (tmp_path / "two.csv").write_text("time,temp1,temp2\n2024-06-15T00:00Z,20,20\n")
    (tmp_path / "link.csv").symlink_to("two.csv")
    for other in ("../" + tmp_path.name + "/two.csv", "link.csv"):
        assert "give each a name=" in send("two.csv,temperature=temp1", f"{other},temperature=temp2", status=2)
    assert counts(send("two.csv,temperature=temp1", "link.csv,temperature=temp1")) == (1, 0, 0, 0)


def test_until_done_sends_again_what_a_service_had_sent_and_the_store_has_lost(lab, send, tmp_path):
    lab.start_node("pi", f"--source={numbered_file(tmp_path / 'log.jsonl', 1000)}")
    wait_for(lambda: stored(lab) == 1000)
    lab.stop("pi")
    asconlink("erase", lab.site.folder, "--node=pi")
    assert counts(send(tmp_path / "log.jsonl")) == (1000, 0, 0, 0)


def minutes(path, count):
    """Its one location is in the middle, where neither end of the file shows that it is gone."""
    rows = [{"kind": "weather", "time": format_instant(60_000 * n), "rain_mm": 0} for n in range(count)]
    rows[100] = {"kind": "location", "time": rows[100]["time"], "lat": 1, "lon": 2}
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def test_a_grown_file_costs_what_was_added_and_arrives_whole_after_erase(lab, send, tmp_path):
    assert counts(send(minutes(tmp_path / "log", 1400))) == (1400, 0, 0, 0)
    assert counts(log := send(minutes(tmp_path / "log", 1405))) == (5, 1400, 0, 0)
    assert (resent := lab.stored("duplicate")) <= 12
    assert f"{1400 - resent} of those already there were not sent again" in log
    asconlink("erase", lab.site.folder, "--node=pi", "--kind=location")
    assert counts(send(tmp_path / "log")) == (1, 1404, 0, 0)


def test_a_gap_that_a_restore_leaves_is_filled_whether_a_command_or_a_service_had_sent_it(lab, send, tmp_path):
    def restore():
        lab.stop("gateway")
        asconlink("restore", tmp_path / "backup", lab.site.folder)
        lab.start_gateway()
        lab.wait_until_healthy()

    send(path := minutes(tmp_path / "log", 500))
    asconlink("backup", lab.site.folder, tmp_path / "backup")
    assert counts(send(minutes(path, 502))) == (2, 500, 0, 0)
    restore()
    assert counts(send(minutes(path, 600))) == (100, 500, 0, 0)
    lab.start_node("pi", f"--source={minutes(path, 602)}")
    wait_for(lambda: stored(lab) == 102)
    lab.stop("pi")
    restore()
    assert counts(send(path)) == (102, 500, 0, 0)


def test_a_new_calibration_does_not_make_a_service_send_its_file_again(lab, tmp_path):
    for offset, hours in ((0, 2), (1, 3)):
        (tmp_path / "log.csv").write_text("time,temp_c\n" + "".join(f"2024-06-15T0{n}:00Z,20\n" for n in range(hours)))
        node = lab.start_node("pi", f"--source=log.csv,temperature_offset={offset}")
        wait_for(lambda node=node, hours=hours: said(node, "has ended") and stored(lab) >= hours)
        lab.stop("pi")
    assert [reading["temperature_c"] for reading in exported(lab.site.folder)] == [20, 20, 21]


@pytest.mark.timeout(600)
@pytest.mark.both_stores
def test_what_the_first_release_imported_is_not_doubled(lab, send, table, tmp_path, first_release):
    timed = {"kind": "custom", "time": "2024-06-15T00:00:00Z", "data": {"b": 1.0, "a": "é"}}
    (tmp_path / "log.jsonl").write_text(f'{json.dumps(timed)}\n{{"n": 1}}\n')
    sources = [table("day.csv", [0, 1, 1, 2]), parked_receiver(tmp_path / "gps.nmea", 1), "log.jsonl"]
    assert "holds every reading" in send(*sources, env=first_release)
    before = exported(lab.site.folder)
    assert counts(send(*sources)) == (0, 16, 0, 0)
    assert exported(lab.site.folder) == before
    assert counts(send(table("renamed.csv", [1, 1, 1, 2]))) == (1, 3, 0, 0)
    assert counts(send(parked_receiver(tmp_path / "gps.nmea", 2))) == (10, 0, 0, 0)


@pytest.mark.timeout(600)
def test_neither_an_upgrade_with_a_file_in_the_outbox_nor_a_rollback_doubles_it(lab, send, table, first_release):
    source, state = table("day.csv", [*range(24), 5]), lab.site.folder / "nodes/pi"
    command = [sys.executable, "-P", "-m", "asconlink", "node", lab.site.bundle_file("pi"), "--state", state]
    offline = [f"--source={source}", f"--broker={free_loopback_address()}"]
    with subprocess.Popen([*command, *offline], env=os.environ | first_release, stderr=subprocess.PIPE) as old:
        assert any(b"has ended" in line for line in old.stderr)
        old.terminate()
    assert counts(send(source)) == (25, 25, 0, 0)
    source = table("next.csv", [0, 0, 1], lambda hour: 9)
    assert counts(send(source)) == (3, 0, 0, 0)
    send(source, env=first_release)
    assert len(exported(lab.site.folder)) == 28


def test_the_real_files_arrive_whole_and_only_once(lab, send, shared):
    files = sorted(
        path for kind in ("gpx", "nmea", "rtl_433", "weather") for path in (shared / "inputs" / kind).iterdir()
    )
    read = [sample.reading.as_json() for file in files for sample in open_source(parse_spec(str(file))).samples()]
    assert counts(send(*files))[:2] == (len(read), 0)
    assert counts(send(*reversed(files)))[:2] == (0, len(read))
    added = ("node", "id", "received", "clock")
    arrived = [{key: value for key, value in each.items() if key not in added} for each in exported(lab.site.folder)]
    assert Counter(map(plain, arrived)) == Counter(map(plain, read))


def plain(reading):
    return frozenset(
        (key, json.dumps(value, sort_keys=True) if isinstance(value, dict) else value) for key, value in reading.items()
    )


def write_lines(node, numbers):
    node.process.stdin.write("".join(f'{{"live": {n}}}\n' for n in numbers))
    node.process.stdin.flush()


def test_a_file_s_backlog_does_not_hold_a_pipe_up_and_lines_that_did_wait_get_no_time(lab, tmp_path):
    lab.stop("gateway")
    (tmp_path / "node.toml").write_text("outbox_readings = 200")
    sources = [f"--source={numbered_file(tmp_path / 'log.jsonl', 1000)}", "--source=jsonl:-,name=live"]
    node = lab.start_node("pi", *sources, "--config=node.toml", stdin=subprocess.PIPE)
    wait_for(lambda: said(node, "waiting for the gateway"))
    write_lines(node, range(60))  # the file has taken 100 places, and a pipe may fill up to 150
    time.sleep(4)
    back = time.time() * 1000
    lab.start_gateway()
    lab.wait_until_healthy()
    wait_for(lambda: stored(lab) == 1060)
    write_lines(node, [60])
    wait_for(lambda: stored(lab) == 1061)
    live = {reading["data"]["live"]: reading for reading in exported(lab.site.folder) if reading["source"] == "live"}
    # A pipe may take one line more than its room, since it waits for that line with the room in hand.
    assert {live[n]["clock"] for n in (*range(50), 60)} == {"gateway"}
    assert all(parse_instant(live[n]["time"]) < back for n in range(50))
    assert {(live[n]["clock"], live[n]["time"]) for n in range(51, 60)} == {("node", None)}
