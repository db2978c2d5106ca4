"""PostgreSQL: advisory locks between instances, NOTIFY for signals, and GIN indexes for search."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import errors
from sqlalchemy.dialects import postgresql

from domain.records.callers import Caller
from domain.records.signals import Signal
from jazz.storage.databases.database import (
    LOCK_WAIT_SECONDS,
    Database,
    Deliver,
    RowShape,
    cannot_use,
)
from jazz.storage.databases.notifications import Notifications
from jazz.storage.errors import Cause, Outage, StorageError
from jazz.storage.fragments import Probe
from jazz.storage.scope import WORKSPACE, Condition

# A dead server is noticed within seconds. The URL can override any of these.
_CONNECTION_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
    "application_name": "jazz",
    "client_encoding": "UTF8",
}
# The idle limit takes its locks away from an instance that was paused in mid-transaction.
_BEGIN = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{2 * LOCK_WAIT_SECONDS}s';"
    f" SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'"
)
# The first match counts.
_CAUSES: list[tuple[tuple[type[psycopg.Error], ...], Cause]] = [
    ((errors.DataCorrupted, errors.IndexCorrupted), Cause.DAMAGED),
    ((errors.DiskFull,), Cause.FULL),
    ((errors.ReadOnlySqlTransaction,), Cause.READ_ONLY),
    ((errors.IoError,), Cause.DISK_ERROR),
    ((errors.LockNotAvailable, errors.DeadlockDetected, errors.QueryCanceled), Cause.BUSY),
    ((errors.IdleInTransactionSessionTimeout, errors.OutOfMemory), Cause.BUSY),
    ((psycopg.OperationalError, psycopg.InterfaceError), Cause.UNREACHABLE),
]
_NOTIFY = sa.text(
    f"SELECT pg_notify('{Notifications.CHANNEL}', payload) FROM unnest(CAST(:payloads AS text[])) AS payload"
)


def _lock_key(*parts: str) -> int:
    return int.from_bytes(sha256("\0".join(("jazz", *parts)).encode()).digest()[:8]) >> 1


def _with_defaults(url: sa.URL) -> sa.URL:
    return url.set(query={**_CONNECTION_DEFAULTS, **url.query})


class Postgres(Database):
    writers = 6
    writer_number = sa.func.pg_backend_pid()

    def __init__(self, url: sa.URL, listen_url: sa.URL | None, **engine_options: Any) -> None:
        if listen_url:  # Behind a transaction pooler, a prepared statement may be on another connection.
            engine_options["connect_args"] = {"prepare_threshold": None}
        self.engine = sa.create_engine(_with_defaults(url), pool_pre_ping=True, **engine_options)
        _, listen_arguments = self.engine.dialect.create_connect_args(_with_defaults(listen_url or url))
        self._notifications = Notifications(listen_arguments)

    def outage(self, error: BaseException) -> Outage | None:
        if not isinstance(error, psycopg.Error):
            return None
        cause = next((cause for kinds, cause in _CAUSES if isinstance(error, kinds)), None)
        # A server's message can quote a row. An error with no SQLSTATE is the driver's, and is safe to log.
        detail = type(error).__name__ if error.sqlstate else " ".join(str(error).splitlines()[:1])
        return Outage(cause, detail) if cause else None

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
            if encoding != "UTF8":
                raise StorageError(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")
            connection.exec_driver_sql(f"BEGIN; SELECT pg_advisory_xact_lock({_lock_key('migrations')})")
            yield connection
            connection.commit()

    def begin(
        self, connection: sa.Connection, caller: Caller | None, *, whole_workspace: bool = False
    ) -> None:
        locks = ""
        if caller is not None:
            workspace = _lock_key("workspace", caller.workspace_id)
            person = _lock_key("person", caller.workspace_id, caller.person_id)
            locks = f"; SELECT pg_advisory_xact_lock_shared({workspace}), pg_advisory_xact_lock({person})"
            if whole_workspace:
                locks = f"; SELECT pg_advisory_xact_lock({workspace})"
        connection.exec_driver_sql(_BEGIN + locks)

    def lock_allowance(self, connection: sa.Connection, workspace_id: str) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_lock_key('allowance', workspace_id)})")

    def broadcast(self, connection: sa.Connection, signals: Mapping[str, Sequence[Signal]]) -> None:
        if payloads := self._notifications.payloads(signals):
            connection.execute(_NOTIFY, {"payloads": payloads})

    def listening(self, deliver: Deliver, missed_some: Callable[[], None]) -> AbstractContextManager[None]:
        def send(payloads: list[str]) -> None:
            try:
                with self.engine.connect() as connection:
                    connection.execute(_NOTIFY, {"payloads": payloads})
            except sa.exc.DBAPIError as error:  # A standby refuses it.
                raise cannot_use(error) from None

        return self._notifications.listening(deliver, missed_some, send)

    def insert(self, table: sa.Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def rows(self, shape: RowShape) -> sa.FromClause:
        arrays = (
            sa.bindparam(
                f"rows_{name}", type_=postgresql.ARRAY(sa.Integer if kind.python_type is int else sa.Text)
            )
            for name, kind in shape.items()
        )
        columns = (sa.column(name, kind) for name, kind in shape.items())
        return sa.func.unnest(*arrays).table_valued(*columns).render_derived()

    def row_parameters(self, shape: RowShape, rows: Sequence[Sequence[object]]) -> dict[str, object]:
        return {f"rows_{name}": [row[index] for row in rows] for index, name in enumerate(shape)}

    def among(self, column: sa.ColumnElement[Any], values: sa.SelectBase) -> Condition:
        return column == sa.any_(sa.func.array(values.scalar_subquery()))

    def looked_up(self, column: sa.ColumnExpressionArgument[Any], value: sa.ColumnElement[Any]) -> Condition:
        # This cannot be a hash join, which the planner would choose where one value fills much of the table.
        return sa.any_(postgresql.array([value])) == column

    def byte_length(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[int]:
        return sa.func.octet_length(text, type_=sa.Integer)

    def contains(
        self, folded: sa.ColumnElement[Any], text: sa.ColumnElement[Any], term: sa.ColumnElement[Any]
    ) -> Condition:
        return sa.func.strpos(sa.func.coalesce(folded, sa.func.lower(text)), term) > sa.literal_column("0")

    def index_lookup(self) -> sa.SelectBase:
        query = sa.cast(sa.bindparam("index_query", type_=sa.Text), postgresql.TSQUERY)
        return sa.select(sa.func.jazz_lookup(WORKSPACE, query))

    def index_query(self, tags: Collection[str], probes: Sequence[Probe]) -> str:
        def all_probes(tag: str) -> str:
            return " & ".join(f"'{tag}{probe.text}'" + (":*" if probe.is_prefix else "") for probe in probes)

        return " | ".join(f"({all_probes(tag)}) | '{tag}'" for tag in tags)
