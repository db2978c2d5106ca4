"""Messages, and what belongs to an answer: its versions, evidence and feedback."""

import asyncio
from datetime import datetime

import strawberry
from strawberry import ID, field

from domain.records import history as records
from domain.records import search
from domain.records.errors import not_found
from domain.records.history import Bulk, Rating, Role, Span
from domain.records.quality import VersionKey
from domain.records.replies.evidence import ReplyNotice
from domain.use_cases.conversations.answers import Wanted, read_versions
from domain.use_cases.conversations.reading import message_cursor
from domain.use_cases.quality.feedback import are_shared
from schema import loaders
from schema.common import Node
from schema.context import Context, Info
from schema.describing import from_record, resolved
from schema.files import Citation, File, SentFile
from schema.parts import HTML_DESCRIPTION, Part, TextPart, present_parts


@strawberry.type(description="What you thought of an answer.")
class Feedback:
    key: strawberry.Private[VersionKey]
    rating: Rating = field(description="Up or down.")
    comment: str | None = field(description="Your own words. Nobody else sees them unless it is `shared`.")

    @classmethod
    def of(cls, version: records.AnswerVersion) -> "Feedback | None":
        key = version.conversation_id, version.message_id, version.version
        return cls(key=key, rating=version.rating, comment=version.comment) if version.rating else None

    @resolved("It is in a report, which reviewers read.")
    async def shared(self, info: Info) -> bool:
        return await info.context.load(are_shared, self.key)


@strawberry.type(description="What the model was given when it wrote an answer, over all of its steps.")
class Evidence:
    sent: strawberry.Private[list[Span]]
    model: str = field(description="The model that answered.")
    assistant_key: str | None = field(description="The assistant that answered, where the server has any.")
    models: list[str] = field(description="All that took part, if a fallback took over. The last is `model`.")
    instruction: str = field(description="The instruction, exactly as the last step was sent it.")
    notices: list[ReplyNotice] = field(description="What the answer had to do without.")
    results_cut: bool = field(description="The model was given only part of a tool's result.")
    tool_names: list[str] = field(description="The tools that it was offered, as it knew them.")
    files: list[SentFile] = field(description="The files attached to this and to earlier questions.")
    passages: list[Citation] = field(description="The passages that it was given, cited or not.")
    recalled_message_count: int = field(description="How many of `messageIds`, the first, were recalled.")
    omitted_message_count: int = field(description="How many earlier messages it was not given.")

    @classmethod
    def of(cls, answer: records.Message, version: records.AnswerVersion) -> "Evidence | None":
        if version.model is None or version.instruction is None:
            return None
        sources, first, recalled = version.sources, version.first_sent_position, len(version.sent) - 1
        return from_record(
            cls,
            version,
            models=[*sources.earlier_models, version.model],
            notices=sources.notices,
            results_cut=sources.results_cut,
            files=[from_record(SentFile, each) for each in sources.files],
            passages=list(map(Citation.of, sources.passages)),
            recalled_message_count=recalled,
            omitted_message_count=max(0, (first or answer.position - 1) - 1 - recalled),
        )

    @resolved("The stored messages that were sent before the question, oldest first.")
    async def message_ids(self, info: Info) -> list[ID]:
        found = await asyncio.gather(*(info.context.load(loaders.message_ids, span) for span in self.sent))
        return [ID(each) for ids in found for each in ids]


async def _load(
    info: Info, message: records.Message, bulk: Bulk, number: int | None = None
) -> records.AnswerVersion:
    """By default the chosen version."""
    version = await info.context.load(read_versions, Wanted(message, number or message.version, bulk))
    if version is None:  # It was deleted while the request ran.
        raise not_found("message")
    return version


@strawberry.type(description="One wording of an answer. Regenerating adds another.")
class MessageVersion:
    message: strawberry.Private[records.Message]
    version: int = field(description="Its number, from 1.")
    assistant_key: str | None = field(
        description="The assistant that wrote it. Null for anyone but the owner."
    )
    citations: list[Citation] = field(description="The passages that this version cites.")
    model: str | None = field(description="The model that wrote it. Null for anyone but the owner.")
    feedback: Feedback | None = field(description="Your feedback on this version.")
    truncated: bool = field(description="It was stopped, or reached its length limit.")
    created_at: datetime = field(description="When it was written.")

    @classmethod
    def of(cls, message: records.Message, record: records.AnswerVersion) -> "MessageVersion":
        citations = list(map(Citation.of, record.citations))
        return from_record(cls, record, message=message, citations=citations, feedback=Feedback.of(record))

    @resolved("The answer in this version.")
    async def text(self, info: Info) -> str:
        return await self._text(info)

    @resolved(HTML_DESCRIPTION)
    async def html(self, info: Info) -> str:
        return await info.context.html(await self._text(info))

    @resolved("Its reasoning, tool calls and text, in order.")
    async def parts(self, info: Info) -> list[Part]:
        return present_parts((await _load(info, self.message, Bulk.PARTS, self.version)).parts)

    @resolved("For a version that Jazz wrote. Null for anyone but the owner.")
    async def evidence(self, info: Info) -> Evidence | None:
        return Evidence.of(self.message, await _load(info, self.message, Bulk.INSTRUCTION, self.version))

    async def _text(self, info: Info) -> str:
        if self.version == self.message.version:
            return self.message.text
        return (await _load(info, self.message, Bulk.PARTS, self.version)).text


@strawberry.type(description="Something that the person was looking at when they asked.")
class ContextItem:
    label: str = field(description="Its name, to show.")
    text: str = field(description="What the model was given.")
    url: str | None = field(description="A path on the same site, or an http(s) URL.")


@strawberry.type(description="One turn of a conversation.")
class Message(Node):
    record: strawberry.Private[records.Message]
    conversation_id: ID = field(description="The conversation that it is part of.")
    role: Role = field(description="Who wrote it.")
    text: str = field(description="Exactly as stored. Show it as text, or use `html`.")
    applied: bool = field(description="The host applied this turn's change to its query or directory.")
    host_request_id: str | None = field(description="The host's own metered request behind this turn.")
    truncated: bool = field(description="The reply was stopped, or reached its length limit.")
    version: int = field(description="The number of the version that `text` shows.")
    version_count: int = field(description="How many versions it has: 1 until it is regenerated.")
    created_at: datetime = field(description="When it was stored.")

    @classmethod
    def of(cls, record: records.Message) -> "Message":
        return cls(
            record=record,
            id=ID(record.id),
            conversation_id=ID(record.conversation_id),
            role=record.role,
            text=record.text,
            applied=record.applied,
            host_request_id=record.host_request_id,
            truncated=record.truncated,
            version=record.version,
            version_count=record.version_count,
            created_at=record.created_at,
        )

    @classmethod
    async def find(cls, context: Context, message_id: str) -> "Message | None":
        record = await context.load(loaders.messages, message_id)
        return cls.of(record) if record else None

    @resolved(HTML_DESCRIPTION)
    async def html(self, info: Info) -> str:
        return await info.context.html(self.text)

    @resolved("Its place, for the `before` and `after` of `Conversation.messages`.")
    def cursor(self) -> str:
        return message_cursor(self.record)

    @resolved("Every version, oldest first. Colleagues see only the chosen one.")
    async def versions(self, info: Info) -> list[MessageVersion]:
        wanted = (Wanted(self.record, number, Bulk.NONE) for number in range(1, self.version_count + 1))
        found = await asyncio.gather(*(info.context.load(read_versions, each) for each in wanted))
        return [MessageVersion.of(self.record, each) for each in found if each]

    @resolved("The chosen version's parts. `text` is its text parts, joined by a blank line.")
    async def parts(self, info: Info) -> list[Part]:
        if self.role is Role.USER:
            return [TextPart(index=0, text=self.text)]
        return present_parts((await _load(info, self.record, Bulk.PARTS)).parts)

    @resolved("What a question was asked with. Empty for anyone but the owner.")
    async def context(self, info: Info) -> list[ContextItem]:
        items = await info.context.load(loaders.contexts, self.record) if self.role is Role.USER else ()
        return [from_record(ContextItem, item) for item in items]

    @resolved("A question's attached files, except any that were deleted.")
    async def files(self, info: Info) -> list[File]:
        found = await info.context.load(loaders.attached_files, self.record) if self.role is Role.USER else ()
        return [File.of(info.context, file) for file in found]

    @resolved("The passages that the chosen version cites as `[number]`. Any other number is just text.")
    async def citations(self, info: Info) -> list[Citation]:
        return list(map(Citation.of, (await _load(info, self.record, Bulk.NONE)).citations))

    @resolved("The model that wrote the chosen version. Null for anyone but the owner.")
    async def model(self, info: Info) -> str | None:
        return (await _load(info, self.record, Bulk.NONE)).model

    @resolved("Your feedback on the chosen version. Null for anyone but the owner.")
    async def feedback(self, info: Info) -> Feedback | None:
        return Feedback.of(await _load(info, self.record, Bulk.NONE))

    @resolved("For an answer that Jazz wrote. Null for anyone but the owner.")
    async def evidence(self, info: Info) -> Evidence | None:
        return Evidence.of(self.record, await _load(info, self.record, Bulk.INSTRUCTION))


@strawberry.type(
    description="The text around a search's hit, exactly as stored. It comes in three pieces, "
    "so that no client has to handle markup or offsets."
)
class SearchMatch:
    message: Message | None = field(
        description="Null where the title matched. Give its id to `messages(around:)` to open the hit."
    )
    before: str = field(description="Up to 60 characters before the hit.")
    text: str = field(description="The hit itself.")
    after: str = field(description="Up to 60 characters after the hit.")

    @classmethod
    def of(cls, match: search.SearchMatch) -> "SearchMatch":
        return from_record(cls, match, message=Message.of(match.message) if match.message else None)
