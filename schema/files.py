"""Files, collections of them, their passages, and citations of those."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

import strawberry
from strawberry import field

from domain.records.library import files as records
from domain.records.library import knowledge
from domain.records.library.files import FileExtent
from domain.records.library.knowledge import Audience, Corpus, DocumentStatus, FiledDocument
from domain.use_cases.files import passages
from domain.use_cases.knowledge import documents
from schema import loaders
from schema.common import After, Connection, First, Node, connection
from schema.context import Context, Info
from schema.describing import argument, from_record, resolved


@strawberry.type(description="What `POST /files` stored. `GET /files/ID` gives its bytes.")
class File(Node):
    name: str = field(description="As it was uploaded. Show it as text.")
    media_type: str = field(description="Its kind: by its content or, for text, by its name's extension.")
    bytes: int = field(description="Its size.")
    stored_bytes: int = field(description="What it takes with its text and index. Quotas count this.")
    page_count: int | None = field(description="Set for a PDF.")
    unread_pages: list[int] = field(
        description="Pages that are scans or pictures. No model gets their words."
    )
    ocr_pages_left: int = field(
        description="How many of `unreadPages` text recognition (OCR) has still to read. At 0 it has ended."
    )
    viewer_can_edit: bool = field(description="False for a colleague's, which you cannot delete or attach.")
    created_at: datetime = field(description="When it was uploaded.")

    @classmethod
    def of(cls, context: Context, record: records.File) -> "File":
        return from_record(
            cls, record, bytes=record.size, viewer_can_edit=record.owner_id == context.caller.person_id
        )

    @classmethod
    async def find(cls, context: Context, file_id: str) -> "File | None":
        record = await context.load(loaders.files, file_id)
        return cls.of(context, record) if record else None

    @resolved("Whether its owner has it in a project or a conversation.")
    async def in_use(self, info: Info) -> bool:
        return await info.context.load(loaders.files_in_use, str(self.id))


@strawberry.type(description="What `PUT /collections/KEY/documents/PATH` stored: a file at a path.")
class Document:
    record: strawberry.Private[FiledDocument]
    path: str = field(description="Unique in its collection, such as billing/refunds.md.")
    title: str = field(description="As it was given; or else the document's own, or its name.")
    url: str | None = field(description="Where people read it: a path in the host, or an http(s) URL.")
    digest: str = field(description="The SHA-256 of its bytes, in hex.")
    status: DocumentStatus = field(
        description="It is found by the words that have been read, in every state."
    )
    error: str | None = field(description="Why it is FAILED.")
    updated_at: datetime = field(description="When its bytes, title or url last changed.")

    @classmethod
    def of(cls, record: FiledDocument, backlog: Mapping[str, str | None]) -> "Document":
        document, file = record
        error = backlog.get(file.id)
        status = DocumentStatus.INDEXING if file.id in backlog else DocumentStatus.READY
        return from_record(
            cls,
            document,
            record=record,
            title=file.title,
            digest=file.digest,
            status=DocumentStatus.FAILED if error else status,
            error=error,
        )

    @resolved("Its present version.")
    def file(self, info: Info) -> File:
        return File.of(info.context, self.record.file)


@strawberry.type(description="A named set of documents, which every question searches.")
class Collection(Node):
    record: strawberry.Private[knowledge.Collection]
    key: str = field(description="Unique in its workspace. One of the platform's can have the same.")
    name: str = field(description="Its name for people.")
    description: str | None = field(description="What is in it.")
    permission: str | None = field(description="Only those who hold this can read it. Null is everyone.")
    audience: Audience = field(description="It never changes.")
    viewer_can_edit: bool = field(description="Whether you can change it and its documents.")
    viewer_can_read: bool = field(description="False where you manage it, but lack its `permission`.")

    @classmethod
    def of(cls, context: Context, record: knowledge.Collection) -> "Collection":
        caller = context.caller
        can_edit = (
            record.workspace_id == caller.workspace_id and record.audience.editors in caller.permissions
        )
        can_read = record.permission is None or record.permission in caller.permissions
        return from_record(cls, record, record=record, viewer_can_edit=can_edit, viewer_can_read=can_read)

    @classmethod
    async def find(cls, context: Context, collection_id: str) -> "Collection | None":
        record = await context.load(loaders.collections, collection_id)
        return cls.of(context, record) if record else None

    @resolved("How many documents it has.")
    async def document_count(self, info: Info) -> int:
        return await info.context.load(loaders.document_counts, self.record)

    @resolved("How many of them are INDEXING.")
    async def indexing_count(self, info: Info) -> int:
        return list((await self._backlog(info.context)).values()).count(None)

    @resolved("Its documents, by path.")
    async def documents(
        self,
        info: Info,
        search: Annotated[str | None, argument("Keeps those whose path or title contains this.")] = None,
        first: First = 30,
        after: After = None,
    ) -> Connection[Document]:
        page = await info.context.read(documents.page, self.record, search, first, after)
        backlog = await self._backlog(info.context)
        return connection(page, lambda each: Document.of(each, backlog))

    async def _backlog(self, context: Context) -> Mapping[str, str | None]:
        return await context.services.retriever.backlog(context.caller, self.record)


@strawberry.type(description="Up to 2,000 characters of a file's text.")
class Passage:
    record: strawberry.Private[records.File]
    file: File = field(description="The file.")
    title: str = field(description="Its document's title, or else its file's name.")
    page: int | None = field(description="In a PDF: its page, from 1.")
    text: str = field(description="Plain text. It starts with its section's title and its table's header.")

    @classmethod
    def of(cls, context: Context, found: records.Found) -> "Passage":
        file, passage = found
        return from_record(cls, passage, record=file, file=File.of(context, file), title=file.label)

    @classmethod
    async def best(
        cls, context: Context, corpora: list[Corpus], question: str, first: int
    ) -> list["Passage"]:
        store, retriever = context.services.store, context.services.retriever
        found = await passages.search(store, retriever, context.caller, corpora, question, first)
        return [cls.of(context, each) for each in found]

    @resolved("Where people read its document: a path in the host, or an http(s) URL.")
    async def url(self, info: Info) -> str | None:
        if self.record.collection_id is None:
            return None
        filed = await info.context.load(loaders.documents, self.record.id)
        return filed.document.url if filed else None

    @resolved("Null for a project's file or an attachment.")
    async def collection(self, info: Info) -> Collection | None:
        collection_id = self.record.collection_id
        return await Collection.find(info.context, collection_id) if collection_id else None


@strawberry.type(description="The passage that a number stood for in a prompt.")
class Citation:
    record: strawberry.Private[records.Citation]
    number: int = field(description="An answer cites it as `[number]`.")

    @classmethod
    def of(cls, record: records.Citation) -> "Citation":
        return cls(record=record, number=record.number)

    @resolved("Null once its file is deleted or reads differently there, or for someone who cannot read it.")
    async def passage(self, info: Info) -> Passage | None:
        found = await info.context.load(passages.cited, self.record)
        return Passage.of(info.context, found) if found else None


@strawberry.type(description="An attached file, and how much of it the model was given.")
class SentFile:
    file_id: strawberry.Private[str]
    extent: FileExtent = field(description="All of it, some passages, or nothing.")

    @resolved("Null once it is deleted.")
    async def file(self, info: Info) -> File | None:
        return await File.find(info.context, self.file_id)
