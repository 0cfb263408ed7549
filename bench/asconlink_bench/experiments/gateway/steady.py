"""What a gateway uses while a simulated fleet reports at its own pace."""

import time
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from typing import NamedTuple

import psutil

from asconlink_bench.harness.processes import cpu_seconds, peak_memory
from asconlink_bench.harness.simulated_fleet import SimulatedFleet
from asconlink_bench.harness.subprocess_call import subprocess_lines
from asconlink_common.address import Address
from asconlink_common.errors import Failure
from asconlink_deploy.lab.local import Lab
from asconlink_gateway.store.opening import storage_of
from asconlink_gateway.store.selection import Selection

_PART, _TIMEOUT = 1 << 18, 60


class Usage(NamedTuple):
    cpu_share: float
    memory_bytes: int
    scrape_seconds: float  # of the slowest
    nodes_cpu_share: float  # near 1, the simulated nodes would hold the load back


def usage(lab: Lab, fleet: SimulatedFleet, duration: float, scrapes: int) -> Usage:
    """The scrapes count in the CPU."""
    gateway = psutil.Process(lab.children["gateway"].process.pid)
    with subprocess_lines(_scrape, lab.http, scrapes, duration / (scrapes + 1)) as answers:
        cpu, own, began = cpu_seconds(gateway), time.process_time(), time.monotonic()
        fleet.run(duration)
        elapsed = time.monotonic() - began
        share, own_share = (cpu_seconds(gateway) - cpu) / elapsed, (time.process_time() - own) / elapsed
        slowest = float(next(answers))
    return Usage(share, peak_memory(gateway), slowest, own_share)


def sent_and_lost(lab: Lab, fleet: SimulatedFleet) -> tuple[int, int]:
    """It ends the fleet's sampling. A reading that is stored twice makes up for none that is missing."""
    sent, members = fleet.finish(), {member.name: member for member in fleet.members}
    with closing(storage_of(lab.site).reader()) as store:
        stored = {(reading["node"], int(reading["id"], 16)) for reading in store.readings(Selection())}
    return sent, sent - sum(members[node].has_sampled(record_id) for node, record_id in stored)


def _scrape(http: Address, scrapes: int, pause: float) -> None:
    slowest, start = 0.0, time.monotonic()
    for number in range(1, scrapes + 1):
        time.sleep(max(start + number * pause - time.monotonic(), 0))
        began = time.monotonic()
        _read_metrics(Address(*http))
        slowest = max(slowest, time.monotonic() - began)
    print(slowest, flush=True)


def _read_metrics(http: Address) -> None:
    """To its last byte, and keep none. To join and decode tens of megabytes would add the client's own time."""
    with closing(HTTPConnection(http.host, http.port, _TIMEOUT)) as connection:
        connection.request("GET", "/metrics")
        if (answer := connection.getresponse()).status != HTTPStatus.OK:
            raise Failure(f"/metrics answered with the status {answer.status}")
        part = bytearray(_PART)
        while answer.readinto(part):
            pass
