"""A workbook's sheets, each under its name."""

import io
from collections.abc import Iterator
from datetime import datetime

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from jazz.files.document import Document, unreadable
from jazz.files.tables import table_text


def read_workbook(data: bytes) -> Document:
    return Document(_sheet_texts(data))


def _sheet_texts(data: bytes) -> Iterator[str]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for sheet in workbook.sheets_metadata:
        is_grid = sheet.typ == SheetTypeEnum.WorkSheet
        if is_grid and (table := table_text(_rows(_load(workbook, sheet.name)))):
            yield f"# Sheet: {sheet.name}\n\n{table}\n\n"


def _load(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name)
    except CalamineError:
        raise unreadable("A sheet is damaged, or has a cell very far from the others.") from None


def _rows(sheet: CalamineSheet) -> list[list[str]]:
    """A merged cell's value stands in each of its rows and columns."""
    rows = [[_text(value) for value in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges or ():
        if first_row >= top and first_column >= left:
            columns = slice(first_column - left, last_column - left + 1)
            for row in (merged := rows[first_row - top : last_row - top + 1]):
                row[columns] = merged[0][columns][:1] * len(row[columns])
    return rows


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # As many digits as a spreadsheet shows.
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else str(value)
