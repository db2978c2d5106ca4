"""The threads that use the database: a pool for each kind of work, so that one kind cannot starve another."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import sqlalchemy as sa

from domain.ports.store import Damaged, Unwritable
from domain.records.callers import Caller
from domain.records.errors import Unavailable
from jazz.runtime.scheduler import Scheduler
from jazz.storage.databases.database import LOCK_WAIT_SECONDS, Database, SlowRead
from jazz.storage.errors import Cause, Outage

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Work = Callable[[sa.Connection], Result]

_READERS = 4
_HEAVY_READERS = 3
# One request can ask for dozens of reads at once.
_MAX_WAITING_READS = 2_000
# In an outage each job would wait for its own time-out, so those behind it give up after this long.
_STALL_SECONDS = 3 * LOCK_WAIT_SECONDS
_LOG_EVERY_SECONDS = 5
# Once reads have blocked the event loop for this long in one of its rounds, the rest go to the threads.
_INLINE_READS_SECONDS = 0.02
_ERRORS: dict[Cause, tuple[type[Unavailable], str]] = {
    Cause.BUSY: (Unavailable, "The database is busy. Try again in a moment."),
    Cause.UNREACHABLE: (Unavailable, "The database cannot be reached. Try again in a moment."),
    Cause.FULL: (Unwritable, "The database's disk is full, so nothing can be saved. Try again later."),
    Cause.READ_ONLY: (Unwritable, "The database is read-only, so nothing can be saved. Try again later."),
    Cause.DISK_ERROR: (Unwritable, "The database's disk reported an error. Try again later."),
    Cause.DAMAGED: (Damaged, "The database is damaged. Tell whoever runs this server."),
}


def connections_needed(writers: int) -> int:
    return _READERS + _HEAVY_READERS + writers + 1


class Pools:
    """Each thread uses one connection at a time, so connections never run out.

    Work with no caller is the server's own.
    """

    def __init__(self, database: Database, timer: Callable[[], float] = time.monotonic) -> None:
        self._database = database
        self._timer = timer
        self.outage_listeners: list[Callable[[Cause], None]] = []
        self._logged_at: dict[Cause, float] = {}
        self._inline_seconds = 0.0
        self._last_success: dict[Scheduler, float] = {}
        self._reads = Scheduler(
            "jazz-read", _READERS, per_person=_READERS - 1, max_waiting=_MAX_WAITING_READS
        )
        self._heavy_reads = Scheduler("jazz-search", _HEAVY_READERS, per_workspace=_HEAVY_READERS - 1)
        # One write at a time for each person: a second would hold a thread only to wait for the first's lock.
        if database.writers == 1:
            self._writes = self._leases = Scheduler("jazz-write", 1)
        else:
            # A workspace that waits for its own lock leaves a thread to the others, and one for urgent work.
            self._writes = Scheduler(
                "jazz-write", database.writers, per_workspace=database.writers - 2, reserved=1
            )
            self._leases = Scheduler("jazz-lease", 1)

    async def read(self, caller: Caller | None, work: Work[Result]) -> Result:
        if self._inline_seconds < max(_INLINE_READS_SECONDS, self._database.inline_read_seconds):
            with suppress(SlowRead):
                return self._read_inline(work)
        return await self._run(self._reads, caller, work)

    async def read_heavy(self, caller: Caller, work: Work[Result]) -> Result:
        return await self._run(self._heavy_reads, caller, work)

    async def write(self, caller: Caller | None, work: Work[Result], *, urgent: bool = False) -> Result:
        return await self._run(self._writes, caller, work, urgent=urgent)

    async def transact(self, work: Work[Result], *, renews_leases: bool = False) -> Result:
        """One of the server's own transactions. Renewing leases waits behind no other write."""

        def in_transaction(connection: sa.Connection) -> Result:
            self._database.begin(connection, None)
            result = work(connection)
            connection.commit()
            return result

        pool = self._leases if renews_leases else self._writes
        return await self._run(pool, None, in_transaction, urgent=renews_leases)

    def close(self) -> None:
        for pool in (self._reads, self._heavy_reads, self._writes, self._leases):
            pool.close()

    def _read_inline(self, work: Work[Result]) -> Result:
        if not self._inline_seconds:
            asyncio.get_running_loop().call_soon(self._reset_inline_seconds)
        started = self._timer()
        try:
            return self._database.read_inline(work)
        finally:
            self._inline_seconds += self._timer() - started

    def _reset_inline_seconds(self) -> None:
        self._inline_seconds = 0

    async def _run(
        self, pool: Scheduler, caller: Caller | None, work: Work[Result], *, urgent: bool = False
    ) -> Result:
        queued_at = self._timer()

        def connect_and_work() -> Result:
            if self._timer() - max(queued_at, self._last_success.get(pool, queued_at)) > _STALL_SECONDS:
                raise self._report(Outage(Cause.BUSY, "waiting work has made no progress"))
            try:
                result = self._with_connection(work)
            except (sa.exc.DBAPIError, OSError) as error:
                if outage := self._outage(error):
                    raise self._report(outage) from None
                raise
            except Damaged as error:
                raise self._report(Outage(Cause.DAMAGED, str(error))) from None
            self._last_success[pool] = self._timer()
            return result

        return await pool.run(caller, connect_and_work, urgent=urgent)

    def _with_connection(self, work: Work[Result]) -> Result:
        with self._database.engine.connect() as connection:
            try:
                return work(connection)
            except sa.exc.DBAPIError as error:
                # A connection that was opened read-only stays so after the database has recovered.
                if (outage := self._outage(error)) and outage.cause is Cause.READ_ONLY:
                    connection.invalidate()
                raise

    def _outage(self, error: Exception) -> Outage | None:
        return self._database.outage(getattr(error, "orig", error))

    def _report(self, outage: Outage) -> Unavailable:
        """Counts it and logs it, and gives the error for the caller."""
        cause, now = outage.cause, self._timer()
        for listener in self.outage_listeners:
            listener(cause)
        error, message = _ERRORS[cause]
        if cause not in self._logged_at or now - self._logged_at[cause] >= _LOG_EVERY_SECONDS:
            self._logged_at[cause] = now
            level = logging.ERROR if issubclass(error, Unwritable) else logging.WARNING
            logger.log(level, "The database is unavailable (%s): %s", cause, outage.detail)
        return error(message)
