import itertools
import math
from statistics import mean

import pytest

from asconlink_common.errors import BadInput
from asconlink_common.readings import check
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.simulated import SimulatedLocation, SimulatedWeather
from asconlink_node.sources.spec import parse_spec


def simulate(kind, options, step, count):
    source = kind(parse_spec(f"simulated-weather,seed=1{options}"), clock=itertools.count(0, step).__next__)
    readings = [sample.reading for sample in itertools.islice(source.samples(), count)]
    for reading in readings:
        check(reading)
    return [reading.values for reading in readings]


def test_afternoons_are_warmer_and_drier_than_nights():
    hours = simulate(SimulatedWeather, ",lon=0", 3600, 24 * 200)
    nights, afternoons = hours[2::24], hours[14::24]
    assert 8 < mean(h["temperature_c"] for h in afternoons) - mean(h["temperature_c"] for h in nights) < 12
    assert mean(h["humidity_pct"] for h in afternoons) < mean(h["humidity_pct"] for h in nights) - 20
    assert 0.01 < mean(h["rain_mm"] > 0 for h in hours) < 0.4


def test_the_walk_keeps_a_walker_s_pace_and_stays_near_its_start():
    fixes = simulate(SimulatedLocation, ",lat=0,lon=0", 1, 20_000)
    metres = [(fix["lat"] * 111_320, fix["lon"] * 111_320) for fix in fixes]
    steps = [math.dist(a, b) for a, b in itertools.pairwise(metres)]
    assert 1.1 < mean(steps) < 1.6
    assert max(steps) < 2.5
    assert 300 < max(math.hypot(*point) for point in metres) < 520


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("van", "simulated-van"),
        ("simulated-van", "simulated-van"),
        ("not-simulated", "simulated-not-simulated"),
        ("v" * 64, "simulated-" + "v" * 54),
    ],
)
def test_simulated_data_always_says_so(name, marked):
    reading = next(open_source(parse_spec(f"simulated-location,name={name}")).samples()).reading
    assert (reading.source, reading.simulated) == (marked, True)


@pytest.mark.parametrize("text", ["simulated-weather:file", "simulated-location,lat=north", "simulated-weather,sed=1"])
def test_refuses_bad_options(text):
    with pytest.raises(BadInput):
        open_source(parse_spec(text))
