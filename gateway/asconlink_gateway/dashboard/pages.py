"""Each page's data in one answer. These routes are the pages' own, and may change."""

import statistics
from collections import defaultdict
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any

from flask import Blueprint

from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.readings import KINDS
from asconlink_gateway.dashboard import context, series
from asconlink_gateway.dashboard.api import latest_positions
from asconlink_gateway.dashboard.weather_charts import weather_charts
from asconlink_gateway.monitoring.fleet import UNKNOWN_NODES
from asconlink_gateway.monitoring.overview import is_storing, rejections, stored_nodes
from asconlink_gateway.store.selection import Selection

pages = Blueprint("pages", __name__, url_prefix="/data")

_SPANS = 600
# Without a chosen node, so many get a line.
_NODES_DRAWN = 6
_CUSTOM_SHOWN = 20


@pages.before_request
def _check() -> None:
    context.allow("node", "since", "until", "last")


@pages.get("/fleet")
def fleet() -> dict[str, Any]:
    store, utc, node = context.store(), context.now(), context.selection().node
    return {
        "time": utc,
        "storing": is_storing(store.heartbeat(), utc),
        "nodes": stored_nodes(store, utc),
        "custom": context.lookups().newest(str(node), "custom", _CUSTOM_SHOWN) if node else [],
    }


@pages.get("/weather")
def weather() -> dict[str, Any]:
    lookups, chosen = context.lookups(), context.selection()
    choices = list(dict.fromkeys([*lookups.nodes("weather"), *lookups.nodes("custom")]))
    node = chosen.node or next(iter(choices), None)
    kinds = [chosen._replace(node=node, kind=kind) for kind in KINDS if node]
    readings = sorted((found for kind in kinds for found in lookups.thinned_readings(kind, _SPANS)), key=itemgetter(0))
    return {"choices": choices, "node": node, **weather_charts(readings)}


@pages.get("/map")
def map_() -> dict[str, Any]:
    lookups, chosen, settings = context.lookups(), context.selection(), context.settings()
    positions = [position | {"marks": series.marks(position)} for position in latest_positions()]
    choices = [str(position["node"]) for position in positions]
    tracks = []
    for node, spans in _drawn(chosen, choices, all_or_none=True):
        fixes = lookups.thinned_readings(chosen._replace(node=node, kind="location"), spans)
        for run in chain.from_iterable(map(series.runs, series.by_source(fixes).values())):
            tracks.append({"node": node, "points": [(fix["lat"], fix["lon"]) for _, fix in run]})
    tiles = settings.tiles and {"address": settings.tiles, "credit": settings.tiles_credit}
    return {"choices": choices, "positions": positions, "tracks": tracks, "tiles": tiles}


@pages.get("/security")
def security() -> dict[str, Any]:
    step, rows = context.lookups().traffic(context.selection(), _SPANS // 4)
    frames: dict[str, dict[int, int]] = {outcome: {} for outcome in Outcome}
    for start, outcome, count in rows:
        frames.setdefault(outcome, {})[start] = count
    found = {name: counts for name, health in context.store().health().items() if (counts := rejections(health))}
    return {
        "step": step,
        "outcomes": [{"name": name, "times": list(at), "values": list(at.values())} for name, at in frames.items()],
        "nodes": [
            {"node": name, "rejections": found[name]} for name in sorted(found, key=lambda n: -sum(found[n].values()))
        ],
    }


@pages.get("/performance")
def performance() -> dict[str, Any]:
    nodes: list[dict[str, Any]] = []
    histograms: dict[str, list[list[int]]] = defaultdict(list)
    for name, health in sorted(context.store().health().items()):
        if name != UNKNOWN_NODES and (status := health.status):
            for suite, histogram in health.totals["round_trips"].items():
                histograms[suite].append(histogram)
            trips = _round_trips([health.totals["round_trips"].get(health.suite, [])])
            cpu = status.cpu_us / 1e6 / status.uptime_s if status.uptime_s else None
            nodes.append({"node": name, "suite": health.suite, "cpu": cpu, "memory": status.memory_bytes, **trips})
    # One of each suite comes first, so that they can be compared.
    ranked = [*{entry["suite"]: entry["node"] for entry in reversed(nodes)}.values(), *(n["node"] for n in nodes)]
    return {
        "choices": [entry["node"] for entry in nodes],
        "nodes": nodes,
        "suites": [_suite(name, nodes, histograms[name]) for name in sorted(histograms)],
        "charts": _histories(list(dict.fromkeys(ranked))),
    }


def _drawn(chosen: Selection, nodes: list[str], *, all_or_none: bool = False) -> list[tuple[str, int]]:
    """Which nodes get a line, and of how many spans each."""
    if chosen.node:
        return [(str(chosen.node), _SPANS)]
    some = [] if all_or_none and len(nodes) > _NODES_DRAWN else nodes[:_NODES_DRAWN]
    return [(node, _SPANS // len(some)) for node in some]


def _round_trips(histograms: list[list[int]]) -> dict[str, Any]:
    *counts, _ = [sum(column) for column in zip(*histograms, strict=True)] or [0]
    quantiles = {f"p{percent}": series.quantile(counts, percent / 100) if counts else None for percent in (50, 95, 99)}
    return {"round_trips": sum(counts), **quantiles}


def _suite(name: str, nodes: list[dict[str, Any]], histograms: list[list[int]]) -> dict[str, Any]:
    members = [node for node in nodes if node["suite"] == name]
    figures = {key: [node[key] for node in members if node[key] is not None] for key in ("cpu", "memory")}
    medians = {key: statistics.median(values) if values else None for key, values in figures.items()}
    return {"suite": name, "nodes": len(members), **medians, **_round_trips(histograms)}


def _histories(nodes: list[str]) -> dict[str, list[dict[str, Any]]]:
    """A status holds running totals, so each point is the mean since the one before."""
    chosen, charts = context.selection(), defaultdict(list)
    for node, spans in _drawn(chosen, nodes):
        statuses = context.lookups().thinned_statuses(chosen._replace(node=node), spans)
        points: dict[str, list[tuple[int, float]]] = {"round_trip": [], "cpu": []}
        for (earlier, before), (at, status) in pairwise(statuses):
            if trips := status["round_trips"] - before["round_trips"]:
                points["round_trip"].append((at, (status["round_trip_s"] - before["round_trip_s"]) / trips * 1000))
            if at > earlier and status["uptime_s"] > before["uptime_s"]:
                points["cpu"].append((at, (status["cpu_s"] - before["cpu_s"]) / (at - earlier) * 100_000))
        points["memory"] = [(at, status["memory_bytes"] / 2**20) for at, status in statuses]
        for figure, found in points.items():
            if found:
                charts[figure].append(series.line(f"{node} ({statuses[-1][1]['suite']})", found))
    return charts
