"""Forwarding to a second, real Mosquitto."""

import json
import re
import shutil
from contextlib import closing

import pytest

from asconlink_common.address import Address
from asconlink_common.mqtt import new_client, subscribe_on_connect
from asconlink_common.readings import Reading
from asconlink_gateway.forwarding.cursor import Cursor
from asconlink_gateway.storage import storage_of
from support import numbers, refusal, said, wait_for
from support.world import location, numbered, weather


class Home:
    """The trusted broker, with a subscriber whose session outlasts an outage."""

    def __init__(self, lab, site):
        self.lab, self.site, self.messages = lab, site, []
        (lab.site.broker_folder / "acl").write_text("user gateway\ntopic readwrite #\n")
        config = lab.site.broker_folder / "mosquitto.conf"
        config.write_text(config.read_text().replace("retain_available false", ""))
        (lab.site.folder / "password").write_text(lab.settings.password)
        self.client = None
        self.start()

    def start(self):
        broker = self.lab.start_broker()
        wait_for(lambda: said(broker, " running"))
        self.listen()

    def listen(self):
        self.close()
        self.client, granted = new_client(self.lab.site.login(self.lab.settings)), []
        subscribe_on_connect(self.client, ["#"], qos=1)
        self.client.on_subscribe = lambda *_: granted.append(True)
        self.client.on_message = lambda _client, _data, m: self.messages.append((m.topic, m.payload.decode()))
        self.client.connect(*self.lab.settings.broker)
        self.client.loop_start()
        wait_for(lambda: granted)

    def close(self):
        if self.client:
            self.client.disconnect()
            self.client.loop_stop()

    def forward(self, *options):
        login = "--username=gateway", "--password-file", self.lab.site.folder / "password"
        arguments = "forward", self.site.folder, "--to", self.lab.settings.broker, *login, *options
        return self.lab._start("forward", "asconlink", *arguments)

    def on(self, pattern):
        return [json.loads(text) for topic, text in list(self.messages) if re.fullmatch(pattern, topic) and text]


@pytest.fixture
def home(world, new_lab, monkeypatch, mosquitto):
    monkeypatch.setattr("support.world.EPOCH", 1_700_000_000_000)  # the forwarder's clock is the real one
    with closing(Home(new_lab("home"), world.site)) as home:
        yield home


def send(world, node, *readings):
    for reading in readings:
        node.sample(reading)
    world.run(3)


@pytest.mark.both_stores
def test_an_outage_and_a_restart_lose_nothing(world, home):
    def arrived(count):
        return wait_for(lambda: set(numbers(home.on("asconlink-readings/pi/custom"))) == set(range(count)))

    node = world.add_node()
    send(world, node, *map(numbered, range(1200)))
    forwarder = home.forward()
    arrived(1200)
    assert home.on("asconlink-readings/pi/custom")[:1200] == world.readings()

    home.lab.kill("broker")
    send(world, node, *map(numbered, range(1200, 1300)))
    assert len(node.core.outbox) == 0
    wait_for(lambda: said(forwarder, "nothing is lost"))
    home.lab.stop("forward")
    home.start()
    home.forward()
    arrived(1300)
    assert len(home.on("asconlink-readings/pi/custom")) <= 1300 + 500


def test_what_the_broker_s_acl_denies_is_not_taken_for_delivered(world, home):
    acl = home.lab.site.broker_folder / "acl"
    acl.write_text((allowed := acl.read_text()) + "topic deny asconlink-readings/pi/custom\n")
    home.start()
    send(world, world.add_node(), numbered(7))
    forwarder = home.forward()
    assert forwarder.process.wait(60) == 1
    wait_for(lambda: said(forwarder, "denied publishing on asconlink-readings/pi/custom"))
    acl.write_text(allowed)
    home.start()
    home.forward()
    assert numbers(wait_for(lambda: home.on("asconlink-readings/pi/custom"))) == [7]
    assert "refused the login" in refusal("forward", world.site.folder, "--to", home.lab.settings.broker, status=1)


def test_locations_go_only_for_the_nodes_that_are_named(world, home):
    fix = Reading(
        "location", {"lat": 48.1, "lon": 11.5, "speed_m_s": 10, "altitude_m": 519.6}, "gpx", 1_600_000_000_500
    )
    send(world, world.add_node("van"), location(lat=47.25), fix)
    send(world, world.add_node("child"), location(lat=12.345), weather())
    home.forward("--locations=van", "--owntracks=fleet", "--home-assistant")
    wait_for(lambda: home.on("asconlink-readings/child/weather"))
    assert not any("12.345" in text for _, text in home.messages)
    assert home.on("owntracks/fleet/van")[1:] == [
        {
            "_type": "location",
            "lat": 48.1,
            "lon": 11.5,
            "tst": 1_600_000_000,
            "acc": 50,
            "alt": 520,
            "vel": 36,
            "tid": "an",
        }
    ]
    (tracker,) = home.on("homeassistant/device_tracker/.*/config")
    assert "state_topic" not in tracker
    assert home.on(tracker["json_attributes_topic"])[-1] == {"latitude": 47.25, "longitude": 15}

    home.messages.clear()
    home.forward()
    wait_for(lambda: home.messages.count((tracker["json_attributes_topic"], "")))


def test_home_assistant_finds_sensors_their_newest_values_and_availability(world, home):
    node = world.add_node()
    values = {"temperature_c": 21.5, "wind_direction_deg": 90}
    send(world, node, Reading("weather", values, "rtl_433", sensor="Acurite-5n1/42.A"))
    send(world, node, Reading("weather", {"temperature_c": -5}, "rtl_433", 1_600_000_000_000, "Acurite-5n1/42.A"))
    home.forward("--home-assistant")
    wait_for(lambda: len(home.on("asconlink-readings/pi/weather")) == 2)
    home.lab.stop("forward")
    wait_for(lambda: ("asconlink-readings/gateway/status", "offline") in home.messages)
    home.messages.clear()
    home.listen()  # as Home Assistant does when it starts
    wait_for(lambda: len(home.messages) == 6)

    configs = {c["device_class"]: c for c in home.on(r"homeassistant/sensor/[\w-]+/[\w-]+/config")}
    assert {
        name: (c["unit_of_measurement"], c["state_class"], home.on(c["state_topic"])) for name, c in configs.items()
    } == {
        "temperature": ("°C", "measurement", [21.5]),
        "wind_direction": ("°", "measurement_angle", [90]),
    }
    assert len({config["unique_id"] for config in configs.values()}) == 2
    assert [dict(home.messages)[each["topic"]] for each in configs["temperature"]["availability"]] == ["offline"] * 2


def test_a_restored_store_is_followed_from_where_it_differs(world, tmp_path):
    node, storage = world.add_node(), storage_of(world.site)
    send(world, node, *map(numbered, range(3)))
    storage.copy_store(tmp_path / "backup.db")
    send(world, node, *map(numbered, range(3, 6)))
    cursor = Cursor(6, world.utc())
    world.gateway.kill()
    shutil.copy(tmp_path / "backup.db", world.site.store_file)
    world.gateway.start()
    world.run(8)
    send(world, node, *map(numbered, range(6, 12)))
    with closing(storage.reader()) as store:
        assert numbers(reading for _, reading in store.arrivals(cursor.place_in(store))) == list(range(6, 12))


@pytest.mark.system("Mosquitto")
def test_mistakes_are_named_and_the_link_s_own_broker_needs_a_setting(lab, new_lab):
    folder, broker = lab.site.folder, lab.settings.broker
    assert "add --to" in refusal("forward", folder)
    assert "add --locations" in refusal("forward", folder, "--to", new_lab("other").settings.broker, "--owntracks=me")
    for host in ("127.0.0.1", "localhost"):
        assert "not trusted" in refusal("forward", folder, "--to", Address(host, broker.port))
    lab.site.forward_file.write_text(f'to = "{broker}"\nplaintext_to_untrusted_broker = true\n')
    forwarder = lab._start("forward", "asconlink", "forward", folder)
    wait_for(lambda: said(forwarder, "Retain not supported"))
