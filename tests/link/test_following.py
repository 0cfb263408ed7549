"""A real node follows a logger's files to a real gateway. tests/node/sources/following has the many small cases."""

import json
import re
import shutil
import subprocess
import sys

import pytest

import asconlink as api
from asconlink_common.times import format_instant
from asconlink_deploy.site.enrolment import enroll
from support import asconlink, exported, node_status, said, stored, wait_for

OPEN = '{"door": "open"}\n'


@pytest.fixture
def lab(lab, tmp_path, monkeypatch):
    enroll(lab.site, ["pi"])
    monkeypatch.chdir(tmp_path)
    return lab


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def rows(minutes):
    return "".join(f"{format_instant(60_000 * minute)},1013\n" for minute in minutes)


def send(lab, source, **options):
    state = lab.site.folder / "nodes/pi"
    arguments = lab.site.bundle_file("pi"), "--state", state, f"--source={source}", "--until-done"
    return asconlink("node", *arguments, **options).stderr


def test_each_row_arrives_once_through_rotations_and_a_kill(lab, tmp_path):
    (tmp_path / "node.toml").write_text('status_interval = 0.2\n[[source]]\nwhere = "door.jsonl"\nfollow = true\n')
    node, log = lab.start_node("pi", "--config=node.toml"), tmp_path / "door.jsonl"
    wait_for(lambda: said(node, "waiting for a file"))
    wait_for(lambda: node_status(lab.site.folder)["failing_sources"] == ["jsonl"])
    append(log, OPEN * 2)
    wait_for(lambda: stored(lab) == 2 and not node_status(lab.site.folder)["failing_sources"])
    log.rename("door.jsonl.1")
    append(tmp_path / "door.jsonl.1", OPEN)
    append(log, OPEN * 3)
    wait_for(lambda: stored(lab) == 6)
    lab.kill("pi")
    append(log, OPEN)
    (tmp_path / "door.jsonl.1").rename("door.jsonl.2")
    shutil.copy(log, "door.jsonl.1")
    log.write_text(OPEN * 5)
    assert "done: 6 stored" in send(lab, "door.jsonl,follow=true")
    readings = exported(lab.site.folder)
    assert len(readings) == 12
    assert [(reading["clock"], reading["time"]) for reading in readings[6:]] == [("recorded", None)] * 6


def test_a_run_from_cron_sends_what_was_added_and_names_a_bad_file(lab, tmp_path):
    def counts(log):
        return tuple(map(int, re.search(r"(\d+) stored, (\d+) already there, (\d+) skipped", log).groups()))

    append(log := tmp_path / "a.csv", "time,pressure_hpa\n" + rows(range(1400)) + "junk,1\n" + rows([1400])[:-3])
    assert counts(said := send(lab, "*.csv,follow=true")) == (1400, 0, 1)
    assert "line 1403 waits for its line ending" in said
    append(log, "13\n" + rows([1400, 1401]))
    append(tmp_path / "b.csv", "time,rain_mm\n03/04/2024,1\n")
    assert counts(said := send(lab, "*.csv,follow=true", status=2)) == (3, 0, 0)
    assert "b.csv" in said.splitlines()[-1]
    assert counts(send(lab, "*.csv,follow=true,date_order=dmy")) == (1, 0, 0)
    assert {reading.get("pressure_hpa") for reading in exported(lab.site.folder)} == {1013, None}


def test_rows_that_a_damaged_outbox_had_held_are_read_again(lab, tmp_path):
    lab.stop("gateway")
    append(tmp_path / "log", OPEN * 5)
    node = lab.start_node("pi", "--source=log,follow=true")
    wait_for(lambda: said(node, "stored without one"))
    lab.stop("pi")
    (lab.site.folder / "nodes/pi/outbox.db").write_bytes(b"")
    lab.start_gateway()
    assert "5 stored" in send(lab, "log,follow=true", status=1)


def test_a_program_s_node_follows_too(lab, tmp_path):
    append(log := tmp_path / "log", "time,pressure_hpa\n" + rows([0]))
    with api.Node(lab.site.bundle_file("pi"), tmp_path / "state", sources="log,follow=true,pressure_offset=1"):
        wait_for(lambda: stored(lab) == 1)
        append(log, rows([1]))
        wait_for(lambda: stored(lab) == 2)
    assert "0 stored, 2 already there" in send(lab, "log,pressure_offset=1")


def test_read_prints_rows_as_they_come(tmp_path):
    append(log := tmp_path / "log", OPEN)
    command = [sys.executable, "-P", "-m", "asconlink", "read", f"{log},follow=true", "--count=2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as reader:
        assert json.loads(reader.stdout.readline())["time"] is None
        append(log, '{"door": "shut"}\n')
        assert json.loads(reader.stdout.readline())["data"] == {"door": "shut"}
        assert reader.wait() == 0


@pytest.mark.timeout(600)
def test_the_first_release_opens_the_state_of_a_node_that_has_followed(lab, tmp_path, first_release):
    for name in ("followed", "plain"):
        append(tmp_path / name, "time,pressure_hpa\n" + rows([len(name)]))
    send(lab, "followed,follow=true")
    send(lab, "plain")
    assert "holds every reading" in send(lab, "plain", env=first_release)
    assert "0 stored, 0 already there" in send(lab, "followed,follow=true")
    assert len(exported(lab.site.folder)) == 2
