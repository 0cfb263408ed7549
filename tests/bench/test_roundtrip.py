import json
import signal
import time

import pytest

from asconlink_bench.experiments import roundtrip
from asconlink_bench.results import record_file, runs
from asconlink_bench.results.runs import Run
from asconlink_bench.results.samples import Probe
from asconlink_common.ciphers import SUITES
from support import asconlink, refusal, wait_for


def probes(folder):
    return list(Run(folder).rows(Probe)) if (folder / "result.json").exists() else []


@pytest.mark.system("Mosquitto")
def test_it_measures_each_suite_and_size_beside_tls(tmp_path):
    done = asconlink("bench", "roundtrip", "--duration=3", "--rate=40", "--json", cwd=tmp_path)
    (folder,) = tmp_path.iterdir()
    record = json.loads(done.stdout)
    assert record == Run(folder).record
    assert sorted(path.name for path in folder.iterdir()) == ["probes.csv", "result.json"]
    assert (record["state"], record["tls"][:7]) == ("finished", "TLSv1.3")
    assert {"processor", "aes_instructions", "os"} <= record["machine"].keys()
    assert record["versions"]["mosquitto"].startswith("2.")
    cells = {(cell["suite"], cell["size"]): cell for cell in record["results"]["cells"]}
    assert (sum(cell["sent"] for cell in cells.values()), sum(cell["lost"] for cell in cells.values())) == (120, 0)
    # MQTT's head and topic take 20 bytes, ours 13, a tag 16, and a record of TLS 1.3 takes 22.
    assert {suite: cell["wire_bytes"] for (suite, size), cell in cells.items() if size == 10} == {
        "none": 10 + 20 + 13,
        "ascon-128": 10 + 20 + 13 + 16,
        "aes-128-gcm": 10 + 20 + 13 + 16,
        "mqtt-tls": 10 + 20 + 22,
    }
    assert (len(cells), cells["mqtt-tls", 500]["encrypt_s"]) == (12, None)
    for measure in ("encrypt_s", "decrypt_s", "round_trip_s"):
        spread = cells["ascon-128", 500][measure]
        assert 0 < spread["p50"]["value"] <= spread["p95"]["value"] <= spread["p99"]["value"] <= spread["max"]
    in_order = sorted(probes(folder))
    assert all(len({probe.suite for probe in in_order[at : at + 24]}) == 4 for at in range(0, 120, 24))


@pytest.mark.system("Mosquitto")
def test_it_measures_all_suites_up_to_the_largest_size(tmp_path):
    arguments = "--suites=all", "--sizes=1900", "--no-tls", "--duration=1", f"--rate={2 * len(SUITES)}", "--json"
    cells = json.loads(asconlink("bench", "roundtrip", *arguments, cwd=tmp_path).stdout)["results"]["cells"]
    assert {cell["suite"]: cell["lost"] for cell in cells if cell["sent"]} == dict.fromkeys(SUITES, 0)
    assert sum(cell["sent"] for cell in cells) == 2 * len(SUITES)


@pytest.mark.system("Mosquitto")
def test_a_stall_is_not_hidden_and_ctrl_c_leaves_a_result(start, tmp_path):
    bench = start("roundtrip", "--suites=ascon-128", "--sizes=10", "--no-tls", "--duration=20", "--out=run")
    wait_for(lambda: probes(tmp_path / "run"))
    family = bench.children(recursive=True)
    bench.suspend()
    time.sleep(2)
    bench.resume()
    # A sender that waited for each answer, or timed from the sending, would see one slow probe or none.
    wait_for(lambda: sum(probe.round_trip_s > 1 for probe in probes(tmp_path / "run")) >= 45)
    bench.send_signal(signal.SIGINT)
    out, err = bench.communicate()
    assert (bench.returncode, "Round trip" in out) == (1, True)
    assert "interrupted; the result so far is in run" in err
    record = Run(tmp_path / "run").record
    assert (record["state"], record["results"]["cells"][0]["lost"]) == ("interrupted", 0)
    assert len(family) == 3
    assert not any(process.is_running() for process in family)


@pytest.mark.system("Mosquitto")
def test_probes_that_get_no_ack_are_lost_and_the_run_finds_a_new_gateway(start, lab, tmp_path):
    asconlink("enroll", lab.site.folder, "pi", "--suite=ascon-128a")
    bench = start("roundtrip", "--bundle", lab.site.bundle_file("pi"), "--duration=1h", "--rate=20", "--out=run")
    wait_for(lambda: probes(tmp_path / "run"))
    lab.kill("gateway")
    lab.start_gateway()
    lost = wait_for(lambda: [probe for probe in probes(tmp_path / "run") if probe.round_trip_s is None])
    wait_for(lambda: any(p.round_trip_s and p.elapsed_s > lost[0].elapsed_s for p in probes(tmp_path / "run")))
    bench.terminate()
    bench.communicate()
    cells = Run(tmp_path / "run").record["results"]["cells"]
    assert {cell["suite"] for cell in cells} == {"ascon-128a"}
    assert sum(cell["lost"] for cell in cells) >= len(lost)


def test_it_tells_a_difference_from_noise(tmp_path):
    with runs.journal(tmp_path, record_file.new_record("roundtrip", {})) as journal:
        for second in range(200):
            busy, wobble = 0.01 * (second // 50), 0.0001 * (-1) ** (second // 10)
            for suite, more in (("ascon-128", 0), ("none", wobble), ("aes-128-gcm", 0.0002 + wobble)):
                journal.add([Probe(second, suite, 10, None, None, 0.001 + busy + more, 59)])
    found = roundtrip.summarise(Run(tmp_path))
    against_ascon = {each["against"]: each for each in found["differences"] if each["suite"] == "ascon-128"}
    assert against_ascon["none"]["within_noise"]
    assert not against_ascon["aes-128-gcm"]["within_noise"]
    assert against_ascon["aes-128-gcm"]["value"] == pytest.approx(-0.0002)
    *_, none, aes = roundtrip.describe({"results": found}).splitlines()[:-2]
    assert none.endswith("within the noise")
    assert aes.split()[2:4] == ["aes-128-gcm", "+200"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("roundtrip --duration=soon", "not a positive duration"),
        ("roundtrip --duration=0.1", "too short for one probe"),
        ("roundtrip --sizes=10,-1", "not a list of sizes"),
        ("roundtrip --sizes=5000", "does not fit a frame"),
        ("roundtrip --suites=ascon128", "did you mean 'ascon-128'"),
        ("roundtrip --bundle=gone.toml", "cannot read the bundle"),
        ("roundtrip --bundle=a --suites=none", "does not go with --bundle"),
        ("roundtrip --broker=127.0.0.1:1", "add --bundle"),
        ("roundtrip --out=used", "never overwritten"),
        ("soak --out=used", "never overwritten"),
        ("soak --out=used/notes", "Not a directory"),
        ("soak --duration=0", "not a positive duration"),
        ("soak --duration=1m --warm-up=1h", "takes the whole run"),
        ("soak --duration=5 --rate=0.1", "too short for one reading"),
        ("soak --rate=nan", "--rate"),
        ("soak --suite=des", "unknown suite"),
        ("soak --resume=used", "not a results folder"),
        ("soak --resume=used --duration=1h", "settings that the run began with"),
        ("serve used", "not a site"),
        ("report used", "not a results folder"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(tmp_path, arguments, words):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes").write_text("mine")
    assert words in refusal("bench", *arguments.split(), cwd=tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["used", "notes"]


@pytest.mark.system("Mosquitto")
def test_the_death_of_its_own_gateway_ends_it_with_the_cause(start, tmp_path):
    bench = start("roundtrip", "--suites=none", "--no-tls", "--duration=12", "--out=run")
    wait_for(lambda: probes(tmp_path / "run"))
    next(child for child in bench.children() if "gateway" in child.cmdline()).kill()
    assert "error: gateway: it ended with status -9" in bench.communicate()[1]
    assert Run(tmp_path / "run").state == "interrupted"
