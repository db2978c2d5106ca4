"""Listing, creating and organising conversations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import strawberry
from strawberry import ID, UNSET

from domain.records import history as records
from domain.records.inputs import valid_bulk_ids
from domain.use_cases.conversations import creating, forking, organizing, reading
from schema.common import After, First
from schema.context import Info
from schema.describing import argument, naming_arguments, resolved
from schema.history import Conversation, ConversationConnection, OrderBy
from schema.inputs import (
    CLEARABLE,
    ConversationCreateInput,
    ConversationFilter,
    ConversationForkInput,
    ScopeInput,
    required,
)
from schema.payloads import (
    BulkDeletePayload,
    ConversationCreatePayload,
    ConversationPayload,
    ConversationsPayload,
    DeletePayload,
    mutation,
)

ConversationId = Annotated[ID, argument("The conversation's id.")]
ConversationIds = Annotated[list[ID], argument("1 to 100 conversations' ids.")]
Destination = Annotated[
    ID | None, argument("The project, or null to unfile. Leaving it out is INVALID_INPUT.")
]


def _one(info: Info, record: records.Conversation) -> ConversationPayload:
    return ConversationPayload(conversation=Conversation.of(info.context, record))


def _several(info: Info, changed: Sequence[records.Conversation]) -> ConversationsPayload:
    return ConversationsPayload(conversations=[Conversation.of(info.context, record) for record in changed])


async def _move(info: Info, ids: Sequence[str], project_id: str | None) -> list[records.Conversation]:
    destination = required(project_id, "Give a projectId, or null to unfile.", "project_id")
    return await info.context.write(organizing.move, ids, destination)


@strawberry.type
class ConversationQueries:
    @resolved("One conversation.")
    async def conversation(self, info: Info, id: ConversationId) -> Conversation | None:
        return await Conversation.find(info.context, id)

    @resolved("Lists or searches your conversations, newest first.")
    @naming_arguments
    async def conversations(
        self,
        info: Info,
        filter: Annotated[ConversationFilter | None, argument("Omitted: all that are not archived.")] = None,
        first: First = 30,
        after: After = None,
        order_by: OrderBy = records.ConversationOrder.UPDATED_AT,
    ) -> ConversationConnection:
        where = filter.to_domain() if filter else records.ConversationFilter()
        read = info.context.read_heavy if where.terms else info.context.read
        request = reading.CONVERSATION_CURSORS[order_by].request(first, after)
        page = await read(reading.select, replace(where, order=order_by), request)
        return ConversationConnection.of(info.context, page)


@strawberry.type
class ConversationMutations:
    @mutation("Creates a conversation. With a scope that already has one, returns that, unarchived.")
    async def conversation_create(
        self,
        info: Info,
        input: Annotated[ConversationCreateInput, argument("What it starts with.")] = {},  # type: ignore[assignment]  # noqa: B006
    ) -> ConversationCreatePayload | None:
        record, reused = await info.context.write(creating.create, input.to_domain(), input.idempotency_key)
        return ConversationCreatePayload(conversation=Conversation.of(info.context, record), reused=reused)

    @mutation("Copies a conversation that you can read, up to a message, into a new one of your own.")
    async def conversation_fork(
        self, info: Info, input: Annotated[ConversationForkInput, argument("Where to fork.")]
    ) -> ConversationPayload | None:
        fork = await info.context.write(forking.fork, input.to_domain(), input.idempotency_key)
        return _one(info, fork)

    @mutation("Gives a conversation a title, which Jazz then never replaces.")
    async def conversation_rename(
        self, info: Info, id: ConversationId, title: Annotated[str, argument("1 to 120 characters.")]
    ) -> ConversationPayload | None:
        return _one(info, await info.context.write(organizing.rename, id, title))

    @mutation("Files a conversation in a project, or unfiles it.")
    async def conversation_move(
        self, info: Info, id: ConversationId, project_id: Destination = UNSET
    ) -> ConversationPayload | None:
        return _one(info, *await _move(info, [id], project_id))

    @mutation("Replaces a conversation's scope, as when a draft has been saved, or clears it.")
    async def conversation_scope_set(
        self, info: Info, id: ConversationId, scope: Annotated[ScopeInput | None, CLEARABLE] = UNSET
    ) -> ConversationPayload | None:
        scope = required(scope, "Give a scope, or null to clear it.", "scope")
        new_scope = scope.to_domain() if scope else None
        return _one(info, await info.context.write(organizing.set_scope, id, new_scope))

    @mutation("Pins a conversation. List the pinned ones with the filter `pinned`.")
    async def conversation_pin(self, info: Info, id: ConversationId) -> ConversationPayload | None:
        return _one(info, await info.context.write(organizing.set_pinned, id, pinned=True))

    @mutation("Unpins a conversation.")
    async def conversation_unpin(self, info: Info, id: ConversationId) -> ConversationPayload | None:
        return _one(info, await info.context.write(organizing.set_pinned, id, pinned=False))

    @mutation("Hides a conversation from the default lists. Nothing is lost.")
    async def conversation_archive(self, info: Info, id: ConversationId) -> ConversationPayload | None:
        return _one(info, *await info.context.write(organizing.set_archived, [id], archived=True))

    @mutation("Brings a conversation back from the archive.")
    async def conversation_restore(self, info: Info, id: ConversationId) -> ConversationPayload | None:
        return _one(info, *await info.context.write(organizing.set_archived, [id], archived=False))

    @mutation("Deletes a conversation and its messages for good, and stops its running replies.")
    async def conversation_delete(self, info: Info, id: ConversationId) -> DeletePayload | None:
        await info.context.write(organizing.delete, [id])
        return DeletePayload(deleted_id=id)

    @mutation("Archives several conversations: all of them, or none.")
    async def conversations_archive(self, info: Info, ids: ConversationIds) -> ConversationsPayload | None:
        distinct = valid_bulk_ids(ids)
        return _several(info, await info.context.write(organizing.set_archived, distinct, archived=True))

    @mutation("Restores several conversations: all of them, or none.")
    async def conversations_restore(self, info: Info, ids: ConversationIds) -> ConversationsPayload | None:
        distinct = valid_bulk_ids(ids)
        return _several(info, await info.context.write(organizing.set_archived, distinct, archived=False))

    @mutation("Files or unfiles several conversations: all of them, or none.")
    async def conversations_move(
        self, info: Info, ids: ConversationIds, project_id: Destination = UNSET
    ) -> ConversationsPayload | None:
        return _several(info, await _move(info, valid_bulk_ids(ids), project_id))

    @mutation("Deletes several conversations for good: all of them, or none.")
    async def conversations_delete(self, info: Info, ids: ConversationIds) -> BulkDeletePayload | None:
        deleted = await info.context.write(organizing.delete, valid_bulk_ids(ids))
        return BulkDeletePayload(deleted_ids=[ID(each) for each in deleted])
