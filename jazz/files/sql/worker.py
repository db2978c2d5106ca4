"""The process that runs one query. It is sent the SQL, each file's type and table names, and their bytes."""

import csv
import io
import re
import sqlite3
import time
from collections.abc import Sequence
from decimal import Decimal

from jazz.files.formats.text import decode
from jazz.files.sql.tables import Table, tables_in
from jazz.runtime.child import serve
from jazz.runtime.template import fork_for_each_use

_QUERY_SECONDS = 5
_MOST_ROWS = 200
_MOST_CHARACTERS = 16_000
_LONGEST_CELL = 1_000
_QUOTED = re.compile(r"""'[^']*'|--.*|/\*(?s:.*?)\*/|"([^"`]*)\"""")
_CAUSES = {
    "interrupted": f"The query took more than {_QUERY_SECONDS} seconds.",
    "authoriz|prohibited|one statement": "Only one SELECT is allowed, over the tables that are listed.",
    "user-defined": "Text cannot be added up. Leave it out with typeof(), or CAST it.",
}


class _Sum:
    """SQLite's own adds binary fractions, which loses cents, and takes text for 0."""

    def __init__(self) -> None:
        self.total, self.count, self.is_whole = Decimal(), 0, True

    def step(self, value: float | None) -> None:
        if value is not None:
            self.total += Decimal(value if isinstance(value, int) else f"{value:.15g}")
            self.count += 1
            self.is_whole &= isinstance(value, int)

    def finalize(self) -> float | None:
        return (int if self.is_whole else float)(self.total) if self.count else None


class _Average(_Sum):
    def finalize(self) -> float | None:
        return float(self.total / self.count) if self.count else None


def _answer(sql: str, files: Sequence[tuple[str, Sequence[str]]], *contents: bytes) -> list[object]:
    """The result as text, its number of rows and the tables that it read; or only why it failed."""
    tables: dict[str, Table] = {}
    for (media_type, names), data in zip(files, contents, strict=True):
        tables |= {
            name: table for name, table in zip(names, tables_in(media_type, data), strict=False) if name
        }
    database, read = _database(tables), set()
    # A query with a window keeps SQLite's own, since one written in Python crashes on an empty frame.
    if not re.search(r"\bover\b", sql, re.IGNORECASE):
        for name, aggregate in {"sum": _Sum, "total": _Sum, "avg": _Average}.items():
            database.create_aggregate(name, 1, aggregate)  # type: ignore[arg-type]

    def authorize(action: int, table: str | None, column: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and table in tables:
            read.add(table)
        elif action == sqlite3.SQLITE_READ:  # Counting the rows of a WITH clause reads no column.
            return (
                sqlite3.SQLITE_DENY
                if column or str(table).lower().startswith("sqlite_")
                else sqlite3.SQLITE_OK
            )
        elif action == sqlite3.SQLITE_FUNCTION:
            return (
                sqlite3.SQLITE_DENY if column in ("load_extension", "fts3_tokenizer") else sqlite3.SQLITE_OK
            )
        elif action not in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    database.set_authorizer(authorize)
    deadline = time.process_time() + _QUERY_SECONDS
    database.set_progress_handler(lambda: time.process_time() > deadline, 10_000)
    try:
        # SQLite takes a misspelt name in double quotes for a string, but not one in backticks.
        text, count = _written(
            database.execute(_QUOTED.sub(lambda it: f"`{it[1]}`" if it[1] else it[0], sql))
        )
    except (sqlite3.Error, ValueError) as error:
        return [
            next((cause for sign, cause in _CAUSES.items() if re.search(sign, str(error))), str(error)[:300])
        ]
    return [text, count, sorted(read)]


def _database(tables: dict[str, Table]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.execute("PRAGMA temp_store = MEMORY")
    for name, table in tables.items():
        columns = ", ".join(
            f"`{key}` {each.type.replace('DATE', 'TEXT')}" for key, each in table.columns.items()
        )
        database.execute(f"CREATE TABLE `{name}` ({columns})")
        rows = zip(*(each.values for each in table.columns.values()), strict=True)
        database.executemany(f"INSERT INTO `{name}` VALUES ({','.join('?' * len(table.columns))})", rows)
    return database


def _written(cursor: sqlite3.Cursor) -> tuple[str, int]:
    if not cursor.description:
        raise ValueError("Only one SELECT is allowed.")
    lines, count = [_line([column[0] for column in cursor.description])], 0
    room = _MOST_CHARACTERS - len(lines[0])
    for count, row in enumerate(cursor, 1):
        if count <= _MOST_ROWS and (room := room - len(line := _line(row))) >= 0:
            lines.append(line)
    given = len(lines) - 1
    extent = f"Only {given:,} of {count:,} rows are given." if given < count else f"Rows: {count:,}."
    return f"{extent}\n{''.join(lines)}", count


def _line(row: Sequence[object]) -> str:
    cells = (
        f"{each:.15g}" if isinstance(each, float) else "NULL" if each is None else str(each) for each in row
    )
    line = io.StringIO()
    cut = (f"{cell[:_LONGEST_CELL]}[…]" if cell[_LONGEST_CELL:] else cell for cell in cells)
    csv.writer(line, lineterminator="\n").writerow(cut)
    return line.getvalue()


if __name__ == "__main__":
    decode(b".")  # It loads the models of text encodings.
    fork_for_each_use()
    serve(_answer, megabytes=1024, cpu_seconds=20, seconds=60)
