"""Real processes through a real Mosquitto: started in any order, stopped and killed."""

import json
import subprocess

import pytest

from asconlink_deploy.site.enrolment import enroll
from support import exported, numbered_file, numbers, refusal, said, stored, wait_for


def duplicates(lab):
    return lab.metrics().total("asconlink_readings_total", outcome="duplicate")


@pytest.fixture
def lab(lab):
    enroll(lab.site, ["pi"])
    return lab


@pytest.mark.parametrize("victim", ["pi", "broker", "gateway"])
def test_after_sigkill_in_the_middle_of_a_file_every_reading_is_stored_once(lab, tmp_path, victim):
    count = 4000
    options = [f"--source={numbered_file(tmp_path / 'log.jsonl', count)}", "--interval=0.002", "--until-done"]
    restart = {"pi": lambda: lab.start_node("pi", *options), "broker": lab.start_broker, "gateway": lab.start_gateway}
    restart["pi"]()
    wait_for(lambda: stored(lab) >= 700)
    lab.kill(victim)
    assert len(exported(lab.site.folder)) < count
    restart[victim]()
    assert lab.children["pi"].process.wait(120) == 0
    assert numbers(exported(lab.site.folder)) == list(range(count))


def test_a_node_killed_while_offline_resumes_its_file_without_a_gap(lab, tmp_path):
    lab.stop("gateway")
    (config := tmp_path / "node.toml").write_text("outbox_readings = 2000")
    options = [f"--source={numbered_file(tmp_path / 'log.jsonl', 5000)}", f"--config={config}", "--until-done"]
    node = lab.start_node("pi", *options)
    wait_for(lambda: said(node, "waiting for the gateway"))
    node.process.kill()
    lab.start_gateway()
    node = lab.start_node("pi", *options)
    assert node.process.wait(120) == 0
    assert said(node, "resuming after")
    assert numbers(exported(lab.site.folder)) == list(range(5000))


def test_node_and_gateway_wait_for_their_broker_and_say_so(new_lab, tmp_path):
    lab = new_lab("early")
    enroll(lab.site, ["pi"])
    gateway = lab.start_gateway()
    node = lab.start_node("pi", f"--source={numbered_file(tmp_path / 'log.jsonl', 10)}", "--until-done")
    waiting = f"waiting for the broker at {lab.settings.broker}: Connection refused"
    wait_for(lambda: said(node, waiting) and said(gateway, waiting))
    assert lab.health()[0] == 503
    lab.start_broker()
    assert node.process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == list(range(10))


def test_a_file_sent_again_stores_nothing_twice_and_one_that_grew_only_its_new_rows(lab, tmp_path):
    for count in (100, 100, 150):
        source = numbered_file(tmp_path / "log.jsonl", count)
        assert lab.start_node("pi", f"--source={source}", "--until-done").process.wait(60) == 0
        assert numbers(exported(lab.site.folder)) == list(range(count))
    assert 4 <= duplicates(lab) <= 20  # only the witnesses of the second and the third run


def test_a_restarted_agent_skips_what_it_has_sent_unless_the_file_has_changed(lab, tmp_path):
    source = tmp_path / "log.jsonl"
    for content, total, words in [("1", 1, "linked"), ("12", 2, "resuming after 1 "), ("345", 5, "file has changed")]:
        source.write_text("".join(f'{{"n": {n}}}\n' for n in content))
        node = lab.start_node("pi", f"--source={source}")
        wait_for(lambda node=node, total=total, words=words: stored(lab) == total and said(node, words))
        lab.stop("pi")
        assert node.process.returncode == 0


def test_equal_lines_from_a_pipe_are_each_a_reading_with_the_gateway_s_time(lab):
    for _ in range(2):
        node = lab.start_node("pi", "--source=jsonl:-", "--until-done", stdin=subprocess.PIPE)
        node.process.stdin.write('{"kind": "weather", "temperature_c": 0}\n' * 3)
        node.process.stdin.close()
        assert node.process.wait(60) == 0
    assert [(r["temperature_c"], r["clock"]) for r in exported(lab.site.folder)] == [(0, "gateway")] * 6


def test_a_clean_stop_while_offline_loses_nothing(lab):
    lab.stop("broker")
    node = lab.start_node("pi", "--source=jsonl:-", stdin=subprocess.PIPE)
    node.process.stdin.write("".join(json.dumps({"n": n}) + "\n" for n in range(50)) + "junk\n")
    node.process.stdin.flush()
    wait_for(lambda: said(node, "51"))
    lab.stop("pi")
    node.process.stdin.close()
    assert node.process.returncode == 0
    lab.start_broker()
    assert lab.start_node("pi", "--until-done").process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == list(range(50))


def test_until_done_fails_if_it_is_stopped_early(lab):
    node = lab.start_node("pi", "--source=simulated-weather", "--until-done")
    wait_for(lambda: stored(lab))
    lab.stop("pi")
    assert node.process.returncode == 1
    assert "stopped before the end" in str(node.failure())


def test_a_second_agent_or_gateway_on_the_same_folder_refuses(lab):
    node = lab.start_node("pi", "--source=simulated-weather")
    wait_for(lambda: said(node, "linked"))
    arguments = ["node", lab.site.bundle_file("pi"), "--state", lab.site.folder / "nodes/pi"]
    assert "already running in" in refusal(*arguments, status=1)
    assert "another gateway is already running" in refusal("gateway", lab.site.folder, "--http", lab.http, status=1)


def test_a_refused_login_and_a_port_in_use_are_one_line_each(lab, new_lab, tmp_path):
    other = new_lab("other").site
    enroll(other, ["pi"])
    at_our_broker = ["--broker", lab.settings.broker]
    arguments = ["node", other.bundle_file("pi"), "--state", tmp_path / "state", "--source=simulated-weather"]
    assert "refused the login 'pi'" in refusal(*arguments, *at_our_broker, status=1)
    assert "already in use" in refusal("gateway", other.folder, "--http", lab.http, *at_our_broker, status=1)
    lab.stop("gateway")
    assert "refused the login 'gateway'" in refusal(
        "gateway", other.folder, "--http", lab.http, *at_our_broker, status=1
    )


def test_a_clean_stop_takes_each_line_of_a_pipe_or_leaves_it_there(lab, tmp_path):
    lab.stop("gateway")
    (config := tmp_path / "node.toml").write_text("outbox_readings = 100")
    with subprocess.Popen(["cat", numbered_file(tmp_path / "log.jsonl", 30_000)], stdout=subprocess.PIPE) as producer:
        node = lab.start_node("pi", "--source=jsonl:-", f"--config={config}", stdin=producer.stdout)
        wait_for(lambda: said(node, "waiting for the gateway"))
        lab.stop("pi")
        left = [json.loads(line)["n"] for line in producer.stdout]
    lab.start_gateway()
    assert lab.start_node("pi", "--until-done").process.wait(60) == 0
    assert left
    assert numbers(exported(lab.site.folder)) + left == list(range(30_000))


def test_two_sources_on_one_table_need_names_and_then_both_arrive(lab, tmp_path):
    (table := tmp_path / "two.csv").write_text("temp1,temp2\n20,5\n21,6\n")
    sources = [f"--source={table},temperature=temp{n}" for n in (1, 2)]
    assert "give each a name=" in refusal("node", lab.site.bundle_file("pi"), "--state", tmp_path / "state", *sources)
    assert lab.start_node("pi", f"{sources[0]},name=in", f"{sources[1]},name=out", "--until-done").process.wait(60) == 0
    found = sorted((reading["source"], reading["temperature_c"]) for reading in exported(lab.site.folder))
    assert found == [("in", 20), ("in", 21), ("out", 5), ("out", 6)]


def test_the_interval_setting_holds_no_line_of_a_pipe_back(lab, tmp_path):
    (config := tmp_path / "node.toml").write_text('interval = "1h"')
    with numbered_file(tmp_path / "log.jsonl", 3).open() as lines:
        node = lab.start_node("pi", "--source=jsonl:-", f"--config={config}", stdin=lines)
    wait_for(lambda: stored(lab) == 3 and said(node, "the source jsonl has ended"))


def test_a_gateway_acknowledges_nothing_into_a_deleted_store(lab, tmp_path):
    node = lab.start_node("pi", "--source=jsonl:-", "--until-done", stdin=subprocess.PIPE)
    wait_for(lambda: said(node, "linked"))
    for path in lab.site.folder.glob("store.db*"):
        path.unlink()
    node.process.stdin.write('{"n": 0}\n')
    node.process.stdin.close()
    assert lab.children["gateway"].process.wait(60) == 1
    assert "store.db was removed or replaced" in str(lab.children["gateway"].failure())
    lab.start_gateway()
    assert node.process.wait(60) == 0
    assert numbers(exported(lab.site.folder)) == [0]
