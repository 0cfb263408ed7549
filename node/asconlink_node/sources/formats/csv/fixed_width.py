"""Tables whose columns are lined up with spaces.

Counting words does not pair their headings with their values: a header of two rows has gaps, a heading may have two
words, and a missing value leaves a blank. So words belong to the column that they stand over.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

Span = tuple[int, int]

_WORD = re.compile(r"\S+")
_RULE = re.compile(r"[-=_+ ]{4,}")
_COMMENT_MARK = re.compile(r"^ *(?:#+|//)")


def is_rule(text: str) -> bool:
    return bool(_RULE.fullmatch(text))


def find_spans(header: Sequence[str], rows: Sequence[str]) -> list[Span]:
    """Where the columns are, given the lines above the values and those with values. Empty unless they line up."""
    above = [text for text in header if "  " in text and not is_rule(text)]
    if not above or any('"' in text or "\t" in text for text in rows):
        return []
    rules = [spans for text in header if is_rule(text) and len(spans := _words(text)) > 1]
    spans = rules[-1] if rules else _merged([span for text in rows for span in _words(text)])
    if not rules and len(spans) < sorted(len(text.split()) for text in rows)[len(rows) // 2] - 1:
        return []
    if not rules and any(_shares_a_column(_phrases(_words(text)), spans) for text in rows):
        return []
    lined_up = [words for words in map(_words, above) if _lines_up(words, spans)]
    if not lined_up:
        return []
    # A column that is blank in all these rows has only its heading.
    for phrase in _phrases(max(reversed(lined_up), key=len)):
        if not any(_overlap(phrase, span) > 0 for span in spans):
            spans = sorted([*spans, phrase])
    headed = {column for words in lined_up for column in _columns(words, spans)}
    joined, has_heading = spans[:1], 0 in headed
    for column, span in enumerate(spans[1:], 1):
        # A date and its time, or a number and its unit, under one heading.
        is_pair = span[0] - joined[-1][1] == 1 and not (column in headed and has_heading)
        has_heading = column in headed or (is_pair and has_heading)
        joined[-1:] = [(joined[-1][0], span[1])] if is_pair else [joined[-1], span]
    return [] if _is_by_chance(above, max(rows, key=lambda text: len(text.split())), joined) else joined


def _shares_a_column(phrases: list[Span], spans: list[Span]) -> bool:
    """Two values of one row stand in one column only if the rows are not lined up."""
    return any(start < one[1] and other[0] < end for one, other in pairwise(phrases) for start, end in spans)


def _is_by_chance(header: list[str], row: str, spans: list[Span]) -> bool:
    """Where a header has one name for each value, and their places say otherwise, the order is what counts."""
    values = _ways_to_split(row)
    agreements = []
    for text in header:
        if any(len(names) == len(cells) for names in _ways_to_split(text) for cells in values):
            agreements.append(header_cells(text, spans) in _ways_to_split(text) and row_cells(row, spans) in values)
    has_gaps = any((cells := header_cells(text, spans)) and not cells[0] for text in header)
    return bool(agreements) and not any(agreements) and not has_gaps


def _ways_to_split(text: str) -> list[list[str]]:
    """At every space, or only at two or more."""
    return [[text[start:end] for start, end in parts] for parts in (_words(text), _phrases(_words(text)))]


def header_cells(text: str, spans: Sequence[Span]) -> list[str] | None:
    """None for a line that is not laid out in the columns, such as a title."""
    words = _words(text)
    if "  " not in text or is_rule(text) or not _lines_up(words, spans):
        return None
    cells = _cells(text, words, _columns(words, spans), len(spans))
    # A heading that is longer than its values pushes the later ones aside, but leaves one word for each column.
    is_pushed = len(words) == len(spans) and cells[0] and cells[-1] and not any(map(_has_unit, cells))
    return [text[start:end] for start, end in words] if is_pushed else cells


def _has_unit(cell: str) -> bool:
    return " (" in cell or " [" in cell


def row_cells(text: str, spans: Sequence[Span]) -> list[str] | None:
    """Up to the last value. None if the row is out of line."""
    words, columns, column = _words(text), [], 0
    for word in words:
        while column < len(spans) and spans[column][1] <= word[0]:
            column += 1
        if column == len(spans) or _overlap(word, spans[column]) <= 0:
            return None
        if column + 1 < len(spans) and _overlap(word, spans[column + 1]) > 0:
            return None
        columns.append(column)
    return _cells(text, words, columns, column + 1)


def _words(text: str) -> list[Span]:
    text = _COMMENT_MARK.sub(lambda match: " " * len(match[0]), text)
    return [match.span() for match in _WORD.finditer(text)]


def _merged(spans: list[Span], gap: int = 0) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + gap:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _phrases(words: list[Span]) -> list[Span]:
    return _merged(words, gap=1)


def _overlap(one: Span, other: Span) -> int:
    """Below zero, it is the distance."""
    return min(one[1], other[1]) - max(one[0], other[0])


def _lines_up(words: list[Span], spans: Sequence[Span]) -> bool:
    phrases = _phrases(words)
    over = sum(any(_overlap(phrase, span) > 0 for span in spans) for phrase in phrases)
    return len(spans) > 1 and 4 * over >= 3 * len(phrases) > 0


def _columns(words: list[Span], spans: Sequence[Span]) -> list[int]:
    """For each word. One that is over no values goes with its neighbour, as "Hi" does in "Hi Solar"."""
    nearest = [max(range(len(spans)), key=lambda column: _overlap(word, spans[column])) for word in words]
    placed = [_overlap(word, spans[column]) > 0 for word, column in zip(words, nearest, strict=True)]
    starts, ends = ({span[side] for span in spans} for side in (0, 1))
    is_flush_right = sum(word[1] in ends for word in words) >= sum(word[0] in starts for word in words)
    neighbours = [pair for pair in pairwise(range(len(words))) if words[pair[1]][0] - words[pair[0]][1] == 1]
    leftward, rightward = neighbours[::-1], [(right, left) for left, right in neighbours]
    for loose, anchor in leftward + rightward if is_flush_right else rightward + leftward:
        if placed[anchor] and not placed[loose]:
            nearest[loose], placed[loose] = nearest[anchor], True
    return nearest


def _cells(text: str, words: list[Span], columns: list[int], width: int) -> list[str]:
    cells = [""] * width
    for (start, end), column in zip(words, columns, strict=True):
        cells[column] = f"{cells[column]} {text[start:end]}".lstrip()
    return cells
