"""From probes to figures, and which of their differences are more than noise."""

import statistics
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from asconlink_bench.harness.testbed import labels
from asconlink_bench.results import estimates
from asconlink_bench.results.estimates import BLOCKS, Estimate
from asconlink_bench.results.runs import Run
from asconlink_bench.results.samples import Probe
from asconlink_common.ciphers import DEFAULT_SUITE
from asconlink_common.tables import table

MEASURES = {"encrypt_s": "encrypt", "decrypt_s": "decrypt", "round_trip_s": "round trip"}
QUANTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
DIFFERENCES = "Mean gap between the medians of blocks of time, in µs"
LEGEND = "Intervals are for 95 % confidence. A ? is a bound for which the probes were too few."


class _Cell:
    """The probes of one suite and size."""

    def __init__(self) -> None:
        self.sent = 0
        self.wire_bytes = array("l")
        self.blocks: dict[str, dict[int, array[float]]] = {name: defaultdict(lambda: array("d")) for name in MEASURES}

    def add(self, probe: Probe, block: int) -> None:
        self.sent += 1
        if probe.wire_bytes:
            self.wire_bytes.append(probe.wire_bytes)
        for name, blocks in self.blocks.items():
            if (seconds := getattr(probe, name)) is not None:
                blocks[block].append(seconds)

    def figures(self) -> dict[str, Any]:
        ordered = {name: sorted(s for block in blocks.values() for s in block) for name, blocks in self.blocks.items()}
        return {
            "sent": self.sent,
            "lost": self.sent - len(ordered["round_trip_s"]),
            "wire_bytes": statistics.median_low(self.wire_bytes) if self.wire_bytes else None,
            **{name: _spread(seconds) if seconds else None for name, seconds in ordered.items()},
        }


def summarise(run: Run) -> dict[str, Any]:
    end = max((probe.elapsed_s for probe in run.rows(Probe)), default=0) or 1
    found: dict[tuple[str, int], _Cell] = defaultdict(_Cell)
    for probe in run.rows(Probe):
        found[probe.suite, probe.size].add(probe, min(max(int(probe.elapsed_s / end * BLOCKS), 0), BLOCKS - 1))
    order = {name: place for place, name in enumerate(labels(run.record.get("nodes", {})).values())}
    cells = sorted(found.items(), key=lambda item: (item[0][1], order.get(item[0][0], len(order))))
    differences = [
        {"size": size, "measure": name, "suite": suite, "against": other, **_judge(difference)}
        for ((suite, size), cell), ((other, other_size), other_cell) in combinations(cells, 2)
        for name in MEASURES
        if size == other_size and (difference := _difference(cell.blocks[name], other_cell.blocks[name]))
    ]
    return {
        "cells": [{"suite": suite, "size": size, **cell.figures()} for (suite, size), cell in cells],
        "differences": differences,
    }


def _spread(ordered: Sequence[float]) -> dict[str, Any]:
    quantiles = {name: estimates.quantile(ordered, share)._asdict() for name, share in QUANTILES.items()}
    return {**quantiles, "max": ordered[-1]}


def _difference(one: Mapping[int, Sequence[float]], other: Mapping[int, Sequence[float]]) -> Estimate | None:
    """Both met the same conditions within a block, so those cancel out."""
    gaps = [statistics.median(one[block]) - statistics.median(other[block]) for block in one.keys() & other.keys()]
    return estimates.mean(gaps) if gaps else None


def _judge(difference: Estimate) -> dict[str, Any]:
    return {**difference._asdict(), "within_noise": None if difference.low is None else not difference.excludes_zero}


def describe(record: Mapping[str, Any]) -> str:
    cells = record["results"]["cells"]
    if not cells:
        return "No probe was measured."
    parts = [f"{words.capitalize()}, in µs\n{table(spread_rows(cells, name), 2)}" for name, words in MEASURES.items()]
    if len(rows := difference_rows(record["results"])) > 1:
        parts.append(f"{DIFFERENCES}\n{table(rows, 2)}")
    parts.append(LEGEND)
    return "\n\n".join(parts)


def spread_rows(cells: Sequence[Mapping[str, Any]], measure: str) -> list[list[str]]:
    """A table with its heading, in microseconds."""
    on_wire = measure == "round_trip_s"
    rows = [["size", "suite", *QUANTILES, "max", *(["lost", "bytes on the wire"] if on_wire else [])]]
    for cell in cells:
        if (spread := cell[measure]) or on_wire:
            figures = [*(_interval(spread[q]) for q in QUANTILES), _micro(spread["max"])] if spread else ["-"] * 4
            counts = [f"{cell['lost']:,} of {cell['sent']:,}", str(cell["wire_bytes"] or "?")] if on_wire else []
            rows.append([f"{cell['size']} B", cell["suite"], *figures, *counts])
    return rows


def difference_rows(results: Mapping[str, Any]) -> list[list[str]]:
    """Each suite against one: Ascon-128 if it took part. The record has every pair."""
    suites = [cell["suite"] for cell in results["cells"]]
    base = DEFAULT_SUITE if DEFAULT_SUITE in suites or not suites else suites[0]
    lines: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for found in results["differences"]:
        if base in (pair := (found["suite"], found["against"])):
            sign = 1 if pair[1] == base else -1
            reach = _micro(found["high"] - found["value"]) if found["high"] is not None else "?"
            text = f"{'+' if sign * found['value'] >= 0 else '-'}{_micro(abs(found['value']))} ± {reach}"
            note = {True: ", within the noise", False: "", None: ", too few probes"}[found["within_noise"]]
            lines[found["size"], pair[pair[0] == base]][found["measure"]] = text + note
    rows = [[f"{size} B", suite, *(line.get(name, "") for name in MEASURES)] for (size, suite), line in lines.items()]
    return [["size", f"against {base}", *MEASURES.values()], *rows]


def _interval(estimate: Mapping[str, float | None]) -> str:
    return f"{_micro(estimate['value'])} [{_micro(estimate['low'])}, {_micro(estimate['high'])}]"


def _micro(seconds: float | None) -> str:
    return "?" if seconds is None else f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 1 if seconds < 1e-4 else 0}f}"
