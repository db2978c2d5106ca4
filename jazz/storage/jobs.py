"""The table of jobs, as a caller's transaction sees it and as the instances that run them do."""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlmodel import col, delete, update

from domain.ports import Clock
from domain.records.callers import NOBODY
from domain.records.jobs import INDEX, LONGEST_BACK_OFF, Job, JobLost
from jazz.storage.databases.database import Database
from jazz.storage.databases.pools import Pools
from jazz.storage.repositories import Repository
from jazz.storage.rows import table_of
from jazz.storage.scope import Condition, owned
from jazz.storage.tables.replies import JobRow

_JOBS = table_of(JobRow)
# These wait until they have not been added for so long. An index would slow the import that it follows.
_QUIET_TIMES = {INDEX: timedelta(seconds=3)}
# A one-off job that nobody holds waits only for quiet, or to back off. If longer, the clock was set back.
_IS_DUE = (_JOBS.c.due_at <= sa.bindparam("now")) | sa.and_(
    _JOBS.c.workspace_id != "",
    _JOBS.c.token.is_(None),
    _JOBS.c.due_at > sa.bindparam("latest_start"),
    (_JOBS.c.failures == 0) | (_JOBS.c.due_at > sa.bindparam("latest_retry")),
)
_DUE = (
    sa.select(*(_JOBS.c[name] for name in Job._fields))
    .where(_IS_DUE, _JOBS.c.kind.in_(sa.bindparam("kinds", expanding=True)))
    .order_by(_JOBS.c.due_at)
    .limit(1)
)


def _row_of(job: Job) -> Condition:
    """It matches only while the job has the same token."""
    return sa.and_(*(column == getattr(job, column.name) for column in (*_JOBS.primary_key, _JOBS.c.token)))


def _adding(database: Database, job: Job, due_at: datetime) -> sa.Insert:
    """If the job is already there, it becomes due no later than this, but a lease is never cut short."""
    quiet = _QUIET_TIMES.get(job.kind, timedelta())
    insert = database.insert(_JOBS).values(**job._asdict(), due_at=due_at + quiet, added_again=False)
    moves = _JOBS.c.token.is_(None) & (sa.true() if quiet else insert.excluded.due_at < _JOBS.c.due_at)
    due = sa.case((moves, insert.excluded.due_at), else_=_JOBS.c.due_at)
    return insert.on_conflict_do_update(
        index_elements=list(_JOBS.primary_key), set_={"due_at": due, "added_again": True}
    )


class SqlJobs(Repository):
    def add(self, kind: str, subject: str = "", *, person_id: str = NOBODY) -> None:
        self._session.added_jobs.add(Job(self._session.caller.workspace_id, person_id, kind, subject))

    def store_added(self, clock: Clock) -> None:
        """Last in a transaction, and in order, so that colleagues who add the same jobs cannot deadlock."""
        for job in sorted(self._session.added_jobs):
            self.hold(job, clock())

    def hold(self, job: Job, until: datetime) -> None:
        self._session.get_bind().execute(_adding(self._session.database, job, until))

    def remove_own(self, subject: str | None = None) -> None:
        own = delete(JobRow).where(owned(JobRow, "person_id"))
        self._session.run(own if subject is None else own.where(col(JobRow.subject) == subject))

    def require_lease(self, job: Job) -> None:
        """Its lock keeps other instances from taking the job until this transaction ends."""
        held = sa.select(_JOBS.c.kind).where(_row_of(job)).with_for_update(read=True, key_share=True)
        if not self._session.rows(held):
            raise JobLost


class SqlJobQueue:
    def __init__(self, database: Database, pools: Pools, clock: Clock) -> None:
        self._database = database
        self._pools = pools
        self._clock = clock

    async def add(self, job: Job, due_at: datetime) -> None:
        await self._pools.transact(
            lambda connection: connection.execute(_adding(self._database, job, due_at))
        )

    async def take(self, kinds: Collection[str], workspace_id: str | None, until: datetime) -> Job | None:
        due = _DUE if workspace_id is None else _DUE.where(_JOBS.c.workspace_id == workspace_id)
        now = self._clock()
        wanted = {
            "now": now,
            "kinds": list(kinds),
            "latest_start": now + max(_QUIET_TIMES.values()),
            "latest_retry": now + LONGEST_BACK_OFF,
        }

        def lease(connection: sa.Connection) -> Job | None:
            if (row := connection.execute(due.with_for_update(skip_locked=True), wanted).first()) is None:
                return None
            job, token = Job(*row), secrets.token_hex(8)
            taken = update(JobRow).where(_row_of(job)).values(token=token, due_at=until, added_again=False)
            connection.execute(taken)
            return job._replace(token=token)

        if await self._pools.read(None, lambda connection: connection.execute(due, wanted).all()):
            return await self._pools.transact(lease)
        return None

    async def renew(self, job: Job, until: datetime) -> None:
        renewal = update(JobRow).where(_row_of(job)).values(due_at=until)
        await self._pools.transact(lambda connection: connection.execute(renewal), renews_leases=True)

    async def release(self, job: Job, due_at: datetime | None, failures: int = 0) -> None:
        def end_lease(connection: sa.Connection) -> None:
            if due_at is None:
                connection.execute(delete(JobRow).where(_row_of(job), ~_JOBS.c.added_again))
            released = {"token": None, "due_at": due_at or self._clock(), "failures": failures}
            connection.execute(update(JobRow).where(_row_of(job)).values(released))

        await self._pools.transact(end_lease)

    async def has_any(self, kinds: Collection[str], workspace_id: str) -> bool:
        found = sa.select(sa.exists().where(_JOBS.c.workspace_id == workspace_id, _JOBS.c.kind.in_(kinds)))
        return await self._pools.read(None, lambda connection: bool(connection.scalar(found)))
