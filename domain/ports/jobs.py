"""The table of jobs."""

from collections.abc import Collection
from datetime import datetime
from typing import Protocol

from domain.records.jobs import Job


class Jobs(Protocol):
    def add(self, kind: str, subject: str = "", *, person_id: str = "") -> None:
        """Stored when the transaction commits, and due at once. One that is running then runs again."""

    def hold(self, job: Job, until: datetime) -> None:
        """Stores a job that the caller runs itself."""

    def remove_own(self, subject: str | None = None) -> None:
        """The caller's jobs, or those with this subject."""


class JobQueue(Protocol):
    """Every workspace's jobs, as the instances that run them see them."""

    async def add(self, job: Job, due_at: datetime) -> None: ...

    async def take(self, kinds: Collection[str], workspace_id: str | None, until: datetime) -> Job | None:
        """Leases the job that has been due for longest. With none due, it costs one read."""

    async def renew(self, job: Job, until: datetime) -> None: ...

    async def release(self, job: Job, due_at: datetime | None, failures: int = 0) -> None:
        """Ends the lease. Without `due_at` the job is done, unless it was added again while it ran."""

    async def has_any(self, kinds: Collection[str], workspace_id: str) -> bool: ...
