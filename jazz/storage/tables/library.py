"""Files, their passages, and the projects, collections and questions that use them."""

from datetime import datetime

import sqlalchemy as sa

from domain.records.library.files import Rendition, TablePart
from domain.records.library.knowledge import Audience
from domain.records.library.sheets import SheetTable
from jazz.storage.columns import KEY, Json, Time, one_of
from jazz.storage.tables.base import InWorkspace, column, index, only_where, part_of


class FileRow(InWorkspace, table=True):
    __tablename__ = "files"
    __table_args__ = (
        index("files_by_owner", "owner_id", "origin"),
        index("files_by_time", "owner_id", "created_at", "id", where="ready"),
        index("files_with_tables", "origin", where="tables IS NOT NULL"),
        sa.Index("files_by_review", "review_at", **only_where("review_at IS NOT NULL")),
    )

    id: str = column(KEY, key=True)
    owner_id: str = column(KEY)
    name: str = column(sa.Text)
    media_type: str = column(sa.Text)
    size: int
    stored_bytes: int = column(sa.BigInteger)
    page_count: int | None
    character_count: int
    passage_count: int
    created_at: datetime = column(Time)
    review_at: datetime | None = column(Time)
    ready: bool
    origin: str | None = column(KEY)
    title: str | None = column(sa.Text)
    digest: str | None = column(KEY)
    unread_pages: tuple[int, ...] | None = column(Json(tuple[int, ...], ()))
    ocr_pages_left: int
    tables: tuple[SheetTable, ...] | None = column(Json(tuple[SheetTable, ...], ()))


class InFile(InWorkspace):
    file_id: str = column(KEY, key=True)


class FilePieceRow(InFile, table=True):
    __tablename__ = "file_pieces"
    __table_args__ = (part_of("file"),)

    rendition: Rendition = column(one_of(Rendition), key=True)
    number: int = column(sa.Integer, key=True)
    data: bytes = column(sa.LargeBinary)


class PassageRow(InFile, table=True):
    __tablename__ = "passages"
    __table_args__ = (part_of("file"),)

    number: int = column(sa.Integer, key=True)
    page: int | None
    heading: str = column(sa.Text)
    body: str = column(sa.Text)
    table_parts: tuple[TablePart, ...] | None = column(Json(tuple[TablePart, ...], ()))
    # Packed, for ranking. Null until a file that an older release stored has been read again.
    terms: bytes | None = column(sa.LargeBinary, internal=True)


class VectorRow(InFile, table=True):
    __tablename__ = "vectors"
    __table_args__ = (part_of("file"),)

    digest: str = column(KEY, key=True)
    vector: bytes = column(sa.LargeBinary)


class ProjectFileRow(InWorkspace, table=True):
    __tablename__ = "project_files"
    __table_args__ = (part_of("project"), part_of("file"), index("project_files_by_file", "file_id"))

    project_id: str = column(KEY, key=True)
    file_id: str = column(KEY, key=True)


class CollectionRow(InWorkspace, table=True):
    __tablename__ = "collections"
    __table_args__ = (index("collections_by_key", "key", unique=True),)

    id: str = column(KEY, key=True)
    key: str = column(KEY)
    name: str = column(sa.Text)
    description: str | None = column(sa.Text)
    permission: str | None = column(KEY)
    audience: Audience = column(one_of(Audience))


class DocumentRow(InWorkspace, table=True):
    """It outlives a deleted collection, until a job removes it."""

    __tablename__ = "documents"
    __table_args__ = (
        part_of("file"),
        index("documents_by_file", "file_id", unique=True),
        index("documents_by_count_key", "count_key"),
    )

    collection_id: str = column(KEY, key=True)
    path: str = column(KEY, key=True)
    file_id: str = column(KEY)
    default_title: str = column(sa.Text)
    url: str | None = column(sa.Text)
    updated_at: datetime = column(Time)
    # Its path and title, as searches compare them.
    folded: str = column(KEY, internal=True)
    count_key: str | None = column(KEY, internal=True)


class CorpusRow(InWorkspace, table=True):
    __tablename__ = "corpora"

    holder_id: str = column(KEY, key=True)
    version: int


class CorpusFileRow(InWorkspace, table=True):
    __tablename__ = "corpus_files"
    __table_args__ = (
        part_of("file"),
        index("corpus_files_by_file", "file_id", "holder_id"),
        index("corpus_files_by_model", "holder_id", "model"),
    )

    holder_id: str = column(KEY, key=True)
    file_id: str = column(KEY, key=True)
    # The corpus's version when this file last changed.
    version: int
    title: str = column(sa.Text)
    # Who pays for embedding it: a person, NOBODY for the workspace, or OPERATOR. Null if it is not embedded.
    payer_id: str | None = column(KEY)
    # The model whose vectors it has, or empty.
    model: str = column(KEY)
    error: str | None = column(sa.Text)
    # Those vectors' names, in the order of its passages.
    digests: str | None = column(sa.Text)


class AttachmentRow(InWorkspace, table=True):
    __tablename__ = "attachments"
    __table_args__ = (part_of("conversation"), part_of("file"), index("attachments_by_file", "file_id"))

    conversation_id: str = column(KEY, key=True)
    message_id: str = column(KEY, key=True)
    file_id: str = column(KEY, key=True)
    position: int
    number: int
