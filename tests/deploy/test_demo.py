import json
import re
import signal
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from support import asconlink, exported, numbered_file, refusal

VERDICTS = ["5 replay", "5 bad_tag", "5 malformed", "5 no_session"]


@pytest.mark.system("Mosquitto")
def test_real_weather_and_gps_files_arrive_whole(shared, tmp_path):
    names = ["weather/jena_mpi_roof.csv", "nmea/ublox-zed-f9p-nmea.log"]
    station, receiver = (json.loads((shared / "inputs/expected.json").read_text())[name] for name in names)
    done = asconlink("demo", "--dir", tmp_path, *(f"--source={shared / 'inputs' / name}" for name in names))
    assert "Broker:  Mosquitto" in done.stderr

    weather, fixes = (exported(tmp_path, "--kind", kind) for kind in ("weather", "location"))
    assert (len(weather), len(fixes), len(exported(tmp_path))) == (1000, 29, 1029)
    assert [weather[0]["time"], weather[-1]["time"]] == station["times_read_as_utc"]
    for end, index in (("first", 0), ("last", -1)):
        assert station[end].items() <= weather[index].items()
        assert datetime.fromisoformat(fixes[index]["time"]) == datetime.fromisoformat(receiver[end]["time"])
        for axis in ("lat", "lon"):
            assert fixes[index][axis] == pytest.approx(receiver[end][axis], abs=1e-7)


@pytest.mark.system("Mosquitto")
def test_ctrl_c_ends_it_with_the_gateway_s_counts_and_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-P", "-m", "asconlink", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={"TMPDIR": str(tmp_path)}) as demo:
        shown = ""
        while shown.count("\nsimulated-weather ") < 3 or shown.count("\nsimulated-location ") < 3:
            shown += next(demo.stdout)
        family = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(signal.SIGINT)
        shown += demo.stdout.read()
    assert demo.returncode == 0
    assert re.search(r"simulated-weather .* °C", shown)
    assert re.search(r"simulated-location +\d+ +\d+ +[\d,]+ +[\d.]+ ms +[\d.]+ s +[\d.]+ MiB", shown)
    assert re.findall(r"-> (.*)", shown) == VERDICTS
    assert len(family) == 6
    assert not any(process.is_running() for process in family)
    assert list(tmp_path.iterdir()) == []


def test_without_mosquitto_it_uses_the_embedded_broker_and_says_so(tmp_path):
    program = "import asconlink.cli, asconlink_deploy.demo as d; d.find_mosquitto = lambda: None; asconlink.cli.main()"
    sources = [f"--source={numbered_file(tmp_path / name, 300)}" for name in ("a.jsonl", "b.jsonl")]
    command = [sys.executable, "-P", "-c", program, "demo", f"--dir={tmp_path / 'site'}", *sources]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Broker:  embedded amqtt" in done.stderr
    assert re.findall(r"-> (.*)", done.stdout) == VERDICTS
    assert len(exported(tmp_path / "site")) == 600


def test_a_bad_source_is_refused_before_anything_is_made(tmp_path):
    assert "missing.csv" in refusal("demo", "--dir", tmp_path / "site", "--source", tmp_path / "missing.csv")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(params=["$2.", "'$2'."], ids=["2.0", "2.1"])
def confined(request):
    """Variables that lead to a Mosquitto which fails as the real one does when AppArmor denies it its settings."""
    with tempfile.TemporaryDirectory() as folder:  # one that Mosquitto's user can enter
        program = Path(folder, "mosquitto")
        program.write_text(
            f'#!/bin/sh\necho "1779436426: Error: Unable to open config file {request.param}" >&2\nexit 3\n'
        )
        for path in (program, program.parent):
            path.chmod(0o755)
        yield {"PATH": folder, "TMPDIR": "/tmp"}


def test_where_mosquitto_is_confined_the_broker_names_the_cause_and_the_demo_goes_on(confined, tmp_path):
    source = numbered_file(tmp_path / "a.jsonl", 30)
    done = asconlink("demo", f"--dir={tmp_path / 'site'}", f"--source={source}", env=confined)
    assert re.match(r"warning: the embedded broker stands in: .*AppArmor.*\nBroker:  embedded amqtt", done.stderr)
    assert len(exported(tmp_path / "site")) == 30
    line = refusal("broker", tmp_path / "site", status=1, env=confined)
    assert "AppArmor" in line
    assert '"/tmp/asconlink-broker-*/** r," to /etc/apparmor.d/local/mosquitto' in line
