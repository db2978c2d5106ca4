"""What belongs to a message, in SQL: an answer's versions, and a question's context."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlmodel import col, select, update

from domain.records.callers import NOBODY
from domain.records.governance import FeedbackTotal
from domain.records.history import AnswerDetails, AnswerVersion, Bulk, Rating
from domain.records.ids import IdKind, new_id
from domain.records.paging import MAX_PAGE_SIZE
from domain.records.replies.evidence import without_project
from domain.records.replies.options import ContextItem, QuestionContext
from domain.records.replies.parts import Part, ToolCall, calls_in, for_colleagues, result_ids
from domain.records.replies.tools import MAX_STRUCTURED_BYTES_IN_REPLY
from jazz.storage.databases.database import Database, RowShape
from jazz.storage.repositories import Repository
from jazz.storage.rows import Row, Statement, as_records, select_record, table_of, values_of
from jazz.storage.scope import (
    Condition,
    conversation_is,
    in_workspace,
    own_conversation,
    owned,
    unindexed,
    visible_conversation,
)
from jazz.storage.session import IDS, CallerSession
from jazz.storage.tables.history import AnswerRow, ContextRow, MessageRow, ResultRow
from jazz.storage.tables.library import AttachmentRow
from jazz.storage.tables.replies import ReplyRow

MessageKeys = Collection[tuple[str, str]]

_MESSAGE_KEY: RowShape = {"conversation": sa.Text(), "message": sa.Text()}
_VERSION_KEY: RowShape = {**_MESSAGE_KEY, "number": sa.Integer()}
_IS_CHOSEN = (
    col(AnswerRow.version)
    == select(MessageRow.version)
    .where(in_workspace(MessageRow), MessageRow.id == AnswerRow.message_id)
    .scalar_subquery()
)
_OWN_RESULTS = in_workspace(ResultRow) & col(ResultRow.id).in_(IDS) & unindexed(owned(ResultRow))
_RESULTS = sa.select(col(ResultRow.id), col(ResultRow.text)).where(_OWN_RESULTS)
_MOVE_RESULTS = (
    update(ResultRow)
    .where(_OWN_RESULTS, unindexed(col(ResultRow.reply_id).is_not(None)))
    .values(reply_id=None, conversation_id=sa.bindparam("conversation"), message_id=sa.bindparam("message"))
)


def belonging_to_messages(
    database: Database,
    columns: Statement,
    model: type[AnswerRow | ContextRow | AttachmentRow],
    allowed: Condition,
) -> Statement:
    key = database.rows(_MESSAGE_KEY)
    named = (col(model.conversation_id) == key.c.conversation) & (col(model.message_id) == key.c.message)
    return columns.join_from(key, model, in_workspace(model) & named).where(
        conversation_is(key.c.conversation, allowed)
    )


@cache
def _versions(database: Database) -> Statement:
    return belonging_to_messages(database, select_record(AnswerRow), AnswerRow, own_conversation())


@cache
def _numbered_versions(database: Database, bulk: Bulk) -> Statement:
    key = database.rows(_VERSION_KEY)
    left_out = {name: sa.type_coerce(sa.null(), getattr(AnswerRow, name).type) for name in _columns_of(~bulk)}
    is_own = conversation_is(key.c.conversation, own_conversation())
    named = sa.and_(
        col(AnswerRow.conversation_id) == key.c.conversation,
        col(AnswerRow.message_id) == key.c.message,
        col(AnswerRow.version) == key.c.number,
    )
    return (
        select_record(AnswerRow, is_own=is_own, **left_out)
        .join_from(key, AnswerRow, in_workspace(AnswerRow) & named)
        .where(is_own | (_IS_CHOSEN & conversation_is(key.c.conversation, visible_conversation())))
    )


def _columns_of(bulk: Bulk) -> tuple[str, ...]:
    return tuple(
        name for flag, name in ((Bulk.PARTS, "parts"), (Bulk.INSTRUCTION, "instruction")) if flag in bulk
    )


def _as_seen(is_own: bool, **values: Any) -> AnswerVersion:
    whole = AnswerVersion(**values)
    if is_own:
        return whole
    key = whole.conversation_id, whole.message_id, whole.version
    return AnswerVersion(
        *key, whole.created_at, for_colleagues(whole.parts), whole.truncated, citations=whole.citations
    )


@cache
def _chosen_details(database: Database) -> Statement:
    parts = sa.case((col(AnswerRow.has_calls), col(AnswerRow.parts)))
    columns = sa.select(col(AnswerRow.message_id), parts.label("parts"), col(AnswerRow.citations))
    return belonging_to_messages(database, columns, AnswerRow, own_conversation()).where(
        col(AnswerRow.has_calls) | col(AnswerRow.citations).is_not(None), _IS_CHOSEN
    )


@cache
def _contexts(database: Database) -> Statement:
    return belonging_to_messages(database, select_record(ContextRow), ContextRow, own_conversation())


def read_for_messages(
    session: CallerSession,
    statement: Callable[[Database], Statement],
    keys: MessageKeys,
    large: tuple[str, ...] = (),
) -> Sequence[Row]:
    if not keys:
        return []
    database = session.database
    return session.rows_within_limit(
        statement(database), large, **database.row_parameters(_MESSAGE_KEY, list(set(keys)))
    )


class SqlContexts(Repository):
    def of(self, keys: MessageKeys, *, limited: bool = False) -> dict[str, tuple[ContextItem, ...]]:
        large = ("items",) if limited and len(keys) > MAX_PAGE_SIZE else ()
        return {row.message_id: row.items for row in read_for_messages(self._session, _contexts, keys, large)}

    def add(self, contexts: Sequence[QuestionContext]) -> None:
        self._session.insert(ContextRow, [values_of(context) for context in contexts])


class SqlAnswers(Repository):
    def of(self, keys: MessageKeys) -> list[AnswerVersion]:
        return as_records(AnswerVersion, read_for_messages(self._session, _versions, keys))

    def versions(self, keys: Collection[tuple[str, str, int]], bulk: Bulk) -> list[AnswerVersion]:
        database, large = self._session.database, _columns_of(bulk) if len(keys) > 1 else ()
        parameters = database.row_parameters(_VERSION_KEY, list(keys))
        rows = self._session.rows_within_limit(_numbered_versions(database, bulk), large, **parameters)
        return as_records(_as_seen, rows)

    def chosen_details(self, keys: MessageKeys) -> dict[str, AnswerDetails]:
        rows = read_for_messages(self._session, _chosen_details, keys)
        return {row.message_id: AnswerDetails(row.parts, row.citations) for row in rows}

    def save(self, versions: Sequence[AnswerVersion]) -> None:
        rows = []
        for each in versions:
            if ids := result_ids(each.parts):
                self._session.run(
                    _MOVE_RESULTS, ids=ids, conversation=each.conversation_id, message=each.message_id
                )
            parts = [self._without_json(part, each) for part in each.parts]
            rows.append(values_of(each) | {"parts": parts, "has_calls": bool(calls_in(parts))})
        self._session.upsert(AnswerRow, rows)

    def add_result(self, reply_id: str, text: str) -> str | None:
        size = sa.func.sum(self._session.database.byte_length(table_of(ResultRow).c.text))
        kept = select(size).where(in_workspace(ResultRow), ResultRow.reply_id == reply_id).scalar_subquery()
        is_running = unindexed(owned(ReplyRow) & col(ReplyRow.ended_at).is_(None))
        its_reply = in_workspace(ReplyRow), ReplyRow.id == reply_id, is_running
        used = self._session.exec(select(sa.func.coalesce(kept, 0)).select_from(ReplyRow).where(*its_reply))
        has_room = any(each + len(text.encode()) <= MAX_STRUCTURED_BYTES_IN_REPLY for each in used.all())
        return self._add_result(text, reply_id=reply_id) if has_room else None

    def results(self, ids: Collection[str], *, limited: bool = True) -> dict[str, str]:
        large = ("text",) if limited and len(ids) > 1 else ()
        rows = self._session.rows_within_limit(_RESULTS, large, ids=list(set(ids))) if ids else ()
        return {row.id: row.text for row in rows}

    def _without_json(self, part: Part, version: AnswerVersion) -> Part:
        if not (isinstance(part, ToolCall) and part.structured_result):
            return part
        holder = {"conversation_id": version.conversation_id, "message_id": version.message_id}
        result_id = self._add_result(part.structured_result, **holder)
        return replace(part, result_id=result_id, structured_result=None)

    def _add_result(self, text: str, **holder: str) -> str:
        result_id = new_id(IdKind.RESULT)
        row = {"id": result_id, "owner_id": self._session.caller.person_id, "text": text, **holder}
        self._session.add_rows(ResultRow, [dict.fromkeys(ResultRow.model_fields) | row])
        return result_id

    def forget_project_author(self, limit: int) -> int:
        session, author = self._session, col(AnswerRow.project_author_id)
        theirs = select(AnswerRow).where(
            in_workspace(AnswerRow), author.in_([session.caller.person_id, NOBODY])
        )
        answers = session.exec(theirs.limit(limit).with_for_update()).all()
        for answer in answers:
            answer.instruction, answer.project_author_id = without_project(answer.instruction or ""), None
        # A reply that waits keeps its evidence until it stores its answer.
        unended = (
            in_workspace(ReplyRow),
            col(ReplyRow.ended_at).is_(None),
            col(ReplyRow.project_id).is_not(None),
        )
        for reply in session.exec(select(ReplyRow).where(*unended)):
            if reply.evidence and reply.evidence.project_author_id in (session.caller.person_id, NOBODY):
                reply.evidence = reply.evidence.without_project()
        session.flush()
        return len(answers)

    def feedback_totals(self) -> list[FeedbackTotal]:
        model, rating = col(AnswerRow.model), col(AnswerRow.rating)
        up, down = sa.func.count().filter(rating == Rating.UP), sa.func.count().filter(rating == Rating.DOWN)
        totals = self._session.exec(
            select(model, up, down)
            .where(in_workspace(AnswerRow), rating.is_not(None))
            .group_by(model)
            .order_by(model.nulls_last())
        )
        return [FeedbackTotal(model=name, up=ups, down=downs) for name, ups, downs in totals]
