"""What mutations return. Expected failures are data, in `userErrors`."""

from collections.abc import Callable
from functools import wraps
from typing import cast, get_args

import strawberry
from strawberry import ID, field

from domain.records.errors import JazzError
from domain.records.replies import reply as records
from schema.common import UserError
from schema.context import Context
from schema.describing import Resolver, naming_arguments, optional, resolved
from schema.files import Collection
from schema.governance import Workspace
from schema.history import Conversation, Project, Reply
from schema.messages import Message
from schema.platform import Plan


@strawberry.type
class Payload:
    user_errors: list[UserError] = field(default_factory=list, description="Why it failed; empty on success.")


def mutation(description: str) -> Callable[[Resolver], Resolver]:
    """A mutation's field, and the one place where the domain's errors become `userErrors`."""

    def decorate(resolver: Resolver) -> Resolver:
        payload, _ = get_args(resolver.__annotations__["return"])  # Its type is `SomePayload | None`.
        named = naming_arguments(resolver)

        @wraps(resolver)
        async def resolve(*args: object, **kwargs: object) -> object:
            try:
                return await named(*args, **kwargs)
            except JazzError as error:
                return payload(user_errors=[UserError.of(error)])

        return resolved(description)(cast(Resolver, resolve))

    return decorate


@strawberry.type(description="The result of a change to one conversation.")
class ConversationPayload(Payload):
    conversation: Conversation | None = optional("As it is now; null on failure.")


@strawberry.type(description="The result of creating a conversation.")
class ConversationCreatePayload(Payload):
    conversation: Conversation | None = optional("The conversation; null on failure.")
    reused: bool = optional("The scope already had this one, so none was created.", default=False)


@strawberry.type(description="The result of a change to several conversations: all of them, or none.")
class ConversationsPayload(Payload):
    conversations: list[Conversation] | None = optional("As they are now; null on failure.")


@strawberry.type(description="The result of storing turns.")
class MessagesAppendPayload(Payload):
    conversation: Conversation | None = optional("As it is now; null on failure.")
    messages: list[Message] | None = optional("The stored turns, in order.")


@strawberry.type(description="The result of a change to one message.")
class MessagePayload(Payload):
    message: Message | None = optional("As it is now; null on failure.")


@strawberry.type(description="The result of a delete.")
class DeletePayload(Payload):
    deleted_id: ID | None = optional("The id of what is gone; null on failure.")


@strawberry.type(description="The result of deleting several: all of them, or none.")
class BulkDeletePayload(Payload):
    deleted_ids: list[ID] | None = optional("The ids of what is gone; null on failure.")


@strawberry.type(description="The result of creating or changing a project.")
class ProjectPayload(Payload):
    project: Project | None = optional("As it is now; null on failure.")


@strawberry.type(description="The result of creating or changing a collection.")
class CollectionPayload(Payload):
    collection: Collection | None = optional("As it is now; null on failure.")


@strawberry.type(
    description="A refusal has no reply. A failed reply is returned, with its error in `userErrors` too."
)
class ReplyPayload(Payload):
    reply: Reply | None = optional("The reply; null if it was refused.")
    already_answered: bool = optional(
        "This repeated an earlier answer to a tool call. "
        "Only the client whose approval came first runs a tool of its own.",
        default=False,
    )

    @classmethod
    def of(cls, context: Context, record: records.Reply, *, already_answered: bool = False) -> "ReplyPayload":
        reply = Reply.of(context, record)
        errors = [reply.error] if reply.error else []
        return cls(reply=reply, already_answered=already_answered, user_errors=errors)


@strawberry.type(description="The result of changing the workspace's settings.")
class WorkspacePayload(Payload):
    workspace: Workspace | None = optional("As it is now; null on failure.")


@strawberry.type(description="The result of erasing a person.")
class PersonErasePayload(Payload):
    erased_conversations: int | None = optional("How many of their conversations went.")


@strawberry.type(description="The result of setting a workspace's plan.")
class PlanPayload(Payload):
    plan: Plan | None = optional("As it is now; null on failure.")


@strawberry.type(description="The result of erasing a workspace.")
class WorkspaceErasePayload(Payload):
    erased_conversations: int | None = optional("How many conversations went.")
