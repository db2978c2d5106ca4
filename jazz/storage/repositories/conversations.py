"""Conversations in SQL. What lists, searches and saves them is prebuilt."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import col, delete, select, update

from domain.ports.history import Listed
from domain.records.callers import NOBODY
from domain.records.folding import fold
from domain.records.history import Conversation, ConversationFilter, ConversationOrder, ProjectCounts
from domain.records.ids import could_be_id
from domain.records.incoming import HASHED_ORIGIN
from domain.records.paging import PageRequest, TimeKey
from domain.records.search import Terms
from jazz.storage import matching
from jazz.storage.databases.database import TITLE_POSITION, Database, SearchEntry
from jazz.storage.keyset import AFTER, NewestFirst
from jazz.storage.repositories import Repository
from jazz.storage.repositories import conversation_rows as rows
from jazz.storage.repositories.search import Search, hit_position
from jazz.storage.rows import Statement, select_record, table_of
from jazz.storage.scope import (
    Condition,
    anyones_conversation,
    conversation_is,
    in_workspace,
    own_conversation,
    owned,
    shown_when_shared,
    visible_conversation,
)
from jazz.storage.session import IDS, LIMIT
from jazz.storage.tables.history import AwaitedProjectRow, ConversationRow, ProjectRow
from jazz.storage.tables.quality import ReportRow
from jazz.storage.tables.replies import ReplyRow

_GET = select_record(ConversationRow).where(visible_conversation(), col(ConversationRow.id).in_(IDS))
_COUNT = (
    select(
        ConversationRow.project_id,
        sa.func.count().filter(col(ConversationRow.archived_at).is_(None)).label("unarchived"),
        sa.func.count(col(ConversationRow.archived_at)).label("archived"),
        sa.func.count().filter(shown_when_shared()).label("shareable"),
    )
    .where(visible_conversation(), col(ConversationRow.project_id).in_(IDS))
    .group_by(col(ConversationRow.project_id))
)
_OWN = select_record(ConversationRow).where(owned(ConversationRow))
_OWN_AFTER = _OWN.where(col(ConversationRow.id) > AFTER).order_by(ConversationRow.id).limit(LIMIT)
_WITH_ORIGINS = _OWN.where(col(ConversationRow.origin).in_(IDS), col(ConversationRow.origin).is_not(None))
_FORGET_THREAD_KEY = (
    update(ConversationRow)
    .where(owned(ConversationRow), col(ConversationRow.thread_key) == sa.bindparam("key"))
    .values(thread_key=None)
)


def _own_among(ids: Collection[str]) -> Condition:
    return own_conversation() & col(ConversationRow.id).in_(ids)


def _in_own_project(project_id: str) -> Condition:
    project = select(ProjectRow.id).where(owned(ProjectRow), ProjectRow.id == project_id)
    return in_workspace(ConversationRow) & (col(ConversationRow.project_id) == project.scalar_subquery())


@lru_cache(maxsize=256)
def _list(shape: ConversationFilter, resumed: bool) -> Statement:
    selected = select_record(ConversationRow).where(rows.selected_by(shape))
    return rows.newest_first(shape.order).paged(selected, resumed=resumed)


@lru_cache(maxsize=64)
def _list_in_projects(database: Database, terms: Terms, order: ConversationOrder, resumed: bool) -> Statement:
    candidate = aliased(ConversationRow)
    page = select(col(candidate.id)).where(
        visible_conversation(candidate),
        col(candidate.project_id) == col(ProjectRow.id),
        col(candidate.archived_at).is_(None),
    )
    if terms:
        page = page.where(hit_position(database, candidate, terms).is_not(None))
    page = rows.newest_first(order, candidate).paged(page.correlate(ProjectRow), resumed=resumed)
    hit = hit_position(database, ConversationRow, terms) if terms else sa.null()
    return (
        select_record(ConversationRow, hit=hit)
        .join_from(
            ProjectRow,
            ConversationRow,
            in_workspace(ConversationRow) & database.among(table_of(ConversationRow).c.id, page),
        )
        .where(in_workspace(ProjectRow), col(ProjectRow.id).in_(IDS))
    )


class SqlConversations(Repository):
    def get(self, ids: Collection[str]) -> dict[str, Conversation]:
        return {each.id: each for each in rows.load(self._session.rows_by_id(_GET, ids))}

    def select(self, where: ConversationFilter, page: PageRequest[TimeKey]) -> list[Listed]:
        if where.project_id is not None and not could_be_id(where.project_id):
            return []
        if where.terms:
            return Search(self._session, where).page(page)
        statement = _list(rows.shape_of(where), page.after is not None)
        found = self._session.rows(statement, **rows.parameters(where), **NewestFirst.parameters(page))
        return [(conversation, None) for conversation in rows.load(found)]

    def select_in_projects(
        self, project_ids: Collection[str], terms: Terms, order: ConversationOrder, page: PageRequest[TimeKey]
    ) -> list[Listed]:
        if terms and len(project_ids) == 1:
            return self.select(ConversationFilter(terms, next(iter(project_ids)), order=order), page)
        statement = _list_in_projects(
            self._session.database, matching.shape(terms), order, page.after is not None
        )
        parameters = rows.parameters(ConversationFilter(terms)) | NewestFirst.parameters(page)
        found = self._session.rows(statement, ids=list(project_ids), **parameters)
        listed = rows.load_hits(found)
        return sorted(listed, key=lambda entry: entry[0].sort_key(order), reverse=True)

    def count_in_projects(self, project_ids: Collection[str]) -> dict[str, ProjectCounts]:
        found = self._session.rows_by_id(_COUNT, project_ids)
        return {row.project_id: ProjectCounts(row.unarchived, row.archived, row.shareable) for row in found}

    def count_retained_before(self, time: datetime) -> int:
        query = select(sa.func.count()).where(anyones_conversation(), ConversationRow.retained_from < time)
        return self._session.exec(query).one()

    def own_after(self, conversation_id: str, limit: int) -> list[Conversation]:
        return rows.load(self._session.rows(_OWN_AFTER, after=conversation_id, limit=limit))

    def own_ids_after(self, conversation_id: str, limit: int) -> list[str]:
        ids = _OWN_AFTER.with_only_columns(col(ConversationRow.id))
        return list(self._session.run(ids, after=conversation_id, limit=limit).scalars())

    def await_projects(self, origins: Mapping[str, str]) -> None:
        awaited = [{"conversation_id": key, "origin": origin} for key, origin in origins.items()]
        self._session.upsert(AwaitedProjectRow, awaited)

    def stop_awaiting(self, project_origin: str) -> list[Conversation]:
        row = AwaitedProjectRow
        awaiting = (in_workspace(row), col(row.origin) == project_origin)
        is_own = conversation_is(col(row.conversation_id), own_conversation())
        ended = delete(row).where(*awaiting, is_own).returning(col(row.conversation_id))
        return list(self.get(self._session.run(ended).scalars().all()).values())

    def hashed_origins(self) -> dict[tuple[datetime, str], str]:
        row = ConversationRow
        hashed = (col(row.origin) > HASHED_ORIGIN) & (col(row.origin) < f"{HASHED_ORIGIN}~")
        query = select(row.created_at, row.title, row.origin).where(owned(row), hashed)
        return {(each.created_at, each.title): each.origin for each in self._session.rows(query)}

    def with_origins(self, origins: Collection[str]) -> list[Conversation]:
        return rows.load(self._session.rows(_WITH_ORIGINS, ids=list(origins)))

    def add(self, new: Sequence[Conversation]) -> None:
        for key in (each.thread_key for each in new if each.thread_key):
            self._session.run(_FORGET_THREAD_KEY, key=key)
        tag = {"search_tag": self._session.search_tag}
        self._session.insert(ConversationRow, [rows.values(conversation) | tag for conversation in new])
        self._index_titles(new)

    def save(self, before: Conversation, after: Conversation) -> None:
        session, old = self._session, rows.values(before)
        changed = {name: value for name, value in rows.values(after).items() if value != old[name]}
        if "title" in changed:
            session.database.unindex(
                session.get_bind(), session.caller.workspace_id, [after.id], (TITLE_POSITION, TITLE_POSITION)
            )
            self._index_titles([after])
        session.update(ConversationRow, changed, id=after.id)

    def delete(self, ids: Collection[str]) -> None:
        session = self._session
        session.database.unindex(session.get_bind(), session.caller.workspace_id, ids, None)
        session.exec(delete(ConversationRow).where(_own_among(ids)))

    def soft_delete(self, ids: Collection[str]) -> None:
        # Reviewers do not read a report by its conversation's owner, so losing that would not hide it.
        its_reports = in_workspace(ReportRow), col(ReportRow.conversation_id).in_(ids)
        self._session.exec(delete(ReportRow).where(*its_reports))
        self._session.exec(
            update(ConversationRow)
            .where(_own_among(ids))
            .values(owner_id=NOBODY, project_id=None, origin=None, thread_key=None)
        )

    def filed_in(self, project_id: str) -> list[tuple[str, str, bool]]:
        query = select(ConversationRow.id, ConversationRow.owner_id, shown_when_shared())
        return list(self._session.exec(query.where(_in_own_project(project_id))))

    def unfile(self, project_id: str, *, keep_own: bool) -> None:
        statement = update(ConversationRow).where(_in_own_project(project_id)).values(project_id=None)
        self._session.exec(statement.where(~owned(ConversationRow)) if keep_own else statement)

    def free_thread_keys(self, project_id: str) -> None:
        for row in (ConversationRow, ReplyRow):
            keyed = (owned(row), col(row.project_id) == project_id, col(row.thread_key).is_not(None))
            self._session.exec(update(row).where(*keyed).values(thread_key=None))

    def _index_titles(self, titled: Sequence[Conversation]) -> None:
        if entries := [SearchEntry(each.id, TITLE_POSITION, fold(each.title)) for each in titled]:
            self._session.database.index(self._session.get_bind(), self._session.search_tag, entries)
