"""What a soak's samples add up to. It reads them as a stream, so a run of any length fits in memory."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from asconlink_bench.experiments.soak import growth
from asconlink_bench.experiments.soak.sender import REPORT_INTERVAL
from asconlink_bench.harness.testbed import labels
from asconlink_bench.results.estimates import Histogram
from asconlink_bench.results.runs import Run
from asconlink_bench.results.samples import Board, Delivery, Rejection, Tally
from asconlink_common.errors import BadInput

# A node sends a frame again after 1 s, so one lost packet is not yet a stall.
STALL = 2.0
_MOST_STALLS_LISTED = 20
_LONGEST_WARM_UP = 600
# The firmware's higher bits tell of the past.
_BOARD_STATES = {"undervoltage_share": 0b0001, "throttled_share": 0b1110}


def with_warm_up(settings: Mapping[str, Any]) -> dict[str, Any]:
    duration = settings["duration"] or math.inf
    if (warm_up := settings["warm_up"] or min(duration / 4, _LONGEST_WARM_UP)) >= duration:
        raise BadInput("the warm-up takes the whole run", "shorten --warm-up, or lengthen --duration")
    return {**settings, "warm_up": warm_up}


def conclude(run: Run, gateway_sides: Sequence[Run] = ()) -> dict[str, Any]:
    """`results` and `misses` for the record. The gateway's side of a remote run tells what was really stored."""
    names, state, settings = labels(run.record.get("nodes", {})), run.state, run.record["settings"]
    stores = [_stored(each) for each in (run, *gateway_sides) if "stored" in each.record]
    stories = {name: _Story(settings["rate"]) for name in names}
    for tally in run.rows(Tally):
        stories[tally.node].add_tally(tally)
    for delivery in run.rows(Delivery):
        stories[delivery.node].add_delivery(delivery)
    nodes = [
        {"node": node, "label": names.get(node, node), **story.counts(stores, state), **story.times()}
        for node, story in stories.items()
    ]
    processes, lives = growth.study(run, names), [tally for story in stories.values() for tally in story.lives.values()]
    elapsed = max([0, *(process["until_s"] for process in processes), *(tally.elapsed_s for tally in lives)])
    meter = next((process["cpu_share"] for process in processes if process["role"] == "meter"), None)
    rejections: Counter[str] = Counter()
    for rejection in run.rows(Rejection):
        rejections[rejection.outcome] += rejection.frames
    results: dict[str, Any] = {
        "elapsed_s": elapsed,
        "nodes": nodes,
        "processes": [process for process in processes if process["role"] != "meter"],
        "rejections": dict(rejections),
        "board": _board(run.rows(Board)),
        "measuring_cpu_share": None if meter is None else meter + sum(t.measuring_s for t in lives) / elapsed,
    }
    misses = [f"{node['label']} lost {node['lost']:,} readings" for node in nodes if node["lost"]]
    misses += [f"the memory of {each['label']} grows" for each in results["processes"] if each["memory"] == "grows"]
    return {"results": results, "misses": misses}


def holds_readings_of(gateway_side: Run, run: Run) -> bool:
    """Record ids are random, so they tell which folders belong together whatever the clocks said."""
    stored, lives = _stored(gateway_side), {(tally.node, tally.first_id): tally for tally in run.rows(Tally)}
    return any(_among(tally, stored) for tally in lives.values())


class _Story:
    """One node's part in a run."""

    def __init__(self, rate: float) -> None:
        self.lives: dict[str, Tally] = {}  # the last tally of each of its processes
        self._rate, self._round_trips = rate, Histogram()
        self._last: Tally | None = None
        self._stalls: list[tuple[float, float]] = []  # from when, until when

    def add_tally(self, tally: Tally) -> None:
        """A stall that never ends has no late ack to show it, and neither has a node that is down."""
        self._note(tally.elapsed_s - tally.waited_s, tally.elapsed_s)
        if self._last and self._last.first_id != tally.first_id:
            self._note(self._last.elapsed_s + 1 / self._rate, tally.elapsed_s)
        self.lives[tally.first_id] = self._last = tally

    def add_delivery(self, delivery: Delivery) -> None:
        self._round_trips.add(delivery.round_trip_s)
        self._note(delivery.elapsed_s, delivery.elapsed_s + delivery.round_trip_s)

    def counts(self, stores: Sequence[Mapping[str, list[range]]], state: str) -> dict[str, Any]:
        """What still waits in the outbox is lost only once the run is over."""
        lives = list(self.lives.values())
        sampled, waiting = sum(tally.sampled for tally in lives), self._last.waiting if self._last else 0
        found = sum(max(_among(tally, stored) for stored in stores) for tally in lives) if stores else None
        missing = waiting + sum(tally.dropped for tally in lives) if found is None else sampled - found
        # A process that is killed has sampled on since its last tally. Without the store, its outbox is in doubt too.
        killed = [tally for tally in lives if not tally.final and not (state == "running" and tally is self._last)]
        untold = math.ceil(self._rate * REPORT_INTERVAL) + 1
        return {
            "sampled": sampled,
            "stored": found,
            "waiting": waiting,
            "lost": missing if state == "finished" else max(missing - waiting, 0),
            "unaccounted": sum(untold + (0 if stores else min(tally.waiting, untold)) for tally in killed),
            "rejected_frames": sum(tally.rejected for tally in lives),
        }

    def times(self) -> dict[str, Any]:
        noted, self._stalls = sorted(self._stalls), []
        for stall in noted:
            self._note(*stall)
        longest = sorted(self._stalls, key=lambda stall: stall[0] - stall[1])[:_MOST_STALLS_LISTED]
        return {
            "round_trip_s": _spread(self._round_trips),
            "stalls": len(self._stalls),
            "longest_stalls": [{"at_s": start, "seconds": end - start} for start, end in longest],
        }

    def _note(self, start: float, end: float) -> None:
        """Waits that overlap are one stall."""
        if end - start >= STALL:
            if self._stalls and start <= self._stalls[-1][1] and end >= self._stalls[-1][0]:
                before = self._stalls.pop()
                start, end = min(before[0], start), max(before[1], end)
            self._stalls.append((start, end))


def _stored(run: Run) -> dict[str, list[range]]:
    return {
        node: [range(int(first, 16), int(first, 16) + count) for first, count in spans]
        for node, spans in run.record.get("stored", {}).items()
    }


def _among(tally: Tally, stored: Mapping[str, list[range]]) -> int:
    first = int(tally.first_id, 16)
    overlaps = (min(span.stop, first + tally.sampled) - max(span.start, first) for span in stored.get(tally.node, ()))
    return sum(overlap for overlap in overlaps if overlap > 0)


def _spread(histogram: Histogram) -> dict[str, float] | None:
    quantiles = {f"p{percent}": histogram.quantile(percent / 100) for percent in (50, 95, 99)}
    return {**quantiles, "max": histogram.maximum} if histogram.count else None


def _board(samples: Iterable[Board]) -> dict[str, Any] | None:
    hottest, states = -math.inf, Counter[int]()
    for _, temperature, bits in samples:
        hottest = max(hottest, -math.inf if temperature is None else temperature)
        states.update([] if bits is None else [bits])
    shares = {
        name: sum(count for bits, count in states.items() if bits & mask) / states.total() if states else None
        for name, mask in _BOARD_STATES.items()
    }
    board = {"max_temperature_c": hottest if hottest > -math.inf else None, **shares}
    return board if any(value is not None for value in board.values()) else None
