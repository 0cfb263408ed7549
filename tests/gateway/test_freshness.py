"""What passes for the present, with a clock that the test holds."""

import sqlite3
from contextlib import closing

from asconlink_common.times import format_instant
from asconlink_gateway.forwarding.home_assistant import HomeAssistant
from asconlink_gateway.forwarding.settings import ForwardSettings
from asconlink_gateway.storage import storage_of
from asconlink_gateway.weather_metrics import WeatherGauges
from support.world import EPOCH, weather

MINUTE = 60_000


def live(temperature, at):
    times = {"time": format_instant(at), "received": format_instant(at), "clock": "gateway"}
    return {"node": "pi", "kind": "weather", "source": "bme280", "temperature_c": temperature, **times}


def states(messages):
    return [message.payload for message in messages if "/state/" in message.topic]


def test_a_state_that_was_sent_late_is_taken_back_when_it_expires():
    home = HomeAssistant(ForwardSettings())
    assert states(home.messages(live(5, EPOCH), EPOCH)) == ["5"]
    assert states(home.present(EPOCH + 50 * MINUTE)) == ["5"]
    assert [states(home.follow_ups(EPOCH + minutes * MINUTE)) for minutes in (51, 59, 61, 62)] == [
        ["5"],
        [],
        ["None"],
        [],
    ]
    assert states(home.present(EPOCH + 63 * MINUTE)) == []


def test_a_clock_that_is_set_back_blocks_no_state():
    home, wrong = HomeAssistant(ForwardSettings()), EPOCH + 10**10
    assert states(home.messages(live(5, wrong), wrong)) == ["5"]
    assert states(home.present(EPOCH)) == []
    assert states(home.messages(live(6, EPOCH), EPOCH)) == ["6"]


def test_a_gauge_counts_a_future_time_as_its_arrival(world):
    def store(temperature, ahead):
        node.sample(weather(temperature))
        world.run(3)
        with closing(sqlite3.connect(world.site.store_file)) as database, database:
            database.execute("UPDATE readings SET time = time + ? WHERE temperature_c = ?", [ahead, temperature])

    def shown(later=0):
        text = b"".join(gauges.text(["pi"], world.utc() + later)).decode()
        return [float(line.split()[1]) for line in text.splitlines() if not line.startswith("#")]

    node, gauges = world.add_node(), WeatherGauges(storage_of(world.site))
    store(1, ahead=60 * MINUTE)
    assert (shown(), shown(later=61 * MINUTE)) == ([1], [])
    store(2, ahead=0)
    assert shown() == [2]
