"""Figures with their 95 % confidence intervals.

Samples that follow each other are alike, since a busy spell slows them all. So trends and differences
are judged on a few long blocks of time, which are far closer to independent.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

BLOCKS = 20
_Z = statistics.NormalDist().inv_cdf(0.975)
# Student's t for 1 to 19 degrees of freedom.
_T = (
    *(12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228),
    *(2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093),
)


class Estimate(NamedTuple):
    """A bound is None where the samples are too few to give one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def quantile(ordered: Sequence[float], share: float) -> Estimate:
    """By rank, so it assumes no distribution."""
    count = len(ordered)
    reach = _Z * math.sqrt(count * share * (1 - share))
    low, high = math.floor(count * share - reach) - 1, math.ceil(count * share + reach)
    return Estimate(
        ordered[max(math.ceil(count * share) - 1, 0)],
        ordered[low] if low >= 0 else None,
        ordered[high] if high < count else None,
    )


def mean(blocks: Sequence[float]) -> Estimate:
    """Of at most `BLOCKS` values."""
    value = statistics.fmean(blocks)
    if len(blocks) < 2:
        return Estimate(value)
    reach = _T[len(blocks) - 2] * statistics.stdev(blocks) / math.sqrt(len(blocks))
    return Estimate(value, value - reach, value + reach)


def slope(times: Sequence[float], values: Sequence[float]) -> Estimate:
    """Of the straight line through 3 to `BLOCKS` points."""
    rise, start = statistics.linear_regression(times, values)
    freedom = len(times) - 2
    residue = sum((value - start - rise * time) ** 2 for time, value in zip(times, values, strict=True))
    reach = _T[freedom - 1] * math.sqrt(residue / freedom / (len(times) * statistics.pvariance(times)))
    return Estimate(rise, rise - reach, rise + reach)


class Histogram:
    """Quantiles of any number of durations in constant memory, to within half a percent."""

    _STEP = math.log(1.01)

    def __init__(self) -> None:
        self.count, self.maximum = 0, 0.0
        self._bins: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        self.count += 1
        self.maximum = max(self.maximum, seconds)
        self._bins[round(math.log(max(seconds, 1e-9)) / self._STEP)] += 1

    def bins(self) -> list[tuple[float, int]]:
        """Each one's middle in seconds and its count, in order."""
        return [(min(math.exp(index * self._STEP), self.maximum), n) for index, n in sorted(self._bins.items())]

    def quantile(self, share: float) -> float:
        left = math.ceil(share * self.count)
        for seconds, count in self.bins():
            if (left := left - count) <= 0:
                return seconds
        return self.maximum
