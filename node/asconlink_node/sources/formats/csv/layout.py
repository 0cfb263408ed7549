"""Finding the separator and the header among a file's first lines.

Each separator is tried, and the one that gives the most values wins. The header is the row above the values with the
most known words. Rows of groups and of units around it are joined into its headings.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from asconlink_node.sources.formats.csv import fixed_width
from asconlink_node.sources.formats.csv.further import further_claims
from asconlink_node.sources.formats.csv.headings import Trust, squashed
from asconlink_node.sources.formats.csv.publishers import claims_of, publisher_of
from asconlink_node.sources.formats.csv.records import SPACE, Record, count_values, records, text_of
from asconlink_node.sources.formats.csv.stamps import parse_stamp
from asconlink_node.sources.formats.csv.unit_text import bare, is_unit, is_unit_row
from asconlink_node.sources.formats.csv.units import UNIT_WORDS
from asconlink_node.sources.formats.csv.vocabulary import is_known, meaning_of, words_of
from asconlink_node.sources.formats.origin import Line

_SEPARATORS = (",", ";", "\t", "|")
_TIME_HEADING = re.compile(
    r"(?:utc|local|unix|iso)?(?:date|(?:date)?time|timestamp|ts|zeit|zeitstempel|datum|epoch)(?:utc|local|m?s)?"
    r"|(?:created|recorded|measured|observed)(?:at)?|lastchanged"
)
# Under its units, a Campbell logger says how it summed each column up.
_PROCESSING = {"Smp", "Avg", "Min", "Max", "Tot", "Std", "TMx", "TMn", "WVc", "SMM", "Med", "ETsz", "Rso", "Hst"}


@dataclass(frozen=True)
class Layout:
    """`names` are the header row's cells. `titles` add the rows of groups around them, and `headings` the `units` too.

    `spans` say where the columns of a fixed-width table stand in a line. If it `has_spaced_cells`, such as a date with
    its time, then the number of words in a row says nothing.
    """

    separator: str
    names: list[str]
    headings: list[str]
    header_rows: list[list[str]]
    preamble: list[list[str]]
    first_line: int
    width: int
    titles: Sequence[str] = ()
    units: Sequence[str] = ()
    spans: Sequence[fixed_width.Span] = ()
    has_spaced_cells: bool = False

    def label(self, index: int) -> str:
        heading = self.headings[index] if index < len(self.headings) else ""
        return repr(heading[:60]) if heading else f"column {index + 1}"


def find_separator(head: Sequence[Line], encoding: str | None) -> str:
    """The one that gives the most values in rows no wider than their header. Spaces count only if no other serves."""

    def score(separator: str) -> tuple[bool, int]:
        rows = [(len(cells), count_values(cells)) for _, cells, _ in records(head, separator, encoding) if cells]
        widest = max((width for width, values in rows if 2 * values < width), default=0)
        fitting = [(width, values) for width, values in rows if values and (width <= widest + 1 or not widest)]
        is_table = 2 * sum(width > 1 for width, _ in fitting) > len(fitting) and widest != 1
        return is_table, sum(values for width, values in fitting if is_table or width == 1)

    best = max(_SEPARATORS, key=score)
    return SPACE if not score(best)[0] and score(SPACE)[0] else best


def find_layout(head: Sequence[Line], separator: str, encoding: str | None, named: Collection[str]) -> Layout | None:
    """None until there is a row of values. `named` holds the squashed names of columns that options ask for.

    Some exports start with a small table about the station. A table with dates wins, and then the longest.
    """
    rows = [record for record in records(head, separator, encoding) if record.cells and not _is_annotation(record)]
    layouts: dict[tuple[str, ...], Layout] = {}
    lengths: Counter[tuple[str, ...]] = Counter()
    dated: set[tuple[str, ...]] = set()
    timed: set[tuple[str, ...]] = set()
    block: list[Record] = []
    current: tuple[str, ...] | None = None
    for position, record in enumerate(rows):
        cells = record.cells or []
        if record.is_comment or not _is_data(cells):
            block.append(record)
            continue
        if block or current is None:
            preamble = [before.cells or [] for before in rows[: position - len(block)]]
            spans = _spans(block, rows[position:], encoding) if separator == SPACE else []
            layout, is_understood = _layout_of(block, record, separator, preamble, named, spans, encoding)
            is_understood = is_understood or (current not in dated and _heads_extras(layout.names))
            if is_understood or current is None or (len(layout.names) > len(current) and current not in dated):
                current = tuple(layout.names)
                layouts.setdefault(current, layout)
            block = []
        lengths[current] += 1
        if len(cells) > 1 and sum(map(bool, current)) > 1 and current not in timed and _has_date(cells):
            timed.add(current)
            if _recognised(list(current), named):
                dated.add(current)

    def rank(names: tuple[str, ...]) -> tuple[bool, bool, int, bool]:
        return names in dated, is_header(list(names), named), lengths[names], names in timed

    return layouts[max(layouts, key=rank)] if layouts else None


def is_header(cells: list[str], named: Collection[str] = ()) -> bool:
    return _recognised(cells, named) > 0 or _heads_extras(cells)


def starts_another_table(cells: list[str], ours: Layout) -> bool:
    """Whether a row with no values is a header that is not ours, and not just a logger's remark."""
    shares_a_cell = any(cell in row for row in ours.header_rows for cell in cells if cell)
    if len(cells) > 2 and all(cells) and _heads_extras(cells):
        return True
    return len(cells) > 1 and _recognised(cells, ()) + _count_units(cells) + shares_a_cell >= 2


def is_dated_row(cells: list[str]) -> bool:
    return count_values(cells) > 2 and _has_date(cells[:2])


def _is_annotation(record: Record) -> bool:
    """InfluxDB says above its header what type each column has, and its "long" is no longitude."""
    return record.is_comment and (record.cells or [""])[0] in ("datatype", "group", "default")


def _has_date(cells: list[str]) -> bool:
    return any(stamp and stamp.day for stamp in map(parse_stamp, cells))


def _is_data(cells: list[str]) -> bool:
    values = count_values(cells)
    if values and _is_time_heading(cells[0]) and all(any(map(str.isalpha, cell)) for cell in cells) and len(cells) > 2:
        return _has_date(cells)  # not so: time, 10cm, 20cm
    return values > 0 and (_has_date(cells) or values >= max(_recognised(cells, ()), _count_units(cells)))


def _recognised(cells: list[str], named: Collection[str]) -> float:
    claims = claims_of(publisher_of(cells), cells, cells)
    names = list(map(squashed, cells))
    asked = sum(name in named for name in names) + ({"kind", "data"} <= set(names))
    return 10 * asked + sum(0.5 if claim.trust == Trust.DOUBTFUL else 1 for claim in claims)


def _is_time_heading(cell: str) -> bool:
    return bool(_TIME_HEADING.fullmatch(squashed(re.split(r" [(\[]| TS$", cell)[0]))) and not cell.endswith(":")


def _heads_extras(cells: list[str]) -> bool:
    """The weaker signs of a header, for a table that has no weather or position that we know."""
    if sum(map(bool, cells)) < 2:
        return False
    claims = (claim for cell in cells for claim in further_claims(0, cell))
    return any(map(_is_time_heading, cells[:3])) or any(claim.trust != Trust.DOUBTFUL for claim in claims)


def _count_units(cells: list[str]) -> int:
    return sum(bool(words := words_of(cell)) and words[0] in UNIT_WORDS for cell in cells)


def _spans(block: list[Record], below: list[Record], encoding: str | None) -> list[fixed_width.Span]:
    rows = islice(takewhile(lambda record: not record.is_comment and count_values(record.cells or []), below), 50)
    return fixed_width.find_spans(*([_text(record, encoding) for record in part] for part in (block[-5:], rows)))


def _text(record: Record, encoding: str | None) -> str:
    return text_of(record.line.raw or b"", encoding)


def _layout_of(
    block: list[Record],
    first: Record,
    separator: str,
    preamble: list[list[str]],
    named: Collection[str],
    spans: list[fixed_width.Span],
    encoding: str | None,
) -> tuple[Layout, bool]:
    """The layout of the table that starts at `first`, and whether a column of it is recognised."""
    width, written = len(spans or first.cells or []), [record.cells or [] for record in block]
    placed = [fixed_width.header_cells(_text(record, encoding), spans) if spans else None for record in block]
    rows = [cells or as_written for cells, as_written in zip(placed, written, strict=True)]

    def rank(index: int) -> tuple[bool, bool, float, bool, bool, int]:
        row = rows[index]
        filled = sum(map(bool, row))
        is_wide = 3 * filled >= min(width, 6) and (filled > 1 or width == 1 or len(row) == width == 2)
        has_names = not (is_unit_row(row) and _has_names_beside(rows, index)) and not _tells_processing(row)
        return is_wide, has_names, _recognised(row, named), not block[index].is_comment, _heads_extras(row), filled

    main = max(reversed(range(len(rows))), key=rank, default=None)
    if main is None or (block[main].is_comment and not is_header(rows[main], named)):
        return Layout(separator, [], [], [], preamble + written, first.line.number, len(first.cells or [])), False
    names, top, bottom = rows[main], main, main
    words, units = [names], []
    if main and _gives_units_from_above(rows[main - 1], names):
        top -= 1
        units.append(rows[top])
    elif main and block[main - 1].is_comment == block[main].is_comment and _continues_header(rows[main - 1], names):
        top -= 1
        is_davis = "Davis" in publisher_of(_joined([rows[top], names], len(names))).name and "Out" in names
        heads_columns = is_davis or (placed[top] and _tells_apart(rows[top], names))
        words.insert(0, rows[top] if heads_columns else _spread(rows[top], len(names)))
    notes = []
    for index in range(main + 1, len(rows)):
        row, is_same_sort = rows[index], block[index].is_comment <= block[main].is_comment
        if is_unit_row(row) and (is_same_sort or len(row) == len(names)):
            units.append(row)
        elif is_same_sort and units and _tells_processing(row):
            notes.append(row)
        elif is_same_sort and (_count_units(row) or _continues_header(row, names)):
            (words if placed[index] or not _count_units(row) or _recognised(row, ()) else units).append(row)
        elif not fixed_width.is_rule("".join(row)):
            continue
        bottom = index
    width = max(map(len, words + units + notes))
    titles, headings = _joined(words, width), _joined(words + units + notes, width)
    if headings != names and not publisher_of(names).name and publisher_of(headings).name:
        names = headings
    elif placed[main] and len(words) > 1:
        names = titles
    layout = Layout(
        separator,
        names,
        headings,
        written[top : bottom + 1],
        preamble + written[:top],
        block[bottom].line.number + 1,
        width,
        titles,
        list(map(bare, _joined(units[:1], width))),
        spans if placed[main] and width == len(spans) else (),
        len(first.cells or []) > width,
    )
    return layout, bool(rank(main)[2])


def _joined(rows: list[list[str]], width: int) -> list[str]:
    return [" ".join(filter(None, (row[index] for row in rows if index < len(row)))) for index in range(width)]


def _has_names_beside(rows: list[list[str]], index: int) -> bool:
    """Otherwise the units are all the header that there is, or are names such as T, H and V."""
    beside = rows[max(index - 1, 0) : index] + rows[index + 1 : index + 2]
    return any(abs(len(row) - len(rows[index])) <= 1 and all(row[1:-1]) and is_header(row) for row in beside)


def _tells_processing(row: list[str]) -> bool:
    return not row[0] and 2 * sum(cell in _PROCESSING for cell in row) > sum(map(bool, row))


def _gives_units_from_above(row: list[str], names: list[str]) -> bool:
    """A title may list units too, but not each over its column."""
    is_title = ": " in row[0] or (_is_time_heading(names[0]) and is_unit(bare(row[0])) and bare(row[0]) != "s")
    return is_unit_row(row) and abs(len(row) - len(names)) <= 1 and any(row[1:]) and not is_title


def _tells_apart(above: list[str], names: list[str]) -> bool:
    """Then each word above belongs to one column, and heads no group."""
    titles = _joined([above, names], len(names))
    return len(set(titles)) == len(titles)


def _continues_header(row: list[str], names: list[str]) -> bool:
    """A title stands in the first cell alone. A second header row has known words over several columns."""
    filled = [cell for cell in row if cell]
    known = sum(any(map(is_known, words_of(cell))) for cell in filled)
    is_aligned = abs(len(row) - len(names)) <= 1 or sum(map(bool, row[1:])) > 2
    is_label = len(filled) == 2 and bool(row[0]) and len(names) > 3 and not _names_a_place(filled)
    is_remark = row[0].endswith(":") or ": " in row[0]
    return is_aligned and any(row[1:]) and not is_label and 2 * known >= len(filled) and not is_remark


def _names_a_place(cells: list[str]) -> bool:
    return any(meaning_of(word) in ("indoor", "outdoor") for cell in cells for word in words_of(cell))


def _spread(groups: list[str], width: int) -> list[str]:
    """A row of mostly empty cells holds merged ones, each of which heads the columns up to the next."""
    groups = groups + [""] * (width - len(groups))
    if 3 * groups.count("") > len(groups):
        for index in range(1, len(groups)):
            groups[index] = groups[index] or groups[index - 1]
    return groups
