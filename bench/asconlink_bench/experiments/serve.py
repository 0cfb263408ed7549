"""`bench serve`: the gateway's side of an experiment whose nodes are on other machines."""

import logging
import shutil
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from asconlink_bench.experiments.roundtrip import tls
from asconlink_bench.experiments.soak.meter import Meter, sampling_interval
from asconlink_bench.experiments.soak.servers import Servers
from asconlink_bench.experiments.soak.verdict import conclude, with_warm_up
from asconlink_bench.harness.progress import Progress
from asconlink_bench.results import record_file, runs
from asconlink_bench.results.runs import Arm, Journal
from asconlink_common.address import Address
from asconlink_common.errors import Failure
from asconlink_deploy.lab.local import Lab
from asconlink_gateway.site import Site

log = logging.getLogger(__name__)


def run(out: Path, settings: dict[str, Any], arm: Arm) -> dict[str, Any]:
    site = Site.existing(Path(settings["site"]))
    settings = with_warm_up(settings)
    record_file.refuse_if_used(out)
    with ExitStack() as resources:
        lab = resources.enter_context(closing(Lab(site)))
        if not settings["broker"]:
            lab.start_broker()
        lab.start_gateway(*(["--broker", settings["broker"]] if settings["broker"] else []))
        try:
            lab.wait_until_healthy()
        except Failure as error:
            hint = "this command starts the site's gateway and broker itself, so stop those that run"
            raise type(error)(error.cause.partition(" (hint")[0], hint) from None
        journal = resources.enter_context(runs.journal(out, record_file.new_record("serve", settings)))
        servers = resources.enter_context(closing(Servers(lab, journal)))
        finished = False
        resources.callback(shutil.rmtree, journal.work, ignore_errors=True)
        try:
            if port := settings["tls_port"]:
                journal.work.mkdir(mode=0o700)
                ticket = resources.enter_context(tls.control(journal.work, Address(lab.settings.broker.host, port)))
                ticket.save(path := journal.work / "tls.toml")
                log.info("for the TLS control, copy %s to the node and give it to bench roundtrip --tls-ticket", path)
            stop = arm()
            log.info("ready for the nodes, and writing to %s; end with Ctrl-C once they are done", out)
            _watch(journal, servers, stop)
            finished = True
        finally:
            journal.update(state="finished" if finished else "interrupted", stored=servers.stop())
            journal.update(**conclude(journal))
        return journal.record


def _watch(journal: Journal, servers: Servers, stop: threading.Event) -> None:
    duration, first_place = journal.record["settings"]["duration"], servers.last_row_id
    meter, interval = Meter(journal), sampling_interval(duration)
    journal.start_clock()
    with closing(Progress(duration)) as progress:
        while not stop.wait(interval - journal.elapsed % interval):
            servers.revive()
            servers.note_rejections()
            meter.sample(servers.pids())
            progress.show(journal.elapsed, f"{servers.last_row_id - first_place:,} readings stored")
            if duration and journal.elapsed >= duration:
                return
