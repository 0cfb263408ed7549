import pytest


def table(heading, *cells):
    return f"{heading};temp (C)\n" + "".join(f"{cell};20\n" for cell in cells)


def times(readings):
    return [reading["time"] for reading in readings]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        *(
            ("time", cell)
            for cell in (
                *("2024-06-19T14:30:00Z", "2024-06-19T16:30:00.000+02:00", "2024-06-19 09:30-0500", "2024/6/19 14:30"),
                *("19.06.2024 14:30", "19.6.24, 14:30 Uhr", "19/06/2024 14:30", "6/19/2024 2:30 PM", "6/19/24 2:30p"),
                *("19-Jun-2024 14:30", "June 19th, 2024 at 2:30 pm", "19. Juni 2024 16:30 MESZ", "20240619T143000Z"),
                *("Wed Jun 19 14:30:00 2024", "Wed Jun 19 16:30:00 CEST 2024", "Wed, 19 Jun 2024 14:30:00 GMT"),
                *("202406191430", "2024-06-19_14-30-00", "2024-06-19 14:30:00 +0000 UTC"),
                *("1718807400", "1718807400.0", "1718807400000", "1718807400000000000"),
            )
        ),
        ("", "2024-06-19 14:30"),
        ("Date", "45462.6041666667"),
        ("Date;Time", "2024-06-19;14:30"),
        ("Time;Date", "2:30 PM;2024-06-19"),
        ("Date;Time", "2024-06-19 00:00:00;14:30"),
        ("Date;Time", "45462;14:30"),
        ("Date;Time", "20240619;1430"),
        ("Date;Hour;Minute", "2024-06-19;14;30"),
        ("Jahr;Monat;Tag;Stunde;Minute", "2024;6;19;14;30"),
        ("Year;Month;Day;Time", "2024;6;19;14:30"),
        ("Year;Month;Day;hhmm", "2024;6;19;1430"),
        ("Sunrise;Date;Time", "05:02;2024-06-19;14:30"),
        ("Time (Europe/Berlin)", "2024-06-19 16:30"),
        ("Date;Time;Timezone", "2024-06-19;16:30;CEST"),
        ("time;tz", "2024-06-19 16:30;Europe/Berlin"),
        ("Zeit (MEZ)", "2024-06-19 15:30"),
        ("Time zone: America/New_York\ntime", "2024-06-19 10:30"),
        ("local time;time_utc", "2024-06-19 16:30;2024-06-19 14:30"),
    ],
)
def test_one_instant_in_many_forms(read, heading, cell):
    assert times(read(table(heading, cell))) == ["2024-06-19T14:30:00Z"]


def test_midnight_and_noon(read):
    assert times(read(table("time", "2024-12-31 24:00", "2024-12-31 12:00 AM", "2024-12-31 12:00 PM"))) == [
        "2025-01-01T00:00:00Z",
        "2024-12-31T00:00:00Z",
        "2024-12-31T12:00:00Z",
    ]


def test_a_row_with_no_time_has_none(read):
    assert times(read(table("time", "2024-06-19", ""))) == ["2024-06-19T00:00:00Z", None]
    assert times(read(table("Time", "14:30"))) == [None]
    assert times(read("temp\n20,5\n")) == [None]


def test_unreadable_times_stop_the_file(read, refusal):
    assert "time=none" in refusal(table("time", "teatime"))
    assert times(read(table("time", "teatime"), "time=none")) == [None]


def test_a_number_that_may_be_days_or_seconds_is_asked_about(read, refusal):
    assert "time=1 for days" in refusal(table("timestamp", "45462.5"))
    assert times(read(table("timestamp", "45462.5"), "time=1")) == ["2024-06-19T12:00:00Z"]


def test_the_time_option_joins_columns(read):
    content = table("start;d;c", "2020-01-01 00:00;2024-06-19;14:30")
    assert times(read(content, "time=d+c")) == ["2024-06-19T14:30:00Z"]


def test_a_date_far_down_settles_the_order(read):
    assert times(read(table("date", *["01/02/2024"] * 500, "13/02/2024")))[0] == "2024-02-01T00:00:00Z"
    assert times(read(table("date", *["01/02/2024"] * 500, "01/13/2024")))[0] == "2024-01-02T00:00:00Z"


def test_an_open_order_is_asked_for(read, refusal):
    content = table("date", "01/02/2024")
    assert "2024-02-01 (dmy) or 2024-01-02 (mdy) (hint: add date_order=dmy or date_order=mdy)" in refusal(content)
    assert times(read(content, "date_order=mdy")) == ["2024-01-02T00:00:00Z"]
    assert times(read(table("Date (DD/MM/YYYY)", "01/02/2024"))) == ["2024-02-01T00:00:00Z"]
    assert "not all in the same order" in refusal(table("date", "13/02/2024", "02/14/2024"))
    assert "date_order=ymd" in refusal(table("date", "24-06-19"))


def test_the_zone_is_said_once(read, caplog):
    read(table("time", "2024-06-19 14:30", "2024-06-19 14:40"))
    assert caplog.text.count("assumed to be UTC") == 1


@pytest.mark.parametrize("zone", ["Europe/Berlin", "+02:00", "UTC+2"])
def test_the_timezone_option_places_only_times_with_no_zone(read, zone):
    content = table("time", "2024-06-19 16:30", "2024-06-19 14:30Z")
    assert times(read(content, f"timezone={zone}")) == ["2024-06-19T14:30:00Z"] * 2


def test_an_abbreviation_of_several_zones_needs_the_option(read, refusal):
    assert "set timezone=" in refusal(table("time", "2024-06-19 20:00 IST"))
    assert times(read(table("time", "2024-06-19 20:00 IST"), "timezone=Asia/Kolkata")) == ["2024-06-19T14:30:00Z"]


@pytest.mark.parametrize(
    ("local", "utc"),
    [
        ("02:00 02:30 02:00 02:30 03:00", "00:00 00:30 01:00 01:30 02:00"),
        ("02:10 02:10 02:50 02:10 02:10", "00:10 00:10 00:50 01:10 01:10"),
        ("04:00 03:00 02:00 02:00", "03:00 02:00 01:00 00:00"),
        ("23:00 02:00 02:00 03:00", "21:00 00:00 01:00 02:00"),
    ],
)
def test_the_hour_that_comes_twice_follows_the_order_of_rows(read, local, utc):
    content = table("time", *(f"2024-10-{26 if clock == '23:00' else 27} {clock}" for clock in local.split()))
    assert [time[11:16] for time in times(read(content, "timezone=Europe/Berlin"))] == utc.split()


def test_the_hour_that_never_was_is_skipped(read, caplog):
    content = table("time", "2024-03-31 01:30", "2024-03-31 02:30")
    assert times(read(content, "timezone=Europe/Berlin")) == ["2024-03-31T00:30:00Z"]
    assert "does not exist in Europe/Berlin" in caplog.text


@pytest.mark.parametrize(
    ("heading", "cell", "other"),
    [
        ("serverTime;deviceTime;fixTime", "2024-06-20 01:00;2024-06-19 14:31;2024-06-19 14:30", "'deviceTime'"),
        ("created_at;measured_at", "2024-06-20 01:00;1718807400", "'created_at'"),
        ("upload_time_utc;Date;Time", "2024-06-20 01:00;2024-06-19;14:30", "'upload_time_utc'"),
        ("created_at;install_date", "2024-06-19 14:30;2020-01-01", "'install_date'"),
        ("time;gps_time", "2024-06-19 14:30;2024-06-19 14:29", "'gps_time'"),
    ],
)
def test_of_several_times_that_of_the_measurement_is_taken(read, caplog, heading, cell, other):
    assert times(read(table(heading, cell))) == ["2024-06-19T14:30:00Z"]
    assert other in caplog.text.partition("another time")[2]


@pytest.mark.parametrize(
    ("heading", "cell", "options"),
    [
        ("TAG;DATE;TIME", "T;240619;143000", "date_order=ymd"),
        ("date;utc", "190624;143000.00", "date_order=dmy"),
        ("Date (DDMMYY);Time", "190624;14:30", ""),
        ("date;time", "19062024;1430", ""),
        ("date;time", "61924;1430", "date_order=mdy"),
        ("timestamp", "240619143000", "date_order=ymd"),
        ("yymmddhhmm", "2406191430", ""),
        ("a;b", "240619;1430", "time=a+b,date_order=ymd"),
        ("Year;DOY;hhmm", "2024;171;1430", ""),
        ("UTCDateTime", "2024/06/19T14:30:00z", ""),
        ("Lcl Date;Lcl Time;UTCOfst", "2024-06-19;10:30:00;-04:00", ""),
    ],
)
def test_compact_and_other_dates_of_loggers(read, heading, cell, options):
    assert times(read(table(heading, cell), options)) == ["2024-06-19T14:30:00Z"]


def test_a_compact_date_s_order_is_not_guessed(refusal):
    assert "2019-06-24 (ymd)" in refusal(table("date;time", "190624;143000"))


def test_a_time_of_receipt_is_taken_only_if_asked_for(read, caplog):
    assert times(read(table("received_at", "2024-06-19 14:30"))) == [None]
    assert "no time, unless you add time=1 for 'received_at'" in caplog.text


@pytest.mark.parametrize("heading", ["Last Rain Time", "Gust time", "Lightning Date", "Boot time"])
def test_the_time_of_an_event_is_not_the_rows(read, heading):
    (reading,) = read(f"{heading},Date Time,temp\n2026-06-11 09:04:00,2026-06-13 12:00:00,12\n")
    assert reading["time"] == "2026-06-13T12:00:00Z"


@pytest.mark.parametrize(
    ("other", "options", "time"),
    [
        ("1781352000", "", "12:00:00"),
        ("1781352007", "", "12:00:07"),
        ("2026-06-13T14:00:00+02:00", "", "12:00:00"),
        ("1781352007", "timezone=Europe/Berlin", "12:00:00"),
        ("1781359207", "", "14:00:00"),
        ("1781352400", "", "14:00:00"),
    ],
)
def test_a_local_time_gives_way_to_the_same_time_with_a_zone(read, other, options, time):
    (reading,) = read(f"Time,Timestamp,temp\n2026-06-13 14:00,{other},12\n", options)
    assert reading["time"] == f"2026-06-13T{time}Z"


def test_a_day_past_31_beside_a_year_is_the_day_of_the_year(read):
    readings = read("Year,Day,HHMM,temp\n2026,164,930,12\n2026,164,2400,13\n")
    assert [reading["time"] for reading in readings] == ["2026-06-13T09:30:00Z", "2026-06-14T00:00:00Z"]
