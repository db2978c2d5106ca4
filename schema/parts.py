"""The parts of an answer."""

from collections.abc import Iterable

import strawberry
from strawberry import ID, field

from domain.records.replies import parts as records
from domain.records.replies.parts import ToolCallStatus
from domain.use_cases.replies.tools.labels import fields_of
from schema import loaders
from schema.context import Info
from schema.describing import from_record, resolved

HTML_DESCRIPTION = "`text` as Markdown, rendered to HTML that is safe to put in a page."


@strawberry.interface(description="One piece of an answer. More kinds will come: skip those you do not know.")
class Part:
    index: int = field(description="Its place among the parts, from 0.")


@strawberry.type(description="Words for the person to read.")
class TextPart(Part):
    text: str = field(description="Show it as text, or use `html`.")

    @resolved(HTML_DESCRIPTION)
    async def html(self, info: Info) -> str:
        return await info.context.html(self.text)


@strawberry.type(description="What the model thought before it answered. Only the owner sees it.")
class ReasoningPart(Part):
    text: str = field(description="Plain text. It is never searched, and never sent to a model again.")


@strawberry.type(description="One value among a call's arguments.")
class ToolField:
    label: str = field(description="Its title in the schema, or its name. Nested: `Lines › 1 › Amount`.")
    value: str = field(description="A string as it is, and anything else as JSON. Show it as text.")


@strawberry.type(description="The model's use of a tool. Colleagues see only its name and status.")
class ToolCall(Part):
    record: strawberry.Private[records.ToolCall]
    id: ID = field(description="For `toolCallApprove`, `toolCallDeny` and `toolCallComplete`.")
    server: str | None = field(
        description="The MCP server's name; `(jazz)` for Jazz's own tools; null for one that the client runs."
    )
    name: str = field(description="The tool's own name.")
    title: str = field(description="Its name for people.")
    status: ToolCallStatus = field(description="How far it has come.")
    arguments: str | None = field(
        description="JSON text: exactly what runs. A FAILED call's may be malformed."
    )
    result: str | None = field(description="What the model is told, once there is an outcome. Plain text.")
    may_have_written: bool = field(
        description="It can write, and was sent. Its answer cannot be regenerated."
    )

    @resolved("All of `arguments`, labelled for a person. Null where those are null or malformed.")
    def fields(self) -> list[ToolField] | None:
        labelled = fields_of(self.record)
        return None if labelled is None else [from_record(ToolField, each) for each in labelled]

    @resolved("The tool's JSON object or array, whole, as text. Null if it gave none, or over 1 MB.")
    async def structured_result(self, info: Info) -> str | None:
        if self.record.result_id:
            return await info.context.load(loaders.structured_results, self.record.result_id)
        return self.record.result_as_json


# No field has these as its type, so the schema has to be told of them.
PART_TYPES = (TextPart, ReasoningPart, ToolCall)


def present_part(index: int, record: records.Part) -> Part:
    match record:
        case records.TextPart(text):
            return TextPart(index=index, text=text)
        case records.ReasoningPart(text):
            return ReasoningPart(index=index, text=text)
        case records.ToolCall():
            return from_record(ToolCall, record, index=index, record=record)


def present_parts(parts: Iterable[records.Part]) -> list[Part]:
    return [present_part(index, part) for index, part in enumerate(parts)]
