"""Backups of a running site, restored with the very commands of docs/guides/backup.md."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from asconlink_deploy.lab.wiretap import Wiretap
from asconlink_deploy.site.enrolment import enroll, revoke
from support import ROOT, asconlink, exported, node_status, numbered_file, numbers, refusal, stored, wait_for


def follow(heading, folder):
    section = (ROOT / "docs/guides/backup.md").read_text().split(f"## {heading}\n")[1]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    subprocess.run(["sh", "-ec", script], cwd=folder, env={"PATH": path}, check=True)


@pytest.fixture
def lab(lab):
    enroll(lab.site, ["pi", "pi-07"])
    return lab


def send(lab, path, count, *options):
    return lab.start_node("pi", f"--source={numbered_file(path, count)}", "--until-done", *options)


def test_a_copy_taken_under_load_is_a_whole_private_site(lab, tmp_path):
    node = send(lab, tmp_path / "log.jsonl", 100_000, "--interval=0.001")
    before = wait_for(lambda: stored(lab))
    follow("Take a backup", tmp_path)
    assert node.running
    copied = numbers(exported(tmp_path / "backup"))
    assert copied == list(range(len(copied)))
    assert len(copied) >= before
    for name in ("store.db", "keystore.db"):
        with closing(sqlite3.connect(tmp_path / "backup" / name)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "backup").rglob("*")} == {0}


def test_after_the_store_is_restored_a_replayed_capture_adds_nothing_and_the_node_carries_on(lab, tmp_path):
    assert send(lab, tmp_path / "log.jsonl", 10).process.wait(60) == 0
    follow("Take a backup", tmp_path)
    with closing(Wiretap(lab)) as tap:
        assert send(lab, tmp_path / "log.jsonl", 30).process.wait(60) == 0
        lab.kill("gateway")  # which leaves its log beside the store
        follow("Restore the store", tmp_path)
        lab.start_gateway()
        lab.wait_until_healthy()
        capture = [frame for _, frame in tap.frames]
        tap.inject("pi", capture)
        data = sum(frame[0] == 0x14 for frame in capture)
        wait_for(lambda: lab.metrics().total("asconlink_frames_total", outcome="no_session") == data)
    assert numbers(exported(lab.site.folder)) == list(range(10))
    assert send(lab, tmp_path / "log.jsonl", 30).process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == list(range(30))
    assert "ok    databases" in asconlink("doctor", lab.site.folder).stdout


def test_a_whole_site_is_restored_and_its_revocations_repeated(lab, tmp_path):
    assert send(lab, tmp_path / "log.jsonl", 10).process.wait(60) == 0
    follow("Take a backup", tmp_path)
    revoke(lab.site, ["pi-07"])
    lab.close()
    follow("Restore the whole site", tmp_path)
    lab.start_broker()
    lab.start_gateway()
    assert send(lab, tmp_path / "log.jsonl", 20).process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == list(range(20))
    assert node_status(lab.site.folder, "pi-07")["state"] == "revoked"


def test_restore_keeps_a_stolen_node_out_beside_a_running_broker(lab, tmp_path):
    assert send(lab, tmp_path / "log.jsonl", 10).process.wait(60) == 0
    follow("Take a backup", tmp_path)
    stolen = shutil.copy(lab.site.bundle_file("pi-07"), tmp_path / "stolen.toml")
    revoke(lab.site, ["pi-07"])
    enroll(lab.site, ["pi"], replace=True)
    lab.stop("broker")  # so that the new login is surely in force
    lab.start_broker()
    assert send(lab, tmp_path / "log.jsonl", 30).process.wait(60) == 0
    assert "a gateway is running" in refusal("restore", tmp_path / "backup", lab.site.folder, status=1)
    lab.kill("gateway")
    follow("Restore", tmp_path)
    assert numbers(exported(lab.site.folder)) == list(range(10))
    assert numbers(exported(lab.site.folder / "before-restore-1")) == list(range(30))
    lab.start_gateway()
    lab.wait_until_healthy()
    assert send(lab, tmp_path / "log.jsonl", 20).process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == list(range(20))
    assert "FAIL  login" in asconlink("doctor", stolen, status=1).stdout
    assert "ok    databases" in asconlink("doctor", lab.site.folder).stdout


def test_it_overwrites_nothing_and_leaves_no_half_copy(new_lab, tmp_path):
    site = new_lab("other").site
    assert "not empty" in refusal("backup", site.folder, tmp_path)
    assert "inside the site" in refusal("backup", site.folder, site.folder / "bundles/copy")
    site.keystore_file.write_bytes(b"junk" * 1000)
    assert "keystore" in refusal("backup", site.folder, tmp_path / "copy", status=1)
    assert list((tmp_path / "copy").iterdir()) == []
    assert asconlink("export", site.folder).stdout == ""
