"""The setting `sd_card`, under which the store has small pages, and writes less."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS
from asconlink_gateway.store.writer import Changes, Store, Unsaved
from support.world import numbered


@pytest.fixture
def site(world):
    node = world.add_node()
    for number in range(300):
        node.sample(numbered(number))
    world.run(70, tick=1)
    world.close()
    return world.site


def serving(site, *, sd_card):
    return storage_of(site).serve(replace(site.settings(), sd_card=sd_card))


def form(store):
    """The page size, the journal, and whether commits are flushed, the file can shrink and erased rows are wiped."""
    names = "page_size", "journal_mode", "synchronous", "auto_vacuum", "secure_delete"
    return [store.backend.database.query(f"PRAGMA {name}")[0][0] for name in names]


def contents(site):
    with closing(sqlite3.connect(site.store_file)) as database:
        return sorted(database.iterdump())


def one_from_each(number):
    known = {"id": number, "kind": "weather", "received": 1, "clock": "node", "source": "csv"}
    rows = [tuple((known | {"node": f"pi-{n}"}).get(column, ABSENT) for column in READING_COLUMNS) for n in range(30)]
    return Changes(1, rows)


def test_the_store_is_rewritten_whole_when_the_setting_changes_and_only_then(site, caplog):
    caplog.set_level("INFO")
    before = contents(site)
    for sd_card, page_size, rewritten in (False, 4096, 0), (True, 512, 1), (True, 512, 1), (False, 4096, 2):
        with serving(site, sd_card=sd_card) as served:
            assert form(served.store) == [page_size, "wal", 2, 2, 1]
        assert caplog.text.count("rewriting the store /") == rewritten
        assert contents(site) == before
        storage_of(site).check()


def test_a_commit_of_many_nodes_writes_a_quarter_as_much(site):
    def written(store, first):
        store.backend.database.query("PRAGMA wal_checkpoint(TRUNCATE)")
        for number in range(first, first + 10):
            store.commit(one_from_each(number))
        return site.store_file.with_name("store.db-wal").stat().st_size

    with serving(site, sd_card=False) as served:
        served.store.commit(Changes(1, [row for number in range(300) for row in one_from_each(number).rows]))
        usual = written(served.store, 300)
    with serving(site, sd_card=True) as served:
        assert written(served.store, 310) < usual / 4


def test_a_store_that_another_program_has_open_is_served_as_it_is(site, caplog):
    with closing(storage_of(site).reader()) as reader, serving(site, sd_card=True) as served:
        assert form(served.store)[:2] == [4096, "wal"]
        served.store.commit(one_from_each(0))
        assert reader.count() == 330
    assert "cannot rewrite the store, so its pages stay as they are: database is locked" in caplog.text


def test_a_damaged_store_is_not_rewritten(site, caplog):
    with closing(sqlite3.connect(site.store_file)) as database:
        ((page,),) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'statuses_in_time'")
    with site.store_file.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with serving(site, sd_card=True) as served:
        assert form(served.store)[:2] == [4096, "wal"]
    assert "stay as they are: a table or an index is broken" in caplog.text


def test_every_reading_is_flushed_and_so_is_the_test_of_a_failed_disk_but_no_heartbeat(site, monkeypatch):
    with serving(site, sd_card=True) as served:
        store, levels = served.store, []
        for name in ("insert_readings", "save_heartbeat"):
            real = getattr(store.backend, name)
            monkeypatch.setattr(
                store.backend, name, lambda *given, real=real: (levels.append(form(store)[2]), real(*given))[1]
            )
        for number, padding in enumerate((0, 1000, 0)):
            store.save(Unsaved({}, {}, {}), 1, heartbeat=1, padding=padding)
            store.commit(one_from_each(number))
    normal, full = 1, 2
    assert levels == [normal, full, full, full, normal, full]


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("sparing", "others", "later_ms", "is_saved"),
    [
        (False, 0, 1, True),
        (True, 0, 12_000, False),
        (True, 0, 12_001, True),
        (True, 0, -1, True),
        (False, 500, 1, False),
    ],
)
def test_last_seen_is_coarse_only_on_a_card_or_in_a_large_fleet(world, sparing, others, later_ms, is_saved):
    world.add_node().kill()
    world.run(3)
    store = Store(world.gateway.store.backend, sparing=sparing)
    world.gateway.sql("UPDATE nodes SET last_seen = NULL")
    for utc in world.utc(), world.utc() + later_ms:
        store.save(Unsaved({}, dict.fromkeys(["pi", *map(str, range(others))], utc), {}), utc, utc)
    assert store.reader.health()["pi"].last_seen == world.utc() + later_ms * is_saved


@pytest.mark.parametrize(
    ("settings", "megabytes"), [({}, 16), ({"sd_card": True}, 4), ({"retention_size": 10**9}, 4)], ids=str
)
def test_the_log_is_short_on_a_card_and_under_a_size_limit(world, settings, megabytes):
    world.close()
    with storage_of(world.site).serve(replace(world.site.settings(), **settings)) as served:
        ((pages,),) = served.store.backend.database.query("PRAGMA wal_autocheckpoint")
        assert pages * form(served.store)[0] == megabytes << 20


@pytest.mark.parametrize(("later_ms", "is_saved"), [(12_000, False), (12_001, True), (-1, True)])
def test_a_coarse_last_seen_is_not_looked_up_soon_after_a_status(world, later_ms, is_saved):
    world.add_node()
    world.run(3)
    fleet, reported = world.gateway.server.fleet, world.gateway.health().span.until
    world.gateway.sql("UPDATE nodes SET last_seen = NULL")
    fleet.heard("pi", 1, reported + later_ms)
    store = Store(world.gateway.store.backend, sparing=True)
    store.save(fleet.unsaved(), world.utc(), world.utc())
    assert store.reader.health()["pi"].last_seen == (reported + later_ms if is_saved else None)


def test_the_rows_of_many_nodes_lie_in_the_order_of_their_statuses(world):
    nodes = [world.add_node(name) for name in "abcdefgh"]
    world.run(2)
    world.nodes.reverse()
    for node in nodes:
        node.core.reporter.due = 0
    world.run(1)
    reported = world.gateway.sql("SELECT node FROM statuses ORDER BY place")[-len(nodes) :]
    assert reported != sorted(reported)
    assert world.gateway.sql("SELECT node FROM nodes WHERE node != '' ORDER BY rowid") == reported
