"""Telling a gauge's running count from the rain of each row, where the heading says only "rain"."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise

from asconlink_node.sources.formats.csv.cells import Column
from asconlink_node.sources.formats.csv.table import Table
from asconlink_node.sources.formats.csv.units import UNITS
from asconlink_node.sources.formats.csv.vocabulary import meaning_of, words_of

_ROWS_JUDGED = 1000
_STEADY_MM = 10  # so much rain does not fall in row after row alike


def ask_if_running(table: Table, column: Column, sensor_indexes: list[int]) -> None:
    words = words_of(table.layout.headings[column.index]) if table.layout.headings else ()
    if "rain" in table.options or any(meaning_of(word) == "amount" for word in words):
        return
    # A unit that is still to be asked for may be the largest, and one message must name both options.
    column = replace(column, unit=column.unit or UNITS["in"])
    gauges: dict[tuple[str, ...], list[float]] = {}
    for cells in islice(table.preview_rows(), _ROWS_JUDGED):
        with suppress(ValueError):
            if (depth := column.value(cells)) is not None:
                gauges.setdefault(tuple(cells[index] for index in sensor_indexes), []).append(depth)
    if any(_is_running(depths) or _is_running(depths[::-1], newest_first=True) for depths in gauges.values()):
        number = column.index + 1
        table.ask(
            f"{table.layout.label(column.index)} looks like a gauge's running count, and not the rain of each row",
            f"add rain_total={number} if it is, or else rain={number}",
        )


def _is_running(depths: list[float], *, newest_first: bool = False) -> bool:
    """Rain stops, and its column goes back to 0. A count stays where it is, until it is reset."""
    steps = [after - before for before, after in pairwise(depths) if before > 0]
    rises, stays = [step for step in steps if step > 0], steps.count(0)
    falls = len(steps) - len(rises) - stays
    if len(steps) >= 20 and len(rises) >= 2 and stays >= len(rises) and 20 * falls < len(steps):
        return 2 * falls <= len(rises)
    if not (falls or newest_first) and stays >= max(len(rises), 4) and len(rises) >= 2:
        return True
    if falls or len(steps) < 2 or not depths[0] or (newest_first and not stays):
        return False
    if not rises:
        return depths[0] >= _STEADY_MM
    return (len(steps) >= 4 or depths[0] >= _STEADY_MM) and depths[0] >= (5 if stays else 20) * max(rises)
