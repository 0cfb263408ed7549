"""Figures beside the bounds that they must keep."""

from collections.abc import Mapping
from typing import NamedTuple

from asconlink_common.tables import table

MIB = 2**20


class Figure(NamedTuple):
    """`size` is how many of the measured units make one `unit`. A figure without a bound is only shown."""

    label: str
    unit: str = ""
    size: float = 1
    most: float | None = None
    least: float | None = None

    def misses(self, value: float) -> bool:
        return (self.most is not None and value > self.most) or (self.least is not None and value < self.least)

    def row(self, value: float) -> list[str]:
        bounds = {"at most": self.most, "at least": self.least}
        target = [f"{words} {bound / self.size:g} {self.unit}" for words, bound in bounds.items() if bound is not None]
        shown = f"{value:,}" if isinstance(value, int) and self.size == 1 else f"{value / self.size:,.2f}"
        return [self.label, f"{shown} {self.unit}".rstrip(), "".join(target).rstrip()]


def judge(figures: Mapping[str, Figure], results: Mapping[str, float]) -> dict[str, object]:
    misses = [key for key, figure in figures.items() if key in results and figure.misses(results[key])]
    return {"results": results, "misses": misses}


def tabulate(figures: Mapping[str, Figure], results: Mapping[str, float]) -> str:
    rows = [figure.row(results[key]) for key, figure in figures.items() if key in results]
    return table([["", "measured", "target"], *rows])
