import tracemalloc

import pytest

POINT = '<trkpt lat="47.5" lon="-15.25"><ele>0</ele><time>2024-06-19T14:00:00+02:00</time></trkpt>\n'
READING = {"kind": "location", "time": "2024-06-19T12:00:00Z", "lat": 47.5, "lon": -15.25, "altitude_m": 0}


def gpx(points, before=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1">'
        f"{before}<trk><name>Süd</name><trkseg>\n{points}</trkseg><trkseg/></trk></gpx>\n"
    )


def test_only_track_points_are_read(read, caplog):
    others = '<time>2020-01-01T00:00:00Z</time><wpt lat="1" lon="2"/><rte><rtept lat="1" lon="2"/></rte>'
    assert read(gpx(POINT, others)) == [READING]
    assert "2 waypoints and route points" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_the_declared_encoding_may_be_wrong(read, encoding):
    assert read(("\n" + gpx(POINT)).encode(encoding)) == [READING]


@pytest.mark.parametrize(
    "motion",
    [
        "<speed>1.5</speed><course>90</course>",
        "<extensions><speed>1.5</speed><course>90</course></extensions>",
        "<extensions><app:speed>1,5</app:speed><app:bearing>90</app:bearing></extensions>",
        "<extensions><x:TrackPointExtension><x:speed>1.5</x:speed><x:course>90</x:course>"
        "</x:TrackPointExtension></extensions>",
    ],
)
def test_speed_and_course(read, motion):
    assert read(gpx(f'<trkpt lat="0" lon="1">{motion}</trkpt>')) == [
        {"kind": "location", "time": None, "lat": 0, "lon": 1, "speed_m_s": 1.5, "course_deg": 90}
    ]


def with_children(children):
    return gpx(POINT.replace("</trkpt>", f"{children}</trkpt>"))


@pytest.mark.parametrize(
    ("extensions", "values"),
    [
        ("<hAcc>4.5</hAcc><battery>80</battery>", {"accuracy_m": 4.5, "battery_pct": 80}),
        ("<battery>3.9</battery>", {"extra": {"battery": 3.9}}),
        ('<speed unit="km/h">18</speed>', {"extra": {"speed": 18}, "units": {"speed": "km/h"}}),
        ("<mytracks:speed>18</mytracks:speed><heading>7</heading>", {"extra": {"speed": 18, "heading": 7}}),
        ("<bearing>10</bearing><course>20</course>", {"course_deg": 20, "extra": {"bearing": 10}}),
        ('<app:meta c="12" s="1.4"/>', {"extra": {"meta_c": 12, "meta_s": 1.4}}),
        ("<a><level>1</level></a><b><level>2</level></b>", {"extra": {"level": 1, "level_2": 2}}),
        (
            "<speed>5.4</speed><x:TrackPointExtension><x:speed>1.5</x:speed></x:TrackPointExtension>",
            {"speed_m_s": 1.5, "extra": {"speed": 5.4}},
        ),
    ],
)
def test_an_extension_is_a_known_quantity_only_where_its_unit_is_sure(read, extensions, values):
    assert read(with_children(f"<extensions>{extensions}</extensions>")) == [READING | values]


def test_other_numbers_are_extras_and_the_rest_is_named(read, caplog):
    (reading,) = read(
        with_children(
            f"<name>17</name><desc>{'x' * 2000}</desc><fix>3d</fix><sat>09</sat><hdop>1.20</hdop><extensions>"
            "<x:TrackPointExtension><x:hr>121</x:hr></x:TrackPointExtension>"
            "<rawLat>47.51234</rawLat><provider>fused</provider></extensions>"
        )
    )
    assert (repr(reading["extra"]), reading["units"]) == ("{'sat': 9, 'hdop': 1.20, 'hr': 121}", {"hr": "bpm"})
    assert [message.partition(": ")[2] for message in caplog.messages] == [
        "left out 'rawLat' (first on line 3): it looks like a position,"
        " which travels only as lat and lon of a location",
        "left out 'provider' (first on line 3): it is not a number",
        "carried as extras: sat, hdop, hr",
    ]


def test_a_time_with_no_zone_takes_the_option(read):
    assert read(gpx(POINT.replace("+02:00", "")), "timezone=Europe/Vienna") == [READING]


def test_a_bad_point_is_skipped_without_its_position(source_of, caplog):
    source = source_of(gpx(POINT.replace("47.5", "147.5") + POINT.replace("2024", "soon") + POINT))
    assert len(list(source.samples())) == 1
    assert source.gaps == 2
    assert "(line 4): not an ISO 8601 time" in caplog.text
    assert "147.5" not in caplog.text


def test_a_recording_that_was_cut_short_gives_its_whole_points(source_of, caplog):
    whole = gpx(POINT * 3)
    cut = list(source_of(whole[: whole.rindex("<ele>")]).samples())
    assert cut == list(source_of(whole).samples())[:2]
    assert "cut short" in caplog.text


def test_one_long_line_is_fine(read):
    assert read(gpx(POINT * 1000).replace("\n", "")) == [READING] * 1000


REFUSED = {
    "entities": '<!DOCTYPE gpx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>',
    "nested over 32": gpx("<a>" * 40),
    "over 1048576 bytes": gpx('<a b="' + "x" * 1_200_000 + '"/>'),
    "attribute is over 256 characters": gpx(f"<{'a' * 257}/>"),
    "<ele> is over 1024": gpx(POINT.replace(">0<", ">" + "0" * 2000 + "<")),
    "line 4: the XML is broken": gpx(POINT + "</oops>"),
    "its root is <kml>": "<kml></kml>",
    "only 1 waypoints": gpx("", '<wpt lat="1" lon="2"/>'),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(refusal, message):
    assert message in refusal(REFUSED[message])


@pytest.mark.parametrize("markup", ["<t{}/>", '<t a{}=""/>', "<p{}:t/>", '<t xmlns:p{}="urn:p"/>'])
def test_endless_new_names_are_refused_before_they_fill_the_memory(refusal, read, markup):
    assert read(gpx(POINT, "".join(map(markup.format, range(9_900))))) == [READING]
    content = gpx(POINT, "".join(map(markup.format, range(200_000)))).encode()
    tracemalloc.start()
    try:
        assert "over 10000 different names" in refusal(content)
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()
