"""Real processes through a real Mosquitto, with a wiretap that reads and injects frames."""

import random
from contextlib import closing

import pytest

from asconlink_deploy.lab.wiretap import Wiretap
from asconlink_deploy.site.enrolment import enroll
from support import exported, wait_for

COUNT = 30
MARKER = "the-van-is-at-the-lake"


@pytest.fixture(params=["ascon-128", "aes-128-gcm"])
def tap(request, lab, tmp_path):
    """Two nodes have delivered and stopped. Their sessions live on in the gateway."""
    (source := tmp_path / "notes.jsonl").write_text(
        "".join(f'{{"note": "{MARKER}", "n": {n}}}\n' for n in range(COUNT))
    )
    enroll(lab.site, ["van", "roof"], request.param)
    with closing(Wiretap(lab)) as tap:
        nodes = [
            lab.start_node(name, f"--source={source}", "--interval=0.01", "--until-done") for name in ("van", "roof")
        ]
        assert [node.process.wait(60) for node in nodes] == [0, 0]
        wait_for(lambda: len(tap.frames) == lab.metrics().total("asconlink_frames_total") + handshakes(lab))
        yield tap


def handshakes(lab):
    return lab.metrics().total("asconlink_handshakes_total")


def captured(tap, node="van", kinds=b"\x14"):
    return [frame for owner, frame in list(tap.frames) if owner == node and frame[0] in kinds]


def outcomes_of(lab, tap, node, frames):
    def counts():
        names = ("accepted", "replay", "bad_tag", "no_session", "malformed", "unknown_node", "revoked", "rate_limited")
        metrics = lab.metrics()
        found = {name: metrics.total("asconlink_frames_total", node=node, outcome=name) for name in names}
        return found | {"answered": metrics.total("asconlink_handshakes_total")}

    before = counts()
    tap.inject(node, frames)
    wait_for(lambda: sum(counts().values()) - sum(before.values()) >= len(frames))
    return {name: count - before[name] for name, count in counts().items() if count != before[name]}


def test_a_broker_can_neither_read_nor_replay_nor_alter_nor_move_a_frame(lab, tap):
    stored, frames, rng = exported(lab.site.folder), captured(tap), random.Random(1)
    assert [reading["data"]["note"] for reading in stored] == [MARKER] * 2 * COUNT
    wire = b"".join(frame for _, frame in tap.frames)
    assert not any(MARKER[at : at + 6].encode() in wire for at in range(len(MARKER) - 5))

    assert lab.metrics().total("asconlink_frames_total", outcome="replay") == 0
    assert outcomes_of(lab, tap, "van", rng.choices(frames, k=57)) == {"replay": 57}

    frame = frames[-1]
    altered = [frame[:at] + bytes([frame[at] ^ 0x40]) + frame[at + 1 :] for at in range(len(frame))]
    assert outcomes_of(lab, tap, "van", altered) == {"malformed": 1, "no_session": 4, "bad_tag": len(frame) - 5}

    assert outcomes_of(lab, tap, "roof", frames) == {"no_session": len(frames)}
    handle = captured(tap, "roof")[0][1:5]
    assert outcomes_of(lab, tap, "roof", [f[:1] + handle + f[5:] for f in frames]) == {"bad_tag": len(frames)}

    junk = [b"", b"\0", b"{}", frame + bytes(2048), b"\x14" * 100_000]
    assert outcomes_of(lab, tap, "van", junk) == {"malformed": 5}
    assert exported(lab.site.folder) == stored


def test_a_capture_replayed_after_a_restart_stores_nothing_and_marks_no_node_alive(lab, tap):
    everything = captured(tap, kinds=b"\x11\x14")
    lab.stop("gateway")
    lab.site.store_file.unlink()
    lab.start_gateway()
    lab.wait_until_healthy()
    hellos = sum(frame[0] == 0x11 for frame in everything)
    assert outcomes_of(lab, tap, "van", everything) == {"answered": hellos, "no_session": len(everything) - hellos}
    assert exported(lab.site.folder) == exported(lab.site.folder, "--kind=status") == []
    assert lab.metrics().total("asconlink_node_last_seen_timestamp_seconds") == 0


def test_the_wiretap_would_see_plaintext_under_the_suite_none(new_lab, tmp_path):
    lab = new_lab(experiment=True)
    enroll(lab.site, ["van"], "none")
    lab.start_broker()
    lab.start_gateway()
    lab.wait_until_healthy()
    (source := tmp_path / "notes.jsonl").write_text(f'{{"note": "{MARKER}"}}\n')
    with closing(Wiretap(lab)) as tap:
        assert lab.start_node("van", f"--source={source}", "--until-done").process.wait(60) == 0
        wait_for(lambda: any(MARKER.encode() in frame for frame in captured(tap)))
