"""From a real node through its gateway and the forwarder to a real Home Assistant."""

import json
import subprocess
from datetime import UTC, datetime

import pytest

from asconlink_common.readings import FIELDS
from asconlink_deploy.site.enrolment import enroll
from support import said, wait_for
from support.home_assistant import home_assistant

pytestmark = [pytest.mark.long, pytest.mark.system("Home Assistant"), pytest.mark.timeout(1800)]


def shown_as(value, unit):
    """Home Assistant converts a wind's speed to its own metric unit. It can do so only if it has understood ours."""
    return (pytest.approx(value * 3.6), "km/h") if unit == "m/s" else (value, unit or None)


def test_it_reads_every_sensor_and_warns_of_none(lab, new_lab, tmp_path):
    home = new_lab("home")
    (home.site.broker_folder / "acl").write_text("user gateway\ntopic readwrite #\n")
    config = home.site.broker_folder / "mosquitto.conf"
    config.write_text(config.read_text().replace("retain_available false", ""))
    (password := tmp_path / "password").write_text(home.settings.password)
    broker = home.start_broker()
    wait_for(lambda: said(broker, " running"))

    quantities = FIELDS["weather"]
    weather = {name: (q.low + q.high) // 2 + n / 4 for n, (name, q) in enumerate(quantities.items())}
    extras = {"extra": {"VWC 10cm": 0.312, "Blattnässe #2": -7}, "units": {"VWC 10cm": "m3/m3"}}
    live = [
        {"kind": "weather", **weather, **extras},
        {"kind": "location", "lat": 47.25, "lon": 15.5, "sensor": "gps", "battery_pct": 81, "extra": {"hdop": 1.5}},
        {"tank": {"levels": [12.5]}, "lat": 47.25, "open": True},
    ]
    expected = {f"{q.title} (pipe)": shown_as(weather[name], q.unit) for name, q in quantities.items()} | {
        "VWC 10cm (pipe)": (0.312, "m3/m3"),
        "Blattnässe #2 (pipe)": (-7, None),
        "Battery (pipe gps)": (81, "%"),
        "hdop (pipe gps)": (1.5, None),
        "tank.levels.0 (pipe)": (12.5, None),
        "Soil moisture (logger)": (31, "%"),
    }

    with home_assistant(tmp_path / "config", home.settings.broker, "gateway", home.settings.password) as report:
        rows = ["2024-06-09T12:00:00Z,9,", f"{datetime.now(UTC):%FT%TZ},,31"]
        (logger := tmp_path / "logger.csv").write_text("\n".join(["time,dew_point_c,soil_moisture_pct", *rows, ""]))
        enroll(lab.site, ["farm"])
        sources = "--source=jsonl:-,name=pipe", f"--source=csv:{logger},name=logger,follow=true"
        with lab.start_node("farm", *sources, stdin=subprocess.PIPE).process.stdin as pipe:
            pipe.write("".join(json.dumps(line) + "\n" for line in live))
            pipe.flush()
            wait_for(lambda: lab.stored() == len(live) + len(rows))
            login = "--username=gateway", "--password-file", password
            options = "--to", home.settings.broker, *login, "--home-assistant", "--locations=farm"
            home._start("forward", "asconlink", "forward", lab.site.folder, *options)

            def settled():
                found = report()
                known = [each for each in found["states"].values() if each["state"] not in ("unknown", "unavailable")]
                return (found["warnings"] or len(known) > len(expected)) and found

            found = wait_for(settled, timeout=300)

    assert found["warnings"] == []
    states = {name.removeprefix("farm "): state for name, state in found["states"].items()}
    tracker = states.pop("Location")
    assert (tracker["latitude"], tracker["longitude"]) == (47.25, 15.5)
    assert {name: (float(each["state"]), each.get("unit_of_measurement")) for name, each in states.items()} == expected
    classes = {name: states[f"{q.title} (pipe)"].get("device_class") for name, q in quantities.items()}
    assert classes == {name: q.device_class for name, q in quantities.items()}
