"""Rows of cells, as Markdown tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from jazz.files.document import check_length

Cells = Sequence[str]

_ROWS_TO_FIND_HEADER_IN = 10
# A year or a date can name a column.
_FIGURE = re.compile(r"(?!(?:19|20)\d\d(?:-\d\d)*$)\W*\d")


def header_place(rows: Sequence[Cells]) -> int | None:
    """The first row that is more than half as full as the fullest. Titles and labels above it are not."""
    first = [len(_values(row)) for row in rows[:_ROWS_TO_FIND_HEADER_IN]]
    least = max([2, *first]) // 2
    place = next((place for place, values in enumerate(first) if values > least), None)
    # A row with figures is data, under a header that repeats some names or leaves them out.
    return 0 if place and _has_figures(rows[place]) else place


def table_text(rows: Iterable[Cells]) -> str:
    lines: list[str] = []
    length = 0
    for table in _tables([" ".join(cell.split()) for cell in row] for row in rows):
        lines += [""] if lines else []
        for line in _lines(table):
            lines.append(line)
            check_length(length := length + len(line))
    return "\n".join(lines)


def _tables(rows: Iterable[Cells]) -> list[list[Cells]]:
    """After an empty row, a row of words above a row with figures begins another table."""
    tables: list[list[Cells]] = []
    for filled, run in groupby(rows, any):
        if filled:
            block = list(run)
            first = [row for row in block[:_ROWS_TO_FIND_HEADER_IN] if len(_values(row)) > 1][:2]
            if not tables or list(map(_has_figures, first)) == [False, True]:
                tables.append([])
            tables[-1] += block
    return tables


def _lines(rows: list[Cells]) -> Iterator[str]:
    """Titles stay above the table."""
    start = next((place for place, row in enumerate(rows) if len(_values(row)) > 1), len(rows))
    yield from (_values(title).pop() for title in rows[:start])
    if rows := rows[start:]:
        place = header_place(rows) or 0
        names_groups = any(left and left == right for left, right in pairwise(rows[place]))
        if names_groups and place + 1 < len(rows) and not _has_figures(rows[place + 1]):
            place += 1
        rows.insert(place + 1, ["---"] * len(rows[place]))
        yield from map(_row, rows)


def _values(cells: Cells) -> set[str]:
    return {cell.strip() for cell in cells} - {""}


def _has_figures(cells: Cells) -> bool:
    return any(map(_FIGURE.match, cells))


def _row(cells: Cells) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
