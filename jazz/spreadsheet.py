"""Writing CSV whose cells a spreadsheet shows as text, and never runs."""

import csv
import io
from collections.abc import Iterable

from jazz.terminal import printable

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def csv_header(*names: str) -> bytes:
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return "\ufeff".encode() + csv_rows([names])


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_as_text(each) if isinstance(each, str) else each for each in row] for row in rows
    )
    return text.getvalue().encode()


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula, also one that splits cells at semicolons."""
    parts = printable(cell).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts)
