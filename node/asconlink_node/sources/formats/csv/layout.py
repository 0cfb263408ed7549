"""Finding the separator and the header among a file's first lines.

Each separator is tried, and the one that gives the most values wins. The header is the row above the values with the
most known words. Rows of groups and of units around it are joined into its headings.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from asconlink_node.sources.formats.csv.headings import Trust, squashed
from asconlink_node.sources.formats.csv.publishers import claims_of, publisher_of
from asconlink_node.sources.formats.csv.records import SPACE, Record, count_values, records
from asconlink_node.sources.formats.csv.stamps import parse_stamp
from asconlink_node.sources.formats.csv.units import UNIT_WORDS
from asconlink_node.sources.formats.csv.vocabulary import is_known, meaning_of, words_of
from asconlink_node.sources.formats.origin import Line

_SEPARATORS = (",", ";", "\t", "|")


@dataclass(frozen=True)
class Layout:
    """`names` are the header row's cells, and `headings` are those with the rows of groups and units around them."""

    separator: str
    names: list[str]
    headings: list[str]
    header_rows: list[list[str]]
    preamble: list[list[str]]
    first_line: int
    width: int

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
    rows = [record for record in records(head, separator, encoding) if record.cells]
    layouts: dict[tuple[str, ...], Layout] = {}
    lengths: Counter[tuple[str, ...]] = Counter()
    dated: set[tuple[str, ...]] = set()
    block: list[Record] = []
    current: tuple[str, ...] | None = None
    for position, record in enumerate(rows):
        cells = record.cells or []
        if record.is_comment or not _is_data(cells):
            block.append(record)
            continue
        if block or current is None:
            preamble = [before.cells or [] for before in rows[: position - len(block)]]
            layout, is_understood = _layout_of(block, record, separator, preamble, named)
            if is_understood or current is None or (len(layout.names) > len(current) and current not in dated):
                current = tuple(layout.names)
                layouts.setdefault(current, layout)
            block = []
        lengths[current] += 1
        if len(cells) > 1 and sum(map(bool, current)) > 1 and _has_date(cells) and is_header(list(current), named):
            dated.add(current)
    if not layouts:
        return None
    return layouts[max(layouts, key=lambda names: (names in dated, is_header(list(names), named), lengths[names]))]


def is_header(cells: list[str], named: Collection[str] = ()) -> bool:
    return _recognised(cells, named) > 0


def starts_another_table(cells: list[str], ours: Layout) -> bool:
    """Whether a row with no values is a header that is not ours, and not just a logger's remark."""
    shares_a_cell = any(cell in row for row in ours.header_rows for cell in cells if cell)
    return len(cells) > 1 and _recognised(cells, ()) + _count_units(cells) + shares_a_cell >= 2


def is_dated_row(cells: list[str]) -> bool:
    return count_values(cells) > 2 and _has_date(cells[:2])


def _has_date(cells: list[str]) -> bool:
    return any(stamp and stamp.day for stamp in map(parse_stamp, cells))


def _is_data(cells: list[str]) -> bool:
    values = count_values(cells)
    return values > 0 and (_has_date(cells) or values >= max(_recognised(cells, ()), _count_units(cells)))


def _recognised(cells: list[str], named: Collection[str]) -> float:
    claims = claims_of(publisher_of(cells), cells, cells)
    names = list(map(squashed, cells))
    asked = sum(name in named for name in names) + ({"kind", "data"} <= set(names))
    return 10 * asked + sum(0.5 if claim.trust == Trust.DOUBTFUL else 1 for claim in claims)


def _count_units(cells: list[str]) -> int:
    return sum(bool(words := words_of(cell)) and words[0] in UNIT_WORDS for cell in cells)


def _layout_of(
    block: list[Record], first: Record, separator: str, preamble: list[list[str]], named: Collection[str]
) -> tuple[Layout, bool]:
    """The layout of the table that starts at `first`, and whether a column of it is recognised."""
    width, rows = len(first.cells or []), [record.cells or [] for record in block]

    def rank(index: int) -> tuple[bool, float, bool, int]:
        filled = sum(map(bool, rows[index]))
        is_wide = 3 * filled >= min(width, 6) and (filled > 1 or width == 1 or len(rows[index]) == width == 2)
        return is_wide, _recognised(rows[index], named), not block[index].is_comment, filled

    main = max(reversed(range(len(rows))), key=rank, default=None)
    if main is None or (block[main].is_comment and not rank(main)[1]):
        return Layout(separator, [], [], [], preamble + rows, first.line.number, width), False
    names, parts, top, bottom = rows[main], [rows[main]], main, main
    if main and block[main - 1].is_comment == block[main].is_comment and _continues_header(rows[main - 1], names):
        top -= 1
        parts.insert(0, _spread(rows[top], len(names)))
    for index in range(main + 1, len(rows)):
        is_same_sort = block[index].is_comment <= block[main].is_comment
        if is_same_sort and (_count_units(rows[index]) or _continues_header(rows[index], names)):
            bottom = index
            parts.append(rows[index])
    width = max(map(len, parts))
    headings = [" ".join(filter(None, (row[i] for row in parts if i < len(row)))) for i in range(width)]
    if len(parts) > 1 and not publisher_of(names).name and publisher_of(headings).name:
        names = headings
    last_line = block[bottom].line.number
    layout = Layout(separator, names, headings, rows[top : bottom + 1], preamble + rows[:top], last_line + 1, width)
    return layout, bool(rank(main)[1])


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
