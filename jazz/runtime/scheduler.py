"""Runs blocking work on a pool of threads that everyone shares, so that nobody's backlog delays the rest.

Urgent jobs start first. After them comes the workspace that has had the least time lately, and within it
the person who has. Time is counted rather than jobs, so one slow job weighs as much as many quick ones.
Background work lets everyone else go first, but only for so long, or a busy server would never do it.
"""

import asyncio
import contextvars
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from domain.records.callers import NOBODY, Caller
from domain.records.errors import ErrorCode, JazzError, restarting
from domain.records.jobs import REQUEST

Result = TypeVar("Result")

MAX_WAITING = 256
MAX_BACKLOG_SECONDS = 10
_HALF_LIFE_SECONDS = 2
_NEGLIGIBLE_SECONDS = 0.001
# Requests can cause urgent jobs. Past this much recent time, a person's overtake only their own backlog.
_MAX_URGENT_SECONDS = 1
_MAX_GIVING_WAY_SECONDS = 0.25


class _Person(NamedTuple):
    workspace_id: str
    person_id: str


_SERVER = _Person("", NOBODY)
_BACKGROUND = _Person("", "background")
_NEVER_REFUSED = (_SERVER, _BACKGROUND)


class _Job(NamedTuple):
    work: Callable[[], Any]
    future: Future[Any]
    urgent: bool
    queued_at: float
    # What `_Queue.seconds_served` was when the job joined.
    seconds_served: float


@dataclass(slots=True)
class _Queue:
    """One person's jobs. It exists while any is waiting or running."""

    urgent: deque[_Job] = field(default_factory=deque)
    ordinary: deque[_Job] = field(default_factory=deque)
    running: int = 0
    seconds_served: float = 0

    @property
    def next_jobs(self) -> deque[_Job]:
        return self.urgent or self.ordinary


class _RecentTime:
    """Seconds of thread time by key, fading with a half-life."""

    def __init__(self, now: float) -> None:
        self._seconds: dict[Hashable, float] = {}
        self._faded_at = now

    def of(self, key: Hashable) -> float:
        return self._seconds.get(key, 0)

    def add(self, key: Hashable, seconds: float, now: float) -> None:
        if now - self._faded_at >= _HALF_LIFE_SECONDS:
            factor = 0.5 ** ((now - self._faded_at) / _HALF_LIFE_SECONDS)
            faded = ((each, spent * factor) for each, spent in self._seconds.items())
            self._seconds = {each: spent for each, spent in faded if spent > _NEGLIGIBLE_SECONDS}
            self._faded_at = now
        self._seconds[key] = self.of(key) + seconds


class Scheduler:
    """`per_person` and `per_workspace` limit the threads that one of them has at once.

    `reserved` threads are kept for urgent jobs, which may also exceed `per_workspace` by that many.
    """

    def __init__(
        self,
        name: str,
        threads: int,
        *,
        per_person: int = 1,
        per_workspace: int | None = None,
        reserved: int = 0,
        max_waiting: int = MAX_WAITING,
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self._executor = ThreadPoolExecutor(threads, name)
        self._threads = threads
        self._per_person = per_person
        self._per_workspace = per_workspace or threads
        self._reserved = reserved
        self._max_waiting = max_waiting
        self._timer = timer
        # A thread that finishes a job starts the next itself, so a busy event loop leaves none idle.
        self._lock = threading.Lock()
        self._queues: dict[_Person, _Queue] = {}
        self._running_by_workspace: Counter[str] = Counter()
        self._running_ordinary = 0
        self._recent = _RecentTime(timer())
        self._recent_urgent = _RecentTime(timer())
        self._closed = False

    async def run(self, caller: Caller | None, work: Callable[[], Result], *, urgent: bool = False) -> Result:
        """Runs `work` in the caller's turn. With no caller it is the server's, which counts as one person.

        Raises RATE_LIMITED, without running it, if `max_waiting` of the caller's jobs are waiting, or once
        their earlier ones have kept it waiting for MAX_BACKLOG_SECONDS. Urgent jobs and the server's are
        never refused. Cancelling drops a job that has not started.
        """
        person = _Person(caller.workspace_id, caller.person_id) if caller else _SERVER
        if caller and caller.job and caller.job.kind != REQUEST:
            person = _BACKGROUND
        future: Future[Result] = Future()
        in_context = partial(contextvars.copy_context().run, work)
        with self._lock:
            if self._closed:
                raise restarting()
            queue = self._queues.setdefault(person, _Queue())
            if not urgent and person not in _NEVER_REFUSED and len(queue.ordinary) >= self._max_waiting:
                raise _too_much_waiting()
            job = _Job(in_context, future, urgent, self._timer(), queue.seconds_served)
            (queue.urgent if urgent else queue.ordinary).append(job)
            self._start_jobs()
        return await asyncio.wrap_future(future)

    def close(self, *, wait: bool = True) -> None:
        """Refuses the jobs that have not started. With `wait`, it returns when the others have ended."""
        with self._lock:
            self._closed = True
            for queue in self._queues.values():
                while queue.next_jobs:
                    _refuse(queue.next_jobs.popleft(), restarting())
        self._executor.shutdown(wait=wait)

    def _start_jobs(self) -> None:
        while self._running_by_workspace.total() < self._threads:
            person = min(filter(self._may_start, self._queues), key=self._priority, default=None)
            if person is None:
                return
            queue = self._queues[person]
            job = queue.next_jobs.popleft()
            self._count_running(person, job, +1)
            self._executor.submit(self._execute, person, job)

    def _may_start(self, person: _Person) -> bool:
        queue, in_workspace = self._queues[person], self._running_by_workspace[person.workspace_id]
        if not queue.next_jobs or queue.running >= self._per_person:
            return False
        if queue.urgent:
            return in_workspace < self._per_workspace + self._reserved
        return in_workspace < self._per_workspace and self._running_ordinary < self._threads - self._reserved

    def _priority(self, person: _Person) -> tuple[float, ...]:
        """The lowest starts first."""
        job = self._queues[person].next_jobs[0]
        overtakes = job.urgent and (person == _SERVER or self._recent_urgent.of(person) < _MAX_URGENT_SECONDS)
        return (
            not overtakes,
            not (overtakes and person == _SERVER),
            person == _BACKGROUND and self._timer() - job.queued_at < _MAX_GIVING_WAY_SECONDS,
            self._running_by_workspace[person.workspace_id],
            self._recent.of(person.workspace_id),
            self._recent.of(person),
            job.queued_at,
        )

    def _execute(self, person: _Person, job: _Job) -> None:
        started, served = self._timer(), False
        try:
            if job.future.set_running_or_notify_cancel():
                job.future.set_result(job.work())
                served = True
        except BaseException as error:
            job.future.set_exception(error)
        finally:
            with self._lock:
                self._finish(person, job, self._timer() - started, served=served)
                self._start_jobs()

    def _finish(self, person: _Person, job: _Job, seconds: float, *, served: bool) -> None:
        queue, now = self._queues[person], self._timer()
        self._count_running(person, job, -1)
        self._recent.add(person.workspace_id, seconds, now)
        self._recent.add(person, seconds, now)
        self._recent_urgent.add(person, seconds if job.urgent else 0, now)
        # A job that failed may have waited on an outage, which is no backlog of the person's making.
        if served and person not in _NEVER_REFUSED:
            queue.seconds_served += seconds
            oldest_kept = queue.seconds_served - MAX_BACKLOG_SECONDS
            while queue.ordinary and queue.ordinary[0].seconds_served < oldest_kept:
                _refuse(queue.ordinary.popleft(), _too_much_waiting())
        if not queue.running and not queue.next_jobs:
            del self._queues[person]

    def _count_running(self, person: _Person, job: _Job, change: int) -> None:
        self._queues[person].running += change
        self._running_by_workspace += Counter({person.workspace_id: change})
        self._running_ordinary += 0 if job.urgent else change


def _refuse(job: _Job, error: JazzError) -> None:
    if job.future.set_running_or_notify_cancel():
        job.future.set_exception(error)


def _too_much_waiting() -> JazzError:
    message = "Too many of your requests are waiting. Try again in a moment."
    return JazzError(ErrorCode.RATE_LIMITED, message, retryable=True, retry_after_seconds=1)
