"""`nmea` on a pseudo-terminal, and `gpsd` against the real daemon."""

import json
import socket
import termios
import threading
from itertools import islice

import pytest

from asconlink_common.address import free_loopback_address
from asconlink_common.errors import Failure
from asconlink_common.times import format_instant
from asconlink_node.sampling import pacing
from asconlink_node.sources.devices import gpsd, serial_nmea
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec
from support import asconlink, json_lines, refusal, wait_for
from support.hardware import epoch, gpsfake, receiver


def fixes(spec, count):
    source = open_source(parse_spec(spec))
    return source, list(islice(source.watch(0, threading.Event()), count))


def assert_on_the_track(readings):
    assert len({reading["time"] for reading in readings}) == len(readings)
    for reading in readings:
        second = int(reading["time"][14:16]) * 60 + int(reading["time"][17:19])
        assert reading["time"].startswith("2026-12-25T12:")
        assert (reading["lat"], reading["lon"]) == (48.1173, pytest.approx(11.5 + second / 1000, abs=1e-7))
    assert {"altitude_m": 545.4, "speed_m_s": 5.14, "course_deg": 84.4}.items() <= readings[-1].items()


@pytest.mark.parametrize("prefix", ["nmea:", ""])
def test_read_prints_each_fix_of_a_serial_port(tmp_path, prefix):
    with receiver(tmp_path / "gps") as port:
        assert_on_the_track(json_lines(asconlink("read", f"{prefix}{port}", "--count=5").stdout))


@pytest.mark.parametrize(
    ("sent", "meant"), [("110507", "2026-12-25"), ("220899", "2019-04-07"), ("120419", "2019-04-12")]
)
def test_a_live_receiver_s_week_rollover_is_corrected(tmp_path, sent, meant):
    with receiver(tmp_path / "gps", lambda second, _: epoch(second, date=sent)) as port:
        _, (sample,) = fixes(f"nmea:{port}", 1)
    assert (format_instant(sample.fix_time)[:10], sample.reading.time) == (meant, None)


def test_no_fix_and_line_noise_are_gaps_and_never_a_position(tmp_path):
    def say(second, _):
        return epoch(second, fix=second % 2 == 0) + ("\xb5b\x01\x07$GNGGA,12" if second % 4 == 1 else "")

    with receiver(tmp_path / "gps", say) as port:
        source, samples = fixes(f"nmea:{port}", 6)
    assert {sample.fix_time // 1000 % 2 for sample in samples} == {0}
    assert source.gaps >= 3
    assert source.error == ""


def test_a_receiver_s_zeros_are_gaps_though_it_calls_them_valid(tmp_path):
    def say(second, _):
        place = "4807.038,N,01130.000,E" if second % 2 else "0000.000,N,00000.000,E"
        return f"$GPRMC,1200{second % 60:02},A,{place},,,251226,,\r\n"

    with receiver(tmp_path / "gps", say) as port:
        source, samples = fixes(f"nmea:{port}", 4)
    assert {sample.reading.values["lon"] for sample in samples} == {11.5}
    assert source.gaps >= 2


def test_the_baud_rate_is_found_or_else_named_in_the_error(tmp_path, monkeypatch):
    def say(second, line):
        return epoch(second) if termios.tcgetattr(line)[4] == termios.B38400 else "\xfe\x00\x98" * 9

    monkeypatch.setattr(serial_nmea, "_SECONDS_PER_BAUD", 1)
    with receiver(tmp_path / "gps", say) as port:
        assert len(fixes(f"nmea:{port}", 2)[1]) == 2
        with pytest.raises(Failure, match="sends no NMEA"):
            fixes(f"nmea:{port},baud=9600", 1)


def test_a_port_that_is_missing_silent_or_taken_is_named(tmp_path, monkeypatch):
    assert "plugged in" in refusal("read", f"nmea:{tmp_path}/gps,baud=9600", status=1)
    monkeypatch.setattr(serial_nmea, "SILENCE_SECONDS", 0.2)
    with receiver(tmp_path / "mute", lambda *_: "") as port, pytest.raises(Failure, match="sends nothing"):
        fixes(f"nmea:{port}", 1)
    monkeypatch.undo()
    with receiver(tmp_path / "gps") as port:
        first = open_source(parse_spec(f"nmea:{port}")).watch(0, threading.Event())
        next(first)
        assert "another program has it" in refusal("read", port, status=1)
        first.close()


@pytest.mark.parametrize(("interval", "passed"), [(0, 100), (1, 100), (10, 10)])
def test_a_receiver_is_thinned_to_its_interval_despite_jitter(monkeypatch, interval, passed):
    arrivals = iter([second + (0.1 if second % 2 == 0 else -0.1) for second in range(100)])
    monkeypatch.setattr(pacing, "time", type("Clock", (), {"monotonic": lambda: next(arrivals)}))
    assert len(list(pacing.thinned(range(100), interval, device=lambda _: None))) == passed


def listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


@pytest.mark.system("gpsd")
def test_read_prints_each_fix_of_a_real_gpsd_once(tmp_path):
    (log := tmp_path / "track.nmea").write_text("".join(epoch(second) for second in range(399)))
    with gpsfake(log) as address:
        wait_for(lambda: listening(address))
        readings = json_lines(asconlink("read", f"gpsd:{address}", "--count=10").stdout)
    assert {reading["source"] for reading in readings} == {"gpsd"}
    assert_on_the_track(readings)


@pytest.mark.system("gpsd")
def test_a_real_gpsd_with_no_fix_gives_gaps(tmp_path):
    (log := tmp_path / "track.nmea").write_text("".join(epoch(second, fix=second % 20 > 14) for second in range(399)))
    with gpsfake(log) as address:
        wait_for(lambda: listening(address))
        source, samples = fixes(f"gpsd:{address}", 12)
    assert all(sample.fix_time // 1000 % 20 > 14 for sample in samples)
    assert source.gaps > 0


def test_a_gpsd_that_is_not_there_is_named():
    assert "cannot reach gpsd" in refusal("read", f"gpsd:{free_loopback_address()}", status=1)


def test_gpsd_s_older_and_odder_reports(monkeypatch):
    place = {"class": "TPV", "mode": 3, "lat": 1, "lon": 2}
    reports = [
        place,
        place | {"time": "2026-01-01T00:00:01Z", "alt": 30, "epx": 3, "epy": 4},
        place | {"time": "2026-01-01T00:00:02Z", "alt": 77, "altHAE": 77},
        place | {"time": "2026-01-01T00:00:03Z", "mode": 2, "altMSL": 30},
        place | {"time": "2026-01-01T00:00:04Z", "status": 5},
        place | {"time": "2026-01-01T00:00:05Z", "lat": "north"},
        place | {"time": "2026-01-01T00:00:06Z", "lat": 0, "lon": 0},
        place | {"time": "2026-01-01T00:00:07Z"},
    ]
    monkeypatch.setattr(gpsd, "messages", lambda *_: (json.loads(json.dumps(report)) for report in reports))
    _, samples = fixes("gpsd", 9)
    position = {"lat": 1, "lon": 2}
    assert [s.reading.values for s in samples] == [position | {"altitude_m": 30, "accuracy_m": 5}, position, position]


def test_two_receivers_on_one_gpsd_are_each_sent(monkeypatch):
    reports = [{"class": "DEVICES", "devices": [{"path": "/dev/a"}, {"path": "/dev/b"}]}] + [
        {"class": "TPV", "device": device, "mode": 3, "lat": 1, "lon": 2, "time": f"2026-01-01T00:00:0{second}Z"}
        for second in range(5)
        for device in ("/dev/a", "/dev/b")
    ]
    monkeypatch.setattr(gpsd, "messages", lambda *_: iter(reports))
    samples = open_source(parse_spec("gpsd")).watch(3600, threading.Event())
    assert [sample.reading.sensor for sample in samples] == ["/dev/a", "/dev/b"]


def test_a_port_whose_every_checksum_is_wrong_is_failing(tmp_path, monkeypatch):
    monkeypatch.setattr(serial_nmea, "_SECONDS_PER_BAUD", 0.3)
    garbled = receiver(tmp_path / "gps", lambda second, _: epoch(second).replace("4807", "4808"))
    with garbled as port, pytest.raises(Failure, match="sends no NMEA"):
        fixes(f"nmea:{port},baud=9600", 1)
