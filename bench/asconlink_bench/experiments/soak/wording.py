"""A soak's verdict in tables and sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

from asconlink_bench.experiments.soak.verdict import STALL
from asconlink_bench.harness.progress import as_clock
from asconlink_bench.results.targets import MIB
from asconlink_common.tables import table


def describe(record: Mapping[str, Any]) -> str:
    results = record["results"]
    tables = [table(rows) for rows in (node_rows(results), process_rows(results)) if len(rows) > 1]
    return "\n\n".join([*tables, "\n".join(sentences(record))])


def node_rows(results: Mapping[str, Any]) -> list[list[str]]:
    rows = [["suite", "sampled", "stored", "lost", "round trip: p50", "p95", "p99", "max", "stalls"]]
    for node in results["nodes"]:
        spread = node["round_trip_s"]
        times = [f"{seconds * 1000:,.2f} ms" for seconds in spread.values()] if spread else ["-"] * 4
        counts = [shown(node[key], "{:,}") for key in ("sampled", "stored", "lost")]
        rows.append([node["label"], *counts, *times, str(node["stalls"])])
    return rows


def process_rows(results: Mapping[str, Any]) -> list[list[str]]:
    rows = [["process", "CPU", "peak RAM", "MiB an hour (95 %)", "memory", "open files", "written", "restarts"]]
    for each in results["processes"]:
        growth = each["growth_bytes_per_hour"]
        rows.append(
            [
                each["label"],
                shown(each["cpu_share"], "{:.2f} %", 0.01),
                shown(each["peak_memory_bytes"], "{:.1f} MiB", MIB),
                f"{growth['value'] / MIB:+.2f} ± {(growth['high'] - growth['value']) / MIB:.2f}" if growth else "-",
                each["memory"],
                shown(each["most_open_files"], "{}"),
                shown(each["written_bytes"], "{:,.1f} MiB", MIB),
                str(each["restarts"]),
            ]
        )
    return rows


def sentences(record: Mapping[str, Any]) -> list[str]:
    results = record["results"]
    lines = [f"Verdict after {as_clock(results['elapsed_s'])}:"]
    if nodes := results["nodes"]:
        lines += [_losses(nodes), _stalls(nodes)]
    lines.append(_memory(results["processes"], record["settings"]["warm_up"]))
    if any(process["role"] == "gateway" for process in results["processes"]):
        rejected = ", ".join(f"{count:,} {outcome}" for outcome, count in results["rejections"].items())
        lines.append(f"Frames that the gateway rejected: {rejected or 'none'}.")
    if by_nodes := sum(node["rejected_frames"] for node in nodes):
        lines.append(f"Frames that the nodes rejected: {by_nodes:,}.")
    if board := results["board"]:
        hottest = shown(board["max_temperature_c"], "{:.1f} °C")
        throttled, low = (shown(board[f"{name}_share"], "{:.0%}") for name in ("throttled", "undervoltage"))
        lines.append(f"The board: at most {hottest}. Share of the time throttled: {throttled}; undervoltage: {low}.")
    if (share := results["measuring_cpu_share"]) is not None:
        lines.append(f"Measuring took {share * 100:.2f} % of a core.")
    return lines


def _losses(nodes: Sequence[Mapping[str, Any]]) -> str:
    lost, sampled, waiting = (sum(node[key] for node in nodes) for key in ("lost", "sampled", "waiting"))
    basis = "the gateway's acks" if any(node["stored"] is None for node in nodes) else "the ids in the store"
    rest = f" {waiting:,} were still in an outbox." if waiting else ""
    if unaccounted := sum(node["unaccounted"] for node in nodes):
        rest += f" Up to {unaccounted:,} more, from just before a node was killed, are unaccounted for."
    return f"{lost:,} of {sampled:,} readings lost, going by {basis}.{rest}"


def _stalls(nodes: Sequence[Mapping[str, Any]]) -> str:
    stalls = [(stall["seconds"], stall["at_s"], node["label"]) for node in nodes for stall in node["longest_stalls"]]
    if not stalls:
        return f"No stall: no reading waited {STALL:g} s for its ack."
    seconds, at, label = max(stalls)
    count = sum(node["stalls"] for node in nodes)
    longest = f"The longest held up {label} for {seconds:.1f} s from {as_clock(at)}."
    return f"Stalls: {count}, of all nodes together. {longest}"


def _memory(processes: Sequence[Mapping[str, Any]], warm_up: float) -> str:
    words = {"grows": "grows by over 1 MiB an hour", "unclear": "needs a longer run to tell", "steady": "is steady"}
    findings = [
        f"{phrase} ({', '.join(found) if len(found) < len(processes) else 'every process'})"
        for state, phrase in words.items()
        if (found := [each["label"] for each in processes if each["memory"] == state])
    ]
    return f"After a warm-up of {as_clock(warm_up)}, memory {' and '.join(findings) or 'was not sampled'}."


def shown(value: float | None, form: str, unit: float | None = None) -> str:
    return "-" if value is None else form.format(value / unit if unit else value)
