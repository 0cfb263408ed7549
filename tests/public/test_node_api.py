import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from fractions import Fraction

import pytest

import asconlink
from asconlink import Node
from asconlink_deploy.site.enrolment import enroll
from support import ROOT, exported, node_status, numbers, wait_for


@pytest.fixture
def bundle(lab):
    enroll(lab.site, ["pi"])
    return lab.site.bundle_file("pi")


def test_the_readme_s_programs_run(lab, bundle, tmp_path):
    shutil.copy(bundle, tmp_path / "pi-01.toml")
    for program in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL):
        subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, check=True)
    wait_for(lambda: exported(lab.site.folder))
    assert [(r["temperature_c"], r["source"], r["clock"]) for r in exported(lab.site.folder)] == [
        (21.5, "python", "gateway")
    ]


def test_every_form_of_reading(lab, bundle, tmp_path):
    data = {"door": ["open"]}
    with Node(str(bundle), state=tmp_path / "state") as node:
        node.publish({"kind": "location", "lat": 1, "lon": Fraction(5, 2), "time": datetime(2024, 1, 1, tzinfo=UTC)})
        node.publish({"kind": "weather", "temperature_c": 0, "humidity_pct": None, "source": "roof", "sensor": "north"})
        node.publish(data)
        data["door"].clear()
        assert node.flush(60)
        fix, weather, custom = exported(lab.site.folder)
    assert (fix["lon"], fix["time"], fix["clock"]) == (2.5, "2024-01-01T00:00:00Z", "recorded")
    assert (weather["temperature_c"], weather["source"], weather["sensor"]) == (0, "roof", "north")
    assert "humidity_pct" not in weather
    assert custom["data"] == {"door": ["open"]}


def test_further_quantities_and_extras_arrive_as_they_were_published(lab, bundle, tmp_path):
    extra, units = {"VWC_10cm": 0.3125, "count": 2**60, "leaf": None}, {"VWC_10cm": "m3/m3", "leaf": "%"}
    with Node(bundle, tmp_path / "state") as node:
        node.publish({"kind": "weather", "wind_gust_m_s": 9.5, "extra": extra, "units": units})
        extra.clear()
        units.clear()
        node.publish({"kind": "location", "lat": 0, "lon": 0, "battery_v": 3.712, "extra": {"n": Fraction(1, 8)}})
        assert node.flush(60)
        fix, weather = sorted(exported(lab.site.folder), key=lambda reading: reading["kind"])
    assert (weather["wind_gust_m_s"], weather["units"]) == (9.5, {"VWC_10cm": "m3/m3"})
    assert weather["extra"] == {"VWC_10cm": 0.3125, "count": 2**60}
    assert (fix["lat"], fix["lon"], fix["battery_v"], fix["extra"]) == (0, 0, 3.712, {"n": 0.125})


def test_what_cannot_be_carried_is_refused_before_it_is_queued(lab, bundle, tmp_path):
    with Node(bundle, tmp_path / "state") as node:
        for reading, words in [
            ({"kind": "weather", "temperature": 20}, "did you mean 'temperature_c'"),
            ({"kind": "weather", "temperature_c": float("nan")}, "outside"),
            ({"kind": "weather", "temperature_c": "20"}, "not a number"),
            ({"kind": "weather", "temperature_c": 20, "time": datetime(2024, 1, 1)}, "no zone"),
            ({"kind": "weather", "leaf": 20}, "goes under 'extra'"),
            ({"kind": "weather", "temperature_c": 20, "lat": 1}, "lat and lon of a location"),
            ({"kind": "weather", "extra": {"latitude": 1}}, "looks like a position"),
            ({"kind": "weather", "extra": {"on": True}}, "not a number"),
            ({"kind": "weather", "extra": {"n": float("inf")}}, "not a finite number"),
            ({"kind": "weather", "extra": {1: 1}}, "printable text"),
            ({"kind": "weather", "extra": [1]}, "must be a dictionary"),
            ({"kind": "weather", "extra": {"n": 1}, "units": {"m": "V"}}, "not in extra"),
            ({"kind": "location", "lat": 1}, "both lat and lon"),
            ({"kind": "wether"}, "unknown kind"),
            ({"text": "x" * 1024}, "over 1024 bytes"),
            ({"when": datetime.now(UTC)}, "JSON cannot"),
        ]:
            with pytest.raises(ValueError, match=words):
                node.publish(reading)
        with pytest.raises(TypeError):
            node.publish("21.5")
    with pytest.raises(asconlink.Error, match="closed"):
        node.publish({"n": 1})
    assert exported(lab.site.folder) == []


def test_threads_publish_while_offline_and_the_next_run_delivers(lab, bundle, tmp_path):
    lab.stop("broker")
    with Node(bundle, tmp_path / "state") as node, ThreadPoolExecutor(4) as pool:
        list(pool.map(node.publish, ({"n": n} for n in range(5000))))
        assert not node.flush(0.1)
        with pytest.raises(asconlink.Error, match="already running"):
            Node(bundle, tmp_path / "state")
    lab.start_broker()
    with Node(bundle, tmp_path / "state") as node:
        assert node.flush(60)
    assert numbers(exported(lab.site.folder)) == list(range(5000))


def test_flush_tells_each_thread_once_that_readings_were_dropped(lab, bundle, tmp_path, caplog):
    (tmp_path / "node.toml").write_text("outbox_readings = 10")
    lab.stop("gateway")
    with Node(bundle, tmp_path / "state", config=tmp_path / "node.toml") as node, ThreadPoolExecutor(1) as pool:
        for n in range(50):
            node.publish({"n": n})
        wait_for(lambda: "dropping readings" in caplog.text)
        lab.start_gateway()
        assert [node.flush(60), pool.submit(node.flush, 60).result(), node.flush(60)] == [False, False, True]
    assert len(exported(lab.site.folder)) + node_status(lab.site.folder)["dropped_readings"] == 50


def test_a_program_that_never_closes_it_loses_nothing(lab, bundle, tmp_path):
    program = f"import asconlink; asconlink.Node('{bundle}', 'state').publish({{'n': 1}})"
    subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, check=True)
    with Node(bundle, tmp_path / "state") as node:
        assert node.flush(60)
    assert numbers(exported(lab.site.folder)) == [1]


def test_a_refused_login_reaches_the_caller_and_the_readings_stay(lab, bundle, tmp_path):
    old = shutil.copy(bundle, tmp_path / "old.toml")
    enroll(lab.site, ["pi"], replace=True)
    with Node(bundle, tmp_path / "other") as node:  # until the broker has taken the new login up
        node.publish({"n": 0})
        assert node.flush(60)
    with pytest.raises(asconlink.Error, match="refused the login"), Node(old, tmp_path / "state") as node:
        node.publish({"n": 1})
        node.flush()
    with Node(bundle, tmp_path / "state", sources=["simulated-weather"]) as node:
        wait_for(lambda: exported(lab.site.folder, "--kind=weather"))
        assert node.flush(60)
    assert numbers(exported(lab.site.folder, "--kind=custom")) == [0, 1]


def test_the_station_s_altitude_applies_and_a_forked_child_is_refused(lab, bundle, tmp_path):
    (tmp_path / "node.toml").write_text("station_altitude = 500")
    program = f"""
import asconlink, os
with asconlink.Node("{bundle}", "state", config="node.toml") as node:
    if os.fork() == 0:
        try:
            node.publish({{"n": 1}})
        except asconlink.Error as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
    node.publish({{"kind": "weather", "pressure_hpa": 954.61}})
    node.flush()
"""
    done = subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "runs in the parent process" in done.stdout
    assert [reading["sea_level_pressure_hpa"] for reading in exported(lab.site.folder)] == [1013.25]
