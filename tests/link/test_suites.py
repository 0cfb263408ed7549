"""A mixed fleet."""

import pytest

from asconlink_common.ciphers import SUITES, UNPROTECTED_SUITE
from asconlink_deploy.enrolment import set_suite
from support import asconlink, exported, numbered_file, numbers
from support.world import numbered


def test_one_gateway_serves_a_node_of_every_suite(world):
    fleet = {suite: world.add_node(suite, suite) for suite in SUITES if suite != UNPROTECTED_SUITE}
    assert fleet.keys() >= {"ascon-128", "ascon-128a", "ascon-80pq", "ascon-aead128", "chacha20-poly1305"}
    for n in range(10):
        for node in fleet.values():
            node.sample(numbered(n))
        world.run(0.5)
    world.run(5)
    readings = world.readings()
    for suite, node in fleet.items():
        assert node.core.client.session.suite == suite
        assert len(node.core.outbox) == 0
        assert numbers(reading for reading in readings if reading["node"] == suite) == list(range(10))


def test_a_node_changes_between_suites_with_different_tags(world):
    node = world.add_node("pi")
    suites = ["drygascon256-k88", "isap-a-128a", "drygascon256-k32", "ascon-128"]
    for n, suite in enumerate(suites):
        node.sample(numbered(n))
        set_suite(world.site, suite, ["pi"])
        world.run(10)
        assert node.core.client.session.suite == suite
    assert numbers(world.readings()) == list(range(len(suites)))


@pytest.mark.parametrize("suite", ["ascon-128", "drygascon256-k48"])
def test_only_a_node_that_uses_an_alternative_loads_them(suite, lab, tmp_path):
    enrolled = asconlink("enroll", lab.site.folder, "pi", "--suite", suite)
    source = numbered_file(tmp_path / "numbers.jsonl", 5)
    node = "node", lab.site.bundle_file("pi"), "--state", tmp_path / "state", "--source", source, "--until-done"
    imports = asconlink(*node, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert numbers(exported(lab.site.folder)) == list(range(5))
    assert "ciphers._libascon" in imports
    assert ("alternatives" in imports) == ("meant for experiments" in enrolled.stderr) == (suite != "ascon-128")
