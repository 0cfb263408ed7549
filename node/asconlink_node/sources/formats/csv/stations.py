"""Which columns say what station or device a row is from.

A reading's sensor is part of its identity. So a column such as "station" gives one only where the table holds several
stations: a single station's readings must stay the ones that an earlier import stored.
"""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice

from asconlink_common.extras import shortened
from asconlink_common.readings import MAX_LABEL_BYTES, check_label
from asconlink_node.sources.formats.csv.fields import NO_COLUMN
from asconlink_node.sources.formats.csv.headings import squashed
from asconlink_node.sources.formats.csv.table import SAMPLE_ROWS, Table
from asconlink_node.sources.formats.csv.vocabulary import meaning_of, words_of
from asconlink_node.sources.formats.origin import Line
from asconlink_node.sources.formats.report import Report

_SENSOR_NAMES = ("sensor", "sensorid", "sensorname", "device", "deviceid", "room", "raum")
_PLACE_NAMES = ("location", "place", "position", "ort", "standort")
_STATION = re.compile(
    r"(?:stations?|stn|site|entity|node|tracker|vehicle|buoy)(?:id|name|code|no|nr|number)?"
    r"|(?:climate|wmo|location|dev|unit|logger|probe)id|(?:device|sensor)(?:name|serial|sn|mac|index)|deveui|imei|icao|mmsi"
    r"|logger(?:name|serial(?:number|no)?|sn)"
)
# These may as well number the rows, or name the places along a track.
_MAYBE_STATION = re.compile(
    r"id|model|channel|ch|kanal|name|(?:location|place|city)(?:name)?|ort|standort|mac(?:address)?|serial(?:number|no)?"
    r"|sn|host(?:name)?|tid|topic|callsign"
)
_DEPTH = re.compile(r"(?:soil|probe|sensor)?(?:depth|tiefe)(?:[cm]?m|in)?")
_RADIO = ("model", "id", "channel")
_LINES_PROBED, _STRIDE = 20_000, 100


@dataclass
class Stations:
    """`watched` is a column that has shown one station so far, `only`. Any other that turns up there is a sensor."""

    indexes: list[int] = field(default_factory=list)
    watched: int | None = None
    only: str = ""
    constant: list[int] = field(default_factory=list)
    is_guessed: bool = False

    def sensor(self, cells: list[str], report: Report) -> str | None:
        """Raises `BadInput`."""
        parts = [cells[index] for index in self.indexes if cells[index]]
        if self.watched is not None and cells[self.watched] not in ("", self.only):
            report.warn(
                f"column {self.watched + 1} names a further station, whose rows get it as their sensor"
                f" (add sensor={self.watched + 1} to name the first one's too)"
            )
            return shortened("/".join([cells[self.watched], *parts]), MAX_LABEL_BYTES) or None
        if not parts:
            return None
        if self.is_guessed:
            return shortened("/".join(parts), MAX_LABEL_BYTES) or None
        check_label("sensor", sensor := "/".join(parts))
        return sensor


def named_sensor(table: Table) -> Stations | None:
    """The columns that the option names, or one that is headed as a sensor's."""
    if asked := table.options.get("sensor"):
        names = [] if asked == NO_COLUMN else [asked] if asked in table.layout.headings else asked.split("+")
        return Stations([table.find("sensor", name) for name in names])
    names = [squashed(name) for name in table.layout.names]
    found = [index for index, name in enumerate(names) if name in _SENSOR_NAMES]
    found += [index for index, name in enumerate(names) if name in _PLACE_NAMES and _has_indoor_rows(table, index)]
    return Stations(found[:1]) if found else None


def find_stations(
    table: Table, taken: Collection[int], time_of: Callable[[list[str]], str], *, moves: bool, is_radio: bool
) -> Stations:
    """`moves` means that the rows have positions."""
    stations = named_sensor(table) or Stations()
    if "sensor" in table.options:
        return stations
    names = {index: squashed(name) for index, name in enumerate(table.layout.names)}
    names = {index: name for index, name in names.items() if index not in taken and index not in stations.indexes}
    sure, maybe = (
        [index for index, name in names.items() if words.fullmatch(name) and not _holds_fractions(table, index)]
        for words in (_STATION, _MAYBE_STATION)
    )
    radio = [index for part in _RADIO for index in maybe if names[index] == part] if is_radio else []
    rows = table.first_rows
    steady = [index for index in sure + maybe if len({cells[index] for cells in rows} - {""}) == 1]
    if table.is_whole and len(rows) == SAMPLE_ROWS and set(steady) & set(sure if moves else sure + maybe):
        rows = rows + list(table.padded_rows(_spread_out(table.preview())))
    if radio and (not table.is_whole or _splits(rows, [], radio)):
        return Stations(radio, is_guessed=True)
    for index in sure + maybe:
        is_sure = index in sure or (index in steady and not moves)
        if _splits(rows, stations.indexes, [index]) and (is_sure or _takes_turns(table, index, time_of, moves)):
            stations.indexes.append(index)
            stations.is_guessed = True
    if not moves and (more := _grid_columns(table, names, stations.indexes, time_of)):
        stations.indexes += more
        stations.is_guessed = True
    stations.indexes.sort()
    stations.constant = [index for index in sure + radio if index not in stations.indexes]
    if watched := [index for index in sure + radio[1:2] if index in steady and not stations.is_guessed]:
        stations.watched, stations.only = watched[0], next(cells[watched[0]] for cells in rows if cells[watched[0]])
    return stations


def _grid_columns(
    table: Table, names: dict[int, str], known: list[int], time_of: Callable[[list[str]], str]
) -> list[int]:
    """Where each time has several rows, the columns of words or depths that tell them apart, whatever their headings.

    Each of their values must come at most of the times, which no remark or state of the sky does.
    """
    rows = table.first_rows
    times = list(map(time_of, rows))

    def count(indexes: list[int]) -> int:
        return len({(time, *(cells[index] for index in indexes)) for time, cells in zip(times, rows, strict=True)})

    found: list[int] = []
    if len(set(times)) < 2 or 3 * count(known) > 2 * len(rows):
        return found
    for index, name in names.items():
        values = {cells[index] for cells in rows}
        is_label = all(value[:1].isalpha() for value in values) or _DEPTH.fullmatch(name)
        is_regular = 3 * count([index]) >= 2 * len(values) * len(set(times))
        if is_label and is_regular and count([*known, *found, index]) > count(known + found):
            found.append(index)
    return found if count(known + found) == len(rows) else []


def _holds_fractions(table: Table, index: int) -> bool:
    """Then it is a measurement. A spreadsheet may have written a station's number as 7.0."""
    return any(re.fullmatch(r"-?\d+[.,]0*[1-9]\d*", text) for text in table.sample(index))


def _has_indoor_rows(table: Table, index: int) -> bool:
    """They must not pass for the outdoor air of the rows between them."""
    texts = islice(table.column(index), SAMPLE_ROWS)
    return any(meaning_of(word) == "indoor" for text in texts for word in words_of(text))


def _spread_out(lines: Iterable[Line]) -> Iterator[Line]:
    """A few lines from further down, since agencies put one station after the other."""
    last: deque[Line] = deque(maxlen=1)
    for line in islice(lines, _LINES_PROBED):
        if line.ended:
            last.append(line)
            if line.number % _STRIDE == 0:
                yield line
    yield from last


def _splits(rows: list[list[str]], known: list[int], more: list[int]) -> bool:
    """Whether the columns `more` tell rows apart that the `known` ones do not."""
    keys = {tuple(cells[index] for index in more + known) for cells in rows if cells[more[0]]}
    return len(keys) > len({key[len(more) :] for key in keys})


def _takes_turns(table: Table, index: int, time_of: Callable[[list[str]], str], moves: bool) -> bool:
    """Whether a few values each come again, and either share times or alternate, as only stations do."""
    rows = [cells for cells in table.first_rows if cells[index]]
    values, times = {cells[index] for cells in rows}, {time_of(cells) for cells in rows}
    if 3 * len(values) > 2 * len(rows) or 2 * len(rows) < len(table.first_rows):
        return False
    shares_times = times != {""} and 2 * len({(time_of(cells), cells[index]) for cells in rows}) >= 3 * len(times)
    turns = sum(1 for _ in groupby(cells[index] for cells in rows))
    return shares_times or (turns >= 2 * len(values) and (not moves or 2 * turns > len(rows)))
