import pytest

PLAIN = "time,Temp (°C),humidity\n2024-06-19 12:00,20.5,50\n2024-06-19 12:10,21.5,51\n"
READINGS = [
    {"kind": "weather", "time": "2024-06-19T12:00:00Z", "temperature_c": 20.5, "humidity_pct": 50},
    {"kind": "weather", "time": "2024-06-19T12:10:00Z", "temperature_c": 21.5, "humidity_pct": 51},
]
HEADER, FIRST, SECOND = PLAIN.splitlines(keepends=True)
SAME_TABLE = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": PLAIN.replace("20.5", '"20,5"').replace("21.5", '"21,5"'),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", " | "),
    "spaces": PLAIN.replace(",", "   "),
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line ending": PLAIN.rstrip(),
    "blank rows": PLAIN.replace("\n", "\n\n,,\n"),
    "titles": "Temperature log,,\nStation:,Roof\nHeight,34\n\n" + PLAIN,
    "comments": "# temperature, humidity\n" + HEADER + "# restarted\n" + FIRST + "#2024-06-19 12:05,0,0\n" + SECOND,
    "commented header": "# " + PLAIN,
    "unit row": "time,Temp,humidity\n,°F,%\n2024-06-19 12:00,68.9,50\n2024-06-19 12:10,70.7,51\n",
    "repeated header": HEADER + FIRST + HEADER + SECOND,
    "note over two lines": PLAIN.replace("ty\n", "ty,note\n").replace("50\n", '50,"cold,\nwet"\n'),
    "stray quotes": PLAIN.replace("ty\n", "ty,note\n").replace("50\n", '50,"a\n').replace("51\n", '51,b"\n'),
    "zeros after a power cut": HEADER + FIRST + "\0" * 500 + SECOND,
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_the_same_table_in_another_form(read, caplog, name):
    assert read(SAME_TABLE[name]) == READINGS
    assert "WARNING" not in caplog.text


def test_options_name_a_separator_and_an_encoding(read):
    content = PLAIN.replace(",", "~").replace("Temp", "Θερμ").encode("cp1253")
    assert read(content, "separator=~,encoding=cp1253,temperature=Θερμ (°C)") == READINGS


def test_a_table_with_no_header_takes_column_numbers(read, refusal):
    assert "temperature=2" in refusal(FIRST + SECOND)
    assert read(FIRST + SECOND, "temperature=2,humidity=3") == READINGS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2024-06-19 12:05,2\n", "fewer cells"),
        ("2024-06-19 12:05,20,5,50\n", "more cells"),
        ("2024-06-19 12:05,--,--\n", "no usable value"),
        ("2024-06-31 12:05,20,50\n", "the time cannot be read ('2024-06-31 12:05')"),
        ("ERROR,temperature sensor,\n", "the time cannot be read"),
        ("1," * 501 + "\n", "over 500 cells"),
        ("Average,20,50\n", "sums up"),
        ("x" * 70_000 + "\n", "over 65536 bytes"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_row_is_counted_and_named(source_of, caplog, line, cause):
    source = source_of(HEADER + FIRST + line + SECOND)
    assert [sample.reading.values["humidity_pct"] for sample in source.samples()] == [50, 51]
    assert source.gaps == 1
    assert "skipped 1 line (line 3)" in caplog.text
    assert cause in caplog.text


@pytest.mark.parametrize("header", ["time,humidity,temperature", "time,temp_f", ",°F,%"])
def test_rows_under_another_header_are_not_read_as_ours(read, caplog, header):
    assert read(HEADER + FIRST + SECOND + f"{header}\n2024-06-19 12:20,52,22\n") == READINGS
    assert "skipped 2 lines (lines 4, 5): the row is under another header" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("temprature=2", "did you mean 'temperature'?"),
        ("temperature=Air", "one of 'time', 'Temp (°C)', 'humidity'"),
        ("temperature=9", "from 1 to 3"),
        ("temperature_unit=hPa", "choose from C, F, K"),
        ("date_order=us", "dmy, mdy, ymd"),
        ("decimal=dot", "point"),
        ("separator=colon", "semicolon"),
        ("encoding=hex", "unknown encoding"),
        ("timezone=Mars/Olympus", "Europe/Berlin"),
        ("humidity=", "has no value"),
    ],
)
def test_a_wrong_option_is_refused(refusal, options, message):
    assert message in refusal(PLAIN, options)


def test_a_file_with_no_usable_row_is_refused(refusal):
    assert "no row of values" in refusal(HEADER)
    assert "no row of values" in refusal("Dear diary,\nit was warm today.\n")
    assert "line 2: the row has no usable value" in refusal(HEADER + "2024-06-19 12:00,-999,-999\n")


def test_the_annotations_of_influxdb_are_no_header(read):
    content = (
        "#group,false,false,true,true,false,false,true\n"
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string\n"
        "#default,_result,,,,,,\n"
        ",result,table,_start,_stop,_time,_value,_field\n"
        ",,0,2026-06-01T00:00:00Z,2026-06-20T00:00:00Z,2026-06-13T12:00:00Z,12.5,temperature_c\n"
    )
    (reading,) = read(content)
    assert (reading["time"], reading["temperature_c"]) == ("2026-06-13T12:00:00Z", 12.5)


def test_a_value_one_space_behind_am_or_pm_is_a_column_of_its_own(read):
    readings = read(
        " Date      Time    Out   In\n"
        "                   Temp  Hum\n"
        "06/13/26   1:05 pm 15.2  45\n"
        "06/14/26  12:05 am -1.2  ---\n"
    )
    assert [(reading["time"], reading["temperature_c"]) for reading in readings] == [
        ("2026-06-13T13:05:00Z", 15.2),
        ("2026-06-14T00:05:00Z", -1.2),
    ]


def test_a_row_that_a_power_cut_ended_in_zeros_is_skipped_unless_all_are_padded(read):
    def pressures(*cells):
        rows = "".join(f"2024-06-19T12:0{n}Z,{cell}\n" for n, cell in enumerate(cells))
        return [reading["pressure_hpa"] for reading in read(f"time,pressure_hpa\n{rows}")]

    zeros = "\0" * 32
    assert pressures("1012", f"10{zeros}", "1014") == [1012, 1014]
    assert pressures(f"1012{zeros}", f"1013{zeros}") == [1012, 1013]
