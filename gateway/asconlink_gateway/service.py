"""The gateway's loop, which joins the intake to the real broker, disk and clock."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from random import SystemRandom

from asconlink_common.address import listen_on
from asconlink_common.clock import Clock
from asconlink_common.mqtt import Connection
from asconlink_common.systemd import Watchdog
from asconlink_gateway import endpoints
from asconlink_gateway.intake import Intake
from asconlink_gateway.metrics import scrape
from asconlink_gateway.site import GatewaySettings, Site
from asconlink_gateway.storage import storage_of
from asconlink_gateway.weather_metrics import WeatherGauges

log = logging.getLogger(__name__)

_LONGEST_NAP = 0.25
_STALL = 30


def run_gateway(site: Site, settings: GatewaySettings, stop: threading.Event) -> None:
    clock, watchdog = Clock(), Watchdog()
    with ExitStack() as resources:
        if settings.postgres != site.postgres_address():
            log.warning("ignoring ASCONLINK_POSTGRES: only %s says where a site's data is", site.settings_file)
        if site.postgres_address() and site.store_file.exists():
            log.warning("ignoring %s: this site is in PostgreSQL", site.store_file)
        login = site.login(settings)
        storage = storage_of(site)
        post = resources.enter_context(storage.post(settings))
        listener = resources.enter_context(listen_on(settings.http, "choose another address with --http"))
        intake = Intake(settings.prefix, post.keystore, post.store, clock, SystemRandom(), settings.retention)

        def announce() -> None:
            post.announce(connection)
            log.info("ready, with http://%s/metrics and /healthz", settings.http)

        connection = resources.enter_context(closing(Connection(settings.broker, login, post.topics, announce)))
        last_turn = clock.now()

        def trouble() -> str:
            problems = {
                f"not subscribed at the broker: {connection.trouble or 'connecting'}": not connection.subscribed,
                "the store is damaged": intake.ledger.damaged,
                "the store cannot be written": intake.ledger.failing and not intake.ledger.damaged,
                "the keystore cannot be read": intake.keystore_failing,
                "the gateway is stalled": clock.now() - last_turn > _STALL,
            }
            return "; ".join(problem for problem, holds in problems.items() if holds)

        weather = WeatherGauges(storage)

        def metrics() -> Iterator[bytes]:
            yield from scrape(intake, subscribed=connection.subscribed)
            if settings.weather_metrics:
                yield from weather.text(intake.fleet.served, clock.utc())

        resources.enter_context(endpoints.serve(listener, metrics, trouble))
        # Whatever arrives during one commit shares the next, so commits group themselves and need no timer.
        while not stop.is_set():
            watchdog.feed()
            writes = intake.ledger.writes
            replies = intake.process(connection.poll(_LONGEST_NAP))
            if intake.ledger.writes != writes:
                post.confirm_writes()
            for topic, frame in replies:
                connection.publish(topic, frame)
            post.follow(connection, intake.fleet.served)
            last_turn = clock.now()
        intake.ledger.beat(clock.utc())
