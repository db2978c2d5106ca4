"""Replies with their progress, and idempotency keys in SQL."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlmodel import col, delete, select, update

from domain.ports.replies import KeyUse
from domain.records.errors import ErrorCode, JazzError
from domain.records.paging import PageRequest, TimeKey
from domain.records.replies.progress import Progress, ProgressChunk
from domain.records.replies.reply import Reply
from domain.records.replies.states import TRANSITIONS, ReplyState, ReplyStatus, Trigger
from jazz.storage.columns import CHUNK_SEPARATOR, dump_chunk, load_chunks
from jazz.storage.keyset import NewestFirst
from jazz.storage.repositories import Repository
from jazz.storage.rows import Row, Statement, select_record, values_of
from jazz.storage.scope import in_workspace, owned, unindexed
from jazz.storage.session import IDS, possible_ids
from jazz.storage.tables.replies import IdempotencyKeyRow, ProgressRow, ReplyRow


def chunks_past(offset: sa.ColumnElement[int]) -> sa.ScalarSelect[str]:
    """A reply's chunks as one column, so that one statement reads them and its state at the same moment."""
    return (
        select(sa.func.aggregate_strings(col(ProgressRow.chunk), CHUNK_SEPARATOR))
        .where(
            ProgressRow.workspace_id == ReplyRow.workspace_id,
            ProgressRow.reply_id == ReplyRow.id,
            col(ProgressRow.stop) > offset,
        )
        .correlate_except(ProgressRow)
        .scalar_subquery()
    )


_BY_START = NewestFirst(col(ReplyRow.created_at), col(ReplyRow.id))
_OWN_BY_KEY = in_workspace(ReplyRow) & unindexed(owned(ReplyRow))

_REPLIES = select_record(ReplyRow, progress=chunks_past(sa.literal_column("0")))
_OWN = _REPLIES.where(owned(ReplyRow))
_GET = _REPLIES.where(_OWN_BY_KEY, col(ReplyRow.id).in_(IDS))
_UNENDED = col(ReplyRow.ended_at).is_(None)
_WAITS = _UNENDED & (col(ReplyRow.state) == ReplyState.WAITING)
_RUNNING = _OWN.where(_UNENDED, col(ReplyRow.state) != ReplyState.WAITING)
_OLDEST_FIRST = (col(ReplyRow.created_at), col(ReplyRow.id))
_LISTS: dict[ReplyStatus | None, dict[bool, Statement]] = {
    None: _BY_START.first_and_later_pages(_OWN),
    **{
        state.status: _BY_START.first_and_later_pages(_OWN.where(col(ReplyRow.state) == state))
        for state in ReplyState
        if state.has_ended
    },
    ReplyStatus.RUNNING: _BY_START.first_and_later_pages(_RUNNING),
    ReplyStatus.WAITING: _BY_START.first_and_later_pages(_OWN.where(_WAITS)),
}
_ALL_RUNNING = _RUNNING.order_by(*_OLDEST_FIRST)
_WAITING_IN = _OWN.where(_WAITS, unindexed(col(ReplyRow.conversation_id).in_(IDS))).order_by(*_OLDEST_FIRST)
_WAITING_CONVERSATIONS = select(ReplyRow.conversation_id).where(owned(ReplyRow), _WAITS)
_UNENDED_IN_THREAD = _OWN.where(_UNENDED, col(ReplyRow.thread_key) == sa.bindparam("thread"))
_DELETE_ALL = delete(ReplyRow).where(owned(ReplyRow)).returning(col(ReplyRow.id))
_DELETE_SOME = (
    delete(ReplyRow).where(_OWN_BY_KEY, col(ReplyRow.conversation_id).in_(IDS)).returning(col(ReplyRow.id))
)
_DELETE_PROGRESS = delete(ProgressRow).where(
    in_workspace(ProgressRow), col(ProgressRow.reply_id) == sa.bindparam("reply")
)

_THE_KEY = col(IdempotencyKeyRow.digest) == sa.bindparam("key")
_GET_KEY = select_record(IdempotencyKeyRow).where(owned(IdempotencyKeyRow), _THE_KEY)
_FREE_ALL_KEYS = delete(IdempotencyKeyRow).where(owned(IdempotencyKeyRow))
_FREE_KEY = _FREE_ALL_KEYS.where(_THE_KEY)


def load_reply(row: Row, chunks: Sequence[ProgressChunk]) -> Reply:
    error = row.error and JazzError(**{**row.error, "code": ErrorCode(row.error["code"])})
    return replace(Reply(**row._asdict()), error=error, progress=Progress(chunks))


def _load(rows: Sequence[Row]) -> list[Reply]:
    return [load_reply(row, load_chunks(row.progress)) for row in rows]


def _values(reply: Reply) -> dict[str, object]:
    values = values_of(reply) | {"error": reply.error and dict(vars(reply.error))}
    del values["progress"]
    return values


class SqlReplies(Repository):
    def get(self, ids: Collection[str]) -> dict[str, Reply]:
        return {reply.id: reply for reply in _load(self._session.rows_by_id(_GET, ids))}

    def select(self, status: ReplyStatus | None, page: PageRequest[TimeKey]) -> list[Reply]:
        statement = _LISTS[status][page.after is not None]
        return _load(self._session.rows_within_limit(statement, ("progress",), **_BY_START.parameters(page)))

    def running(self) -> list[Reply]:
        return _load(self._session.rows(_ALL_RUNNING))

    def waiting(self, conversation_ids: Collection[str]) -> list[Reply]:
        return _load(self._session.rows_by_id(_WAITING_IN, conversation_ids))

    def unended_in_thread(self, thread_key: str) -> list[Reply]:
        return _load(self._session.rows(_UNENDED_IN_THREAD, thread=thread_key))

    def own_ids(self) -> list[str]:
        return list(self._session.exec(select(ReplyRow.id).where(owned(ReplyRow))))

    def waiting_conversation_ids(self) -> list[str]:
        return [row.conversation_id for row in self._session.rows(_WAITING_CONVERSATIONS)]

    def awaited_file_ids(self) -> set[str]:
        unended = self._session.rows(sa.select(col(ReplyRow.options)).where(owned(ReplyRow), _UNENDED))
        return {file_id for row in unended for file_id in row.options.file_ids}

    def conversation_ids(self, among: Collection[str]) -> set[str]:
        wanted = col(ReplyRow.conversation_id).in_(possible_ids(among))
        return set(self._session.exec(select(ReplyRow.conversation_id).where(_OWN_BY_KEY, wanted).distinct()))

    def add(self, reply: Reply) -> None:
        self._session.insert(ReplyRow, [_values(reply)])

    def save(self, reply: Reply) -> None:
        self._session.update(ReplyRow, _values(reply), id=reply.id)

    def compact_progress(self, reply: Reply) -> None:
        self._session.run(_DELETE_PROGRESS, reply=reply.id)
        whole = reply.progress.since(0)
        row = {"reply_id": reply.id, "start": 0, "stop": whole.stop, "chunk": dump_chunk(whole)}
        self._session.insert(ProgressRow, [row])

    def trigger_everyones(self, trigger: Trigger) -> list[str]:
        running = update(ReplyRow).where(in_workspace(ReplyRow), _UNENDED)
        moved: list[str] = []
        for state in (state for state, moves in TRANSITIONS.items() if trigger in moves):
            move = running.where(col(ReplyRow.state) == state).values(state=state.after(trigger))
            moved += self._session.exec(move.returning(col(ReplyRow.id))).scalars()
        return moved

    def delete(self, conversation_ids: Collection[str] | None) -> list[str]:
        statement = _DELETE_ALL if conversation_ids is None else _DELETE_SOME
        return [row.id for row in self._session.rows(statement, ids=list(conversation_ids or ()))]


class SqlIdempotencyKeys(Repository):
    def get(self, digest: str) -> KeyUse | None:
        return next((KeyUse(**row._asdict()) for row in self._session.rows(_GET_KEY, key=digest)), None)

    def save(self, digest: str, use: KeyUse) -> None:
        key = {"owner_id": self._session.caller.person_id, "digest": digest}
        self._session.upsert(IdempotencyKeyRow, [key | use._asdict()])

    def free(self, digest: str) -> None:
        self._session.run(_FREE_KEY, key=digest)

    def free_all(self) -> None:
        self._session.run(_FREE_ALL_KEYS)
