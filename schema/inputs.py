"""Input types, each with its translation for the domain."""

from collections.abc import Sequence
from typing import Any, TypeVar

import strawberry
from strawberry import ID, UNSET, field

from domain.records import history as records
from domain.records.errors import invalid
from domain.records.history import Role, ScopeKind
from domain.records.library.knowledge import Audience
from domain.records.replies.options import ContextItem, ReplyOptions, client_tool
from domain.records.search import parse_search
from domain.use_cases.conversations.creating import NewConversation
from domain.use_cases.conversations.forking import NewFork
from domain.use_cases.projects import NewProject
from domain.use_cases.replies.admitting.admission import Question, Regeneration
from schema.common import Long
from schema.describing import argument, from_record, optional
from schema.history import SEARCH_DESCRIPTION

Value = TypeVar("Value")

KEY_DESCRIPTION = (
    "Makes a retry safe: for 24 hours, the same key with the same input gives the first call's result. "
    "Up to 200 characters."
)
CLEARABLE = argument("Null clears it. Leaving it out is INVALID_INPUT.")


def given_fields(changes: object) -> dict[str, Any]:
    """Those of an input's fields that were not left out."""
    return {name: value for name, value in vars(changes).items() if value is not UNSET}


def required(value: Value, message: str, argument: str) -> Value:
    """For an argument that may be null but may not be left out, which GraphQL cannot express."""
    if value is UNSET:
        raise invalid(message, [argument])
    return value


@strawberry.input(description="Narrows a list of conversations. All the conditions given must hold.")
class ConversationFilter:
    search: str | None = optional(SEARCH_DESCRIPTION)
    project_id: ID | None = optional("Only this project's, with colleagues' if it is shared.")
    unfiled: bool | None = optional("True: only those in no project. False: only filed ones.")
    scoped: bool | None = optional("True: only those with a scope. False: only plain chats.")
    scope_kind: ScopeKind | None = optional("Only those scoped to this kind.")
    subject_id: str | None = optional("Only those scoped to this subject.")
    draft_key: str | None = optional("Only those scoped to this draft.")
    assistant: str | None = optional("Only those whose assistant has this key.")
    thread_key: str | None = optional("Only the one that has this thread key.")
    pinned: bool | None = optional("True: only pinned ones. False: only the others.")
    archived: bool | None = optional("True: only archived ones. Null: both.", default=False)

    def to_domain(self) -> records.ConversationFilter:
        conditions = given_fields(self)
        conditions["assistant_key"] = conditions.pop("assistant")
        return records.ConversationFilter(parse_search(conditions.pop("search"), ["search"]), **conditions)


@strawberry.input(description="Names a query or a directory, by `subjectId`, `draftKey` or both.")
class ScopeInput:
    kind: ScopeKind = field(description="A query or a directory.")
    subject_id: str | None = optional("The host's id for it. Up to 200 characters.")
    draft_key: str | None = optional("The host's key for its draft. Up to 200 characters.")
    label: str = field(description="Its name, to show. 1 to 200 characters.")
    return_url: str | None = optional(
        "Where to continue: a path on the same site or an http(s) URL, up to 2,000."
    )

    def to_domain(self) -> records.Scope:
        return records.Scope(**vars(self))


@strawberry.input(description="A turn to store as it is. No model is called.")
class MessageInput:
    role: Role = field(description="Who wrote it.")
    text: str = field(description="Stored exactly as given. Not blank, and up to 8,000 characters.")
    applied: bool = optional("The host applied this turn's change.", default=False)
    host_request_id: str | None = optional("The host's own request id. Up to 200 characters.")

    def to_domain(self) -> records.Turn:
        return records.Turn(**vars(self))


@strawberry.input(description="A conversation to create. Every field is optional.")
class ConversationCreateInput:
    title: str | None = optional("Up to 120 characters. Omitted: the first question names it.")
    project_id: ID | None = optional("Where to file it. If that is not available, it is unfiled.")
    scope: ScopeInput | None = optional("Reuses your conversation of this scope, if you have one.")
    messages: list[MessageInput] | None = optional("Up to 100 turns to start with.")
    idempotency_key: str | None = optional(KEY_DESCRIPTION)

    def to_domain(self) -> NewConversation:
        turns = [message.to_domain() for message in self.messages or ()]
        return from_record(NewConversation, self, scope=self.scope and self.scope.to_domain(), turns=turns)


@strawberry.input(description="Where to fork a conversation.")
class ConversationForkInput:
    message_id: ID = field(
        description="The fork gets a copy of the messages up to this one: at most 5,000, "
        "with 2,000,000 characters in all."
    )
    include_message: bool = optional(
        "False stops just before it. To edit a question, do that and ask the new one.", default=True
    )
    title: str | None = optional("Up to 120 characters. Omitted: the original's.")
    version: int | None = optional("Which version of that message to copy. Omitted: the chosen one.")
    idempotency_key: str | None = optional(KEY_DESCRIPTION)

    def to_domain(self) -> NewFork:
        return from_record(NewFork, self)


@strawberry.input(description="A project to create.")
class ProjectCreateInput:
    name: str = field(description="1 to 80 characters.")
    description: str | None = optional("Context for its replies. Up to 400 characters.")
    shared: bool = optional("Shows it to the whole workspace. Needs `project:share`.", default=False)
    instructions: str | None = optional("For its replies. Up to 8,000 characters.")
    idempotency_key: str | None = optional(KEY_DESCRIPTION)

    def to_domain(self) -> NewProject:
        return from_record(NewProject, self)


@strawberry.input(description="Changes to a project. An omitted field is kept.")
class ProjectUpdateInput:
    name: str | None = optional("1 to 80 characters.", default=UNSET)
    description: str | None = optional("Up to 400 characters. Null clears it.", default=UNSET)
    shared: bool | None = optional(
        "True needs `project:share`. False unfiles colleagues' conversations.", default=UNSET
    )
    instructions: str | None = optional("Up to 8,000 characters. Null clears them.", default=UNSET)


@strawberry.input(description="A new collection.")
class CollectionCreateInput:
    key: str = field(description="1 to 64 letters from A to Z, digits, dots, hyphens and underscores.")
    name: str = field(description="1 to 80 characters.")
    description: str | None = optional("Up to 400 characters.")
    permission: str | None = optional("Only those who hold this can read it.")
    audience: Audience = optional("It never changes.", default=Audience.WORKSPACE)


@strawberry.input(description="Changes to a collection. An omitted field is kept.")
class CollectionUpdateInput:
    name: str | None = optional("1 to 80 characters.", default=UNSET)
    description: str | None = optional("Up to 400 characters. Null clears it.", default=UNSET)
    permission: str | None = optional("Null lets the whole workspace read it.", default=UNSET)


@strawberry.input(description="Changes to the workspace's settings. An omitted field is kept.")
class WorkspaceUpdateInput:
    organization_name: str | None = optional(
        "Up to 120 characters. Null: the server's default.", default=UNSET
    )
    ai_enabled: bool | None = optional("False also stops the replies that are running.", default=UNSET)
    monthly_tokens: Long | None = optional(
        "The workspace's allowance, up to its plan's. Null: the plan's.", default=UNSET
    )
    monthly_tokens_per_person: Long | None = optional("Each person's. Null: no limit.", default=UNSET)
    retention_days: int | None = optional("1 to 36,500. Null keeps history for ever.", default=UNSET)
    instructions: str | None = optional("Up to 8,000 characters. Null clears them.", default=UNSET)
    tools_enabled: bool | None = optional("False keeps MCP tools from every reply.", default=UNSET)
    recall_enabled: bool | None = optional("True lets replies recall older messages.", default=UNSET)
    share_feedback_with_platform: bool | None = optional(
        "True lets the platform read the reports made from now on. False hides them all.", default=UNSET
    )


@strawberry.input(description="Something that the person is looking at. The model gets it as data.")
class ContextInput:
    label: str = field(description="Its name, to show. 1 to 200 characters.")
    text: str = field(description="What the model should know of it.")
    url: str | None = optional("A path on the same site, or an http(s) URL.")


@strawberry.input(description="A tool that this client runs.")
class ToolInput:
    name: str = field(description="1 to 128 characters, and unique among the client's tools.")
    description: str = field(description="Tells the model when to use it. Up to 4,000 characters.")
    parameters: str = field(description="A JSON Schema of an object, as text. Up to 16,000 characters.")
    read_only: bool = optional("It changes nothing, so it needs no approval.", default=False)


@strawberry.input
class _Asking:
    idempotency_key: str | None = optional(KEY_DESCRIPTION)
    model: str | None = optional("One of `viewer.models`. Omitted: the assistant's, or else the default.")
    assistant: str | None = optional(
        "The key of one of `viewer.assistants`. Omitted: the conversation's, or else the first."
    )
    locale: str | None = optional("The language and conventions to answer in, as a tag such as pt-BR.")
    time_zone: str | None = optional(
        "An IANA name, such as Europe/Paris. With it, the model is told the date."
    )
    tools: list[ToolInput] | None = optional("Up to 32 that this client runs.")
    can_approve: bool = optional(
        "This client can ask for approval, so tools that need it are offered.", default=False
    )

    def options(self, context: Sequence[ContextInput] = (), file_ids: Sequence[str] = ()) -> ReplyOptions:
        items = tuple(ContextItem(**vars(item)) for item in context)
        tools = tuple(client_tool(**vars(tool)) for tool in self.tools or ())
        return from_record(ReplyOptions, self, context=items, tools=tools, file_ids=tuple(file_ids))


@strawberry.input(description="A question for Jazz.")
class ReplyInput(_Asking):
    question: str = field(description="1 to 4,000 characters.")
    conversation_id: ID | None = optional(
        "Omitted: a conversation is created when the first exchange is stored."
    )
    project_id: ID | None = optional("Files the new conversation. Not with `conversationId`.")
    thread_key: str | None = optional(
        "Your own name for a private conversation, such as customer:7. The question continues "
        "it, or starts it. Up to 200 characters. Not with `conversationId`."
    )
    context: list[ContextInput] | None = optional(
        "Up to 10 items, with 32,000 characters in all. It is stored with the question."
    )
    file_ids: list[ID] | None = optional(
        "Up to 10 files of yours. Later questions in the conversation get them too."
    )

    def to_domain(self) -> Question:
        options = self.options(self.context or (), self.file_ids or ())
        return Question(self.question, self.conversation_id, self.project_id, options, self.thread_key)


@strawberry.input(description="An answer to write again, with its question's stored context and files.")
class ReplyRegenerateInput(_Asking):
    message_id: ID = field(description="The last message of its conversation.")

    def to_domain(self) -> Regeneration:
        return Regeneration(self.message_id, self.options())
