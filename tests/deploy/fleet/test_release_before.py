"""A node can be rolled back, so the release before must read all that this one leaves on a card."""

import pytest

from asconlink_common.address import free_loopback_address
from asconlink_common.version import VERSION
from asconlink_deploy.site.enrolment import enroll, rotate
from support import asconlink, exported, node_status, numbered_file, numbers, said, wait_for
from support.release import FIRST_RELEASE, git

pytestmark = pytest.mark.timeout(900)


def release_before():
    """The last commit with another version. Until there is one, the first release."""
    changes = git("log", "--first-parent", "--format=%H^", f"{FIRST_RELEASE}..", "--", "*/version.py").split()
    versions = {commit: git("grep", "^VERSION", commit, "--", "*/version.py") for commit in ["HEAD", *changes]}
    return next((commit for commit, line in versions.items() if f'"{VERSION}"' not in line), FIRST_RELEASE)


def test_the_release_before_delivers_from_this_release_s_state(installed_release, lab, tmp_path):
    old = installed_release(release_before())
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
    done = asconlink("node", lab.site.bundle_file("pi"), "--state", state, "--source", file, "--until-done", env=old)
    assert "error" not in done.stderr and "warning" not in done.stderr
    assert numbers(exported(lab.site.folder, "--kind=custom")) == list(range(50))
    assert "resuming after 50 readings" in done.stderr
    live = [r for r in exported(lab.site.folder) if r["kind"] != "custom"]
    assert {(r["kind"], r["clock"]) for r in live} == {("weather", "gateway"), ("location", "gateway")}
    assert node_status(lab.site.folder)["dropped_readings"] == 0
