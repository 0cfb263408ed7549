"""Every quantity and extra, from a node's outbox into the store."""

from contextlib import closing
from dataclasses import replace

import pytest

from asconlink_common.extras import MAX_DIGITS, MAX_EXTRAS, MAX_NAME_BYTES, MAX_UNIT_BYTES, as_written, to_json
from asconlink_common.protocol import cbor, messages, pieces
from asconlink_common.protocol.capabilities import FIRST_GATEWAY, THIS_GATEWAY
from asconlink_common.protocol.limits import MAX_FRAME, MAX_PIECES
from asconlink_common.protocol.records import content_id, encode_content, encode_record
from asconlink_common.readings import FIELDS, Reading, check
from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.selection import Selection
from support.world import EPOCH, LATENCY, location, numbered, weather

pytestmark = pytest.mark.both_stores
ADDED = ("node", "id", "received", "clock")


def values(stored):
    return [{key: value for key, value in reading.items() if key not in ADDED} for reading in stored]


def row(number, columns=3, **known):
    extra = {f"VWC at depth {n}": as_written(f"0.{number:03}{n % 10}0") for n in range(columns)}
    return Reading("weather", known, "csv", EPOCH + 1000 * number, extra=extra, units=dict.fromkeys(extra, "m3/m3"))


def deliver(world, node, readings, seconds=3):
    for reading in readings:
        check(reading)
        node.sample(reading)
    world.run(seconds)


def test_every_known_quantity_arrives_with_today_s_keys_first(world):
    sent = [
        Reading(kind, {name: getattr(known, end) for name, known in FIELDS[kind].items()}, "csv", EPOCH + 1000 * n)
        for n, (kind, end) in enumerate((kind, end) for kind in ("weather", "location") for end in ("low", "high"))
    ]
    deliver(world, world.add_node(), sent)
    assert [list(flat.items()) for flat in values(world.readings())] == [list(r.as_json().items()) for r in sent]


def test_extras_keep_their_digits_and_units(world):
    extra = {"VWC": as_written("0.310"), "é \"'$1": as_written("-1.5E-07"), "n": 2**70, "pi": 3.141592653589793}
    deliver(world, world.add_node(), [Reading("weather", {}, "csv", extra=extra, units={"VWC": "m³/m³"})])
    (stored,) = world.readings()
    assert to_json(stored, ensure_ascii=False).endswith(
        '"extra": {"VWC": 0.310, "é \\"\'$1": -1.5E-07, "n": 1180591620717411303424, "pi": 3.141592653589793},'
        ' "units": {"VWC": "m³/m³"}}'
    )
    with closing(storage_of(world.site).reader()) as store:
        assert store.extra_names(Selection()) == list(extra)
        assert store.extra_names(Selection(kind="location")) == []


@pytest.mark.parametrize("columns", [10, 200])
def test_a_batch_spells_out_each_name_once(world, columns):
    node = world.add_node()
    world.run(1)
    world.published.clear()
    sent = [row(n, columns) for n in range(100)]
    deliver(world, node, sent)
    assert values(world.readings()) == [reading.as_json() for reading in sent]
    assert max(map(len, frames := world.sent(node.up))) <= MAX_FRAME
    assert sum(map(len, frames)) < 0.45 * sum(len(encode_content(reading)) for reading in sent)


def test_the_largest_reading_arrives_whole_from_the_card(world):
    names = [str(n).ljust(MAX_NAME_BYTES, "x") for n in range(MAX_EXTRAS)]
    number, unit = as_written("0.".ljust(MAX_DIGITS, "7")), "u" * MAX_UNIT_BYTES
    known = {name: quantity.high for name, quantity in FIELDS["weather"].items()}
    extras = {"extra": dict.fromkeys(names, number), "units": dict.fromkeys(names, unit)}
    largest, node = Reading("weather", known, "s" * 64, EPOCH, "d" * 64, **extras), world.add_node()
    world.cut()
    deliver(world, node, [largest])
    node.restart()
    world.heal()
    world.run(3)
    assert values(world.readings()) == [largest.as_json()]
    assert not node.core.outbox


def test_wide_rows_arrive_once_though_pieces_are_lost_copied_and_out_of_order(world):
    node, rng = world.add_node(), world.rng
    world.run(1)
    world.carry = lambda topic, frame: [(rng.uniform(0, 0.3), frame)] * rng.choices([0, 1, 2], [1, 8, 1])[0]
    deliver(world, node, sent := [row(n, 200) for n in range(20)], seconds=120)
    assert values(world.readings()) == [reading.as_json() for reading in sent]
    assert not node.core.outbox


def test_pieces_are_not_acknowledged_before_the_whole_is_stored(world):
    node = world.add_node()
    world.run(1)
    accepted, sizes = world.gateway.health().frames["accepted"], []
    world.carry = lambda topic, frame: sizes.append(len(frame)) or [(LATENCY, frame)] * (len(sizes) != 2)
    deliver(world, node, [row(0, 200)], seconds=0.5)
    assert world.gateway.health().frames["accepted"] - accepted == len(sizes) - 1 >= 2
    assert (world.readings(), len(node.core.outbox)) == ([], 1)
    world.run(3)
    assert values(world.readings()) == [row(0, 200).as_json()]


@pytest.mark.sqlite_only
def test_pieces_that_never_make_a_whole_take_bounded_room():
    waiting = pieces.Pieces()
    for sequence in range(0, 2 * (MAX_PIECES + 1), 2):
        assert waiting.add(sequence, [messages.PIECE, 0, 2, b"a"]) is None
    assert waiting.add(3, [messages.PIECE, 1, 2, b"b"]) == (3, b"ab")
    assert waiting.add(1, [messages.PIECE, 1, 2, b"b"]) is None


@pytest.mark.parametrize(
    "extras", [[], [0, 1], ["a"], ["a", 1, "a", 2], ["a", 1.5], ["a", "NaN"], ["a", True], [["a"], 1], {"a": 1}, None]
)
@pytest.mark.sqlite_only
def test_a_reading_with_unreadable_extras_is_quarantined_whole(world, extras):
    node = world.add_node()
    world.run(1)
    good = encode_record(2, EPOCH, "recorded", encode_content(row(0)))
    node.say(messages.pack([cbor.dumps([0, 1, EPOCH, 2, [0, 0, None, {}, extras]]), good], padded=True))
    world.run(1)
    assert values(world.readings()) == [row(0).as_json()]
    assert world.gateway.store.reader.quarantined() == {"pi": 1}


def test_an_older_gateway_gets_what_it_knows_and_the_rest_after_its_upgrade(world, monkeypatch, caplog):
    monkeypatch.setattr("asconlink_gateway.link.admission.THIS_GATEWAY", FIRST_GATEWAY)
    node = world.add_node()
    gusty = Reading("weather", {"temperature_c": 5, "wind_gust_m_s": 9}, "rtl_433")
    tracker = replace(location(), values={"lat": 47, "lon": 15, "battery_pct": 80})
    only_extras = [row(n) for n in range(1, 300)]
    for reading in (row(0, 200, rain_mm=0.2), *only_extras, gusty, tracker, weather(), numbered(1)):
        deliver(world, node, [reading], seconds=0.05)
    world.run(3)
    before = {reading["id"]: reading for reading in world.readings()}
    assert sorted(list(flat)[3:] for flat in values(before.values())) == [
        ["data"],
        ["lat", "lon"],
        ["rain_mm"],
        ["temperature_c"],
        ["temperature_c"],
    ]
    outbox = node.core.outbox
    assert (len(outbox), outbox.is_drained, outbox.is_settled_up_to(outbox.last_row_id)) == (302, True, False)
    assert sum("upgrade the gateway" in message for message in caplog.messages) == 1
    world.published.clear()
    world.run(5)
    assert len(world.sent(node.up)) <= 1  # a status

    monkeypatch.setattr("asconlink_gateway.link.admission.THIS_GATEWAY", THIS_GATEWAY)
    world.gateway.restart()
    world.run(5)
    after = {reading["id"]: reading for reading in world.readings()}
    assert (len(after), len(outbox), node.core.client.receipts.total.completed) == (304, 0, 3)
    gained = [after[key].keys() - reading.keys() for key, reading in before.items() if reading != after[key]]
    assert sorted(map(sorted, gained)) == [["battery_pct"], ["extra", "units"], ["wind_gust_m_s"]]


@pytest.mark.sqlite_only
def test_readings_that_are_kept_for_an_older_gateway_give_way_in_a_full_outbox(world, monkeypatch):
    monkeypatch.setattr("asconlink_gateway.link.admission.THIS_GATEWAY", FIRST_GATEWAY)
    node = world.add_node(outbox_readings=10)
    for n in range(30):
        deliver(world, node, [row(n, temperature_c=n)], seconds=1)
    assert (len(world.readings()), len(node.core.outbox), node.core.outbox.lost) == (30, 10, 20)


def test_a_look_at_the_present_decodes_only_the_latest_wide_rows_of_each_sensor(world):
    live, quiet = row(999, 30), replace(row(0, 30), sensor="quiet")
    deliver(world, world.add_node(), [live, quiet, *(row(n, 1) for n in range(30)), *(row(n, 30) for n in range(50))])
    seen = values(reading for _, reading in world.gateway.store.reader.lately())
    expected = [live, quiet, *(row(n, 1) for n in range(30)), *(row(n, 30) for n in range(30, 50))]
    assert seen == [reading.as_json() for reading in expected]


def as_the_first_release(world, node, readings):
    """Its record ids have nothing to do with the content."""
    records = [encode_record(1000 * n, r.time, "recorded", encode_content(r)) for n, r in enumerate(readings)]
    node.say(messages.pack(records, padded=True))
    world.run(1)


@pytest.mark.parametrize("older_first", [True, False])
def test_an_import_with_more_values_completes_the_older_one_and_doubles_nothing(world, older_first):
    rows = [row(0, rain_mm=1), row(0, rain_mm=1), row(0, 2, rain_mm=1), row(1, 0, rain_mm=2, temperature_c=3)]
    rows += [row(1, 0, rain_mm=2), row(2, 0, rain_mm=0, wind_gust_m_s=4)]
    older = [Reading("weather", {"rain_mm": r.values["rain_mm"]}, "csv", r.time) for r in rows]
    node = world.add_node()
    world.run(1)
    for is_older in (older_first, not older_first) * 2:
        node.restart()
        world.run(1)
        as_the_first_release(world, node, older) if is_older else deliver(world, node, rows)
        assert len(world.readings()) == len(rows)
    assert sorted(map(to_json, values(world.readings()))) == sorted(
        to_json(
            replace(r, values={name: float(r.values[name]) for name in FIELDS["weather"] if name in r.values}).as_json()
        )
        for r in rows
    )


def test_stations_that_an_older_import_did_not_tell_apart_gain_their_sensors(world):
    node = world.add_node()
    world.run(1)
    as_the_first_release(world, node, [row(0, 0, rain_mm=rain) for rain in (1, 1, 2)])
    node.restart()
    rows = [replace(row(0, 0, rain_mm=rain), sensor=name) for name, rain in (("c", 2), ("a", 1), ("b", 1), ("d", 3))]
    deliver(world, node, rows)
    assert [(r["sensor"], r["rain_mm"]) for r in world.readings()] == [("a", 1), ("b", 1), ("c", 2), ("d", 3)]
    assert node.core.client.receipts.total == (1, 0, 0, 3)


def test_a_completed_row_is_still_itself_when_its_digits_or_its_columns_are_moved(world):
    node = world.add_node()
    world.run(1)
    as_the_first_release(world, node, [row(0, 0, rain_mm=1)])
    for extra in ({"a": as_written("0.310"), "b": 5}, {"b": 5.0, "a": 0.31}):
        node.restart()
        deliver(world, node, [replace(row(0, 0, rain_mm=1), extra=extra)])
    assert [reading["extra"] for reading in world.readings()] == [{"a": 0.31, "b": 5}]


def test_an_older_node_s_backlog_and_the_same_file_read_anew_can_share_a_commit(world):
    node = world.add_node()
    world.run(1)
    node.say(messages.pack([encode_record(7, EPOCH, "recorded", encode_content(row(0, 0, rain_mm=1)))], padded=True))
    whole = row(0, rain_mm=1)
    node.say(messages.pack([encode_record(content_id(whole), EPOCH, "recorded", encode_content(whole))], padded=True))
    world.run(1)
    assert values(world.readings()) == [whole.as_json()]


def test_a_reading_arrives_though_another_has_completed_its_part(world):
    kept, other = row(0, 1, rain_mm=0), replace(row(0, 0, rain_mm=0), extra={"depth": 20})
    node, part = world.add_node(), encode_content(row(0, 0, rain_mm=0))
    world.run(1)
    node.say(messages.pack([encode_record(content_id(kept), EPOCH, "recorded", part)], padded=True))
    for reading in (other, kept, other, kept):
        node.restart()
        deliver(world, node, [reading])
    assert values(world.readings()) == [other.as_json(), kept.as_json()]


@pytest.mark.sqlite_only
def test_a_thousand_stations_of_one_time_are_each_matched(world):
    node, rows = world.add_node(), [row(0, 0, temperature_c=n / 10) for n in range(1000)]
    world.run(1)
    for n, reading in enumerate(rows):
        node.say(messages.pack([encode_record(n, EPOCH, "recorded", encode_content(reading))], padded=True))
    world.run(1)
    node.restart()
    deliver(world, node, named := [replace(reading, sensor=f"s{n}") for n, reading in enumerate(rows)])
    assert values(world.readings()) == [reading.as_json() for reading in named]


@pytest.mark.sqlite_only
def test_keys_are_not_spelled_out_for_a_reading_with_too_many(world):
    node = world.add_node()
    world.run(1)
    message = cbor.dumps([0, 1, EPOCH, 2, [0, 0, None, {}, ["n" * 100, 1, *[0, 1] * 900]]])
    node.say(messages.pack([message], padded=True))
    world.run(1)
    assert world.gateway.sql("SELECT length(plaintext) FROM quarantine") == [(len(message) + 2,)]


def test_rows_that_differ_only_in_their_further_values_stay_apart(world):
    node = world.add_node()
    for reading in (row(0, 0, rain_mm=1), row(0, 1, rain_mm=1), row(0, 2, rain_mm=1), row(0, 1), row(0, 2)):
        node.restart()
        deliver(world, node, [reading])
    assert len(world.readings()) == 5
