"""Running jobs. Any instance takes one under a lease, and only the lease's holder can write for it."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from domain.ports import Clock, Store
from domain.records.callers import NOBODY, Caller
from domain.records.errors import Unavailable
from domain.records.jobs import LONGEST_BACK_OFF, REQUEST, Job, JobLost

logger = logging.getLogger("jazz.jobs")

POLL_SECONDS = 0.5
# Between two steps, so that another process on the same SQLite file can get its lock.
PAUSE_SECONDS = 0.005
# After this long a job goes to the back of the queue, so that workspaces take turns.
_TURN_SECONDS = 2
# The largest import, sent at the slowest rate that is allowed, takes less.
_LONGEST_REQUEST = timedelta(days=3)


class JobKind(NamedTuple):
    name: str
    # Takes the job's caller and subject, does some of the work, and returns True if more remains.
    step: Callable[[Caller, str], Awaitable[bool | None]]
    # For a job that recurs by itself and spans the workspaces.
    every: timedelta | None = None


class JobRunner:
    def __init__(self, store: Store, kinds: Sequence[JobKind], clock: Clock, lease_seconds: float) -> None:
        self._queue = store.jobs
        self._kinds = {kind.name: kind for kind in kinds}
        self._clock = clock
        self._lease = timedelta(seconds=lease_seconds)

    async def serve(self) -> None:
        """Runs one job of each kind at a time, so that a slow kind holds up no other."""
        last_seen: datetime | None = None
        idle, woken = set(self._kinds), asyncio.Event()

        async def run(job: Job) -> None:
            with logging_failure(f"The job {job.kind}"):
                await self._run(job)
            idle.add(job.kind)
            woken.set()

        async with asyncio.TaskGroup() as tasks:
            while True:
                woken.clear()
                with logging_failure("Taking a job"):
                    now = self._clock()
                    # Also after the clock is set back, or recurring jobs would wait for it to catch up.
                    if last_seen is None or now < last_seen:
                        await self._schedule_recurring(now)
                    last_seen = now
                    while job := await self._queue.take(set(idle), None, self._clock() + self._lease):
                        idle.remove(job.kind)
                        tasks.create_task(run(job))
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await woken.wait()

    async def finish(self, kinds: Collection[str], workspace_id: str) -> None:
        """For a command: returns when these jobs are done, here or by a server. Raises if one fails here."""
        while await self._queue.has_any(kinds, workspace_id):
            if job := await self._queue.take(kinds, workspace_id, self._clock() + self._lease):
                await self._run(job)
            else:
                await asyncio.sleep(POLL_SECONDS)

    async def _schedule_recurring(self, now: datetime) -> None:
        for kind in self._kinds.values():
            if kind.every:
                await self._queue.add(Job("", NOBODY, kind.name, ""), now + kind.every)

    async def _run(self, job: Job) -> None:
        kind, caller = self._kinds[job.kind], Caller(job.workspace_id, job.person_id, job=job)
        next_run = self._clock() + kind.every if kind.every else None
        turn_ends = time.monotonic() + _TURN_SECONDS
        renewing = asyncio.create_task(self._keep_lease(job))
        try:
            while (more := await kind.step(caller, job.subject)) and time.monotonic() < turn_ends:  # noqa: ASYNC110
                await asyncio.sleep(PAUSE_SECONDS)
        except JobLost:
            return
        except asyncio.CancelledError:
            # The instance is stopping. The next one need not wait for the lease to run out.
            with suppress(Unavailable):
                await self._queue.release(job, self._clock(), job.failures)
            raise
        except Exception:
            retry = self._clock() + timedelta(seconds=min(2**job.failures, LONGEST_BACK_OFF.seconds))
            await self._queue.release(job, min(retry, next_run or retry), job.failures + 1)
            raise
        finally:
            renewing.cancel()
        await self._queue.release(job, self._clock() if more else next_run)

    async def _keep_lease(self, job: Job) -> None:
        while True:
            await asyncio.sleep(self._lease.total_seconds() / 4)
            with logging_failure("Renewing a job's lease"):
                await self._queue.renew(job, self._clock() + self._lease)


@asynccontextmanager
async def until_erased(store: Store, caller: Caller) -> AsyncIterator[Caller]:
    """For a request of many transactions. Once the person is erased, this caller's writes raise JobLost."""
    token = secrets.token_hex(8)
    job = Job(caller.workspace_id, caller.person_id, REQUEST, subject=token, token=token)
    # Urgent, so that an erasure that is asked for later cannot overtake it.
    await store.write_urgent(caller, lambda tx: tx.jobs.hold(job, tx.now + _LONGEST_REQUEST))
    try:
        yield replace(caller, job=job)
    finally:
        with suppress(Unavailable):
            await store.write_urgent(caller, lambda tx: tx.jobs.remove_own(job.subject))


@contextmanager
def logging_failure(work: str) -> Iterator[None]:
    """For background work, which is tried again. The store has already logged an outage."""
    try:
        yield
    except Unavailable:
        pass
    except Exception:
        logger.exception("%s failed", work)
