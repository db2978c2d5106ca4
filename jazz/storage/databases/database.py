"""What differs between SQLite and PostgreSQL, as one interface."""
# ruff: noqa: B027 - a method that only one database needs does nothing by default

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.types import TypeEngine

from domain.ports.store import Result
from domain.records.callers import Caller
from domain.records.signals import Signal
from jazz.storage.errors import Outage, StorageError
from jazz.storage.fragments import Probe
from jazz.storage.scope import Condition

LOCK_WAIT_SECONDS = 5
TITLE_POSITION = 0

Deliver = Callable[[str, Sequence[Signal]], None]
RowShape = Mapping[str, TypeEngine[Any]]


class SlowRead(Exception):
    """A read could not be done on the event loop, and needs a thread."""


class WorkspaceLockNeeded(Exception):
    """A transaction that holds its person's lock asked for the workspace's. Waiting could deadlock."""


def cannot_use(error: sa.exc.DBAPIError) -> StorageError:
    reason = str(error.orig).strip().splitlines()[0]
    return StorageError(f"Cannot use the database of JAZZ_DATABASE_URL: {reason}")


class SearchEntry(NamedTuple):
    conversation_id: str
    position: int
    folded: str


class Database(ABC):
    """Connections are in autocommit: a read is its statements, and a write starts with `begin`."""

    engine: sa.Engine
    writers: int
    # Differs between any two transactions that are open at once.
    writer_number: sa.ColumnElement[int] = sa.literal_column("0")
    # How long a read may run on the event loop before it is started again in a thread.
    inline_read_seconds: float = 0
    # Where one write adds more text than this, a job indexes it afterwards.
    inline_index_characters: float = 20_000

    @abstractmethod
    def outage(self, error: BaseException) -> Outage | None:
        """What a driver's error says about the database. None where the statement itself is at fault."""

    def check_present(self) -> None:
        """Raises where the database was removed without its open connections noticing."""

    def read_inline(self, work: Callable[[sa.Connection], Result]) -> Result:
        """Reads on the calling thread, or raises SlowRead."""
        raise SlowRead

    @abstractmethod
    def migrating(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that no other migration runs beside."""

    @abstractmethod
    def begin(
        self, connection: sa.Connection, caller: Caller | None, *, whole_workspace: bool = False
    ) -> None:
        """Starts a writing transaction, after those of the same person, or of the whole workspace."""

    def lock_allowance(self, connection: sa.Connection, workspace_id: str) -> None:
        """Makes a workspace's people reserve tokens one at a time, where there are several writers."""

    def broadcast(self, connection: sa.Connection, signals: Mapping[str, Sequence[Signal]]) -> None:
        """Has each workspace's signals sent to the other instances when the transaction commits."""

    def listening(self, deliver: Deliver, missed_some: Callable[[], None]) -> AbstractContextManager[None]:
        """Calls back, from another thread, with what the other instances broadcast."""
        return nullcontext()

    @abstractmethod
    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert: ...

    @abstractmethod
    def rows(self, shape: RowShape) -> sa.FromClause:
        """A table of values to join with, whose statement is the same for any number of them."""

    @abstractmethod
    def row_parameters(self, shape: RowShape, rows: Sequence[Sequence[object]]) -> dict[str, object]: ...

    @abstractmethod
    def among(self, column: sa.ColumnElement[Any], values: sa.SelectBase) -> Condition:
        """IN, planned so that the subquery runs first and its values are looked up."""

    @abstractmethod
    def looked_up(self, column: sa.ColumnExpressionArgument[Any], value: sa.ColumnElement[Any]) -> Condition:
        """Equality in a join, planned so that each value is looked up in an index."""

    @abstractmethod
    def byte_length(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[int]: ...

    @abstractmethod
    def contains(
        self, folded: sa.ColumnElement[Any], text: sa.ColumnElement[Any], term: sa.ColumnElement[Any]
    ) -> Condition:
        """Whether the term is in `folded` or, where that is null, in `text` with A-Z lowered."""

    def index(self, connection: sa.Connection, tag: str, entries: Sequence[SearchEntry]) -> None:
        """Only for SQLite. PostgreSQL keeps its own indexes up to date."""

    def unindex(
        self,
        connection: sa.Connection,
        workspace_id: str,
        conversation_ids: Collection[str],
        positions: tuple[int, int] | None,
    ) -> None:
        """From one position to another, or all. It must run while that text is still in its row."""

    @abstractmethod
    def index_lookup(self) -> sa.SelectBase:
        """The ids of the conversations that the parameter `index_query` proposes."""

    @abstractmethod
    def index_query(self, tags: Collection[str], probes: Sequence[Probe]) -> str: ...

    def scrub_log(self, connection: sa.Connection) -> None:
        """Clears deleted text out of SQLite's write-ahead log. PostgreSQL's is its operator's to clear."""

    def compact_index(self, connection: sa.Connection, *, first_step: bool) -> bool:
        """One short step, inside a writing transaction. Says whether more remain."""
        return False

    @cache  # noqa: B019 - a database lives as long as its process
    def upsert(self, table: sa.Table) -> sa.Insert:
        insert = self.insert(table)
        values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
