"""The store runs each use case in one transaction, for one caller."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from domain.ports.files import Contents, Corpora, Files, Vectors
from domain.ports.governance import AuditLog, Insights, Ledger, Platform, Reports, Workspace
from domain.ports.history import Answers, Contexts, Conversations, Messages, Projects
from domain.ports.knowledge import Collections, Documents
from domain.ports.replies import IdempotencyKeys, Leases, Replies, Reservations
from domain.records.callers import Caller
from domain.records.errors import Unavailable
from domain.records.jobs import Job
from domain.records.replies.progress import ProgressChunk
from domain.records.replies.reply import Bookmark, Checkpoint, CheckpointResult, Reply
from domain.records.signals import Signal

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Clock = Callable[[], datetime]


class Unwritable(Unavailable):
    """The database is full, read-only or damaged. That lasts until an operator acts; reads may still work."""


class Damaged(Unwritable):
    """Some stored data cannot be read. Other data may be sound.

    Work in a transaction may raise it too. The store logs that message, so it must not quote a row.
    """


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


class Transaction(Protocol):
    """The database as one caller sees it. One person's writing transactions run one at a time."""

    caller: Caller
    conversations: Conversations
    messages: Messages
    answers: Answers
    contexts: Contexts
    projects: Projects
    collections: Collections
    documents: Documents
    files: Files
    contents: Contents
    corpora: Corpora
    vectors: Vectors
    replies: Replies
    leases: Leases
    reservations: Reservations
    keys: IdempotencyKeys
    workspace: Workspace
    ledger: Ledger
    audit_log: AuditLog
    reports: Reports
    insights: Insights
    platform: Platform
    jobs: Jobs

    @property
    def now(self) -> datetime: ...

    def lock_workspace(self) -> None:
        """Keeps every other writer of the workspace out, so check the caller's right to act first.

        A transaction that has begun is rolled back, and the use case runs again with this lock held.
        """

    def announce(self, *signals: Signal) -> None:
        """Sent to every instance if the transaction commits."""


UseCase = Callable[Concatenate[Transaction, Arguments], Result]


class RunUseCase(Protocol):
    async def __call__(
        self,
        caller: Caller,
        use_case: UseCase[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result: ...


class Upkeep(Protocol):
    """The server's own work, which spans workspaces."""

    async def checkpoint(
        self, checkpoints: Sequence[Checkpoint], lease_seconds: float, watched: Collection[str] = ()
    ) -> CheckpointResult:
        """Appends progress and renews leases, all in one transaction. A lease that ran out is not renewed.

        Other instances are told which of the `watched` replies grew.
        """

    async def announce_watching(self, bookmarks: Sequence[Bookmark]) -> None:
        """Tells the instances that run these replies that somebody here is watching."""

    async def catch_up(self, bookmarks: Sequence[Bookmark]) -> dict[str, tuple[Reply, list[ProgressChunk]]]:
        """Each reply that still exists, without its progress, and the chunks past its bookmark."""

    async def expired_leases(self) -> list[tuple[Caller, str]]: ...

    async def expired_waits(self, limit: int) -> dict[Caller, list[str]]:
        """The ids of some replies that have waited as long as they may."""

    async def expired_conversations(self, limit: int) -> dict[Caller, list[str]]:
        """The ids of some that are past their workspace's retention, with no reply running or waiting."""

    async def files_to_review(self, limit: int) -> dict[Caller, list[str]]:
        """The ids of some whose `review_at` has come."""

    async def awaiting_vectors(self, model: str) -> dict[Caller, list[str]]:
        """The holders of the corpora that lack some of this model's vectors, by who pays for them."""

    async def purge_replies(self, before: datetime, limit: int) -> dict[Caller, list[str]]:
        """Deletes some that ended before then, and gives their ids by owner."""

    async def purge_keys(self, before: datetime, limit: int) -> int: ...

    async def scrub_log(self) -> None:
        """Clears deleted text out of the database's write-ahead log."""

    async def compact_index(self) -> None:
        """Clears deleted text's fragments out of the search index."""


class Store(Protocol):
    """Each method raises Unavailable where the database is locked, full or gone.

    People take turns. All but `write_urgent` raise RATE_LIMITED where the caller has too much work waiting.
    """

    # The database was empty when this store opened it.
    created: bool
    upkeep: Upkeep
    jobs: JobQueue
    read: RunUseCase
    # For searches and reports: apart from other requests, and one at a time for each person.
    read_heavy: RunUseCase
    write: RunUseCase
    # For a running reply's short writes. It overtakes waiting writes, the caller's own included.
    write_urgent: RunUseCase

    async def ping(self) -> None: ...
