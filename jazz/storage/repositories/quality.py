"""Reports and running counts in SQL."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlmodel import col, delete, func, select

from domain.records.library.knowledge import Audience
from domain.records.paging import PageRequest, TimeKey
from domain.records.quality import (
    DocumentCounts,
    DocumentOrder,
    ReplyCounts,
    Report,
    ReportFilter,
    VersionKey,
    Window,
)
from jazz.storage.databases.database import Database
from jazz.storage.keyset import NewestFirst
from jazz.storage.repositories import Repository
from jazz.storage.rows import as_records, select_record, table_of, values_of
from jazz.storage.scope import (
    Condition,
    conversation_is,
    draws_on,
    in_workspace,
    own_conversation,
    platforms_report,
    readable_document,
    reviewable_report,
    unindexed,
)
from jazz.storage.session import IDS
from jazz.storage.tables.library import CollectionRow, DocumentRow
from jazz.storage.tables.quality import DocumentCountRow, ReplyCountRow, ReportRow

Counts = type[ReplyCountRow | DocumentCountRow]

_KEY = ("conversation_id", "message_id", "version")
_BY_TIME = NewestFirst(col(ReportRow.created_at), col(ReportRow.id))
_REPORTS = select_record(ReportRow, workspace_id=col(ReportRow.workspace_id))
_OWN = sa.select(*(getattr(ReportRow, name) for name in (*_KEY, "cited_titles"))).where(
    in_workspace(ReportRow),
    col(ReportRow.conversation_id).in_(IDS),
    conversation_is(col(ReportRow.conversation_id), own_conversation()),
)


class SqlReports(Repository):
    def set(self, key: VersionKey, report: Report | None) -> None:
        named = dict(zip(_KEY, key, strict=True))
        if report:
            self._session.upsert(ReportRow, [values_of(report) | named])
        else:
            self._session.run(delete(ReportRow).where(in_workspace(ReportRow)).filter_by(**named))

    def own(self, conversation_ids: Collection[str]) -> dict[VersionKey, tuple[str, ...]]:
        return {row[:3]: row.cited_titles for row in self._session.rows_by_id(_OWN, conversation_ids)}

    def select(self, where: ReportFilter, page: PageRequest[TimeKey], *, of_platform: bool) -> list[Report]:
        only = {name: value for name, value in where._asdict().items() if value is not None}
        query = _REPORTS.where(platforms_report() if of_platform else reviewable_report()).filter_by(**only)
        query = _BY_TIME.paged(query, resumed=page.after is not None)
        rows = self._session.rows_within_limit(query, ("question", "answer"), **_BY_TIME.parameters(page))
        return as_records(Report, rows)

    def remove_drawing_on(self, collection_id: str) -> None:
        self._session.run(delete(ReportRow).where(in_workspace(ReportRow), draws_on(collection_id)))


@cache
def _increment(database: Database, model: Counts) -> sa.Insert:
    table = table_of(model)
    insert = database.insert(table).values(writer=database.writer_number)
    sums = {
        column.name: column + insert.excluded[column.name] for column in table.c if not column.primary_key
    }
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums)


def _sums(model: Counts, record: Any, key: Any, window: Window) -> sa.Select[Any]:
    sums = (func.sum(getattr(model, each.name)).label(each.name) for each in fields(record))
    whose = sa.true() if window.of_platform else in_workspace(model)
    within = col(model.day) >= window.days[0], col(model.day) <= window.days[-1]
    return sa.select(key.label("key"), *sums).where(whose, *within).group_by(key)


class SqlInsights(Repository):
    def add(
        self,
        day: str,
        assistant_key: str | None,
        counts: ReplyCounts,
        documents: Mapping[str, DocumentCounts],
    ) -> None:
        connection, database = self._session.get_bind(), self._session.database
        row = {"workspace_id": self._session.caller.workspace_id, "day": day}
        reply = row | values_of(counts) | {"assistant_key": assistant_key or ""}
        connection.execute(_increment(database, ReplyCountRow), reply)
        if rows := [row | values_of(each) | {"count_key": key} for key, each in documents.items()]:
            connection.execute(_increment(database, DocumentCountRow), rows)

    def by_day(self, window: Window, assistant_key: str | None) -> dict[str, ReplyCounts]:
        only = [] if assistant_key is None else [col(ReplyCountRow.assistant_key) == assistant_key]
        return self._replies(ReplyCountRow.day, window, *only)

    def by_assistant(self, window: Window) -> dict[str, ReplyCounts]:
        return self._replies(ReplyCountRow.assistant_key, window)

    def by_document(self, window: Window, order: DocumentOrder, limit: int) -> dict[str, DocumentCounts]:
        sums = _sums(DocumentCountRow, DocumentCounts, DocumentCountRow.count_key, window).subquery()
        # A subquery, so that each counted document is looked up, and the others are not read.
        file = select(DocumentRow.file_id).where(readable_document(), DocumentRow.count_key == sums.c.key)
        if window.of_platform:
            public = select(CollectionRow.id).where(
                in_workspace(CollectionRow), CollectionRow.audience == Audience.EVERYONE
            )
            file = file.where(unindexed(col(DocumentRow.collection_id).in_(public)))
        file_id = file.scalar_subquery()
        query = sa.select(file_id, *(sums.c[each.name] for each in fields(DocumentCounts)))
        query = query.where(file_id.is_not(None)).order_by(sums.c[order.lower()].desc(), sums.c.key)
        return {key: DocumentCounts(*sums) for key, *sums in self._session.rows(query.limit(limit))}

    def _replies(self, key: Any, window: Window, *only: Condition) -> dict[str, ReplyCounts]:
        query = _sums(ReplyCountRow, ReplyCounts, key, window).where(*only).order_by(key)
        return {key: ReplyCounts(*sums) for key, *sums in self._session.rows(query)}
