"""Messages in SQL. They are reached only through their conversation."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import accumulate
from operator import itemgetter

import sqlalchemy as sa
from sqlmodel import col, delete, update

from domain.records.callers import NOBODY
from domain.records.folding import fold
from domain.records.history import Message, Span
from domain.records.jobs import INDEX, Job
from domain.records.paging import MAX_PAGE_SIZE, PageRequest
from domain.records.search import Terms
from jazz.storage import fragments, matching
from jazz.storage.databases.database import Database, RowShape, SearchEntry
from jazz.storage.repositories import Repository
from jazz.storage.repositories.search import AWAITS_INDEX
from jazz.storage.rows import Statement, Values, by_name, select_record, table_of, values_of
from jazz.storage.scope import (
    conversation_is,
    in_workspace,
    own_conversation,
    visible_conversation,
)
from jazz.storage.session import IDS
from jazz.storage.tables.history import AnswerRow, ContextRow, MessageRow, ResultRow

_SPAN: RowShape = {
    "number": sa.Integer(),
    "conversation": sa.Text(),
    "low": sa.Integer(),
    "high": sa.Integer(),
}

_VISIBLE = select_record(MessageRow).where(
    in_workspace(MessageRow), conversation_is(col(MessageRow.conversation_id), visible_conversation())
)
_GET = _VISIBLE.where(col(MessageRow.id).in_(IDS))


# One step of indexing. On SQLite every other write waits for it.
_INDEXED_BYTES, _INDEXED_MESSAGES = 50_000, 150
_ANY_AWAITING_INDEX = sa.select(col(MessageRow.id)).where(AWAITS_INDEX).limit(1)
_MARK_INDEXED = (
    update(MessageRow)
    .where(in_workspace(MessageRow), col(MessageRow.id).in_(IDS))
    .values(in_index=True)
    .returning(
        col(MessageRow.conversation_id),
        col(MessageRow.position),
        sa.func.coalesce(MessageRow.folded, sa.func.lower(MessageRow.text)),
    )
)


@cache
def _to_index(database: Database) -> Statement:
    """It skips rows that are being changed or deleted, since waiting for them could deadlock."""
    return (
        sa.select(col(MessageRow.id), database.byte_length(table_of(MessageRow).c.text).label("size"))
        .where(AWAITS_INDEX)
        .order_by(col(MessageRow.created_at))
        .limit(_INDEXED_MESSAGES)
        .with_for_update(skip_locked=True)
    )


@cache
def _in_spans(database: Database, ids_only: bool) -> Statement:
    span = database.rows(_SPAN)
    within = sa.and_(
        database.looked_up(col(MessageRow.conversation_id), span.c.conversation),
        col(MessageRow.position).between(span.c.low, span.c.high),
    )
    columns = (
        sa.select(col(MessageRow.position), col(MessageRow.id)) if ids_only else select_record(MessageRow)
    )
    return (
        columns.add_columns(span.c.number)
        .join_from(span, MessageRow, in_workspace(MessageRow) & within)
        .where(conversation_is(span.c.conversation, visible_conversation()))
    )


class SqlMessages(Repository):
    def get(self, ids: Collection[str]) -> dict[str, Message]:
        return {row.id: Message(**row._asdict()) for row in self._session.rows_by_id(_GET, ids)}

    def spans(self, spans: Sequence[Span], *, limited: bool = False) -> list[list[Message]]:
        # Measuring costs a statement, so a single page's worth is loaded without it.
        many = sum(span.last - span.first + 1 for span in spans) > MAX_PAGE_SIZE
        found = self._read(spans, ids_only=False, large=("text",) if limited and many else ())
        return [[Message(**row) for row in rows] for rows in found]

    def matching(self, conversation_id: str, terms: Terms, page: PageRequest[int]) -> list[Message]:
        query = _VISIBLE.where(
            col(MessageRow.conversation_id) == conversation_id,
            col(MessageRow.position) < page.after if page.after is not None else sa.true(),
            matching.has_every_term(self._session.database, MessageRow.folded, MessageRow.text, terms),
        )
        query = query.order_by(col(MessageRow.position).desc()).limit(page.rows)
        return [
            Message(**values) for values in by_name(self._session.rows(query, **matching.parameters(terms)))
        ]

    def ids(self, spans: Sequence[Span]) -> list[list[str]]:
        return [[row["id"] for row in rows] for rows in self._read(spans, ids_only=True)]

    def add(self, new: Sequence[Message]) -> None:
        session = self._session
        at_once = sum(len(message.text) for message in new) <= session.database.inline_index_characters
        session.insert(MessageRow, [self._values(message, in_index=at_once) for message in new])
        if at_once:
            self._index(new)
        else:
            session.added_jobs.add(Job(session.caller.workspace_id, NOBODY, INDEX, session.search_tag))

    def index_some(self, subject: str) -> bool:
        session = self._session
        waiting = session.rows(_to_index(session.database), tags=[subject])
        sizes_before = accumulate((row.size for row in waiting), initial=0)
        ids = [row.id for row, before in zip(waiting, sizes_before, strict=False) if before < _INDEXED_BYTES]
        entries = [SearchEntry(*row) for row in session.rows(_MARK_INDEXED, ids=ids)]
        session.database.index(session.get_bind(), subject, entries)
        # A skipped row still waits if the change that held it is rolled back.
        return bool(entries or session.rows(_ANY_AWAITING_INDEX, tags=[subject]))

    def save(self, message: Message) -> None:
        self._unindex(Span(message.conversation_id, message.position, message.position))
        self._session.update(MessageRow, self._values(message, in_index=True), id=message.id)
        self._index([message])

    def delete(self, span: Span) -> None:
        self._unindex(span)
        deleted = self._session.exec(
            delete(MessageRow)
            .where(
                in_workspace(MessageRow),
                col(MessageRow.conversation_id) == span.conversation_id,
                col(MessageRow.position).between(span.first, span.last),
                conversation_is(sa.literal(span.conversation_id), own_conversation()),
            )
            .returning(col(MessageRow.id))
        )
        message_ids = deleted.scalars().all()
        for model in (AnswerRow, ContextRow, ResultRow):
            self._session.exec(
                delete(model).where(
                    in_workspace(model),
                    col(model.conversation_id) == span.conversation_id,
                    col(model.message_id).in_(message_ids),
                )
            )

    def _read(
        self, spans: Sequence[Span], *, ids_only: bool, large: tuple[str, ...] = ()
    ) -> list[list[Values]]:
        found: list[list[Values]] = [[] for _ in spans]
        if wanted := [
            (number, *span) for number, span in enumerate(spans) if max(span.first, 1) <= span.last
        ]:
            database = self._session.database
            rows = self._session.rows_within_limit(
                _in_spans(database, ids_only), large, **database.row_parameters(_SPAN, wanted)
            )
            for values in sorted(by_name(rows), key=itemgetter("position")):
                found[values.pop("number")].append(values)
        return found

    def _values(self, message: Message, *, in_index: bool) -> dict[str, object]:
        searchable = {"search_tag": self._session.search_tag, "folded": fragments.folded_column(message.text)}
        return values_of(message) | searchable | {"in_index": in_index}

    def _unindex(self, span: Span) -> None:
        session = self._session
        session.database.unindex(
            session.get_bind(), session.caller.workspace_id, [span.conversation_id], (span.first, span.last)
        )

    def _index(self, stored: Sequence[Message]) -> None:
        if entries := [SearchEntry(each.conversation_id, each.position, fold(each.text)) for each in stored]:
            self._session.database.index(self._session.get_bind(), self._session.search_tag, entries)
