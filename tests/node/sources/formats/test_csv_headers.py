"""Headers of several rows, lined up or not, and what loggers put round a name."""

import pytest


def values(readings):
    return [{key: value for key, value in row.items() if key not in ("kind", "time")} for row in readings]


FIXED_WIDTH = {
    "flush right": (
        "                     Hi   Temp     In    Out   Wind\n"
        "      Date   Time  Temp    Out    Hum    Hum  Speed  Rain\n"
        "---------------------------------------------------------\n"
        "2024-06-19  12:00  21.0   20.0     40     50    5.0   0.2\n"
    ),
    "flush left": (
        "                   Hi     Temp   In     Out    Wind\n"
        "Date        Time   Temp   Out    Hum    Hum    Speed  Rain\n"
        "2024-06-19  12:00  21.0   20.0   40     50     5.0    0.2\n"
    ),
    "ruled, with units": (
        "                   Highest  Outside  Inside  Outside  Wind\n"
        "Date        Time   Temp     Temp     Hum     Hum      Speed  Rain\n"
        "                   (C)      (C)      (%)     (%)      (m/s)  (mm)\n"
        "----------  -----  -------  -------  ------  -------  -----  ----\n"
        "2024-06-19  12:00     21.0     20.0      40       50    5.0   0.2\n"
    ),
    "one row of several words": (
        "Time               Max Temp   Air Temp   Indoor Hum   Rel Hum   Wind Speed   Rain\n"
        "2024-06-19 12:00       21.0       20.0           40        50          5.0    0.2\n"
    ),
}


@pytest.mark.parametrize("name", FIXED_WIDTH)
def test_a_fixed_width_heading_belongs_to_the_column_under_it(read, caplog, name):
    assert read(FIXED_WIDTH[name], "temperature_unit=C,wind_speed_unit=m/s") == [
        {"kind": "weather", "time": "2024-06-19T12:00:00Z", "temperature_c": 20, "humidity_pct": 50}
        | {"wind_speed_m_s": 5, "rain_mm": 0.2, "temperature_max_c": 21, "indoor_humidity_pct": 40}
    ]
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("name", FIXED_WIDTH)
def test_a_blank_in_a_fixed_width_row_shifts_nothing(read, name):
    content = FIXED_WIDTH[name] + FIXED_WIDTH[name].splitlines()[-1].replace("21.0", "    ") + "\n"
    whole, gappy = read(content, "temperature_unit=C,wind_speed_unit=m/s")
    assert gappy == {key: value for key, value in whole.items() if key != "temperature_max_c"}


def test_rows_that_are_not_lined_up_are_read_in_order(read):
    content = "time  volts  id  temp\n2024-06-19 12:00  21.8  1  8\n2024-06-19 12:01  2  2  14.9\n"
    assert [reading["temperature_c"] for reading in read(content)] == [8, 14.9]


def test_gaps_in_davis_s_upper_row_are_no_merged_cells(read):
    content = "\t\tTemp\tOut\t\tIn\nDate\tTime\tOut\tHum\tBar\tHum\n19/06/24\t12:00\t20\t50\t1015\t40\n"
    assert values(read(content)) == [
        {"temperature_c": 20, "humidity_pct": 50, "sea_level_pressure_hpa": 1015, "indoor_humidity_pct": 40}
    ]


def test_two_words_over_one_column(read):
    content = (
        "                  Temp   Solar Hi Solar   In Air\n"
        "    Date   Time    Out    Rad.     Rad.  Density     Bar\n"
        "19/06/24  12:00   20.0     100      120    .0744  1015.0\n"
    )
    (reading,) = read(content)
    assert (reading["solar_radiation_w_m2"], reading["extra"]) == (
        100,
        {"Hi Solar Rad.": 120, "In Air Density": 0.0744},
    )


@pytest.mark.parametrize(
    "header",
    [
        ",°F,%,mph,V\ntime,temp,rh,wind,probe",
        "#yyyy-mm-dd hh:mm, deg F, percent, mph, V\ntime,temp,rh,wind,probe",
        "Units,degF,%,miles/hour,V\ntime,temp,rh,wind,probe",
        "time,temp,rh,wind,probe\n-,[°F],[%],[mph],[V]",
        "time,temp,rh,wind,probe\n#,(°F),(%),(mph),(V)",
    ],
)
def test_a_row_of_units_above_or_below(read, header):
    assert values(read(f"{header}\n2024-06-19 12:00,50,40,10,1\n")) == [
        {
            "temperature_c": 10,
            "humidity_pct": 40,
            "wind_speed_m_s": 4.47,
            "extra": {"probe": 1},
            "units": {"probe": "V"},
        }
    ]


@pytest.mark.parametrize(
    ("heading", "field"),
    [
        *((heading, "temperature_c") for heading in ("AirTC_Avg(1)", "AIRTC_AVG", "CH1_Temp", "H21 Temp.", "Temp #12")),
        ("Ch: 1 - Temperature (°C)", "temperature_c"),
        ("HMP155_RH", "humidity_pct"),
        ("RH_1_1_1", "humidity_pct"),
        ("GCap. RH, % (LGR S/N: 7)", "humidity_pct"),
        ("WS_ms_S_WVT", "wind_speed_m_s"),
        ("WindDir_D1_WVT", "wind_direction_deg"),
        ("Prevailing Wind Direction", "wind_direction_deg"),
        ("Rain_mm_Tot(1)", "rain_mm"),
        ("Rain_mm_Tot\uff081\uff09", "rain_mm"),
        ("rain_acc", "rain_total_mm"),
    ],
)
def test_what_a_logger_puts_round_a_name(read, heading, field):
    assert values(read(f"time;{heading}\n2024-06-19 12:00;12\n")) == [{field: 12}]


@pytest.mark.parametrize("heading", ["rain_24h", "10 min Rain", "CH1_Wind", "WindDir_SD1_WVT", "H2S", "P_load"])
def test_a_period_or_an_open_unit_leaves_an_extra(read, heading):
    assert values(read(f"time;temp;{heading}\n2024-06-19 12:00;1;2\n")) == [{"temperature_c": 1, "extra": {heading: 2}}]


def test_one_refusal_names_every_option(read, refusal):
    content = "time;CH1_Temp;CH2_Temp;Attic RH;Barometer;wind\n01/02/2024 10:00;68;70;40;1013;36\n"
    options = ["date_order=dmy", "temperature=2", "humidity=4", "pressure=5", "temperature_unit=", "wind_speed_unit="]
    assert [option for option in options if option not in refusal(content)] == []
    assert values(read(content, ",".join(options[:4]) + ",temperature_unit=F,wind_speed_unit=km/h")) == [
        {"temperature_c": 20, "humidity_pct": 40, "pressure_hpa": 1013, "wind_speed_m_s": 10, "extra": {"CH2_Temp": 70}}
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,temp,rh\n2024-06-19 12:00,20,5,40,1\n", "5 cells and the header 3: decimal commas"),
        ("time,lat,lon,a,b\n2024-06-19 12:00,47,100500,8,200500,,\n", "7 cells and the header 5: decimal commas"),
        ("time,temp\n2024-06-19 12:00,20.5,40\n", "3 cells and the header 2 (hint"),
    ],
)
def test_rows_that_are_all_too_wide_are_refused_for_that(refusal, content, cause):
    assert cause in refusal(content)
