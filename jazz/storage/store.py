"""The store: it runs a use case in a thread, for a caller, and tells the hub what was committed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from domain.ports.store import Clock, Result, RunUseCase, Store, UseCase
from domain.records.callers import Caller
from domain.records.governance import Plan
from domain.records.signals import SignalHub, condense
from jazz.storage.databases.database import Database, WorkspaceLockNeeded, cannot_use
from jazz.storage.databases.pools import Pools, connections_needed
from jazz.storage.databases.sqlite import Sqlite
from jazz.storage.errors import Cause, StorageError
from jazz.storage.jobs import SqlJobQueue
from jazz.storage.migrations import Migrating, prepare
from jazz.storage.session import CallerSession
from jazz.storage.tables.replies import JobRow
from jazz.storage.transaction import SqlTransaction
from jazz.storage.upkeep import SqlUpkeep

_PING = sa.select(sa.literal(1)).select_from(JobRow).limit(1)


def connect(url: str, listen_url: str | None = None) -> Database:
    address = sa.make_url(url)
    options = {
        "isolation_level": "AUTOCOMMIT",
        "hide_parameters": True,
        "max_overflow": 0,
        "pool_use_lifo": True,
    }
    if address.get_backend_name() == "sqlite":
        return Sqlite(address, pool_size=0, **options)  # No limit but the number of threads.
    from jazz.storage.databases.postgres import Postgres  # Its driver takes 8 MiB.

    options["pool_size"] = connections_needed(Postgres.writers)
    try:
        return Postgres(address, sa.make_url(listen_url) if listen_url else None, **options)
    except sa.exc.ArgumentError:
        raise StorageError(
            "JAZZ_DATABASE_URL or JAZZ_DATABASE_LISTEN_URL has a malformed host or port."
        ) from None


@contextmanager
def open_sql_store(
    database: Database,
    clock: Clock,
    signals: SignalHub,
    default_plan: Plan,
    platform_workspace: str | None,
    migrating: Migrating,
) -> Iterator["SqlStore"]:
    """Migrates the database first, or refuses one that needs it, and closes it afterwards."""
    pools = Pools(database)
    try:
        try:
            created = prepare(database, migrating)
        except sa.exc.DBAPIError as error:
            raise cannot_use(error) from None
        yield SqlStore(database, pools, clock, signals, default_plan, platform_workspace, created=created)
    finally:
        pools.close()
        database.engine.dispose()


class SqlStore(Store):
    def __init__(
        self,
        database: Database,
        pools: Pools,
        clock: Clock,
        signals: SignalHub,
        default_plan: Plan,
        platform_workspace: str | None,
        *,
        created: bool,
    ) -> None:
        self.database = database
        self.created = created
        self.upkeep = SqlUpkeep(database, pools, clock)
        self.jobs = SqlJobQueue(database, pools, clock)
        self.pools = pools
        self._clock = clock
        self._signals = signals
        self._default_plan = default_plan
        self._platform_workspace = platform_workspace
        self.read = _with_arguments(partial(self._read, pools.read))
        self.read_heavy = _with_arguments(partial(self._read, pools.read_heavy))
        self.write = _with_arguments(partial(self._write, urgent=False))
        self.write_urgent = _with_arguments(partial(self._write, urgent=True))

    def listening(self) -> AbstractContextManager[None]:
        """While this is open, the hub hears of other instances' commits too."""
        on_loop = partial(_call_on, asyncio.get_running_loop())
        return self.database.listening(
            partial(on_loop, self._signals.deliver), partial(on_loop, self._signals.missed_some)
        )

    def on_outage(self, listener: Callable[[Cause], None]) -> None:
        """The listener is called, from any thread, each time the database refuses some work."""
        self.pools.outage_listeners.append(listener)

    async def ping(self) -> None:
        def ask(connection: sa.Connection) -> None:
            self.database.check_present()
            connection.execute(_PING).all()

        await self.pools.read(None, ask)

    def _read(
        self, pool: Callable[..., Awaitable[Result]], caller: Caller, use_case: UseCase[[], Result]
    ) -> Awaitable[Result]:
        def run(connection: sa.Connection) -> Result:
            tx = self._open(connection, caller, writes=False)
            try:
                return use_case(tx)
            except Exception:
                tx.refund_loaded()  # A read that is too slow for the event loop starts again in a thread.
                raise

        return pool(caller, run)

    async def _write(self, caller: Caller, use_case: UseCase[[], Result], *, urgent: bool) -> Result:
        loop = asyncio.get_running_loop()

        def run(tx: SqlTransaction) -> Result:
            if caller.job:
                tx.jobs.require_lease(caller.job)
            result = use_case(tx)
            tx.jobs.store_added(self._clock)
            return result

        def transact(connection: sa.Connection) -> Result:
            tx = self._open(connection, caller, writes=True)
            try:
                result = run(tx)
            except WorkspaceLockNeeded:
                connection.rollback()
                tx = self._open(connection, caller, writes=True)
                tx.lock_workspace()
                result = run(tx)
            signals = condense(tx.signals)
            self.database.broadcast(connection, {caller.workspace_id: signals})
            try:
                connection.commit()
            except sa.exc.DBAPIError:
                # The commit may have gone through all the same.
                _call_on(loop, self._signals.missed_some)
                raise
            if signals:
                _call_on(loop, self._signals.deliver, caller.workspace_id, signals)
            return result

        return await self.pools.write(caller, transact, urgent=urgent)

    def _open(self, connection: sa.Connection, caller: Caller, *, writes: bool) -> SqlTransaction:
        session = CallerSession(self.database, connection, caller, self._platform_workspace, writes=writes)
        return SqlTransaction(session, self._clock, self._default_plan)


def _with_arguments(run: Callable[..., Awaitable[Any]]) -> RunUseCase:
    async def run_use_case(caller: Caller, use_case: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return await run(caller, lambda tx: use_case(tx, *args, **kwargs))

    return run_use_case


def _call_on(loop: asyncio.AbstractEventLoop, callback: Callable[..., None], *args: object) -> None:
    # The loop may have closed, at shutdown.
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *args)
