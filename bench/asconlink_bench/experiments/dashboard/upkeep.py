"""The CPU that rollups add to a reading: a real gateway beside one that keeps none, both at full speed."""

import logging
import statistics
from contextlib import ExitStack, closing

from asconlink_bench.experiments.gateway.throughput import Runner, deliver, frames_in_a_round
from asconlink_bench.harness.scratch import scratch_lab
from asconlink_common.ciphers import DEFAULT_SUITE
from asconlink_deploy.lab.postgres import LocalPostgres

log = logging.getLogger(__name__)

_NODES, _ROUNDS = 100, 5
_WITHOUT_ROLLUPS = f"{__package__}.without_rollups"


def measure(frames: int, postgres: LocalPostgres | None) -> dict[str, float]:
    """They take turns, and each figure is the median of the rounds."""
    log.info("a gateway on %s, with rollups and without", "PostgreSQL" if postgres else "SQLite")
    names = [f"pi-{number}" for number in range(_NODES)]
    with ExitStack() as resources:
        real, bare = labs = [
            resources.enter_context(
                scratch_lab(names, DEFAULT_SUITE, postgres.new_database() if postgres else None, program)
            )
            for program in ("asconlink", _WITHOUT_ROLLUPS)
        ]
        runners = {lab: [resources.enter_context(closing(Runner(lab, name))) for name in names] for lab in labs}
        results = {}
        for kind, count in frames_in_a_round(frames // _ROUNDS, _NODES).items():
            ratios, packed = [], kind == "packed"
            for _ in range(_ROUNDS):
                whole = deliver(real, runners[real], count, packed=packed)
                without = deliver(bare, runners[bare], count, packed=packed, rollups=False)
                ratios.append(whole.cpu_seconds / without.cpu_seconds - 1)
            results[f"{kind}_rollup_ratio"] = statistics.median(ratios)
    return results
