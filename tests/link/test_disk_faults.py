"""Real processes whose disk fills up or rots. A limit on file size stands in for the full disk, and needs no root."""

import resource
import signal
import subprocess

import pytest

from asconlink_deploy.site.enrolment import enroll
from support import asconlink, exported, node_status, numbers, refusal, said, stored, wait_for
from support.world import numbered


@pytest.fixture
def lab(lab):
    enroll(lab.site, ["pi"])
    return lab


def start_node(lab):
    return lab.start_node("pi", "--source=jsonl:-", "--status-interval=0.2", stdin=subprocess.PIPE)


def send(node, span):
    node.process.stdin.write("".join(f'{{"n": {n}}}\n' for n in span))
    node.process.stdin.flush()


def limit_files(child, size):
    resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_gateway_acknowledges_nothing_turns_red_and_recovers(lab):
    node, gateway = start_node(lab), lab.children["gateway"]
    send(node, range(10))
    wait_for(lambda: stored(lab) == 10)
    limit_files(gateway, 1)
    send(node, range(10, 50))
    wait_for(lambda: lab.health() == (503, "the store cannot be written"))
    handshakes = lab.metrics().total("asconlink_handshakes_total")
    wait_for(lambda: lab.metrics().total("asconlink_handshakes_total") > handshakes)  # the node has missed its acks
    assert (stored(lab), lab.metrics().total("asconlink_store_failing")) == (10, 1)
    limit_files(gateway, resource.RLIM_INFINITY)
    wait_for(lambda: stored(lab) == 50 and lab.health() == (200, "ok"))
    assert numbers(exported(lab.site.folder)) == list(range(50))
    assert sum("cannot write to the store" in line for line in gateway.lines) == 1


def test_a_full_node_keeps_its_readings_in_memory_and_writes_them_when_there_is_room(lab):
    node = start_node(lab)
    wait_for(lambda: said(node, "linked"))
    lab.stop("gateway")
    limit_files(node, 1)
    send(node, range(20))
    wait_for(lambda: said(node, "readings wait in memory"))
    lab.start_gateway()
    lab.wait_until_healthy()
    wait_for(lambda: stored(lab) == 20 and node_status(lab.site.folder)["outbox_failing"])

    lab.stop("gateway")
    send(node, range(20, 40))
    wait_for(lambda: said(node, "waiting for the gateway"))
    limit_files(node, resource.RLIM_INFINITY)
    wait_for(lambda: said(node, "can be written again"))
    node.process.kill()
    lab.start_gateway()
    assert lab.start_node("pi", "--until-done").process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == list(range(40))


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 1), (signal.SIGKILL, -9)])
def test_readings_that_a_full_node_takes_to_its_grave_reach_status(lab, ending, status):
    lab.stop("gateway")
    node = start_node(lab)
    wait_for(lambda: said(node, "waiting for the gateway"))
    limit_files(node, 1)
    send(node, range(20))
    wait_for((lab.site.folder / "nodes/pi/outbox.lost-20").exists)
    node.process.send_signal(ending)
    assert node.process.wait(60) == status
    lab.start_gateway()
    node = lab.start_node("pi", "--until-done")
    assert (node.process.wait(60), "0 skipped, 20 lost" in str(node.failure())) == (1, True)
    for _ in range(2):  # it is told once, by whichever run meets the gateway
        node = lab.start_node("pi")
        wait_for(lambda node=node: said(node, "linked"))
        lab.stop("pi")
    assert node_status(lab.site.folder)["dropped_readings"] == 20


def test_a_corrupt_outbox_is_set_aside_and_counted_and_sampling_goes_on(lab):
    state = lab.site.folder / "nodes/pi"
    state.mkdir(parents=True)
    (state / "outbox.db").write_bytes(b"not a database" * 1000)
    node = start_node(lab)
    send(node, range(5))
    wait_for(lambda: stored(lab) == 5 and lab.metrics().total("asconlink_node_damaged_outboxes_total") == 1)
    assert said(node, "error: the outbox")
    assert (state / "outbox.db.damaged-1").read_bytes() == b"not a database" * 1000


def nearly_full(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["enroll", "pi", "new", "--replace"], "nobody was enrolled"),
        (["revoke", "pi"], "NOT revoked"),
        (["rotate", "pi"], "no rotation was started"),
        (["set-suite", "ascon-128a", "pi"], "no suite was changed"),
    ],
)
def test_a_key_command_on_a_full_disk_says_what_did_not_happen_and_changes_nothing(new_lab, arguments, words):
    def files():
        return {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}

    enroll(site := new_lab().site, ["pi"])
    before = files()
    assert words in refusal(arguments[0], site.folder, *arguments[1:], status=1, **nearly_full(2000))
    assert files() == before


def test_a_store_on_a_full_disk_can_be_read_and_a_failed_backup_tried_again(world, tmp_path):
    world.add_node().sample(numbered(0))
    world.run(1)
    world.close()
    assert len(asconlink("export", world.site.folder, **nearly_full(2000)).stdout.splitlines()) == 1
    assert "no copy of" in refusal("backup", world.site.folder, tmp_path / "copy", status=1, **nearly_full(40_000))
    asconlink("backup", world.site.folder, tmp_path / "copy")
    assert numbers(exported(tmp_path / "copy")) == [0]
