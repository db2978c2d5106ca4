"""SQLite: one writer at a time, a write-ahead log, and an FTS5 index that Jazz keeps in step."""

import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from domain.ports.store import Damaged, Result
from domain.records.callers import Caller
from jazz.storage.databases.database import (
    LOCK_WAIT_SECONDS,
    Database,
    RowShape,
    SearchEntry,
    SlowRead,
)
from jazz.storage.errors import Cause, Outage, StorageError
from jazz.storage.fragments import Probe, whole_entry
from jazz.storage.scope import Condition

# RETURNING came with 3.35.
MINIMUM_VERSION = (3, 35, 0)
# A primary result code is the low byte of an extended one.
_PRIMARY_CODE = 0xFF
_CAUSES = {
    sqlite3.SQLITE_BUSY: Cause.BUSY,
    sqlite3.SQLITE_LOCKED: Cause.BUSY,
    sqlite3.SQLITE_PROTOCOL: Cause.BUSY,
    sqlite3.SQLITE_NOMEM: Cause.BUSY,
    sqlite3.SQLITE_CANTOPEN: Cause.UNREACHABLE,
    sqlite3.SQLITE_FULL: Cause.FULL,
    sqlite3.SQLITE_READONLY: Cause.READ_ONLY,
    sqlite3.SQLITE_IOERR: Cause.DISK_ERROR,
    sqlite3.SQLITE_CORRUPT: Cause.DAMAGED,
    sqlite3.SQLITE_NOTADB: Cause.DAMAGED,
}
_MERGE_PAGES = 200
_ROWS_A_STATEMENT = 500
_MIGRATION_WAIT_SECONDS = 600
# SQLite's own retries back off, and would miss the gaps between an import's transactions. So Jazz retries.
_BUSY_SECONDS = 0.05
BRIEF_SECONDS = 0.005
_STEPS_BETWEEN_CHECKS = 500

_INDEXED_TEXT = """
    SELECT entry.id, conversation.search_tag, CASE entry.position
        WHEN 0 THEN coalesce(conversation.folded, lower(conversation.title))
        ELSE coalesce(message.folded, lower(message.text)) END
    FROM json_each(:ids) AS wanted
    CROSS JOIN conversations AS conversation
        ON conversation.workspace_id = :workspace AND conversation.id = wanted.value
    CROSS JOIN search_entries AS entry
        ON entry.conversation_id = conversation.id AND entry.position BETWEEN :first AND :last
    LEFT JOIN messages AS message
        ON (message.workspace_id, message.conversation_id, message.position)
         = (:workspace, conversation.id, entry.position)
    ORDER BY entry.id
"""


def database_path(url: sa.URL) -> Path:
    """The file that the URL names, created empty if it is missing."""
    if url.database in (None, "", ":memory:"):
        raise StorageError(
            "JAZZ_DATABASE_URL must name a file. For a throwaway one, use jazz demo --in-memory."
        )
    path = Path(url.database or "").expanduser().resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StorageError(f"Cannot open the database at {path}: {error.strerror}.") from None
    return path


def _require_capable_library() -> None:
    remedy = "Upgrade the SQLite that Python uses, or use the Docker image or PostgreSQL."
    if sqlite3.sqlite_version_info < MINIMUM_VERSION:
        found, needed = (".".join(map(str, each)) for each in (sqlite3.sqlite_version_info, MINIMUM_VERSION))
        raise StorageError(f"Jazz needs SQLite {needed} or later, and this is {found}. {remedy}")
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.executescript("CREATE VIRTUAL TABLE probe USING fts5(text); SELECT json('1')")
        except sqlite3.OperationalError as error:
            raise StorageError(f"Jazz needs a SQLite built with FTS5 and JSON ({error}). {remedy}") from None


class Sqlite(Database):
    writers = 1
    inline_read_seconds = BRIEF_SECONDS

    def __init__(self, url: sa.URL, **engine_options: Any) -> None:
        _require_capable_library()
        self._path = database_path(url)
        self._inode = self._path.stat().st_ino
        self.engine = sa.create_engine(url, creator=self._connect, poolclass=sa.QueuePool, **engine_options)
        # Many rows go in one statement, here and in the index: after each statement a thread waits
        # for the GIL again, with the write lock held.
        self.engine.dialect.use_insertmanyvalues_wo_returning = True

    def _connect(self) -> sqlite3.Connection:
        self.check_present()
        connection = sqlite3.connect(
            self._path, _BUSY_SECONDS, check_same_thread=False, cached_statements=256
        )
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA temp_store = MEMORY;"
        )
        return connection

    def outage(self, error: BaseException) -> Outage | None:
        if isinstance(error, FileNotFoundError):
            return Outage(Cause.UNREACHABLE, "its file was removed or replaced")
        if code := getattr(error, "sqlite_errorcode", None):
            cause = _CAUSES.get(code & _PRIMARY_CODE)
            return Outage(cause, str(error)) if cause else None
        # An error with no code is the driver's. Its message quotes the value, so it is not logged.
        if isinstance(error, sqlite3.OperationalError):
            return Outage(Cause.DAMAGED, "a stored text is not UTF-8")
        return None

    def check_present(self) -> None:
        # SQLite would go on writing to a deleted file, and acknowledge what nobody can read again.
        if self._path.stat().st_ino != self._inode:
            raise FileNotFoundError

    def read_inline(self, work: Callable[[sa.Connection], Result]) -> Result:
        """Most reads are quicker here than in a thread, which waits for the GIL again after each row."""
        give_up = time.perf_counter() + self.inline_read_seconds
        try:
            with self.engine.connect() as connection:
                driver = cast(sqlite3.Connection, connection.connection.driver_connection)
                driver.set_progress_handler(lambda: time.perf_counter() > give_up, _STEPS_BETWEEN_CHECKS)
                try:
                    return work(connection)
                finally:
                    driver.set_progress_handler(None, 0)
        except (sa.exc.DBAPIError, OSError, Damaged):
            # The read is tried again in a thread, which reports the failure if it happens again.
            raise SlowRead from None

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            connection.detach()
            # With foreign keys on, a migration that rebuilds a table would delete its children's rows.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            _retry_while_busy(connection, "PRAGMA journal_mode = WAL", LOCK_WAIT_SECONDS)
            _retry_while_busy(connection, "BEGIN IMMEDIATE", _MIGRATION_WAIT_SECONDS)
            yield connection
            connection.commit()

    def begin(
        self, connection: sa.Connection, caller: Caller | None, *, whole_workspace: bool = False
    ) -> None:
        self.check_present()
        _retry_while_busy(connection, "BEGIN IMMEDIATE", LOCK_WAIT_SECONDS)

    def insert(self, table: sa.Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def rows(self, shape: RowShape) -> sa.FromClause:
        row = sa.func.json_each(sa.bindparam("rows", type_=sa.Text)).table_valued("value").c.value
        columns = (
            sa.func.json_extract(row, sa.literal_column(f"'$[{index}]'"), type_=kind).label(name)
            for index, (name, kind) in enumerate(shape.items())
        )
        return sa.select(*columns).subquery()

    def row_parameters(self, shape: RowShape, rows: Sequence[Sequence[object]]) -> dict[str, object]:
        return {"rows": json.dumps(rows, ensure_ascii=False)}

    def among(self, column: sa.ColumnElement[Any], values: sa.SelectBase) -> Condition:
        return column.in_(values)

    def looked_up(self, column: sa.ColumnExpressionArgument[Any], value: sa.ColumnElement[Any]) -> Condition:
        return value == column

    def byte_length(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[int]:
        return sa.func.length(sa.cast(text, sa.LargeBinary), type_=sa.Integer)

    def contains(
        self, folded: sa.ColumnElement[Any], text: sa.ColumnElement[Any], term: sa.ColumnElement[Any]
    ) -> Condition:
        # LIKE rules most texts out at twice the speed. It is not exact: to it, U+FFFE is U+FFFD.
        pattern = term
        for special in "/%_":
            pattern = sa.func.replace(pattern, _quoted(special), _quoted(f"/{special}"), type_=sa.Text)
        likely = sa.func.coalesce(folded, text).like(_quoted("%") + pattern + _quoted("%"), escape="/")
        position = sa.func.instr(sa.func.coalesce(folded, sa.func.lower(text)), term)
        return likely & (position > sa.literal_column("0"))

    def index(self, connection: sa.Connection, tag: str, entries: Sequence[SearchEntry]) -> None:
        last_id = connection.exec_driver_sql("SELECT max(id) FROM search_entries").scalar() or 0
        numbered = list(enumerate(entries, last_id + 1))
        places = [(entry_id, entry.conversation_id, entry.position) for entry_id, entry in numbered]
        _insert(connection, "search_entries (id, conversation_id, position)", places)
        fragments = [(entry_id, whole_entry(tag, entry.folded)) for entry_id, entry in numbered]
        _insert(connection, "search_index (rowid, fragments)", fragments)

    def unindex(
        self,
        connection: sa.Connection,
        workspace_id: str,
        conversation_ids: Collection[str],
        positions: tuple[int, int] | None,
    ) -> None:
        first, last = positions or (0, 2**62)
        wanted = {
            "workspace": workspace_id,
            "ids": json.dumps(list(conversation_ids)),
            "first": first,
            "last": last,
        }
        # The index keeps no copy of what it was given, so it has to be told what to take out.
        entries = connection.exec_driver_sql(_INDEXED_TEXT, wanted).all()
        for batch in _batches(entries):
            removals = [("delete", entry_id, whole_entry(tag, folded)) for entry_id, tag, folded in batch]
            _insert(connection, "search_index (search_index, rowid, fragments)", removals)
            connection.exec_driver_sql(
                "DELETE FROM search_entries WHERE id IN (SELECT value FROM json_each(?))",
                (json.dumps([row[0] for row in batch]),),
            )

    def index_lookup(self) -> sa.SelectBase:
        return sa.text(
            "SELECT entry.conversation_id FROM search_index CROSS JOIN search_entries AS entry"
            " ON entry.id = search_index.rowid WHERE search_index MATCH :index_query"
        ).columns(sa.column("conversation_id"))

    def index_query(self, tags: Collection[str], probes: Sequence[Probe]) -> str:
        def all_probes(tag: str) -> str:
            return " AND ".join(f'"{tag}{probe.text}"' + ("*" if probe.is_prefix else "") for probe in probes)

        return " OR ".join(f'({all_probes(tag)}) OR "{tag}"' for tag in tags)

    def scrub_log(self, connection: sa.Connection) -> None:
        # Writers wait for this, so it gives up at once during a long read. The next round tries again.
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()

    def compact_index(self, connection: sa.Connection, *, first_step: bool) -> bool:
        # A negative count starts a merge of everything, and positive ones carry it on until it does no work.
        before = connection.exec_driver_sql("SELECT total_changes()").scalar_one()
        pages = -_MERGE_PAGES if first_step else _MERGE_PAGES
        connection.exec_driver_sql(
            "INSERT INTO search_index (search_index, rank) VALUES ('merge', ?)", (pages,)
        )
        return bool(connection.exec_driver_sql("SELECT total_changes()").scalar_one() - before >= 2)


def _quoted(constant: str) -> sa.ColumnElement[str]:
    return sa.literal_column(f"'{constant}'", sa.Text)


def _retry_while_busy(connection: sa.Connection, statement: str, seconds: float) -> None:
    give_up = time.monotonic() + seconds
    while True:
        try:
            connection.exec_driver_sql(statement).close()
            return
        except sa.exc.OperationalError as error:
            if "BUSY" not in getattr(error.orig, "sqlite_errorname", "") or time.monotonic() > give_up:
                raise
            time.sleep(0.001)  # A change of journal mode is refused with no wait at all.


def _batches(rows: Sequence[Sequence[Any]]) -> Iterator[Sequence[Sequence[Any]]]:
    return (rows[start : start + _ROWS_A_STATEMENT] for start in range(0, len(rows), _ROWS_A_STATEMENT))


def _insert(connection: sa.Connection, into: str, rows: Sequence[Sequence[object]]) -> None:
    for batch in _batches(rows):
        row = f"({', '.join('?' * len(batch[0]))})"
        values = ", ".join([row] * len(batch))
        connection.exec_driver_sql(f"INSERT INTO {into} VALUES {values}", tuple(chain.from_iterable(batch)))
