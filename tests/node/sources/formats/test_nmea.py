from functools import reduce
from operator import xor

import pytest


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def rmc(clock, day="190624", status="A", talker="GP", mode="A"):
    return sentence(f"{talker}RMC,{clock},{status},3330.000,S,07015.000,W,10.0,90.0,{day},,,{mode}")


def gga(clock, quality=1):
    return sentence(f"GPGGA,{clock},3330.000,S,07015.000,W,{quality},08,1.0,520.5,M,30.0,M,,")


def zda(clock, day="19,06,2024"):
    return sentence(f"GPZDA,{clock},{day},00,00")


def times(readings):
    return [reading["time"] for reading in readings]


@pytest.mark.parametrize("talker", ["GP", "GN", "GL", "BD"])
def test_the_sentences_of_one_instant_make_one_reading(read, talker):
    assert read(gga("120000.25") + sentence("GPGSV,1,1,00") + rmc("120000.250", talker=talker)) == [
        {"kind": "location", "time": "2024-06-19T12:00:00.250Z", "lat": -33.5, "lon": -70.25}
        | {"altitude_m": 520.5, "speed_m_s": 5.14, "course_deg": 90}
    ]


def test_gll_gns_and_vtg_serve_too(read):
    log = sentence("GPGLL,0030.0,N,00015.0,E,120000,A,A") + sentence("GPVTG,45.0,T,,M,10.0,N,18.5,K,A")
    log += sentence("GNGNS,120001,0030.0,N,00015.0,E,AN,08,1.0,12.0,30.0,,")
    place = {"kind": "location", "time": None, "lat": 0.5, "lon": 0.25}
    assert read(log) == [place | {"speed_m_s": 5.14, "course_deg": 45}, place | {"altitude_m": 12}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (rmc("120001", status="V"), "no fix"),
        (rmc("120001", mode="E"), "no fix"),
        (gga("120001", quality=0), "no fix"),
        (rmc("120001").replace("3330", "3331"), "wrong checksum"),
        (rmc("120001")[:40] + "\r\n", "cut short"),
        (rmc("120001", day="320624"), "malformed RMC"),
        (sentence("GPGGA,120001,9130.0,N,07015.0,W,1,08,1.0,5,M,3,M,,"), "malformed GGA"),
        ("\x01\x02 noise\r\n", "not an NMEA sentence"),
    ],
)
def test_a_line_with_no_fix_is_a_gap(source_of, caplog, line, cause):
    source = source_of("# a drive\n" + rmc("120000") + sentence("PGRMC,A,1") + line + "\n" + rmc("120002"))
    assert [sample.reading.time % 60_000 for sample in source.samples()] == [0, 2000]
    assert source.gaps == 1
    assert "(line 4): " in caplog.text
    assert cause in caplog.text
    assert "7015" not in caplog.text


def test_sentences_are_found_behind_binary_and_torn_ones(read):
    log = b"\xb5\x62\x00\xff" + (rmc("120000").strip() + rmc("120001")[:30] + rmc("120002")).encode()
    assert times(read(log)) == ["2024-06-19T12:00:00Z", "2024-06-19T12:00:02Z"]


def test_a_receiver_may_send_no_checksums(read):
    assert times(read(rmc("120000").partition("*")[0] + "\n")) == ["2024-06-19T12:00:00Z"]


@pytest.mark.parametrize(
    "log",
    [
        rmc("235959", "311224") + gga("000000"),
        gga("235959") + rmc("000000", "010125"),
        gga("235959") + gga("000000") + zda("000005", "01,01,2025"),
        zda("000000", "01,01,2025") + gga("235959") + gga("000000"),
        gga("120000", 0) + zda("120000", "01,01,2006") + gga("235959") + rmc("000000", "010125"),
    ],
)
def test_dates_carry_across_midnight_in_both_directions(read, log):
    assert times(read(log)) == ["2024-12-31T23:59:59Z", "2025-01-01T00:00:00Z"]


def test_the_same_time_on_another_day_is_another_fix(read):
    assert len(read(rmc("120000", "190624") + rmc("120000", "200624"))) == 2


def test_a_rolled_over_date_is_kept_with_one_warning(read, caplog):
    assert times(read(rmc("120000", "031104") + rmc("120001", "031104")))[0] == "2004-11-03T12:00:00Z"
    assert caplog.text.count("rollover of 2024-06-19") == 1


def test_a_log_with_no_fix_is_no_error(read, caplog):
    assert read(rmc("120000", status="V") + sentence("GPRMC,,V,,,,,,,,,,N")) == []
    assert "never had a fix" in caplog.text


def test_a_file_that_is_not_nmea_is_refused(refusal):
    assert "usable as nmea; line 1: not an NMEA sentence" in refusal("time,temp\n", prefix="nmea:")
    assert "no RMC, GGA" in refusal(sentence("GPGSV,1,1,00"))


def test_a_fix_keeps_its_id_when_its_other_sentences_arrive(source_of):
    (early,) = source_of(gga("120000")).samples()
    late, _ = source_of(gga("120000") + rmc("120000") + gga("120001")).samples()
    assert early.record_id == late.record_id


@pytest.mark.timeout(10)
def test_a_pipe_gives_a_fix_once_it_is_complete(pipe):
    samples, write = pipe("nmea")
    write(rmc("120000") + gga("120000"))
    assert next(samples).reading.values["altitude_m"] == 520.5
    write(rmc("120001") + gga("120001"))
    assert next(samples).reading.time % 60_000 == 1000
