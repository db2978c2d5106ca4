"""Listing, searching, creating, changing and deleting collections. Documents come by `PUT`."""

from typing import Annotated

import strawberry
from strawberry import ID

from domain.use_cases.knowledge import collections
from domain.use_cases.knowledge.collections import searchable
from schema.common import First
from schema.context import Info
from schema.describing import argument, resolved
from schema.files import Collection, Passage
from schema.inputs import CollectionCreateInput, CollectionUpdateInput, given_fields
from schema.payloads import CollectionPayload, DeletePayload, mutation

CollectionId = Annotated[ID, argument("The collection's id.")]


@strawberry.type
class KnowledgeQueries:
    @resolved("The collections that you can read or manage, by key.")
    async def collections(self, info: Info) -> list[Collection]:
        found = await info.context.read(lambda tx: tx.collections.listed())
        return [Collection.of(info.context, each) for each in found]

    @resolved("What a question would find in the collections that you can read, the best first.")
    async def knowledge(
        self,
        info: Info,
        question: Annotated[str, argument("1 to 4,000 characters.")],
        collections: Annotated[list[str] | None, argument("Only the collections with these keys.")] = None,
        first: First = 8,
    ) -> list[Passage]:
        corpora = [each.corpus for each in await info.context.read(searchable, collections)]
        return await Passage.best(info.context, corpora, question, first)


@strawberry.type
class KnowledgeMutations:
    @mutation("Creates a collection. Needs `knowledge:manage`, or `platform:admin` for EVERYONE.")
    async def collection_create(
        self, info: Info, input: Annotated[CollectionCreateInput, argument("Its key, name and readers.")]
    ) -> CollectionPayload | None:
        store, caller = info.context.services.store, info.context.caller
        created = await collections.change(store, caller, collections.create, vars(input))
        return CollectionPayload(collection=Collection.of(info.context, created))

    @mutation("Renames or describes a collection, or changes who can read it.")
    async def collection_update(
        self,
        info: Info,
        id: CollectionId,
        input: Annotated[CollectionUpdateInput, argument("What to change.")],
    ) -> CollectionPayload | None:
        store, caller = info.context.services.store, info.context.caller
        updated = await collections.change(store, caller, collections.update, id, given_fields(input))
        return CollectionPayload(collection=Collection.of(info.context, updated))

    @mutation("Deletes a collection and its documents for good. Answers that quoted them stay.")
    async def collection_delete(self, info: Info, id: CollectionId) -> DeletePayload | None:
        store, caller = info.context.services.store, info.context.caller
        return DeletePayload(deleted_id=ID(await collections.change(store, caller, collections.delete, id)))
