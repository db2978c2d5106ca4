"""The tables in a CSV file or a workbook, without their titles, footnotes and totals."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from domain.records.library.sheets import MAX_TABLES_A_FILE, sql_name
from jazz.files.document import clean
from jazz.files.formats.text import decode, delimiter_of
from jazz.files.sql.columns import Column, Number, as_number, typed
from jazz.files.tables import Cells, header_rows, merged, separate_tables

_MOST_COLUMNS = 1_000
_TOTAL = re.compile(
    r"\b(?:grand |sub-?)?(?:totals?|totale|totaal|totalt|sum|summa|suma|(?:zwischen|gesamt)?summe|gesamt"
    r"|razem|итого|всего|[合总總小][计計])\b:?",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w")
_YEAR = re.compile(r"(19|20)\d\d")


class Table(NamedTuple):
    sheet: str
    columns: dict[str, Column]
    notes: Sequence[str]

    @property
    def description(self) -> str:
        columns = (
            f'"{name}" {kind}{note and f" ({note})"}' for name, (kind, _, note) in self.columns.items()
        )
        rows = len(next(iter(self.columns.values())).values)
        return "; ".join([f"{rows:,} rows", *self.notes]) + f": {', '.join(columns)}"


def tables_in(media_type: str, data: bytes) -> list[Table]:
    """A sheet's longest table comes first, to get the sheet's name."""
    if media_type in ("text/csv", "text/tab-separated-values"):
        text = clean(decode(data))
        rows = csv.reader(io.StringIO(text), delimiter=delimiter_of(text)[0], skipinitialspace=True)
        return list(islice(_tables("", (list(map(_cell, row)) for row in rows)), MAX_TABLES_A_FILE))
    found = (table for name, rows in _visible_sheets(data) for table in _tables(name, rows))
    tables = list(islice(found, MAX_TABLES_A_FILE))
    return (
        tables if len({each.sheet for each in tables}) > 1 else [each._replace(sheet="") for each in tables]
    )


def _visible_sheets(data: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    """With the values that are stored, which can have more digits than are shown."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
        sheet = book.get_sheet_by_name(name)
        rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            label = "".join(rows[top][left : left + 1]) if top < len(rows) else ""
            for row in rows[top : bottom + 1] if merged(label, below=True) == label else ():
                row[left : right + 1] = [label] * len(row[left : right + 1])
        yield name, rows


def _cell(value: object) -> str:
    return Number(f"{value:.15g}") if type(value) in (int, float) else " ".join(str(value).split())


def _tables(sheet: str, rows: Iterable[Cells]) -> Iterator[Table]:
    # A long report repeats its header, and is still one table.
    by_header: dict[tuple[str, ...], list[Cells]] = {}
    for block in separate_tables(rows, footnotes=False):
        header = block[(places := header_rows(block)).start : places.stop]
        if any(map(_is_figure, header[0])):
            header, places = [], range(places.start)
        names = tuple(" ".join(dict.fromkeys(each)) for each in zip_longest(*header, fillvalue=""))
        by_header.setdefault(names, []).extend(
            row for row in block[places.stop :] if row not in header and any(map(_WORD.search, row))
        )
    for names, body in sorted(by_header.items(), key=lambda each: -len(each[1])):
        if body and max(map(len, [names, *body])) <= _MOST_COLUMNS:
            yield _table(sheet, names, body)


def _is_figure(cell: str) -> bool:
    return not _YEAR.fullmatch(cell) and {as_number(cell, False), as_number(cell, True)} != {None}


def _table(sheet: str, header: Cells, rows: Sequence[Cells]) -> Table:
    filled = [cells for cells in zip_longest(header, *rows, fillvalue="") if any(cells)]
    columns = typed([cells[1:] for cells in filled])
    notes = [] if header else ["its first row has figures, so it is taken as data"]
    totals = set(_totals(columns))
    notes += [f"rows of totals left out: {len(totals):,}"] if totals else []
    if dropped := totals | ({0} if header and _starts_with_units(columns) else set()):
        columns = typed(
            [[cell for at, cell in enumerate(cells[1:]) if at not in dropped] for cells in filled]
        )
    named: dict[str, Column] = {}
    for number, (cells, column) in enumerate(zip(filled, columns, strict=True), 1):
        named[sql_name(cells[0].replace("%", " percent "), named, f"column_{number}")] = column
    return Table(sheet, named, notes)


def _starts_with_units(columns: Sequence[Column]) -> bool:
    """The first row has words above the numbers, and nothing else."""
    first = [each for each in columns if each.values[0] not in (None, "-")]
    return bool(first) and all(
        each.type in ("INTEGER", "REAL") and isinstance(each.values[0], str) for each in first
    )


def _totals(columns: Sequence[Column]) -> Iterator[int]:
    """A customer can be called Total, so a label alone decides only where the row is unlike a record."""
    rows = list(zip(*(column.values for column in columns), strict=True))
    overall, section = [0.0] * len(columns), [0.0] * len(columns)
    for place, row in enumerate(rows):
        words = list(dict.fromkeys(each for each in row if isinstance(each, str)))
        numbers = [(at, each) for at, each in enumerate(row) if isinstance(each, int | float)]
        adds_up = any(
            each and abs(sums[at] - each) < 0.005 for sums in (overall, section) for at, each in numbers
        )
        is_last = place == len(rows) - 1
        if not words:
            is_total = adds_up and is_last and place > 1 and row[0] is None
        elif _TOTAL.fullmatch(words[0]):
            is_total = adds_up or (place > 0 and len(words) == 1 and (is_last or None in row))
        else:
            is_total = adds_up and len(words) == 1 and bool(_TOTAL.search(words[0]))
        if is_total:
            section = [0.0] * len(columns)
            yield place
        for at, each in () if is_total else numbers:
            overall[at] += each
            section[at] += each
