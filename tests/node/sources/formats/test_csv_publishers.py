"""Made-up rows under the headings that stations and agencies use."""

import pytest

from asconlink_common.quantities import FIRST_FIELDS

SHORT = {
    "t": "temperature_c",
    "h": "humidity_pct",
    "p": "pressure_hpa",
    "sea": "sea_level_pressure_hpa",
    "wind": "wind_speed_m_s",
    "to": "wind_direction_deg",
    "rain": "rain_mm",
    "total": "rain_total_mm",
}
NOON = "2024-06-19T12:00:00Z"

DAVIS = (
    "\t\tTemp\tHi\tLow\tOut\tDew\tWind\tWind\tWind\tHi\tHi\tWind\tHeat\tTHW\t\t\tRain\tIn \tIn\n"
    "Date\tTime\tOut\tTemp\tTemp\tHum\tPt.\tSpeed\tDir\tRun\tSpeed\tDir\tChill\tIndex\tIndex\tBar  \t"
    "Rain\tRate\tTemp\tHum\n"
    "6/19/24\t12:00p\t68.0\t70\t66\t50\t49\t10.0\tSW\t5\t14\tW\t67\t69\t68\t30.000\t0.10\t0.5\t75\t40\n"
)
EXPORTS = {
    "davis": (
        DAVIS,
        "wind_speed_unit=mph,rain_unit=in",
        {"t": 20, "h": 50, "sea": 1015.92, "wind": 4.47, "to": 225, "rain": 2.54},
    ),
    "weatherlink.com": (
        '"Garden"\n"6/19/24 12:00 AM : 1 Day"\n"","Console","Console","Console","ISS","ISS","ISS","ISS","ISS"\n'
        '"Date & Time","Inside Temp - °F","Inside Hum - %","Barometer - in Hg","Temp - °F","High Temp - °F",'
        '"Hum - %","Wind Speed - mph","THW Index - °F"\n'
        '"6/19/24 12:00 PM","75","40","30.000","68","70","50","--","69"\n',
        "",
        {"t": 20, "h": 50, "sea": 1015.92},
    ),
    "ecowitt": (
        "Time,Indoor Temperature(℃),Indoor Humidity(%),Outdoor Temperature(℃),Outdoor Humidity(%),Dew Point(℃),"
        "Feels Like(℃),Wind(km/h),Gust(km/h),Wind Direction(°),ABS Pressure(hpa),REL Pressure(hpa),Hourly Rain(mm),"
        "Daily Rain(mm),Total Rain(mm)\n2024/6/19 12:00,24,40,20,50,9,19,18,30,225,970.5,1015,1,2,300\n",
        "",
        {"t": 20, "h": 50, "p": 970.5, "sea": 1015, "wind": 5, "to": 225, "total": 300},
    ),
    "ecowitt with groups": (
        ",Indoor,,Outdoor,,,Pressure,\n"
        "Time,Temperature(℃),Humidity(%),Temperature(℃),Dew Point(℃),Humidity(%),Relative(hPa),Absolute(hPa)\n"
        "2024-06-19 12:00,24,40,20,9,50,1015,970.5\n",
        "",
        {"t": 20, "h": 50, "p": 970.5, "sea": 1015},
    ),
    "weather underground station": (
        "\nTime,TemperatureF,DewpointF,PressureIn,WindDirection,WindDirectionDegrees,WindSpeedMPH,WindSpeedGustMPH,"
        "Humidity,HourlyPrecipIn,dailyrainin,SoftwareType,DateUTC<br>\n"
        "2024-06-19 08:00:00,68,49,30.00,SW,225,10,14,50,0.1,0.2,x,2024-06-19 12:00:00,\n<br>\n",
        "",
        {"t": 20, "h": 50, "sea": 1015.92, "wind": 4.47, "to": 225},
    ),
    "weather underground table": (
        "Time,Temperature,Dew Point,Humidity,Wind,Speed,Gust,Pressure,Precip. Rate.,Precip. Accum.\n"
        "2024-06-19 12:00 PM,68.0 °F,49.0 °F,50 %,SW,10.0 mph,14.0 mph,30.00 in,0.00 in,0.10 in\n",
        "",
        {"t": 20, "h": 50, "sea": 1015.92, "wind": 4.47, "to": 225, "total": 2.54},
    ),
    "noaa lcd": (
        "STATION,DATE,DailyAverageDryBulbTemperature,HourlyAltimeterSetting,HourlyDewPointTemperature,"
        "HourlyDryBulbTemperature,HourlyRelativeHumidity,HourlySeaLevelPressure,HourlyStationPressure,"
        "HourlyWetBulbTemperature,HourlyWindDirection,HourlyWindSpeed\n"
        "1,2024-06-19T12:00:00,35,30.01,20,32,50,30.00,29.00,28,VRB,10\n",
        "",
        {"t": 0, "h": 50, "p": 982.05, "sea": 1015.92, "wind": 4.47},
    ),
    "noaa isd": (
        '"STATION","DATE","WND","TMP","DEW","SLP"\n'
        '"1","2024-06-19T12:00:00","225,1,N,0051,1","-0011,1","-0050,1","99999,9"\n',
        "",
        {"t": -1.1, "wind": 5.1, "to": 225},
    ),
    "noaa buoy": (
        "#YY  MM DD hh mm WDIR WSPD GST  WVHT   PRES  ATMP  WTMP\n"
        "#yr  mo dy hr mn degT m/s  m/s     m    hPa  degC  degC\n"
        "2024 06 19 12 00 225 99.0  7.0    MM 1015.0  20.0  14.0\n",
        "",
        {"t": 20, "sea": 1015, "to": 225},
    ),
    "dwd": (
        "STATIONS_ID;MESS_DATUM;  QN;PP_10;TT_10;TM5_10;RF_10;TD_10;eor\n"
        "  7;202406191200; 3; -999; 20.0; 31.0; 50.0; 9.0;eor\n",
        "",
        {"t": 20, "h": 50},
    ),
    "knmi": (
        "# T : Temperatuur (in 0.1 graden Celsius)\n# STN,YYYYMMDD,   HH,   FH,    T,   RH,    P,    U\n\n"
        "  260,20240619,   12,   50,  200,    3,10150,   50\n",
        "",
        {"t": 20, "h": 50, "sea": 1015, "wind": 5, "rain": 0.3},
    ),
    "meteostat": (
        "time,temp,dwpt,rhum,prcp,snow,wdir,wspd,wpgt,pres,tsun,coco\n"
        "2024-06-19 12:00:00,20,9,50,0,,225,18,30,1015,,2\n",
        "",
        {"t": 20, "h": 50, "sea": 1015, "wind": 5, "to": 225, "rain": 0},
    ),
    "open-meteo": (
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
        "47.1,15.4,360.0,7200,Europe/Vienna,CEST\n\n"
        "time,apparent_temperature (°C),temperature_2m (°C),relative_humidity_2m (%),precipitation (mm),"
        "pressure_msl (hPa),surface_pressure (hPa),wind_speed_10m (km/h),wind_direction_10m (°),"
        "soil_temperature_0cm (°C)\n2024-06-19T14:00,19,20,50,0.2,1015,970.5,18,225,25\n",
        "",
        {"t": 20, "h": 50, "p": 970.5, "sea": 1015, "wind": 5, "to": 225, "rain": 0.2},
    ),
    "campbell toa5": (
        '"TOA5","Roof","CR1000","1234","CR1000.Std.32","CPU:met.CR1","5678","Hourly"\n'
        '"TIMESTAMP","RECORD","BattV_Min","PTemp_C_Avg","AirTC_Avg","RH","BP_mbar","WS_ms_Avg","WindDir","Rain_mm_Tot"\n'
        '"TS","RN","Volts","Deg C","Deg C","%","mbar","meters/second","degrees","mm"\n'
        '"","","Min","Avg","Avg","Smp","Smp","Avg","Smp","Tot"\n'
        '"2024-06-19 12:00:00",0,12.5,31,20,"NAN",970.5,5,225,0.2\n',
        "",
        {"t": 20, "p": 970.5, "wind": 5, "to": 225, "rain": 0.2},
    ),
    "environment canada": (
        "Climate ID,Date/Time (UTC),Year,Month,Day,Temp (°C),Temp Flag,Dew Point Temp (°C),Rel Hum (%),"
        "Wind Dir (10s deg),Wind Spd (km/h),Stn Press (kPa)\n1,2024-06-19 12:00,2024,06,19,20,,9,50,22,18,97.05\n",
        "",
        {"t": 20, "h": 50, "p": 970.5, "wind": 5, "to": 220},
    ),
    "weewx": (
        "dateTime,usUnits,altimeter,barometer,inHumidity,inTemp,outHumidity,outTemp,pressure,rain,windDir,windSpeed\n"
        "1718798400,1,30.01,30.0,40,75,50,32,29.0,0.1,225,10\n",
        "",
        {"t": 0, "h": 50, "p": 982.05, "sea": 1015.92, "wind": 4.47, "to": 225, "rain": 2.54},
    ),
    "hobo": (
        '"Plot Title: Roof"\n"#","Date Time, GMT+02:00","Temp, °F (LGR S/N: 12, SEN S/N: 12)","RH, % (LGR S/N: 12)"\n'
        "1,06/19/24 02:00:00 PM,68.000,50.000\n",
        "",
        {"t": 20, "h": 50},
    ),
    "german spreadsheet": (
        "Wetterstation Garten;;;;;;\n\nDatum;Uhrzeit;Innentemperatur in °C;Außentemperatur in °C;rel. Luftfeuchte [%];"
        "Luftdruck (hPa);Windrichtung\n19.06.2024;12:00;24,5;20,5;50;1.015,2;SO\nMittelwert;;24,5;20,5;50;1.015,2;\n",
        "",
        {"t": 20.5, "h": 50, "p": 1015.2, "to": 135},
    ),
    "pi logger": (
        "timestamp,cpu_temp,bme280_temperature,humidity,pressure\n1718798400000,55.1,20.004,50,97050\n",
        "",
        {"t": 20, "h": 50, "p": 970.5},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_outdoor_values(read, name):
    content, options, values = EXPORTS[name]
    (reading,) = read(content, options)
    assert (reading["kind"], reading["time"]) == ("weather", NOON)
    assert {key: reading[key] for key in FIRST_FIELDS if key in reading} == {SHORT[key]: values[key] for key in values}


def test_one_error_asks_for_every_open_unit(refusal):
    message = refusal(DAVIS)
    assert "'Wind Speed', 'Rain'" in message
    assert "wind_speed_unit=m/s|km/h|mph|knots and rain_unit=mm|in|0.1mm" in message


def test_no_unit_is_assumed_where_a_publisher_offers_several(refusal):
    assert "gives no unit for 'TAVG', 'PRCP'" in refusal("STATION,DATE,PRCP,TAVG\nUS1,2024-01-19,0.1,33\n")


FURTHER = {
    "davis": {"wind_gust_m_s": 6.26, "dew_point_c": 9.44, "rain_rate_mm_h": 12.7, "indoor_temperature_c": 23.89},
    "ecowitt with groups": {"dew_point_c": 9, "indoor_temperature_c": 24, "indoor_humidity_pct": 40},
    "weather underground table": {"wind_gust_m_s": 6.26, "dew_point_c": 9.44, "rain_rate_mm_h": 0},
    "noaa lcd": {"dew_point_c": -6.67},
    "noaa isd": {"dew_point_c": -5},
    "noaa buoy": {"wind_gust_m_s": 7, "extra": {"WTMP": 14}, "units": {"WTMP": "degC"}},
    "dwd": {"dew_point_c": 9, "extra": {"QN": 3, "TM5_10": 31}},
    "meteostat": {"wind_gust_m_s": 8.33, "dew_point_c": 9},
    "campbell toa5": {"battery_v": 12.5, "extra": {"RECORD": 0, "PTemp_C_Avg": 31}},
    "weewx": {"indoor_temperature_c": 23.89, "indoor_humidity_pct": 40},
}


@pytest.mark.parametrize("name", FURTHER)
def test_an_export_gives_its_further_values(read, name):
    (reading,) = read(*EXPORTS[name][:2])
    assert {key: reading.get(key) for key in FURTHER[name]} == FURTHER[name]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (
            "# STN,YYYYMMDD,DDVEC,FXX,TN,TX,RH,SQ,Q\n260,20240619,200,120,-15,210,-1,-1,1800\n",
            "",
            {"wind_direction_deg": 200, "wind_gust_m_s": 12, "temperature_min_c": -1.5, "temperature_max_c": 21}
            | {"extra": {"Q": 1800}, "units": {"Q": "J/cm²"}},
        ),
        ("# STN,YYYYMMDD,HH,DD,TD\n260,20240619,1,990,95\n", "", {"dew_point_c": 9.5}),
        (
            "STATIONS_ID;MESS_DATUM;FX;SHK_TAG;TXK;TNK;TGK;eor\n7;20240119;12.3;4;2.5;-3.0;-999;eor\n",
            "",
            {"wind_gust_m_s": 12.3, "snow_depth_mm": 40, "temperature_min_c": -3, "temperature_max_c": 2.5},
        ),
        (
            "STATION,DATE,TEMP,DEWP,STP,WDSP,GUST,MAX,MIN,SNDP\n1,2024-06-19,50,41,999.9,999.9,20,59,9999.9,999.9\n",
            "",
            {"temperature_c": 10, "dew_point_c": 5, "wind_gust_m_s": 10.29, "temperature_max_c": 15},
        ),
        (
            "station,valid,tmpf,dwpf,sped,gust,p01i\nXYZ,2024-06-19 12:00,50,41,10,M,0.02\n",
            "",
            {"temperature_c": 10, "dew_point_c": 5, "wind_speed_m_s": 4.47}
            | {"extra": {"p01i": 0.02}, "units": {"p01i": "in"}},
        ),
        (
            "YEAR,DOY,T2M_MAX,T2MDEW,PRECTOTCORR\n2024,171,25,9,1.2\n",
            "",
            {"temperature_max_c": 25, "dew_point_c": 9, "rain_mm": 1.2},
        ),
        (
            "STATION,DATE,AWND,TMAX,TMIN\nUS1,2024-06-19,10,50,32\n",
            "temperature_unit=F,wind_speed_unit=mph",
            {"wind_speed_m_s": 4.47, "temperature_min_c": 0, "temperature_max_c": 10},
        ),
        (
            "Climate ID,Date/Time,Snow on Grnd (cm),Spd of Max Gust (km/h)\n1,2024-01-19,5,36\n",
            "",
            {"snow_depth_mm": 50, "wind_gust_m_s": 10},
        ),
        (
            "dt,temp,dew_point,feels_like,pressure,grnd_level,rain_1h\n1718798400,293.15,283.15,,1015,970,0.4\n",
            "",
            {"temperature_c": 20, "dew_point_c": 10, "sea_level_pressure_hpa": 1015, "pressure_hpa": 970}
            | {"rain_mm": 0.4},
        ),
        (
            "dateTime,usUnits,barometer,outTemp,windGust,rain,rainRate,radiation,UV\n1718798400,16,,20,36,0.02,1,300,2\n",
            "extra=none",
            {"temperature_c": 20, "wind_gust_m_s": 10, "rain_mm": 0.2, "rain_rate_mm_h": 10}
            | {"solar_radiation_w_m2": 300, "uv_index": 2},
        ),
        (
            "time,lat,lon,elevation,bearing,speed,provider,battery,timestamp_ms\n"
            "2024-06-19T12:00:00Z,1,2,,,,gps,80,1718798400000\n",
            "",
            {"lat": 1, "lon": 2, "battery_pct": 80},
        ),
    ],
)
def test_a_publisher_s_usual_columns_and_marks(read, caplog, content, options, expected):
    (reading,) = read(content, options)
    assert reading["time"].startswith("2024-")
    assert {key: value for key, value in reading.items() if key not in ("kind", "time")} == expected
    assert "WARNING" not in caplog.text


def test_a_soil_probes_t_and_p_are_not_those_of_the_air(read):
    (reading,) = read(
        "TIMESTAMP,VWC_Avg,EC_Avg,T_Avg,P_Avg\nTS,m^3/m^3,dS/m,Deg C,\n,Avg,Avg,Avg,Avg\n"
        "2026-06-13 12:00:00,0.31,0.02,14.2,17.3\n"
    )
    assert (reading["soil_temperature_c"], reading["soil_moisture_pct"]) == (14.2, 31)
    assert reading["extra"] == {"EC_Avg": 0.02, "P_Avg": 17.3}
    assert not {"temperature_c", "pressure_hpa"} & reading.keys()


def test_a_code_and_its_quality_flag_are_no_number_with_a_decimal_comma(read, caplog):
    (reading,) = read(
        'DATE,WND,TMP,DEW,OC1,MW1\n2026-06-13T12:51:00,"230,5,N,0046,5","+0152,5","+0100,5","0103,5","61,1"\n'
    )
    assert reading["wind_gust_m_s"] == 10.3
    assert "extra" not in reading
    assert "not read (several codes in a cell): 'MW1'" in caplog.text
