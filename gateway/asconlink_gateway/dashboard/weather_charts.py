"""A node's series as charts: one for each field and unit, with a line for each source and sensor."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from asconlink_common.quantities import QUANTITIES
from asconlink_gateway.dashboard.series import by_source, line, marks
from asconlink_gateway.series import SeriesLimit, measurements, title

_PLACES = {field: place for place, field in enumerate(QUANTITIES)}


def weather_charts(readings: Iterable[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    """`charts` has each chart's lines, and `looks` how to draw it. Known quantities come first."""
    points: dict[tuple[str, str], dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    limit, noted = SeriesLimit(shown_in=None), set()
    for name, group in by_source(readings).items():
        for at, reading in group:
            if found := [each for each in measurements(reading, locations=True) if limit.admits(each.series)]:
                noted.update(marks(reading))
            for series, value, unit in found:
                points[series.field, unit][name].append((at, value))
    charts, looks = {}, {}
    for field, unit in sorted(points, key=lambda chart: _PLACES.get(chart[0], len(_PLACES))):
        key = f"{field}\n{unit}" if field in charts else field  # two sources may give one name different units
        charts[key] = [line(name, values) for name, values in points[field, unit].items()]
        looks[key] = _look(field, unit)
    return {"charts": charts, "looks": looks, "marks": sorted(noted), "cut": bool(limit.reached_by)}


def _look(field: str, unit: str) -> dict[str, Any]:
    look: dict[str, Any] = {"title": title(field), "unit": unit}
    if quantity := QUANTITIES.get(field):
        look["digits"] = len(str(quantity.scale)) - 2  # one fewer than the link carries
        look["dots"] = quantity.summary == "angle"
        look["fromZero"] = quantity.summary == "sum" or quantity.unit in ("m/s", "mm/h")
    return look
