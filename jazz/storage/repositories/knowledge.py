"""Collections and their documents in SQL."""

from collections.abc import Iterable, Sequence
from dataclasses import fields

import sqlalchemy as sa
from sqlmodel import col, delete, func, select

from domain.records.callers import LIBRARIAN
from domain.records.folding import fold
from domain.records.ids import IdKind
from domain.records.library.files import File
from domain.records.library.knowledge import SET_ASIDE, Collection, Document, FiledDocument
from domain.records.paging import PageRequest
from jazz.storage.repositories import Repository
from jazz.storage.rows import Row, as_records, by_name, select_record, values_of
from jazz.storage.scope import (
    Condition,
    in_reach,
    in_workspace,
    listed_collection,
    owned,
    readable_collection,
    readable_document,
    unindexed,
)
from jazz.storage.session import IDS, LIMIT
from jazz.storage.tables.history import AnswerRow, ConversationRow
from jazz.storage.tables.library import CollectionRow, DocumentRow, FileRow

_COLLECTIONS = select_record(CollectionRow, workspace_id=col(CollectionRow.workspace_id)).order_by(
    CollectionRow.key, CollectionRow.audience
)
_HAS_DOCUMENTS = sa.exists().where(
    col(DocumentRow.workspace_id) == CollectionRow.workspace_id,
    col(DocumentRow.collection_id) == CollectionRow.id,
)
_READABLE = _COLLECTIONS.where(readable_collection(), unindexed(_HAS_DOCUMENTS))
_LISTED = _COLLECTIONS.where(listed_collection())
_OWN = _COLLECTIONS.where(in_workspace(CollectionRow))

_DOCUMENT_FIELDS = [field.name for field in fields(Document)]
_DOCUMENTS = select_record(
    FileRow, **{name: getattr(DocumentRow, name) for name in _DOCUMENT_FIELDS}
).join_from(
    DocumentRow,
    FileRow,
    (col(FileRow.workspace_id) == DocumentRow.workspace_id) & (col(FileRow.id) == DocumentRow.file_id),
)
_OF_FILES = _DOCUMENTS.where(readable_document(), col(DocumentRow.file_id).in_(IDS))
_TOTALS = select(func.count(), func.coalesce(func.sum(FileRow.passage_count), 0)).where(
    in_workspace(FileRow), col(FileRow.owner_id) == LIBRARIAN, unindexed(col(FileRow.review_at).is_(None))
)
_SHEETS = (
    select_record(FileRow)
    .where(in_reach(FileRow), col(FileRow.origin).in_(IDS), col(FileRow.tables).is_not(None))
    .where(unindexed((col(FileRow.owner_id) == LIBRARIAN) & col(FileRow.review_at).is_(None)))
    .order_by(col(FileRow.created_at).desc(), FileRow.id)
    .limit(LIMIT)
)
_BEFORE_ALL_PATHS = " "
_NO_TEXT = (
    "No text was found in its pictures, or there is no room for it. Any earlier version is still searched."
)


def _in(collection: Collection) -> Condition:
    return sa.and_(
        col(DocumentRow.workspace_id) == collection.workspace_id,
        col(DocumentRow.collection_id) == collection.id,
    )


def _load(rows: Sequence[Row]) -> list[FiledDocument]:
    return [
        FiledDocument(Document(*map(values.pop, _DOCUMENT_FIELDS)), File(**values))
        for values in by_name(rows)
    ]


class SqlCollections(Repository):
    def readable(self) -> list[Collection]:
        return as_records(Collection, self._session.rows(_READABLE))

    def listed(self) -> list[Collection]:
        return as_records(Collection, self._session.rows(_LISTED))

    def own(self) -> list[Collection]:
        return as_records(Collection, self._session.rows(_OWN))

    def any_drawn_on(self, ids: Sequence[str], holder_id: str) -> bool:
        holder = ConversationRow.project_id if holder_id.startswith(IdKind.PROJECT) else ConversationRow.id
        conversations = select(ConversationRow.id).where(owned(ConversationRow), holder == holder_id)
        # Both are JSON that names each passage's collection. A fork has only the citations.
        texts = [sa.type_coerce(each, sa.Text) for each in (AnswerRow.sources, AnswerRow.citations)]
        answers = sa.exists().where(
            in_workspace(AnswerRow),
            col(AnswerRow.conversation_id).in_(conversations),
            sa.or_(*(text.contains(each, autoescape=True) for text in texts for each in ids)),
        )
        return self._session.exec(select(answers)).one()

    def save(self, collection: Collection) -> None:
        self._session.upsert(CollectionRow, [values_of(collection)])

    def delete(self, collection_id: str) -> None:
        named = col(CollectionRow.id) == collection_id
        self._session.run(delete(CollectionRow).where(in_workspace(CollectionRow), named))


class SqlDocuments(Repository):
    def at(self, collection: Collection, path: str) -> FiledDocument | None:
        query = _DOCUMENTS.where(_in(collection), col(DocumentRow.path) == path)
        return next(iter(_load(self._session.rows(query))), None)

    def select(self, collection: Collection, page: PageRequest[str], search: str = "") -> list[FiledDocument]:
        query = _DOCUMENTS.where(_in(collection), col(DocumentRow.path) > (page.after or _BEFORE_ALL_PATHS))
        if search:
            query = query.where(col(DocumentRow.folded).contains(search, autoescape=True))
        return _load(self._session.rows(query.order_by(DocumentRow.path).limit(page.rows)))

    def count(self, collection: Collection) -> int:
        listed = (_in(collection), col(DocumentRow.path) > _BEFORE_ALL_PATHS)
        return self._session.exec(select(func.count()).where(*listed)).one()

    def sheets(self, collections: Sequence[Collection], limit: int) -> list[File]:
        rows = self._session.rows(_SHEETS, ids=[each.id for each in collections], limit=limit)
        return as_records(File, rows)

    def unread(self, collection: Collection) -> dict[str, str | None]:
        is_unread = (col(FileRow.ocr_pages_left) > 0) | (col(FileRow.passage_count) == 0)
        found = _load(self._session.rows(_DOCUMENTS.where(_in(collection), is_unread)))
        return {file.id: None if file.has_words else _NO_TEXT for _, file in found}

    def set_aside_for(self, file_id: str) -> list[str]:
        place = sa.select(col(DocumentRow.collection_id), SET_ASIDE + col(DocumentRow.path))
        place = place.where(in_workspace(DocumentRow), col(DocumentRow.file_id) == file_id).correlate(None)
        there = sa.tuple_(col(DocumentRow.collection_id), col(DocumentRow.path)) == place.scalar_subquery()
        return list(self._session.exec(select(DocumentRow.file_id).where(in_workspace(DocumentRow), there)))

    def totals(self) -> tuple[int, int]:
        return tuple(self._session.run(_TOTALS).one())

    def of_files(self, file_ids: Iterable[str]) -> dict[str, FiledDocument]:
        return {each.file.id: each for each in _load(self._session.rows_by_id(_OF_FILES, set(file_ids)))}

    def file_ids(self, collection_id: str, limit: int) -> list[str]:
        its_own = (in_workspace(DocumentRow), col(DocumentRow.collection_id) == collection_id)
        return list(self._session.exec(select(DocumentRow.file_id).where(*its_own).limit(limit)))

    def save(self, document: Document, title: str) -> None:
        count_key = None if document.path.startswith(SET_ASIDE) else document.count_key
        internal = {"folded": fold(f"{document.path} {title}"), "count_key": count_key}
        self._session.upsert(DocumentRow, [values_of(document) | internal])
