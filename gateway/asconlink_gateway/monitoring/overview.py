"""The state of each node of a site, from the keystore and from what the gateway last saved."""

from contextlib import closing
from typing import Any

from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.protocol.status import SOURCE_STATES, Status
from asconlink_common.times import format_instant
from asconlink_gateway.keys.key import Enrolment
from asconlink_gateway.monitoring.fleet import UNKNOWN_NODES
from asconlink_gateway.monitoring.health import NodeHealth
from asconlink_gateway.site import Site
from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.reader import StoreReader

# The gateway writes a heartbeat every 2 s.
_HEARTBEAT_TIMEOUT_MS = 6_000
_MISSED_STATUSES, _SLACK_MS = 3, 3_000


def overview(site: Site, utc: int) -> dict[str, Any]:
    storage = storage_of(site)
    with closing(storage.keystore(reading=True)) as keystore, closing(storage.reader()) as store:
        keys, healths, quarantined, heartbeat = keystore.keys(), store.health(), store.quarantined(), store.heartbeat()
        store.look_for_lost_readings()
    running = bool(gateways := storage.gateways())
    return {
        "time": format_instant(utc),
        "gateway": {
            "running": running,
            "count": gateways,
            "storing": running and is_storing(heartbeat, utc),
            "rejections_of_unknown_nodes": rejections(healths.get(UNKNOWN_NODES, NodeHealth())),
        },
        "nodes": [
            _node(name, Enrolment.of(key), healths.get(name, NodeHealth()), quarantined.get(name, 0), utc)
            for name, key in keys.items()
        ],
        "damage": [f"{part.damage.database}: {text}" for part in (keystore, store) for text in part.damage.found],
    }


def stored_nodes(store: StoreReader, utc: int) -> list[dict[str, Any]]:
    """Without the keystore, so a key command shows only once a gateway has taken it up."""
    quarantined = store.quarantined()
    return [
        _node(name, health.enrolment, health, quarantined.get(name, 0), utc)
        for name, health in sorted(store.health().items())
        if health.enrolment
    ]


def is_storing(heartbeat: int | None, utc: int) -> bool:
    return heartbeat is not None and abs(utc - heartbeat) < _HEARTBEAT_TIMEOUT_MS


def _node(name: str, key: Enrolment, health: NodeHealth, quarantined: int, utc: int) -> dict[str, Any]:
    status, state = health.status, _state(key, health, utc)
    sources = status.sources if status else {}
    return {
        "node": name,
        "state": state,
        "online": state == "online",
        "last_seen": None if health.last_seen is None else format_instant(health.last_seen),
        "version": status and status.version,
        "suite": key.suite,
        "secret_age_s": None if key.revoked else max(utc - key.since, 0) // 1000,
        "rotation_pending": key.rotating,
        "clone_alarm": health.is_cloned(utc),
        "undervoltage": status and status.undervoltage,
        "outbox_readings": status and status.outbox,
        "outbox_failing": status and status.outbox_failing,
        "dropped_readings": health.totals["dropped"],
        "damaged_outboxes": health.totals["damaged_outboxes"],
        "sources": list(sources),
        "failing_sources": [source for source, n in sources.items() if SOURCE_STATES[n] == "failing"],
        "quarantined_readings": quarantined,
        "rejections": rejections(health),
    }


def _state(key: Enrolment, health: NodeHealth, utc: int) -> str:
    if key.revoked:
        return "revoked"
    if health.last_seen is None:
        return "never seen"
    status = health.status or Status(0, 0)
    overdue = utc - health.last_seen > _MISSED_STATUSES * status.interval_ms + _SLACK_MS
    return "offline" if status.stopping or overdue or health.last_seen < key.since else "online"


def rejections(health: NodeHealth) -> dict[str, int]:
    return {str(outcome): count for outcome, count in health.frames.items() if outcome != Outcome.ACCEPTED}
