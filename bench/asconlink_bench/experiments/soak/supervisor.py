"""Begins or resumes a soak, and watches over it."""

import logging
import threading
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from asconlink_bench.experiments.soak.meter import Meter, sampling_interval
from asconlink_bench.experiments.soak.nodes import Nodes
from asconlink_bench.experiments.soak.servers import Servers
from asconlink_bench.experiments.soak.verdict import conclude, with_warm_up
from asconlink_bench.harness import testbed
from asconlink_bench.harness.progress import Progress
from asconlink_bench.results import record_file, runs
from asconlink_bench.results.runs import Arm, Journal, Run
from asconlink_bench.results.samples import Tally, Usage
from asconlink_common.errors import BadInput

log = logging.getLogger(__name__)


def run(out: Path, settings: dict[str, Any], arm: Arm) -> dict[str, Any]:
    settings = with_warm_up(settings)
    if settings["duration"] * settings["rate"] < 1:
        raise BadInput("the run is too short for one reading", "raise --duration or --rate")
    if (out / "work").is_dir():
        raise BadInput(f"{out} holds an unfinished run", f"go on with --resume {out}, or choose another --out")
    record_file.refuse_if_used(out)
    nodes = testbed.check(settings) or testbed.local_names(settings["suites"])
    settings["suites"] = list(nodes.values())
    with runs.journal(out, record_file.new_record("soak", settings) | {"nodes": nodes}) as journal:
        return _soak(journal, arm)


def resume(folder: Path, arm: Arm) -> dict[str, Any]:
    found = Run(folder)
    if found.record["experiment"] != "soak":
        raise BadInput(f"{folder} holds a run of bench {found.record['experiment']}, and only a soak can be resumed")
    if found.state == "finished":
        raise BadInput(f"the soak in {folder} has finished", f"see it with asconlink bench report {folder}")
    with runs.journal(folder, None) as journal:
        if not journal.work.is_dir() and any(journal.rows(Usage)):
            raise BadInput(f"the soak in {folder} cannot go on without its folder {journal.work.name}")
        testbed.check(journal.record["settings"] | {"states": _states(journal)})
        journal.record = {key: part for key, part in journal.record.items() if key not in ("results", "stored")}
        again = {
            key: part for key, part in record_file.new_record("soak", {}).items() if key in ("started", "versions")
        }
        journal.update(state="running", misses=[], resumed=[*journal.record.get("resumed", []), again])
        return _soak(journal, arm)


def _states(journal: Journal) -> list[str]:
    """Where the secrets are, should they have been rotated meanwhile."""
    return list(journal.record["settings"]["states"] or [str(journal.work / name) for name in journal.record["nodes"]])


def _soak(journal: Journal, arm: Arm) -> dict[str, Any]:
    finished, stored = False, {}
    log.info("writing to %s; if it is cut short, go on with --resume %s", journal.folder, journal.folder)
    try:
        with ExitStack() as resources:
            members, lab = resources.enter_context(testbed.testbed(journal))
            servers = resources.enter_context(closing(Servers(lab, journal))) if lab else None
            ends = chain((row.elapsed_s for row in journal.rows(Usage)), (row.elapsed_s for row in journal.rows(Tally)))
            journal.start_clock(max(ends, default=0))
            with closing(Nodes(members, journal)) as running:
                finished = _watch(journal, running, servers, arm())
            if servers:
                stored = {"stored": servers.stop()}
    finally:
        journal.update(state="finished" if finished else "interrupted", **stored)
        journal.update(**conclude(journal))
    if finished:
        testbed.clear_away(journal)
    return journal.record


def _watch(journal: Journal, running: Nodes, servers: Servers | None, stop: threading.Event) -> bool:
    duration = journal.record["settings"]["duration"]
    meter, interval = Meter(journal), sampling_interval(duration)
    with closing(Progress(duration)) as progress:
        while not running.done:
            if stop.wait(interval - journal.elapsed % interval if journal.elapsed < duration else 0.5):
                return False
            running.revive()
            pids = {("node", name): process.pid for name, process in running.processes.items()}
            if servers:
                servers.revive()
                servers.note_rejections()
                pids |= servers.pids()
            if journal.elapsed < duration:  # after that, the nodes are shutting down
                meter.sample(pids)
            progress.show(
                journal.elapsed, f"{running.delivered:,} delivered, {sum(running.waiting.values()):,} waiting"
            )
    return True
