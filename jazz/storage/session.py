"""A SQLModel session that fills in who the caller is, for the conditions of `scope`."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.orm import ORMExecuteState
from sqlmodel import Session, insert, update

from domain.records.callers import Caller
from domain.records.ids import could_be_id
from domain.records.jobs import Job
from domain.records.paging import LoadBudget
from domain.records.text import is_storable
from jazz.storage import fragments
from jazz.storage.databases.database import Database, WorkspaceLockNeeded
from jazz.storage.rows import Row, Statement, Values, require_columns, table_of
from jazz.storage.scope import PERMISSIONS, PERSON, PLATFORM, WORKSPACE, in_workspace
from jazz.storage.tables.base import InWorkspace

IDS = sa.bindparam("ids", expanding=True, type_=sa.Text)
LIMIT = sa.bindparam("limit", type_=sa.Integer)


class CallerSession(Session):
    """It joins the transaction of the store's connection, and the store commits.

    Use `exec` and `add_rows`. Where the benchmark shows a gain (lists, messages, search, replies, imports),
    statements are built once and go straight to the connection, through the methods from `run` onwards:
    building a statement and its model objects takes several times as long as running it.
    """

    def __init__(
        self,
        database: Database,
        connection: sa.Connection,
        caller: Caller,
        platform_workspace: str | None,
        *,
        writes: bool,
    ) -> None:
        super().__init__(join_transaction_mode="rollback_only")
        self.database = database
        self.caller = caller
        self.caller_parameters = {
            WORKSPACE.key: caller.workspace_id,
            PERSON.key: caller.person_id,
            PERMISSIONS.key: list(filter(is_storable, caller.permissions)),
            PLATFORM.key: platform_workspace,
        }
        # They are stored last in the transaction.
        self.added_jobs: set[Job] = set()
        self.loaded_bytes = 0
        self._connection = connection
        self._needs_lock = writes
        self._locks_workspace = False

    @property
    def search_tag(self) -> str:
        return fragments.owner_tag(self.caller.workspace_id, self.caller.person_id)

    def get_bind(self, *_args: object, **_kwargs: object) -> sa.Connection:
        """The connection. A writing transaction takes the caller's lock when it first needs it."""
        if self._needs_lock:
            self.lock(whole_workspace=False)
        return self._connection

    def lock(self, *, whole_workspace: bool) -> None:
        if self._needs_lock:
            self._needs_lock, self._locks_workspace = False, whole_workspace
            self.database.begin(self._connection, self.caller, whole_workspace=whole_workspace)
        elif not self._locks_workspace:
            raise WorkspaceLockNeeded  # The store starts the use case again, with that lock.

    def add_rows(self, model: type[InWorkspace], rows: Sequence[Values]) -> None:
        self.add_all(map(model.model_validate, self._in_workspace(rows)))
        self.flush()

    def run(self, statement: sa.Executable, /, **parameters: object) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.get_bind().execute(statement, parameters | self.caller_parameters)

    def rows_within_limit(
        self, statement: Statement, large: tuple[str, ...], /, **parameters: object
    ) -> Sequence[Row]:
        """Has the database measure the `large` columns first, and raises TooMuchToLoad past the limit."""
        sizes = self.run(_sizes(self.database, statement, large), **parameters).one() if large else ()
        if sizes:
            total = sum(size or 0 for size in sizes)
            (self.caller.load_budget or LoadBudget()).spend(total)
            self.loaded_bytes += total
        return self.rows(statement, **parameters)

    def rows(self, statement: sa.Executable, /, **parameters: object) -> Sequence[Row]:
        return self.run(statement, **parameters).all()

    def rows_by_id(self, statement: sa.Executable, ids: Collection[str]) -> Sequence[Row]:
        possible = possible_ids(ids)
        return self.rows(statement, ids=possible) if possible else []

    def insert(self, model: type[InWorkspace], rows: Sequence[Values]) -> None:
        self.write_rows(_insert(model), model, rows)

    def upsert(self, model: type[InWorkspace], rows: Sequence[Values]) -> None:
        self.write_rows(self.database.upsert(table_of(model)), model, rows)

    def update(self, model: type[InWorkspace], values: Values, **key: object) -> None:
        """Sets these values in the workspace's row with this key."""
        require_columns(model, values, every=False)
        # Setting a key to itself would have SQLite check every row that refers to it.
        changed = {name: value for name, value in values.items() if name not in key}
        self.run(_update(model, tuple(key)), **changed, **{f"key_{name}": key[name] for name in key})

    def write_rows(self, statement: sa.Insert, model: type[InWorkspace], rows: Sequence[Values]) -> None:
        if whole := self._in_workspace(rows):
            require_columns(model, whole[0], every=True)
            self.get_bind().execute(statement, whole)

    def _in_workspace(self, rows: Sequence[Values]) -> list[Values]:
        return [{**row, "workspace_id": self.caller.workspace_id} for row in rows]


@sa.event.listens_for(CallerSession, "do_orm_execute")
def _bind_caller(execution: ORMExecuteState) -> None:
    session, given = cast(CallerSession, execution.session), cast(Values | None, execution.parameters)
    execution.parameters = {**(given or {}), **session.caller_parameters}
    # Repositories keep no model objects, and statements on the connection would leave them stale.
    execution.update_execution_options(populate_existing=True, synchronize_session=False)


def possible_ids(ids: Collection[str]) -> list[str]:
    return [row_id for row_id in set(ids) if could_be_id(row_id)]


@cache
def _sizes(database: Database, statement: Statement, columns: tuple[str, ...]) -> Statement:
    rows = statement.subquery()
    return sa.select(*(sa.func.sum(database.byte_length(rows.c[name])) for name in columns))


@cache
def _insert(model: type[InWorkspace]) -> sa.Insert:
    return insert(table_of(model))


@cache
def _update(model: type[InWorkspace], key: tuple[str, ...]) -> sa.Update:
    columns = table_of(model).c
    return update(model).where(
        in_workspace(model), *(columns[name] == sa.bindparam(f"key_{name}") for name in key)
    )
