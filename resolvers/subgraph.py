"""The same resolvers as an Apollo Federation 2 subgraph, with names that clash with no other."""

from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import strawberry
from graphql import specified_scalar_types
from strawberry.federation.schema import FederationAny
from strawberry.federation.schema_directives import Link
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.name_converter import NameConverter
from strawberry.types.field import StrawberryField

import resolvers
from domain.records.errors import invalid
from resolvers import Extension, Mutation, Subscription
from resolvers.executor import QuickExecutor
from schema.common import SCALARS
from schema.context import Context, Info
from schema.describing import resolved
from schema.history import Conversation, Project
from schema.messages import Message
from schema.parts import PART_TYPES

TYPE_PREFIX = "Jazz"
FIELD_PREFIX = "jazz"

_FEDERATION = Link(url="https://specs.apollo.dev/federation/v2.3", import_=["@key"])  # type: ignore[list-item]
_SCALARS = {kind: replace(scalar, name=TYPE_PREFIX + scalar.name) for kind, scalar in SCALARS.items()}
_ROOTS = resolvers.Query, Mutation, Subscription
_UNPREFIXED = {*specified_scalar_types, *(root.__name__ for root in _ROOTS)}
_ENTITIES: dict[str, type[Conversation | Project | Message]] = {
    TYPE_PREFIX + kind.__name__: kind for kind in (Conversation, Project, Message)
}
# Keys on the types themselves would show in the plain schema too.
_KEYS = "".join(f'\n\nextend type {name} @key(fields: "id")' for name in _ENTITIES)

Entity = Annotated[Conversation | Message | Project, strawberry.union("_Entity")]


def root_field_name(name: str) -> str:
    return FIELD_PREFIX + name[0].upper() + name[1:]


class _Prefixes(NameConverter):
    def from_type(self, type_: Any) -> str:
        name = super().from_type(type_)
        # Directives begin in lower case, and federation's own types with an underscore.
        if name in _UNPREFIXED or not name[0].isupper():
            return name
        return TYPE_PREFIX + name.removeprefix(TYPE_PREFIX)

    def from_field(self, field: StrawberryField) -> str:
        name = super().from_field(field)
        return root_field_name(name) if any(field.origin in root.__mro__ for root in _ROOTS) else name


@strawberry.type(name="_Service")
class Service:
    @resolved("This subgraph's schema.")
    def sdl(self, info: Info) -> str:
        return subgraph_sdl(info.schema)


@strawberry.type
class Query(resolvers.Query):
    @strawberry.field(name="_service")  # type: ignore[untyped-decorator]
    def service(self) -> Service:
        return Service()

    @strawberry.field(name="_entities", graphql_type=list[Entity | None])  # type: ignore[untyped-decorator]
    def entities(self, info: Info, representations: list[FederationAny]) -> Sequence[Awaitable[object]]:
        return [_find(info.context, each) for each in representations]


async def _find(context: Context, representation: object) -> Conversation | Project | Message | None:
    """As in `node`, what is not the caller's to see is null."""
    match representation:
        case {"__typename": str(name), "id": str(entity_id)} if name in _ENTITIES:
            return await _ENTITIES[name].find(context, entity_id)
    raise invalid(
        f"A representation has an `id`, and a `__typename` among {', '.join(_ENTITIES)}.", ["representations"]
    )


def build_subgraph(
    schema_class: type[strawberry.Schema] = strawberry.Schema,
    *,
    executor: type[QuickExecutor] = QuickExecutor,
    extensions: Sequence[Extension] = (),
) -> strawberry.Schema:
    federated: type[strawberry.Schema] = type("Subgraph", (strawberry.federation.Schema, schema_class), {})
    return federated(
        Query,
        Mutation,
        Subscription,
        types=PART_TYPES,
        extensions=extensions,
        execution_context_class=executor,
        config=StrawberryConfig(scalar_map=_SCALARS, name_converter=_Prefixes()),
        schema_directives=[_FEDERATION],
    )


def subgraph_sdl(subgraph: strawberry.Schema) -> str:
    return subgraph.as_str() + _KEYS
