"""Rows of cells, as Markdown tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from jazz.files.document import check_length

Cells = Sequence[str]

_ROWS_TO_FIND_HEADER_IN = 10
# A year or a date can name a column.
_FIGURE = re.compile(r"(?!(?:19|20)\d\d(?:-\d\d)*$)\W*\d")
AMOUNT = re.compile(r"\W*(?:[A-Z]{1,3}\$? ?)?\d[\d\s.,'’]*+(?:[^\W\d]{1,3})?\W*")
# Such as "Rs. 500" or "300 euros a month".
_OPENS_WITH_AMOUNT = re.compile(r"(?:\W*|[A-Z]{3} |[^\W\d]{1,2}\.? )(?!(?:19|20)\d\d\b)\d[\d.,]*+(?![\w-])")


def merged(text: str, *, below: bool) -> str:
    """What stands in the rest of a merged cell. A label is repeated, but an amount would be counted twice."""
    # Across columns, words after a number are usually a title.
    if AMOUNT.fullmatch(text) or (below and _OPENS_WITH_AMOUNT.match(text)):
        return "(merged with above)" if below else "(merged with left)"
    return text


def markdown_table(rows: Sequence[Cells], header: int = 0) -> Iterator[str]:
    width = max(map(len, rows))
    for cells in [*rows[: header + 1], ["---"] * width, *rows[header + 1 :]]:
        padded = [*cells, *[""] * (width - len(cells))]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in padded) + " |"


def header_place(rows: Sequence[Cells]) -> int | None:
    """The first row that is more than half as full as the fullest. Titles and labels above it are not."""
    first = [len(_values(row)) for row in rows[:_ROWS_TO_FIND_HEADER_IN]]
    least = max([2, *first]) // 2
    place = next((place for place, values in enumerate(first) if values > least), None)
    # A row with figures is data, under a header that repeats some names or leaves them out.
    return 0 if place and has_figures(rows[place]) else place


def header_rows(rows: Sequence[Cells]) -> range:
    """Two, where the first names groups of columns."""
    place = header_place(rows) or 0
    names_groups = any(left and left == right for left, right in pairwise(rows[place]))
    has_second = names_groups and place + 1 < len(rows) and not has_figures(rows[place + 1])
    return range(place, place + 1 + has_second)


def table_text(rows: Iterable[Cells]) -> str:
    lines: list[str] = []
    length = 0
    for table in separate_tables([" ".join(cell.split()) for cell in row] for row in rows):
        lines += [""] if lines else []
        for line in _lines(table):
            lines.append(line)
            check_length(length := length + len(line))
    return "\n".join(lines)


def separate_tables(rows: Iterable[Cells], *, footnotes: bool = True) -> list[list[Cells]]:
    """After an empty row, a row of words above a row with figures begins another table."""
    tables: list[list[Cells]] = []
    block: list[Cells] = []
    for filled, run in groupby(rows, any):
        if filled:
            block = list(run)
            first = [row for row in block[:_ROWS_TO_FIND_HEADER_IN] if len(_values(row)) > 1][:2]
            if not tables or list(map(has_figures, first)) == [False, True]:
                tables.append([])
            tables[-1] += block
    if not footnotes and tables and len(_values(tables[-1][header_rows(tables[-1]).start])) > 1:
        del tables[-1][len(tables[-1]) - len(block) * all(map(_is_note, block)) :]
    return tables


def _lines(rows: list[Cells]) -> Iterator[str]:
    """Titles stay above the table."""
    start = next((place for place, row in enumerate(rows) if not _is_title(row)), len(rows))
    start = 0 if start == len(rows) > _ROWS_TO_FIND_HEADER_IN else start  # It is a table of one column.
    yield from (_values(title).pop() for title in rows[:start])
    if rows := rows[start:]:
        yield from markdown_table(rows, header_rows(rows)[-1])


def _is_note(cells: Cells) -> bool:
    return len(_values(cells)) == 1 and not has_figures(cells)


def _is_title(cells: Cells) -> bool:
    """It has one value, which a merged cell can repeat. Above the second of two columns, that names it."""
    if len(cells) == 2 and not cells[0]:
        return False
    return len(_values(cells)) == 1 and (sum(map(bool, cells)) == 1 or not has_figures(cells))


def _values(cells: Cells) -> set[str]:
    return {cell.strip() for cell in cells} - {""}


def has_figures(cells: Cells) -> bool:
    return any(map(_FIGURE.match, cells))
