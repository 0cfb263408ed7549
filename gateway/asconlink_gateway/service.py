"""The gateway's loop, which joins the server to the real broker, disk and clock."""

import gc
import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from random import SystemRandom

from asconlink_common.address import listen_on
from asconlink_common.clock import Clock
from asconlink_common.mqtt.channel import Message
from asconlink_common.mqtt.connection import Connection
from asconlink_common.systemd import Watchdog
from asconlink_gateway.link.assignment import assignment_for
from asconlink_gateway.link.read_ahead import read_ahead
from asconlink_gateway.link.server import Server
from asconlink_gateway.monitoring import endpoints
from asconlink_gateway.monitoring.metrics import scrape
from asconlink_gateway.monitoring.snapshot import Snapshots
from asconlink_gateway.monitoring.weather_gauges import WeatherGauges
from asconlink_gateway.settings import GatewaySettings
from asconlink_gateway.site import Site
from asconlink_gateway.store.opening import storage_of

log = logging.getLogger(__name__)

_POLL_INTERVAL = 0.25
_IDLE_AFTER = 1  # an idle gateway does not wake for its chores
_STALL = 30
# After a start the indexer waits so long for each node, since it would delay the nodes' new sessions.
_TIME_TO_RETURN = 0.0005
# A batch makes thousands of short-lived objects, and no cycles. By default each 700 would start a collection, and
# soon one over all the objects of the fleet.
_OBJECTS_PER_COLLECTION = 50_000


def run_gateway(site: Site, settings: GatewaySettings, stop: threading.Event) -> None:
    clock, watchdog = Clock(), Watchdog()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with ExitStack() as resources:
        if settings.postgres != site.postgres_address():
            log.warning("ignoring ASCONLINK_POSTGRES: only %s says where a site's data is", site.settings_file)
        if site.postgres_address() and site.store_file.exists():
            log.warning("ignoring %s: this site is in PostgreSQL", site.store_file)
        login = site.login(settings)
        storage = storage_of(site)
        serving = resources.enter_context(storage.serve(settings))
        listener = resources.enter_context(listen_on(settings.http, "choose another address with --http"))
        assignment = assignment_for(settings.prefix, serving)
        server = Server(
            settings.prefix,
            assignment,
            serving.keystore,
            serving.store,
            clock,
            SystemRandom(),
            settings.retention,
            settings.fixed_commit_interval,
        )

        def announce() -> None:
            assignment.announce(connection)
            log.info("ready, with http://%s/metrics and /healthz", settings.http)

        connection = Connection(settings.broker, login, assignment.topics, announce, is_busy=True)
        resources.callback(connection.close)
        snapshots = Snapshots(lambda: server.snapshot(subscribed=connection.subscribed), connection.wake, clock.now)
        weather = WeatherGauges(storage)
        problems, last_turn = _problems(server, connection), clock.now()

        def metrics() -> Iterator[bytes]:
            yield from scrape(snapshot := snapshots.get(), summed=settings.metrics == "fleet")
            if settings.weather_metrics:
                yield from weather.text(snapshot.served, clock.utc(), snapshot.gathering_times())

        def health() -> str:
            return "; ".join(problems + ["the gateway is stalled"] * (clock.now() - last_turn > _STALL))

        resources.enter_context(endpoints.serve(listener, metrics, health))
        read_at, index_from = -math.inf, clock.now() + _TIME_TO_RETURN * len(server.fleet.served)
        while not stop.is_set():
            watchdog.feed()
            portions = read_ahead(_wait_for_frames(server, connection, clock, read_at), lambda: connection.poll(0))
            read_at = clock.now() if portions[0] else read_at
            server.see_broker(_broker_error(connection))
            server.admission.hellos.expect(sum(map(len, portions)))
            for portion in portions:
                connection.publish_all(server.process(portion))
            if server.admission.hellos:
                connection.publish_all(server.answer_waiting_hellos())
            if not server.admission.hellos and clock.now() >= index_from:
                server.indexer.step()  # after the acks have left
            assignment.follow(connection, server.fleet.served)
            problems, last_turn = _problems(server, connection), clock.now()
            snapshots.offer()
        server.pacer.hurry()
        connection.publish_all(server.process([]))
        server.save_counts(clock.utc(), stopping=True)


def _wait_for_frames(server: Server, connection: Connection, clock: Clock, read_at: float) -> list[Message]:
    if server.indexer.is_behind or server.admission.hellos:
        return connection.poll(0)
    due = server.pacer.due
    if clock.now() - read_at < _IDLE_AFTER:
        due = min(due, server.chores_due)
    if (rest := min(read_at + server.pacer.rest, due) - clock.now()) > 0:
        time.sleep(rest)
    return connection.poll(min(due - clock.now(), _POLL_INTERVAL))


def _broker_error(connection: Connection) -> str:
    return "" if connection.subscribed else connection.error or "connecting"


def _problems(server: Server, connection: Connection) -> list[str]:
    problems = [] if connection.subscribed else [f"not subscribed at the broker: {_broker_error(connection)}"]
    if server.committer.failing:
        problems.append("the store is damaged" if server.committer.damaged else "the store cannot be written")
    if server.keystore_failing:
        problems.append("the keystore cannot be read")
    return problems
