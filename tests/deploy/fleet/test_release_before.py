"""A node can be rolled back, so the release before must read all that this one leaves on a card."""

import os
import sys

import pytest

from asconlink_common.address import free_loopback_address
from asconlink_common.version import VERSION
from asconlink_deploy.site.enrolment import enroll, rotate
from deploy.fleet.tools import run
from support import ROOT, exported, node_status, numbered_file, numbers, said, wait_for

pytestmark = pytest.mark.timeout(900)
VERSION_FILE = "common/asconlink_common/version.py"


def git(*arguments):
    return run("git", *arguments, cwd=ROOT).stdout


def release_before():
    """The last commit with another version. Until there is one, the first that could be rolled back to."""
    assert git("rev-parse", "--is-shallow-repository") == "false\n", "this test needs the history"
    first = git("log", "--format=%H", "--diff-filter=A", "--", "deploy/pi/install").split()[-1]
    changes = git("log", "--first-parent", "--format=%H^", f"{first}..", "--", VERSION_FILE).split()
    return next((c for c in ["HEAD", *changes] if f'"{VERSION}"' not in git("show", f"{c}:{VERSION_FILE}")), first)


@pytest.fixture
def old_asconlink(tmp_path):
    git("archive", "--prefix=source/", "--output", tmp_path / "source.tar", release_before())
    run("tar", "-xf", "source.tar", cwd=tmp_path)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target=old", "./source", cwd=tmp_path)

    def python(*arguments):
        return run(sys.executable, "-P", *arguments, env={**os.environ, "PYTHONPATH": str(tmp_path / "old")})

    assert python("-c", "import asconlink_node as n; print(n.__file__)").stdout.startswith(str(tmp_path))
    return lambda *arguments: python("-m", "asconlink", *arguments)


def test_the_release_before_delivers_from_this_release_s_state(old_asconlink, lab, tmp_path):
    enroll(lab.site, ["pi"])
    rotate(lab.site, ["pi"])
    node = lab.start_node("pi", "--status-interval=0.2")
    wait_for(lambda: said(node, "saved a new secret") and not node_status(lab.site.folder)["rotation_pending"], 120)

    # With no broker: a file that is read to its end, and live readings that the gateway's clock has dated.
    file = numbered_file(tmp_path / "numbers.jsonl", 50)
    sources = ["--source=simulated-weather", "--source=simulated-location", "--source", file, "--interval=0.02"]
    node = lab.start_node("pi", "--broker", free_loopback_address(), *sources)
    wait_for(lambda: said(node, "the source jsonl has ended"))
    lab.stop("pi")
    assert exported(lab.site.folder) == []

    state = lab.site.folder / "nodes/pi"
    done = old_asconlink("node", lab.site.bundle_file("pi"), "--state", state, "--source", file, "--until-done")
    assert "error" not in done.stderr and "warning" not in done.stderr
    assert numbers(exported(lab.site.folder, "--kind=custom")) == list(range(50))
    assert "resuming after 50 readings" in done.stderr
    live = [r for r in exported(lab.site.folder) if r["kind"] != "custom"]
    assert {(r["kind"], r["clock"]) for r in live} == {("weather", "gateway"), ("location", "gateway")}
    assert node_status(lab.site.folder)["dropped_readings"] == 0
