import base64
import csv
import json
import re
from xml.etree import ElementTree

import pytest

from asconlink_bench.experiments import roundtrip
from asconlink_bench.results import record_file, runs
from asconlink_bench.results.samples import Board, Delivery, Probe, Tally, Usage
from asconlink_deploy.site.enrolment import enroll
from support import asconlink, exported, refusal, wait_for


def probe_run(folder, ascon_s):
    record = record_file.new_record("roundtrip", {"rate": 50})
    record["versions"]["commit"] = "0123abcd"  # a copy of the source may have no history
    with runs.journal(folder, record) as journal:
        for second in range(40):
            for suite, seconds in (("none", 1e-6), ("ascon-128", ascon_s), ("aes-128-gcm", 8e-6)):
                journal.add(Probe(second, suite, size, seconds, seconds, 0.002, 59) for size in (10, 100, 500))
        journal.flush()
        journal.update(state="finished", results=roundtrip.summarise(journal))
    return folder


def report(tmp_path, *folders):
    record = json.loads(asconlink("bench", "report", *folders, "--out", tmp_path / "out", "--json").stdout)
    return record["runs"], (tmp_path / "out/report.html").read_text()


def charts(tmp_path):
    svgs, pngs = (sorted((tmp_path / "out/charts").glob(pattern)) for pattern in ("*.svg", "*.png"))
    assert all(ElementTree.parse(svg).getroot().tag.endswith("svg") for svg in svgs)
    assert [png.stem for png in pngs if png.read_bytes().startswith(b"\x89PNG")] == [svg.stem for svg in svgs]
    return {svg.stem: svg.read_text() for svg in svgs}


def table_rows(page):
    return [re.findall(r">([^<]*)</t[dh]>", line) for line in page.splitlines() if line.startswith("<tr>")]


def test_runs_stand_side_by_side_and_beside_avery(tmp_path):
    _, page = report(tmp_path, probe_run(tmp_path / "pi-zero", 4e-6), probe_run(tmp_path / "$<b>pi 4$", 2e-6))
    drawn = charts(tmp_path)
    assert list(drawn) == ["ascon-against-aes", "cipher-time", "round-trip-distribution", "round-trip-time"]
    assert all("pi-zero" in svg and "pi 4$" in svg for svg in drawn.values())
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    embedded = {base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode() for source in sources}
    assert embedded == set(drawn.values())
    assert "<b>" not in page
    assert "The hardware differs" in page
    rows = table_rows(page)
    assert [row[2] for row in rows if row[1] == "Avery 2022"] == ["26.58", "54.45", "146.42"]
    assert ["10 B", "pi-zero", "0.50", "4.00", "8.00"] in rows
    assert {"processor", "AES instructions", "os", "commit", "asconlink", "rate"} <= {row[0] for row in rows}
    with (tmp_path / "out/samples/pi-zero/probes.csv").open() as file:
        assert [float(row["round_trip_s"]) for row in csv.DictReader(file)] == [0.002] * 360
    assert "never overwritten" in refusal("bench", "report", tmp_path / "pi-zero", "--out", tmp_path / "out")


def test_a_run_in_progress_is_marked_and_nothing_that_waits_is_called_lost(tmp_path):
    record = record_file.new_record("soak", {"warm_up": 5, "rate": 1}) | {"nodes": {"n01": "ascon-128"}}
    with runs.journal(tmp_path / "going", record) as journal, runs.journal(tmp_path / "just-begun", record):
        for second in range(30):
            journal.add([Usage(second, "node", "n01", 7, second / 50, 30_000_000, 9, 0), Board(second, 55, 0)])
            journal.add([Delivery(second, "n01", 0.004), Tally(second, "n01", "0" * 16, second + 3, 2, 0, 0, 0, 0, 0)])
        journal.flush()
        found, page = report(tmp_path, tmp_path / "going", tmp_path / "just-begun")
    assert page.count("still going") == 2
    assert [(node["sampled"], node["lost"]) for node in found["going"]["results"]["nodes"]] == [(32, 0)]
    assert {"cpu-over-time", "growth-over-time", "memory-over-time", "temperature-over-time"} <= charts(tmp_path).keys()


def test_a_site_s_history_and_other_experiments_are_reported(lab, tmp_path):
    enroll(lab.site, ["pi"])
    assert "no status history yet" in refusal("bench", "report", lab.site.folder, cwd=tmp_path)
    lab.start_node("pi", "--source=simulated-weather", "--interval=0.05", "--status-interval=0.2")
    wait_for(lambda: len(exported(lab.site.folder, "--kind=status")) > 5)
    asconlink("bench", "cipher", "--samples=1", "--sizes=10", "--out", tmp_path / "ciphers")
    found, page = report(tmp_path, lab.site.folder, tmp_path / "ciphers")
    (node,) = found["site"]["results"]["nodes"]
    assert (node["node"], node["suite"], node["round_trips"] > 5) == ("pi", "ascon-128", True)
    assert {"cpu-over-time", "memory-over-time", "round-trip-distribution"} <= charts(tmp_path).keys()
    assert (tmp_path / "out/samples/site/statuses.csv").read_text().count("\npi,status,") > 5
    assert "ascon-80pq" in page


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda record: record | {"version": 2}, "upgrade asconlink"),
        (lambda record: [record], "not the record of an asconlink experiment"),
        (lambda record: record | {"experiment": "soak"}, "damaged"),
        (lambda record: record | {"experiment": "gateway", "results": None}, "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_named(tmp_path, edit, words):
    path = probe_run(tmp_path / "run", 4e-6) / "result.json"
    path.write_text(json.dumps(edit(json.loads(path.read_text()))))
    assert words in refusal("bench", "report", "run", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_it_names_the_extra_that_it_lacks(tmp_path):
    (tmp_path / "matplotlib.py").write_text("raise ModuleNotFoundError(name='matplotlib')")
    assert "the extra report" in refusal("bench", "report", "run", status=1, env={"PYTHONPATH": str(tmp_path)})


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text.replace("encrypt_s,decrypt_s", "decrypt_s,encrypt_s"), "line 1 of"),
        (lambda text: text.replace(",500,", ",500.0,"), "line 4 of"),
        (lambda text: text[: text.index("\n") + 1], "do not add up"),
    ],
)
def test_edited_samples_are_refused(tmp_path, edit, words):
    path = probe_run(tmp_path / "run", 4e-6) / "probes.csv"
    path.write_text(edit(path.read_text()))
    assert words in refusal("bench", "report", "run", cwd=tmp_path)


def test_an_error_is_one_line_also_on_the_first_use_of_matplotlib(tmp_path):
    assert "absent" in refusal("bench", "report", "absent", cwd=tmp_path, env={"MPLCONFIGDIR": str(tmp_path)})
