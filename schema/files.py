"""Files, their passages, and citations of those."""

from datetime import datetime

import strawberry
from strawberry import field

from domain.records import files as records
from domain.records.files import FileExtent
from domain.use_cases.files import passages
from schema import loaders
from schema.common import Node
from schema.context import Context, Info
from schema.describing import from_record, resolved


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


@strawberry.type(description="Up to 2,000 characters of a file's text.")
class Passage:
    file: File = field(description="The file.")
    page: int | None = field(description="In a PDF: its page, from 1.")
    text: str = field(description="Plain text. It starts with its section's title and its table's header.")

    @classmethod
    def of(cls, context: Context, found: records.Found) -> "Passage":
        return cls(file=File.of(context, found.file), page=found.passage.page, text=found.passage.text)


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
