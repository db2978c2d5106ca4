"""What a client gives when it asks Jazz."""

from collections.abc import Sequence

import strawberry
from strawberry import ID, field

from domain.records.replies.context import ContextItem
from domain.records.replies.options import ReplyOptions, client_tool
from domain.use_cases.replies.admitting.admission import Question, Regeneration
from schema.inputs import KEY_DESCRIPTION


@strawberry.input(description="Something that the person is looking at. The model gets it as data.")
class ContextInput:
    label: str = field(description="Its name, to show. 1 to 200 characters.")
    text: str = field(description="What the model should know of it.")
    url: str | None = field(default=None, description="A path on the same site, or an http(s) URL.")


@strawberry.input(description="A tool that this client runs.")
class ToolInput:
    name: str = field(description="1 to 128 characters, and unique among the client's tools.")
    description: str = field(description="Tells the model when to use it. Up to 4,000 characters.")
    parameters: str = field(description="A JSON Schema of an object, as text. Up to 16,000 characters.")
    read_only: bool = field(default=False, description="It changes nothing, so it needs no approval.")


@strawberry.input
class _Asking:
    idempotency_key: str | None = field(default=None, description=KEY_DESCRIPTION)
    model: str | None = field(
        default=None, description="One of `viewer.models`. Omitted: the assistant's, or else the default."
    )
    assistant: str | None = field(
        default=None,
        description="The key of one of `viewer.assistants`. Omitted: the conversation's, or else the first.",
    )
    locale: str | None = field(
        default=None, description="The language and conventions to answer in, as a tag such as pt-BR."
    )
    time_zone: str | None = field(
        default=None, description="An IANA name, such as Europe/Paris. With it, the model is told the date."
    )
    tools: list[ToolInput] | None = field(default=None, description="Up to 32 that this client runs.")
    can_approve: bool = field(
        default=False, description="This client can ask for approval, so tools that need it are offered."
    )

    def options(self, context: Sequence[ContextInput] = (), file_ids: Sequence[str] = ()) -> ReplyOptions:
        return ReplyOptions(
            context=tuple(ContextItem(item.label, item.text, item.url) for item in context),
            time_zone=self.time_zone,
            model=self.model,
            assistant=self.assistant,
            locale=self.locale,
            tools=tuple(
                client_tool(tool.name, tool.description, tool.parameters, read_only=tool.read_only)
                for tool in self.tools or ()
            ),
            can_approve=self.can_approve,
            file_ids=tuple(file_ids),
        )


@strawberry.input(description="A question for Jazz.")
class ReplyInput(_Asking):
    question: str = field(description="1 to 4,000 characters.")
    conversation_id: ID | None = field(
        default=None, description="Omitted: a conversation is created when the first exchange is stored."
    )
    project_id: ID | None = field(
        default=None, description="Files the new conversation. Not with `conversationId`."
    )
    thread_key: str | None = field(
        default=None,
        description="Your own name for a private conversation, such as customer:7. The question continues "
        "it, or starts it. Up to 200 characters. Not with `conversationId`.",
    )
    context: list[ContextInput] | None = field(
        default=None,
        description="Up to 10 items, with 32,000 characters in all. It is stored with the question.",
    )
    file_ids: list[ID] | None = field(
        default=None, description="Up to 10 files of yours. Later questions in the conversation get them too."
    )

    def to_domain(self) -> Question:
        return Question(
            self.question,
            self.conversation_id,
            self.project_id,
            self.options(self.context or (), self.file_ids or ()),
            self.thread_key,
        )


@strawberry.input(description="An answer to write again, with its question's stored context and files.")
class ReplyRegenerateInput(_Asking):
    message_id: ID = field(description="The last message of its conversation.")

    def to_domain(self) -> Regeneration:
        return Regeneration(self.message_id, self.options())
