"""A real agent with sensors that come and go."""

import pytest

from asconlink_common.address import free_loopback_address
from asconlink_common.clock import Clock
from asconlink_common.times import parse_instant
from asconlink_deploy.site.enrolment import enroll
from asconlink_node.sampling import supervisor
from asconlink_node.sampling.supervisor import Supervisor
from asconlink_node.sources.source import Sample
from asconlink_node.sources.spec import parse_spec
from support import asconlink, exported, json_lines, node_status, refusal, said, wait_for
from support.hardware import BME280, epoch, gpsfake, receiver
from support.world import location


@pytest.mark.system("gpsd")
def test_each_source_fails_alone_shows_it_and_comes_back(lab, sysfs, tmp_path):
    enroll(lab.site, ["pi"])
    port, gpsd, log = tmp_path / "gps", free_loopback_address(), tmp_path / "track.nmea"
    log.write_text("".join(map(epoch, range(399))))
    (config := tmp_path / "node.toml").write_text(f"""
        interval = 0.2
        status_interval = 0.2
        station_altitude = 100
        source = [
            {{type = "iio", where = "{sysfs.root}", name = "shed", temperature_offset = -2}},
            {{type = "w1", where = "{sysfs.root}", name = "probes"}},
            {{type = "nmea", where = "{port}", baud = 9600, interval = 0.5}},
            {{type = "gpsd", where = "{gpsd}"}},
        ]
    """)

    def failing_are(*names):
        wait_for(lambda: sorted(node_status(lab.site.folder)["failing_sources"]) == sorted(names))
        assert lab.metrics().total("asconlink_node_failing_sources") == len(names)

    def arriving_from(*names):
        since = Clock().utc()
        wait_for(
            lambda: {r["source"] for r in exported(lab.site.folder) if parse_instant(r["time"]) > since} == set(names)
        )

    sysfs.iio(0, "bme280", BME280)
    probe = sysfs.w1("28-0001")
    node = lab.start_node("pi", f"--config={config}")
    failing_are("nmea", "gpsd")
    arriving_from("shed", "probes")
    for _ in range(2):
        with receiver(port), gpsfake(log, gpsd):
            failing_are()
            arriving_from("shed", "probes", "nmea", "gpsd")
        sysfs.unplug(probe)
        failing_are("nmea", "gpsd", "probes")
        arriving_from("shed")
        sysfs.w1("28-0001")
    assert said(node, "the source probes is failing")
    assert said(node, "the source nmea works again")
    assert lab.metrics().total("asconlink_node_source_gaps_total") > 0

    readings = exported(lab.site.folder)
    assert {reading["clock"] for reading in readings} == {"gateway"}
    shed = next(reading for reading in readings if reading["source"] == "shed")
    assert (shed["temperature_c"], shed["sea_level_pressure_hpa"]) == (23.08, pytest.approx(1018.54, abs=0.02))


def test_a_receiver_dates_a_boot_that_never_met_the_gateway(world):
    world.cut()
    node, sampled = world.add_node(), world.utc()
    node.core.collector.add_live(Sample(location(), fix_time=sampled), node.now(), wall_clock=0, expendable=True)
    world.run(100)
    node.power_cycle()
    world.heal()
    node.start()
    world.run(1)
    assert [(r["clock"], parse_instant(r["time"])) for r in world.readings()] == [("gnss", sampled)]


def test_read_auto_finds_what_is_attached_and_leaves_other_ports_alone(sysfs):
    auto, ports = f"auto:{sysfs.root},gpsd=none", sysfs.root / "dev/serial/by-id"
    with receiver(ports / "usb-Arduino_Uno-if00", lambda second, _: epoch(second, date="010125")):
        assert "found no sensor" in refusal("read", auto, status=1)
        sysfs.iio(0, "bme280", BME280)
        sysfs.w1("28-0001")
        with receiver(ports / "usb-u-blox_AG_GNSS_receiver-if00"):
            done = asconlink("read", auto, "--count=30", "--interval=0.3")
    assert {reading["source"] for reading in json_lines(done.stdout)} == {"iio", "w1", "nmea"}
    assert "2025-01-01" not in done.stdout


@pytest.mark.system("gpsd")
def test_auto_keeps_looking_and_reads_nothing_twice(sysfs, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "_SEARCH_INTERVAL", 0.1)
    sysfs.w1("28-0001")
    (log := tmp_path / "track.nmea").write_text("".join(map(epoch, range(399))))
    gpsd, heard = free_loopback_address(), set()
    running = Supervisor(
        [parse_spec(f"auto:{sysfs.root},gpsd={gpsd}"), parse_spec(f"w1:{sysfs.root},name=probes")], 0.1
    )
    running.start(lambda: None)

    def sources():
        heard.update(taken.sample.reading.source for _, _, taken in running.drain())
        return heard

    try:
        wait_for(lambda: "probes" in sources())
        sysfs.iio(0, "bme280", BME280)
        with gpsfake(log, gpsd):
            wait_for(lambda: {"iio", "gpsd"} <= sources())
    finally:
        running.stop()
    assert heard == {"probes", "iio", "gpsd"}
