"""What only a site in PostgreSQL does. The tests marked `both_stores` cover the rest."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from types import SimpleNamespace
from unittest.mock import Mock

import psycopg
import pytest

from asconlink_common.address import free_loopback_address
from asconlink_common.errors import Failure
from asconlink_common.extras import as_written
from asconlink_deploy.lab.local import Metrics
from asconlink_deploy.site.enrolment import enroll
from asconlink_deploy.web import fetch
from asconlink_gateway.link.assignment import assignment_for
from asconlink_gateway.site import Site
from asconlink_gateway.store.errors import StoreError
from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.postgres import lease
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS
from support import asconlink, exported, refusal, wait_for
from support.world import location, numbered, weather

NAMES = [f"pi-{number}" for number in range(7)]


@pytest.fixture
def address(postgres):
    return postgres.new_database()


@pytest.fixture
def shared_lab(new_lab, address):
    lab = new_lab(postgres=address)
    enroll(lab.site, NAMES)
    return lab


@pytest.fixture
def new_gateway(shared_lab):
    with ExitStack() as gateways:

        def make():
            serving = gateways.enter_context(storage_of(shared_lab.site).serve(shared_lab.settings))
            (assignment := assignment_for("asconlink", serving)).follow(Mock(subscribed=True), ())
            return SimpleNamespace(
                assignment=assignment,
                store=serving.store.backend,
                keys=lambda: serving.keystore.keys(serving.lease.gateway),
            )

        yield make


def query(address, text):
    with psycopg.connect(address, autocommit=True) as connection:
        cursor = connection.execute(text)
        return cursor.fetchall() if cursor.description else None


def shares(*gateways):
    """Let each take a turn. At no moment may two hold one node."""
    for gateway in gateways:
        gateway.assignment.refresh()
        held = [name for each in gateways for name in each.keys()]  # noqa: SIM118
        assert len(held) == len(set(held))
    return sorted(len(gateway.keys()) for gateway in gateways)


def row(number):
    known = {"node": "pi-0", "id": number, "kind": "weather", "received": 1, "clock": "node", "source": "csv"}
    return tuple(known.get(column, ABSENT) for column in READING_COLUMNS)


def test_gateways_share_the_nodes_and_one_without_a_broker_lets_go(new_gateway, shared_lab):
    first = new_gateway()
    wait_for(lambda: shares(first) == [7])
    second, third = new_gateway(), new_gateway()
    wait_for(lambda: shares(first, second, third) == [1, 3, 3])
    enroll(shared_lab.site, ["new-1", "new-2"])
    wait_for(lambda: shares(first, second, third) == [3, 3, 3])
    first.assignment.follow(Mock(subscribed=False), ())
    wait_for(lambda: shares(first, second, third) == [0, 4, 5])


def test_a_settled_gateway_counts_no_nodes_and_still_follows_each_change(new_gateway, shared_lab, address, monkeypatch):
    clock = SimpleNamespace(monotonic=count().__next__)  # each look at it takes a second
    monkeypatch.setattr(lease, "time", clock)
    monkeypatch.setattr(lease, "_RECOUNT_INTERVAL", 1e9)

    def settled(*gateways):
        return [shares(*gateways) for _ in range(15)][-1]

    first = new_gateway()
    assert settled(first) == [7]
    with psycopg.connect(address) as other:
        other.execute("LOCK TABLE asconlink_keys.nodes, asconlink.leases")
        query(address, "UPDATE asconlink.gateways SET expires = now() + interval '3 seconds'")
        assert [first.assignment.refresh() for _ in range(3)] == [None] * 3
        assert query(address, "SELECT expires > now() + interval '3 seconds' FROM asconlink.gateways") == [(True,)]
    second = new_gateway()
    assert settled(first, second) == [3, 4]
    enroll(shared_lab.site, ["new-1"])
    assert settled(first, second) == [4, 4]
    second.assignment.follow(Mock(subscribed=False), ())
    assert settled(first, second) == [0, 8]
    query(address, "DELETE FROM asconlink.gateways")
    assert settled(first) == [8]


def test_a_gateway_whose_lease_was_taken_cannot_commit_and_forgets_its_nodes(new_gateway, address):
    gateway = new_gateway()
    wait_for(lambda: shares(gateway) == [7])
    query(address, "DELETE FROM asconlink.gateways")
    with pytest.raises(StoreError, match="lease has ended"), gateway.store.transaction():
        gateway.store.insert_readings([row(1)])
    assert wait_for(lambda: [keys] if (keys := gateway.assignment.refresh()) is not None else None) == [{}]


def test_a_reader_s_cursor_skips_nothing_when_commits_overtake_each_other(new_gateway, shared_lab):
    slow, quick = new_gateway(), new_gateway()
    shares(slow, quick)
    with ThreadPoolExecutor() as pool, closing(storage_of(shared_lab.site).reader()) as reader:
        with slow.store.transaction():
            slow.store.insert_readings([row(1)])
            with quick.store.transaction():
                quick.store.insert_readings([row(2)])
            arrivals = pool.submit(lambda: [place for place, _ in reader.arrivals(0)])
            time.sleep(0.5)
            with quick.store.transaction():  # the waiting reader holds up no gateway
                quick.store.insert_readings([row(3)])
        assert arrivals.result()[:2] == [1, 2]


def test_commits_are_durable_whatever_the_database_s_default(new_gateway, address):
    query(address, f"ALTER DATABASE {address.rpartition('/')[2]} SET synchronous_commit = off")
    assert new_gateway().store.database.query("SHOW synchronous_commit") == [("on",)]


def test_the_nodes_of_a_frozen_gateway_move_and_their_totals_go_on(shared_lab):
    lab, second = shared_lab, free_loopback_address()
    lab.start_broker()
    frozen = lab.start_gateway().process
    lab.start_node("pi-0", "--source=simulated-weather", "--interval=0.1", "--status-interval=0.5")
    lab.wait_until_healthy()
    wait_for(lambda: lab.metrics().total("asconlink_round_trip_seconds_count") > 10)
    before = lab.metrics().total("asconlink_round_trip_seconds_count")
    frozen.send_signal(signal.SIGSTOP)
    try:
        lab.start_gateway("--http", second, name="second")
        wait_for(lambda: any("serving 7 of 7" in line for line in list(lab.children["second"].lines)))
        assert wait_for(lambda: Metrics(fetch(second, "metrics")).total("asconlink_round_trip_seconds_count")) >= before
        wait_for(lambda: Metrics(fetch(second, "metrics")).total("asconlink_readings_total", outcome="stored"))
    finally:
        frozen.send_signal(signal.SIGCONT)
    wait_for(lambda: lab.metrics().total("asconlink_served_nodes") == 3)
    assert 'node="pi-0"' not in lab.metrics().text
    assert "2 gateways are running" in asconlink("status", lab.site.folder).stdout


@pytest.mark.system("PostgreSQL")
def test_bench_failover_loses_nothing():
    # Its exit status also judges the time, which is no matter for a test.
    small = ["--nodes=6", "--duration=2", "--json"]
    done = subprocess.run([sys.executable, "-P", "-m", "asconlink", "bench", "failover", *small], capture_output=True)
    results = json.loads(done.stdout or done.stderr)["results"]
    assert [results[key] for key in ("orphaned_nodes", "acknowledged_in_outage", "lost", "stored_twice")] == [
        3,
        0,
        0,
        0,
    ]
    assert results["readings"] > 500


def test_a_site_moves_over_whole_and_its_backup_is_files_again(world, address, tmp_path):
    def everything(folder):
        nodes = json.loads(asconlink("status", folder, "--json").stdout)["nodes"]
        facts = [
            (n["node"], n["suite"], n["last_seen"], n["rotation_pending"], n["quarantined_readings"]) for n in nodes
        ]
        with closing(storage_of(Site.existing(folder)).reader()) as store:
            tables = ("link_spans", "node_spans", "rejections")
            history = [sorted(store.backend.database.query(f"SELECT * FROM {table}")) for table in tables]
        assert all(history)
        return facts, history, exported(folder), exported(folder, "--kind=status")

    node, site = world.add_node(suite="ascon-128a"), world.site
    enroll(site, ["waiting", "stolen"])
    asconlink("rotate", site.folder, "waiting")
    asconlink("revoke", site.folder, "stolen")
    farm = replace(weather(), extra={"VWC": as_written("0.310")}, units={"VWC": "m³/m³"})
    for reading in (farm, location(lat=-33.8688197), *map(numbered, ["\0", "é\\", *range(2500)])):
        node.sample(reading)
    world.run(5)
    node.say(b"not even CBOR")
    node.restart()
    world.inject(node.up, b"junk")
    world.run(3)
    world.gateway.kill()
    with site.settings_file.open("a") as file:
        file.write("# mine\n")
    before, of_a_running_dashboard = everything(site.folder), storage_of(site)

    said = asconlink("move", site.folder, env={"ASCONLINK_POSTGRES": address}).stderr
    assert "moved 3 nodes and 2504 readings" in said
    assert (site.store_file.exists(), "# mine" in site.settings_file.read_text()) == (False, True)
    assert everything(site.folder) == before
    with pytest.raises(Failure, match="has moved to PostgreSQL"):
        of_a_running_dashboard.reader()
    assert "in PostgreSQL already" in refusal("move", site.folder, "--postgres", address)
    asconlink("backup", site.folder, tmp_path / "backup")
    assert "postgres" not in (tmp_path / "backup/gateway.toml").read_text().lower()
    assert everything(tmp_path / "backup") == before
    assert "already holds a site" in refusal("move", tmp_path / "backup", "--postgres", address)

    world.gateway.start()
    node.sample(numbered("after"))
    world.run(10)
    assert world.readings()[-1]["data"] == {"n": "after"}


def test_a_damaged_store_is_named_and_not_moved(world, address):
    node, site = world.add_node(), world.site
    for number in range(300):
        node.sample(numbered(number))
    world.run(5)
    world.gateway.store.backend.empty_the_log()
    world.gateway.kill()
    with closing(sqlite3.connect(site.store_file)) as database:
        ((page,),) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'readings'")
    with site.store_file.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    said = refusal("move", site.folder, "--postgres", address, status=1)
    assert "store.db" in said
    assert "login" not in said
    assert site.store_file.exists()


def test_a_running_site_is_not_moved(lab, address):
    assert "stop it first" in refusal("move", lab.site.folder, "--postgres", address, status=1)


def test_a_newer_format_and_a_size_limit_are_refused(shared_lab, address):
    folder = shared_lab.site.folder
    assert "use retention_age" in refusal("gateway", folder, env={"ASCONLINK_RETENTION_SIZE": "1GB"})
    query(address, "UPDATE asconlink.format SET version = 99")
    assert "upgrade asconlink" in refusal("export", folder)


@pytest.mark.parametrize(
    ("login", "status", "words"),
    [
        ("asconlink:hunter2", 1, "password authentication failed"),
        ("asconlink:x@hunter2", 2, "cannot be read"),
        ("asconlink:hunter2/x", 2, "cannot be read"),
        ("asconlink:hunter2%", 2, "cannot be read"),
    ],
)
def test_a_wrong_address_makes_no_site_and_shows_no_password(address, tmp_path, login, status, words):
    wrong = f"postgresql://{login}@{address.partition('@')[2]}"
    line = refusal("init", tmp_path / "site", "--postgres", wrong, status=status)
    assert (words in line, "hunter2" in line) == (True, False)
    assert not list(tmp_path.glob("site/*"))


def test_a_stray_variable_leads_no_site_into_a_database(new_lab, address):
    folder = new_lab().site.folder
    asconlink("enroll", folder, "pi", env={"ASCONLINK_POSTGRES": address})
    assert query(address, "SELECT to_regclass('asconlink.format')") == [(None,)]


def test_a_role_with_the_readings_alone_can_export_and_sees_no_secret(shared_lab, address, tmp_path):
    role = "CREATE ROLE reader LOGIN PASSWORD 'sesame'; GRANT USAGE ON SCHEMA asconlink TO reader;"
    query(address, role + "GRANT SELECT ON ALL TABLES IN SCHEMA asconlink TO reader")
    (tmp_path / "gateway.toml").write_text(f'postgres = "postgresql://reader:sesame@{address.partition("@")[2]}"')
    assert exported(tmp_path) == []
    assert "permission denied" in refusal("status", tmp_path, status=1)
