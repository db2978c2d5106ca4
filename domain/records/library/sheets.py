"""Sheets as tables for SQL."""

import unicodedata
from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

MAX_TABLES_A_FILE = 50
_LONGEST_NAME = 60


class SheetTable(NamedTuple):
    # Its sheet's name, or nothing in a file with one sheet.
    sheet: str
    # Its columns and their types, for a model.
    description: str


class QueryResult(NamedTuple):
    text: str
    row_count: int
    # The names of the tables that it read.
    tables: Sequence[str]


def sql_name(text: str, taken: Container[str], default: str) -> str:
    """`Due date` is `due_date`, or `due_date_2` if that is taken. It has nothing that needs escaping."""
    lowered = unicodedata.normalize("NFKC", text[: 4 * _LONGEST_NAME]).lower()
    words = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in lowered).split()
    name = "_".join(words)[:_LONGEST_NAME] or default
    name = f"_{name}" if f"{name}_".startswith("sqlite_") else name  # SQLite keeps those for itself.
    return next(free for n in count(1) if (free := f"{name}_{n}" if n > 1 else name) not in taken)
