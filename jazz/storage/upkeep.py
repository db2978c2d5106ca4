"""The statements that span workspaces. None of them is on a request's path."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa
from sqlmodel import col, delete, select

from domain.ports import Clock
from domain.records.callers import NOBODY, Caller
from domain.records.replies.progress import ProgressChunk
from domain.records.replies.reply import Bookmark, Checkpoint, CheckpointResult, Reply
from domain.records.replies.states import ReplyState
from domain.records.signals import ReplyGrew, ReplyWatched
from jazz.storage.columns import Time
from jazz.storage.databases.database import Database
from jazz.storage.databases.pools import Pools
from jazz.storage.repositories.corpora import awaits
from jazz.storage.rows import table_of
from jazz.storage.running_replies import read_past_bookmarks, signal_each, write_checkpoints
from jazz.storage.scope import WORKSPACE, in_workspace
from jazz.storage.session import LIMIT
from jazz.storage.tables.base import InWorkspace
from jazz.storage.tables.governance import WorkspaceRow
from jazz.storage.tables.history import ConversationRow
from jazz.storage.tables.library import CorpusFileRow, FileRow
from jazz.storage.tables.replies import IdempotencyKeyRow, LeaseRow, ReplyRow

_COMPACTION_PAUSE_SECONDS = 0.05
_NOW = sa.bindparam("now", type_=Time)
_EXPIRED_LEASES = select(LeaseRow.workspace_id, LeaseRow.person_id, LeaseRow.reply_id).where(
    col(LeaseRow.expires_at) <= _NOW
)
_EXPIRED_WAITS = (
    select(ReplyRow.workspace_id, ReplyRow.owner_id, ReplyRow.id)
    .where(col(ReplyRow.waits_until) <= _NOW)
    .limit(LIMIT)
)
_FILES_TO_REVIEW = (
    select(FileRow.workspace_id, FileRow.owner_id, FileRow.id)
    .where(col(FileRow.review_at) <= _NOW, col(FileRow.owner_id) != NOBODY)
    .limit(LIMIT)
)
_RETENTIONS = select(col(WorkspaceRow.workspace_id), col(WorkspaceRow.retention_days)).where(
    col(WorkspaceRow.retention_days).is_not(None)
)
_EXPIRED_CONVERSATIONS = (
    select(col(ConversationRow.workspace_id), col(ConversationRow.owner_id), col(ConversationRow.id))
    .where(
        in_workspace(ConversationRow),
        col(ConversationRow.retained_from) < sa.bindparam("before"),
        col(ConversationRow.owner_id) != NOBODY,
        ~sa.exists().where(in_workspace(LeaseRow), col(LeaseRow.conversation_id) == col(ConversationRow.id)),
        ~sa.exists().where(
            in_workspace(ReplyRow),
            col(ReplyRow.conversation_id) == col(ConversationRow.id),
            col(ReplyRow.state) == ReplyState.WAITING,
        ),
    )
    .order_by(col(ConversationRow.retained_from))
    .limit(LIMIT)
)


def _purge(model: type[InWorkspace], time: str) -> sa.Delete:
    """Deletes up to a limit of the rows whose column `time` is old enough."""
    table = table_of(model)
    old = table.alias()
    some = (
        sa.select(*(old.c[column.name] for column in table.primary_key))
        .where(old.c[time] <= sa.bindparam("before"))
        .limit(LIMIT)
        .with_for_update(skip_locked=True)
    )
    return delete(model).where(sa.tuple_(*table.primary_key).in_(some))


_PURGE_REPLIES = _purge(ReplyRow, "ended_at").returning(
    col(ReplyRow.workspace_id), col(ReplyRow.owner_id), col(ReplyRow.id)
)
_PURGE_KEYS = _purge(IdempotencyKeyRow, "created_at")


def _by_owner(rows: Sequence[Sequence[str]]) -> dict[Caller, list[str]]:
    grouped: dict[Caller, list[str]] = {}
    for workspace_id, owner_id, row_id in rows:
        grouped.setdefault(Caller(workspace_id, owner_id), []).append(row_id)
    return grouped


class SqlUpkeep:
    def __init__(self, database: Database, pools: Pools, clock: Clock) -> None:
        self._database = database
        self._pools = pools
        self._clock = clock

    async def checkpoint(
        self, checkpoints: Sequence[Checkpoint], lease_seconds: float, watched: Collection[str] = ()
    ) -> CheckpointResult:
        def write(connection: sa.Connection) -> CheckpointResult:
            result = write_checkpoints(self._database, connection, checkpoints, self._clock(), lease_seconds)
            grown = [each for each in checkpoints if each.chunk.entries and each.reply_id in watched]
            signal_each(self._database, connection, ReplyGrew, grown)
            return result

        return await self._pools.transact(write, renews_leases=True)

    async def announce_watching(self, bookmarks: Sequence[Bookmark]) -> None:
        await self._pools.read(
            None, partial(signal_each, self._database, kind=ReplyWatched, replies=bookmarks)
        )

    async def catch_up(self, bookmarks: Sequence[Bookmark]) -> dict[str, tuple[Reply, list[ProgressChunk]]]:
        return await self._pools.read(None, partial(read_past_bookmarks, self._database, bookmarks=bookmarks))

    async def expired_leases(self) -> list[tuple[Caller, str]]:
        rows = await self._pools.read(
            None, lambda connection: connection.execute(_EXPIRED_LEASES, {"now": self._clock()}).all()
        )
        return [
            (Caller(workspace_id, person_id or NOBODY), reply_id)
            for workspace_id, person_id, reply_id in rows
        ]

    async def expired_waits(self, limit: int) -> dict[Caller, list[str]]:
        return await self._due(_EXPIRED_WAITS, limit)

    async def files_to_review(self, limit: int) -> dict[Caller, list[str]]:
        return await self._due(_FILES_TO_REVIEW, limit)

    async def expired_conversations(self, limit: int) -> dict[Caller, list[str]]:
        def find(connection: sa.Connection) -> dict[Caller, list[str]]:
            found: list[Sequence[str]] = []
            for workspace in connection.execute(_RETENTIONS).all():
                before = self._clock() - timedelta(days=workspace.retention_days)
                due = {WORKSPACE.key: workspace.workspace_id, "before": before, "limit": limit - len(found)}
                found += connection.execute(_EXPIRED_CONVERSATIONS, due).all()
                if len(found) == limit:
                    break
            return _by_owner(found)

        return await self._pools.read(None, find)

    async def awaiting_vectors(self, model: str) -> dict[Caller, list[str]]:
        row = CorpusFileRow
        return await self._due(
            select(row.workspace_id, row.payer_id, row.holder_id).where(awaits(model)).distinct(), 0
        )

    async def purge_replies(self, before: datetime, limit: int) -> dict[Caller, list[str]]:
        due = {"before": before, "limit": limit}
        return _by_owner(
            await self._pools.transact(lambda connection: connection.execute(_PURGE_REPLIES, due).all())
        )

    async def purge_keys(self, before: datetime, limit: int) -> int:
        due = {"before": before, "limit": limit}
        return await self._pools.transact(lambda connection: connection.execute(_PURGE_KEYS, due).rowcount)

    async def scrub_log(self) -> None:
        await self._pools.write(None, self._database.scrub_log)

    async def compact_index(self) -> None:
        first_step = True
        while await self._pools.transact(partial(self._database.compact_index, first_step=first_step)):
            first_step = False
            await asyncio.sleep(_COMPACTION_PAUSE_SECONDS)

    async def _due(self, query: sa.Executable, limit: int) -> dict[Caller, list[str]]:
        due = {"now": self._clock(), "limit": limit}
        return await self._pools.read(
            None, lambda connection: _by_owner(connection.execute(query, due).all())
        )
