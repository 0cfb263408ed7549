"""Measurements as gauges, with a clock that the test holds."""

import re
import subprocess

import pytest

from asconlink_common.extras import Written
from asconlink_common.readings import FIELDS, Reading
from asconlink_deploy.lab.local import Metrics
from asconlink_gateway.monitoring.weather_gauges import WeatherGauges
from asconlink_gateway.series import MOST_OPEN_SERIES
from asconlink_gateway.store.opening import storage_of
from support import ROOT

AWKWARD = 'a "b" \\n 100%s {ü}'


@pytest.fixture
def scrape(world):
    """Sends readings, and gives the gauges."""
    node, gauges = world.add_node(), WeatherGauges(storage_of(world.site))

    def scrape(*readings, served=("pi",)):
        for reading in readings:
            node.sample(reading)
        world.run(3)
        return b"".join(gauges.text(served, world.utc())).decode()

    return scrape


def samples(text):
    return [line.removeprefix("asconlink_weather_") for line in text.splitlines() if not line.startswith("#")]


def test_small_values_and_digits_are_kept_and_nothing_of_a_position_shows(scrape):
    values = {"rain_rate_mm_h": 0.01, "co2_ppm": 412.35, "pm2_5_ug_m3": 0.07}
    text = scrape(
        Reading("weather", values, "log", sensor="A", extra={"drift": Written("1.50e-12")}, units={"drift": "s"}),
        Reading("location", {"lat": 47, "lon": 15, "speed_m_s": 3, "battery_pct": 57}, "gps", extra={"cell": 12}),
        Reading("custom", {"data": {"lat": 47, "lon": 15, "alt": 350, "tank": [8], "open": True}}, "app"),
    )
    assert samples(text) == [
        'rain_rate_meters_per_second{node="pi"} 2.77777777778e-09',
        'co2_ratio{node="pi"} 0.00041235',
        'pm2_5_grams_per_cubic_meter{node="pi"} 7e-08',
        'battery_ratio{node="pi"} 0.57',
        'value{field="extra.drift",node="pi",sensor="A",source="log",unit="s"} 1.50e-12',
        'value{field="data.tank.0",node="pi",sensor="",source="app",unit=""} 8',
    ]
    assert samples(scrape(served=["another"])) == []


@pytest.mark.system("Prometheus")
def test_every_gauge_and_any_name_pass_promtool_and_are_documented(scrape):
    values = {name: quantity.high for name, quantity in FIELDS["weather"].items()}
    text = scrape(
        Reading("weather", values, AWKWARD, sensor=AWKWARD, extra={AWKWARD: 5}, units={AWKWARD: AWKWARD}),
        Reading("custom", {"data": {"two\nlines\\": 6}}, "app"),
    )
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr, len(samples(text))) == (0, "", len(values) + 2)
    labels = {"source": AWKWARD, "sensor": AWKWARD, "field": f"extra.{AWKWARD}", "unit": AWKWARD}
    assert Metrics(text).total("asconlink_weather_value", **labels) == 5
    assert Metrics(text).total("asconlink_weather_value", field="data.two\nlines\\") == 6
    documented = re.findall(r"`(asconlink_weather_\w+)`", (ROOT / "docs/reference/metrics.md").read_text())
    assert set(documented) == set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))


def test_series_end_at_the_limit_and_stale_ones_make_room(world, scrape, caplog):
    def numbers(start):
        return Reading("custom", {"data": {str(n): 1 for n in range(start, start + 100)}}, "app")

    old = Reading("custom", {"data": {"old": 1}}, "app", world.utc() - 3_600_000)
    text = scrape(old, *map(numbers, range(0, MOST_OPEN_SERIES + 200, 100)), Reading("weather", {"rain_mm": 1}, "log"))
    assert (len(samples(text)), "data.old" in text, "rain_meters{" in text) == (MOST_OPEN_SERIES + 1, False, True)
    assert sum("left out of /metrics" in line for line in caplog.messages) == 1
    world.step(900)
    assert samples(scrape()) == []
    assert len(samples(scrape(numbers(5000)))) == 100
