"""What each process used over a run, and whether its memory grows."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from asconlink_bench.results import estimates
from asconlink_bench.results.estimates import BLOCKS, Estimate
from asconlink_bench.results.runs import Run
from asconlink_bench.results.samples import Usage
from asconlink_bench.results.targets import MIB

LIMIT = MIB  # an hour
_FEWEST_BLOCKS = 5
# In a short run, a leak may not yet fill a few pages, and one step of the allocator makes a steep line.
_SMALLEST_VISIBLE, _SMALLEST_LEAK = 16 * 1024, 256 * 1024


class _Life:
    """One process from its start to its end. Each start has a warm-up of its own."""

    def __init__(self, first: Usage, warm_up: float) -> None:
        self.first = self.settled = self.last = first  # `settled` is the last sample of the warm-up
        self.warm_up = warm_up
        self.peak_memory = self.most_files = 0
        self.blocks: dict[int, list[float]] = defaultdict(lambda: [0, 0, 0])  # count, and sums of time and memory

    @property
    def length(self) -> float:
        return self.last.elapsed_s - self.first.elapsed_s

    def add(self, usage: Usage) -> None:
        self.last = usage
        if self.length <= self.warm_up:
            self.settled = usage
        self.peak_memory = max(self.peak_memory, usage.memory_bytes)
        self.most_files = max(self.most_files, usage.open_files or 0)

    def add_to_block(self, usage: Usage) -> None:
        age, warm_up = usage.elapsed_s - self.first.elapsed_s, self.warm_up
        if warm_up <= age <= self.length and warm_up < self.length and usage.pid == self.first.pid:
            block = self.blocks[min(int((age - warm_up) / (self.length - warm_up) * BLOCKS), BLOCKS - 1)]
            block[:] = block[0] + 1, block[1] + age, block[2] + usage.memory_bytes

    def growth(self) -> Estimate | None:
        """In bytes an hour."""
        if len(self.blocks) < _FEWEST_BLOCKS:
            return None
        hours = [time / count / 3600 for count, time, _ in self.blocks.values()]
        return estimates.slope(hours, [memory / count for count, _, memory in self.blocks.values()])


def study(run: Run, labels: Mapping[str, str]) -> list[dict[str, Any]]:
    warm_up = run.record["settings"]["warm_up"]
    lives: dict[tuple[str, str], list[_Life]] = defaultdict(list)
    for usage in run.rows(Usage):
        known = lives[usage.role, usage.name]
        if not known or not usage.continues(known[-1].last):
            known.append(_Life(usage, warm_up))
        known[-1].add(usage)
    longest = {key: max(each, key=lambda life: life.length) for key, each in lives.items()}
    for usage in run.rows(Usage):
        if life := longest.get((usage.role, usage.name)):  # a run in progress may have gained one
            life.add_to_block(usage)
    return [
        {
            "role": role,
            "name": name,
            "label": f"node {labels.get(name, name)}" if role == "node" else role,
            **_totals(each),
            **_judge(longest[role, name]),
        }
        for (role, name), each in lives.items()
    ]


def _totals(lives: list[_Life]) -> dict[str, Any]:
    spans = [(life.settled, life.last) for life in lives if life.length > life.warm_up]
    spans = spans or [(life.first, life.last) for life in lives]
    length, last = sum(end.elapsed_s - start.elapsed_s for start, end in spans), lives[-1].last
    written = sum((life.last.written_bytes or 0) - (life.first.written_bytes or 0) for life in lives)
    return {
        "until_s": last.elapsed_s,
        "restarts": len(lives) - 1,
        "cpu_share": sum(end.cpu_s - start.cpu_s for start, end in spans) / length if length else None,
        "peak_memory_bytes": max(life.peak_memory for life in lives),
        "most_open_files": max(life.most_files for life in lives) or None,
        "written_bytes": None if last.written_bytes is None else written,
    }


def _judge(life: _Life) -> dict[str, Any]:
    growth, memory = life.growth(), "unclear"
    if growth and growth.low is not None and growth.high is not None:
        hours = (life.length - life.warm_up) / 3600
        if growth.high < LIMIT and LIMIT * hours > _SMALLEST_VISIBLE:
            memory = "steady"
        elif growth.low > LIMIT and growth.low * hours > _SMALLEST_LEAK:
            memory = "grows"
    return {"memory": memory, "growth_bytes_per_hour": growth._asdict() if growth else None}
