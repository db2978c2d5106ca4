"""What belongs to a message, in SQL: an answer's versions, and a question's context."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlmodel import col, select

from domain.records.callers import NOBODY
from domain.records.governance import FeedbackTotal
from domain.records.history import AnswerDetails, AnswerVersion, Bulk, Rating
from domain.records.paging import MAX_PAGE_SIZE
from domain.records.replies.context import ContextItem, QuestionContext
from domain.records.replies.evidence import without_project
from domain.records.replies.parts import calls_in, for_colleagues
from jazz.storage.databases.database import Database, RowShape
from jazz.storage.rows import Row, Statement, by_name, select_record, values_of
from jazz.storage.scope import (
    Condition,
    conversation_is,
    in_workspace,
    own_conversation,
    visible_conversation,
)
from jazz.storage.session import CallerSession
from jazz.storage.tables import AnswerRow, AttachmentRow, ContextRow, MessageRow, ReplyRow

MessageKeys = Collection[tuple[str, str]]

_MESSAGE_KEY: RowShape = {"conversation": sa.Text(), "message": sa.Text()}
_VERSION_KEY: RowShape = {**_MESSAGE_KEY, "number": sa.Integer()}
_IS_CHOSEN = (
    col(AnswerRow.version)
    == select(MessageRow.version)
    .where(in_workspace(MessageRow), MessageRow.id == AnswerRow.message_id)
    .scalar_subquery()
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


class SqlContexts:
    def __init__(self, session: CallerSession) -> None:
        self._session = session

    def of(self, keys: MessageKeys, *, limited: bool = False) -> dict[str, tuple[ContextItem, ...]]:
        large = ("items",) if limited and len(keys) > MAX_PAGE_SIZE else ()
        return {row.message_id: row.items for row in read_for_messages(self._session, _contexts, keys, large)}

    def add(self, contexts: Sequence[QuestionContext]) -> None:
        self._session.insert(ContextRow, [values_of(context) for context in contexts])


class SqlAnswers:
    def __init__(self, session: CallerSession) -> None:
        self._session = session

    def of(self, keys: MessageKeys) -> list[AnswerVersion]:
        return [AnswerVersion(**row._asdict()) for row in read_for_messages(self._session, _versions, keys)]

    def versions(self, keys: Collection[tuple[str, str, int]], bulk: Bulk) -> list[AnswerVersion]:
        database, large = self._session.database, _columns_of(bulk) if len(keys) > 1 else ()
        parameters = database.row_parameters(_VERSION_KEY, list(keys))
        rows = self._session.rows_within_limit(_numbered_versions(database, bulk), large, **parameters)
        return [_as_seen(**values) for values in by_name(rows)]

    def chosen_details(self, keys: MessageKeys) -> dict[str, AnswerDetails]:
        rows = read_for_messages(self._session, _chosen_details, keys)
        return {row.message_id: AnswerDetails(row.parts, row.citations) for row in rows}

    def save(self, versions: Sequence[AnswerVersion]) -> None:
        rows = [values_of(each) | {"has_calls": bool(calls_in(each.parts))} for each in versions]
        self._session.upsert(AnswerRow, rows)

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
