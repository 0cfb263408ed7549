"""`bench roundtrip`: what each suite costs, from one call of its cipher to the gateway's ack."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from asconlink_bench.experiments.roundtrip import tls
from asconlink_bench.experiments.roundtrip.schedule import Schedule
from asconlink_bench.experiments.roundtrip.senders import Link, Sender
from asconlink_bench.experiments.roundtrip.summary import describe, summarise
from asconlink_bench.harness import testbed
from asconlink_bench.results import record_file, runs
from asconlink_common.address import free_loopback_address
from asconlink_common.errors import BadInput

__all__ = ["describe", "run", "summarise"]

LARGEST_SIZE = 1900
_LONGEST_WARM_UP = 5


def run(out: Path, settings: dict[str, Any], arm: runs.Arm) -> dict[str, Any]:
    remote = bool(settings["bundles"])
    ticket = tls.Ticket.load(Path(settings["tls_ticket"])) if settings["tls_ticket"] else None
    if ticket and not settings["tls"]:
        raise BadInput("--no-tls does not go with --tls-ticket")
    with_tls = bool(ticket) or (settings["tls"] and not remote)
    _check(settings, len(settings["bundles"] or settings["suites"]) + with_tls)
    record_file.refuse_if_used(out)
    nodes = testbed.check(settings) or testbed.local_names(settings["suites"])
    settings = settings | {"suites": list(nodes.values()), "tls": with_tls}
    settings["warm_up"] = min(settings["duration"] / 4, _LONGEST_WARM_UP)
    with runs.journal(out, record_file.new_record("roundtrip", settings) | {"nodes": nodes}) as journal:
        finished = False
        try:
            with ExitStack() as resources:
                (members, lab), names = resources.enter_context(testbed.testbed(journal)), testbed.labels(nodes)
                senders: dict[str, Sender] = {
                    names[node]: resources.enter_context(closing(Link(member.prober())))
                    for node, member in members.items()
                }
                if with_tls:
                    ticket = ticket or resources.enter_context(tls.control(journal.work, free_loopback_address()))
                    senders[tls.NAME] = control = resources.enter_context(closing(tls.Control(ticket)))
                    journal.update(tls=control.negotiated)
                finished = Schedule(senders, journal, lab).run(arm())
        finally:
            journal.flush()
            journal.update(state="finished" if finished else "interrupted", results=summarise(journal))
            testbed.clear_away(journal)
        return journal.record


def _check(settings: dict[str, Any], senders: int) -> None:
    sizes: Sequence[int] = settings["sizes"]
    if max(sizes) > LARGEST_SIZE:
        raise BadInput(f"a probe of {max(sizes)} bytes does not fit a frame", f"choose sizes up to {LARGEST_SIZE}")
    if settings["duration"] * settings["rate"] < senders * len(sizes):
        raise BadInput("the run is too short for one probe of each suite and size", "raise --duration or --rate")
