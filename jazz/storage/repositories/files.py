"""Files, and their uses by projects and questions, in SQL."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache

import sqlalchemy as sa
from sqlmodel import col, delete, func, select, update

from domain.records.callers import NOBODY
from domain.records.library.files import Attachment, File
from domain.records.paging import PageRequest, TimeKey
from jazz.storage.databases.database import Database
from jazz.storage.keyset import NewestFirst
from jazz.storage.repositories import Repository
from jazz.storage.repositories.contents import lock_ready
from jazz.storage.repositories.corpora import SqlCorpora
from jazz.storage.repositories.knowledge import SqlDocuments
from jazz.storage.repositories.message_details import belonging_to_messages, read_for_messages
from jazz.storage.rows import Statement, as_records, by_name, select_record, values_of
from jazz.storage.scope import (
    ATTACHMENTS,
    FILE_USES,
    conversation_is,
    in_workspace,
    own_conversation,
    owned,
    row_is,
    unindexed,
    used_file,
    visible_conversation,
    visible_file,
    visible_project,
)
from jazz.storage.session import IDS, LIMIT
from jazz.storage.tables.history import ProjectRow
from jazz.storage.tables.library import AttachmentRow, DocumentRow, FileRow, ProjectFileRow

_FILES = select_record(FileRow)
_BY_ID = in_workspace(FileRow) & col(FileRow.id).in_(IDS)
_IS_ATTACHED = visible_file() & (col(FileRow.id) == col(AttachmentRow.file_id))
_CONVERSATION = sa.bindparam("conversation", type_=sa.Text)
_PROJECT = sa.bindparam("project", type_=sa.Text)

_GET = _FILES.where(_BY_ID, visible_file())
_DELETE_DOCUMENTS = delete(DocumentRow).where(in_workspace(DocumentRow), col(DocumentRow.file_id).in_(IDS))
_IN_CONVERSATION = (
    select_record(FileRow, position=col(AttachmentRow.position))
    .join_from(AttachmentRow, FileRow, _IS_ATTACHED)
    .where(
        in_workspace(AttachmentRow),
        col(AttachmentRow.conversation_id) == _CONVERSATION,
        col(AttachmentRow.position) <= sa.bindparam("last"),
        conversation_is(_CONVERSATION, visible_conversation()),
    )
    .order_by(col(AttachmentRow.position).desc(), col(AttachmentRow.number).desc())
    .limit(LIMIT)
)
_BY_TIME = NewestFirst(col(FileRow.created_at), col(FileRow.id))
# `ready` is spelt as in its partial index, or SQLite would not use that.
_OWN = _BY_TIME.first_and_later_pages(_FILES.where(owned(FileRow), sa.literal_column("files.ready")))
_PROJECTS_FILES = _FILES.join_from(
    ProjectFileRow, FileRow, in_workspace(FileRow) & (col(FileRow.id) == col(ProjectFileRow.file_id))
).where(
    in_workspace(ProjectFileRow),
    col(ProjectFileRow.project_id) == _PROJECT,
    row_is(ProjectRow, _PROJECT, visible_project()),
)
_IN_PROJECT = _BY_TIME.first_and_later_pages(_PROJECTS_FILES)
_SHEETS_IN_PROJECT = _BY_TIME.paged(
    _PROJECTS_FILES.where(unindexed(col(FileRow.tables).is_not(None))), resumed=False
)
_COUNT_IN_PROJECTS = (
    select(ProjectFileRow.project_id, func.count())
    .where(in_workspace(ProjectFileRow), col(ProjectFileRow.project_id).in_(IDS))
    .group_by(ProjectFileRow.project_id)
    .having(row_is(ProjectRow, col(ProjectFileRow.project_id), visible_project()))
)
# Each table of uses, its column that names the holder, and the holder's table.
_USES = [(use.table, col(getattr(use.table, use.holder_column)), use.holder) for use in FILE_USES]
_RELEASES = [
    delete(model).where(in_workspace(model), holder.in_(IDS)).returning(col(model.file_id))
    for model, holder, _ in _USES
]


@cache
def _of_messages(database: Database) -> Statement:
    columns = select_record(FileRow, message_id=col(AttachmentRow.message_id))
    attachments = belonging_to_messages(database, columns, AttachmentRow, visible_conversation())
    return attachments.join(FileRow, _IS_ATTACHED).order_by(col(AttachmentRow.number))


def _exported(after_id: str) -> sa.ColumnElement[bool]:
    theirs = owned(FileRow) | ATTACHMENTS.holds_file(own_conversation())
    return visible_file() & (col(FileRow.id) > after_id) & unindexed(theirs)


class SqlFiles(Repository):
    def get(self, ids: Collection[str]) -> dict[str, File]:
        found = {file.id: file for file in as_records(File, self._session.rows_by_id(_GET, ids))}
        documents = SqlDocuments(self._session).of_files(set(ids) - found.keys())
        return found | {file.id: file for _, file in documents.values()}

    def own(self, limit: int) -> list[File]:
        return as_records(File, self._session.rows(_FILES.where(owned(FileRow)).limit(limit)))

    def select_own(self, page: PageRequest[TimeKey]) -> list[File]:
        return as_records(File, self._session.rows(_OWN[page.after is not None], **_BY_TIME.parameters(page)))

    def lock_own(self, ids: Collection[str]) -> list[File]:
        query = _FILES.where(_BY_ID, unindexed(owned(FileRow))).order_by(FileRow.id).with_for_update()
        return as_records(File, self._session.rows_by_id(query, ids))

    def with_origin(self, origin: str) -> File | None:
        rows = self._session.rows(_FILES.where(owned(FileRow), col(FileRow.origin) == origin))
        return File(**rows[0]._asdict()) if rows else None

    def for_export(self, after_id: str, limit: int) -> list[File]:
        query = _FILES.where(_exported(after_id)).order_by(FileRow.id).limit(limit)
        return as_records(File, self._session.rows(query))

    def ids_for_export(self, after_id: str, limit: int) -> list[str]:
        ids = select(FileRow.id).where(_exported(after_id))
        return list(self._session.exec(ids.order_by(FileRow.id).limit(limit)))

    def bytes_stored(self, *, whole_workspace: bool) -> int:
        whose = (
            in_workspace(FileRow) & (col(FileRow.owner_id) != NOBODY) if whole_workspace else owned(FileRow)
        )
        return int(self._session.exec(select(func.sum(FileRow.stored_bytes)).where(whose)).one() or 0)

    def add(self, file: File) -> None:
        self._session.add_rows(FileRow, [values_of(file)])

    def save(self, file: File) -> None:
        self._session.update(FileRow, values_of(file), id=file.id)

    def in_use(self, ids: Collection[str]) -> set[str]:
        return set(self._session.run(select(FileRow.id).where(_BY_ID, used_file()), ids=list(ids)).scalars())

    def soft_delete(self, ids: Collection[str], now: datetime) -> list[tuple[str, str]]:
        own = [file.id for file in self.lock_own(ids)]
        hidden: dict[str, object] = {"owner_id": NOBODY, "name": "", "ready": False, "review_at": now}
        hidden |= {"origin": None, "title": None, "digest": None, "tables": ()}
        self._session.run(_DELETE_DOCUMENTS, ids=own)
        self._session.run(update(FileRow).where(_BY_ID).values(hidden), ids=own)
        SqlCorpora(self._session).remove_everywhere(own)
        holders: list[tuple[str, str]] = []
        for model, holder, table in _USES:
            uses = in_workspace(model) & col(model.file_id).in_(own)
            using = col(table.id).in_(select(holder).where(uses))
            holders += self._session.exec(select(table.id, table.owner_id).where(in_workspace(table), using))
            self._session.exec(delete(model).where(uses))
        return holders

    def release(self, holder_ids: Collection[str]) -> set[str]:
        return {row.file_id for each in _RELEASES for row in self._session.rows_by_id(each, holder_ids)}

    def attach(self, attachments: Sequence[Attachment]) -> None:
        there = lock_ready(self._session, [each.file_id for each in attachments])
        self._session.upsert(AttachmentRow, [each._asdict() for each in attachments if each.file_id in there])

    def of_messages(self, messages: Collection[tuple[str, str]]) -> dict[str, list[File]]:
        found: dict[str, list[File]] = {}
        for values in by_name(read_for_messages(self._session, _of_messages, messages)):
            found.setdefault(values.pop("message_id"), []).append(File(**values))
        return found

    def in_conversation(self, conversation_id: str, last_position: int, limit: int) -> list[tuple[int, File]]:
        rows = self._session.rows(
            _IN_CONVERSATION, conversation=conversation_id, last=last_position, limit=limit
        )
        return [(values.pop("position"), File(**values)) for values in by_name(rows)]

    def add_to_project(self, project_id: str, file_id: str) -> None:
        self._session.add_rows(ProjectFileRow, [{"project_id": project_id, "file_id": file_id}])

    def count_in_projects(self, project_ids: Collection[str]) -> dict[str, int]:
        return {row[0]: row[1] for row in self._session.rows_by_id(_COUNT_IN_PROJECTS, project_ids)}

    def remove_from_project(self, project_id: str, file_ids: Collection[str]) -> None:
        named = (col(ProjectFileRow.project_id) == project_id, col(ProjectFileRow.file_id).in_(file_ids))
        self._session.run(delete(ProjectFileRow).where(in_workspace(ProjectFileRow), *named))

    def in_project(self, project_id: str, page: PageRequest[TimeKey]) -> list[File]:
        statement, parameters = _IN_PROJECT[page.after is not None], _BY_TIME.parameters(page)
        return as_records(File, self._session.rows(statement, project=project_id, **parameters))

    def sheets_in_project(self, project_id: str, limit: int) -> list[File]:
        return as_records(File, self._session.rows(_SHEETS_IN_PROJECT, project=project_id, limit=limit))
