"""The process that runs one query. It is sent the SQL, each file's type and table names, and their bytes."""

import csv
import io
import time
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import apsw
from apsw.ext import query_info

from jazz.files.formats.text import decode
from jazz.files.sql.tables import Table, tables_in
from jazz.runtime.child import serve
from jazz.runtime.template import fork_for_each_use

_QUERY_SECONDS = 5
_MOST_ROWS = 200
_MOST_CHARACTERS = 16_000
_LONGEST_CELL = 1_000


class _Sum:
    """SQLite's own adds binary fractions, which loses cents, and takes text for 0."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.total, self.count, self.fractions = Decimal(), 0, 0

    def step(self, value: object, sign: int = 1) -> None:
        if isinstance(value, int | float):
            self.total += sign * Decimal(value if isinstance(value, int) else f"{value:.15g}")
            self.count += sign
            self.fractions += sign * isinstance(value, float)
        elif value is not None:
            raise ValueError("Text cannot be added up. Leave it out with typeof(), or CAST it.")

    def inverse(self, value: object) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        if not self.count:
            return 0.0 if self.name == "total" else None
        if self.name == "avg":
            return float(self.total / self.count)
        return float(self.total) if self.fractions or self.name == "total" else int(self.total)

    final = value


def _answer(sql: str, files: Sequence[tuple[str, Sequence[str]]], *contents: bytes) -> list[object]:
    """The result as text, its number of rows and the tables that it read; or only why it failed."""
    tables: dict[str, Table] = {}
    for (media_type, names), data in zip(files, contents, strict=True):
        tables |= {
            name: table for name, table in zip(names, tables_in(media_type, data), strict=False) if name
        }
    database, read = _database(tables), set()

    def authorize(action: int, table: str | None, column: str | None, *_: object) -> int:
        if action == apsw.SQLITE_READ and table in tables:
            read.add(table)
        elif action == apsw.SQLITE_READ:  # Counting the rows of a WITH clause reads no column.
            _refuse_if(bool(column) or str(table).lower().startswith("sqlite_"))
        elif action == apsw.SQLITE_FUNCTION:
            _refuse_if(column in ("load_extension", "fts3_tokenizer"))
        else:
            _refuse_if(action not in (apsw.SQLITE_SELECT, apsw.SQLITE_RECURSIVE))
        return apsw.SQLITE_OK

    database.authorizer = authorize
    deadline = time.process_time() + _QUERY_SECONDS
    database.set_progress_handler(lambda: time.process_time() > deadline, 10_000)
    try:
        return [*_written(database, sql), sorted(read)]
    except apsw.InterruptError:
        return [f"The query took more than {_QUERY_SECONDS} seconds."]
    except (apsw.Error, ValueError, OverflowError) as error:
        return [str(error)[:300]]


def _refuse_if(is_forbidden: bool) -> None:
    if is_forbidden:
        raise ValueError("Only one SELECT is allowed, over the tables that are listed.")


def _database(tables: dict[str, Table]) -> apsw.Connection:
    database = apsw.Connection(":memory:")
    database.pragma("temp_store", "memory")
    database.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)  # Or a misspelt name in double quotes would be a string.
    for name in ("sum", "total", "avg"):
        database.create_window_function(name, partial(_Sum, name), 1)
    for name, table in tables.items():
        columns = (f"`{key}` {each.type.replace('DATE', 'TEXT')}" for key, each in table.columns.items())
        database.execute(f"CREATE TABLE `{name}` ({', '.join(columns)})")
        rows = zip(*(each.values for each in table.columns.values()), strict=True)
        database.executemany(f"INSERT INTO `{name}` VALUES ({','.join('?' * len(table.columns))})", rows)
    return database


def _written(database: apsw.Connection, sql: str) -> tuple[str, int]:
    query = query_info(database, sql)
    _refuse_if(not query.description or query_info(database, query.query_remaining or "").has_vdbe)
    lines, count = [_line([column[0] for column in query.description])], 0
    room = _MOST_CHARACTERS - len(lines[0])
    for count, row in enumerate(database.execute(query.first_query, can_cache=False), 1):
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
