import random

import pytest

from asconlink_bench.report.curves import Trace
from asconlink_bench.results import estimates


def test_a_median_of_100_has_the_textbook_ranks():
    assert estimates.quantile(range(1, 101), 0.5) == (50, 40, 61)
    assert estimates.quantile(range(1, 101), 0.99) == (99, 97, None)
    assert estimates.quantile([7], 0.5) == (7, None, None)


def test_intervals_hold_the_truth_19_times_in_20():
    rng, trials = random.Random(1), 2000
    held = {"quantile": 0, "mean": 0, "slope": 0}
    for _ in range(trials):
        for name, truth, (_, low, high) in (
            ("quantile", 0.95, estimates.quantile(sorted(rng.random() for _ in range(400)), 0.95)),
            ("mean", 3, estimates.mean([rng.gauss(3, 1) for _ in range(6)])),
            ("slope", 2, estimates.slope(range(20), [2 * x + rng.gauss(5, 3) for x in range(20)])),
        ):
            held[name] += low <= truth <= high
    assert {name: count / trials for name, count in held.items()} == pytest.approx(dict.fromkeys(held, 0.955), abs=0.02)


def test_a_histogram_is_right_to_half_a_percent():
    histogram = estimates.Histogram()
    for milliseconds in range(1, 10_001):
        histogram.add(milliseconds / 1000)
    assert [histogram.quantile(share) for share in (0.5, 0.99)] == pytest.approx([5, 9.9], rel=0.005)
    assert (histogram.maximum, len(histogram.bins()) < 1000) == (10, True)


def test_a_trace_stays_small_and_keeps_its_peak():
    trace = Trace()
    for second in range(100_000):
        trace.add(second, 50 if second == 77_777 else 1)
    assert 300 <= len(trace.means()) <= 600
    assert max(value for _, value in trace.maxima()) == 50
