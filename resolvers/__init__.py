"""The root fields, a module a subject, and the schema that they make up."""

from collections.abc import Callable, Sequence

import strawberry
from strawberry.extensions import SchemaExtension
from strawberry.schema.config import StrawberryConfig

from resolvers.conversations import ConversationMutations, ConversationQueries
from resolvers.executor import QuickExecutor
from resolvers.knowledge import KnowledgeMutations, KnowledgeQueries
from resolvers.messages import MessageMutations, MessageQueries
from resolvers.nodes import NodeQueries, NodeSubscriptions
from resolvers.projects import ProjectMutations, ProjectQueries
from resolvers.replies import ReplyMutations, ReplyQueries, ReplySubscriptions
from resolvers.workspaces import PlatformQueries, WorkspaceMutations, WorkspaceQueries
from schema.common import SCALARS
from schema.parts import PART_TYPES

Extension = Callable[[], SchemaExtension]
# `build_schema`, or the subgraph's like it.
SchemaBuilder = Callable[..., strawberry.Schema]


@strawberry.type(description="Reads. An id that is not yours to see gives null, like one that never existed.")
class Query(
    KnowledgeQueries,
    PlatformQueries,
    NodeQueries,
    ReplyQueries,
    MessageQueries,
    ProjectQueries,
    ConversationQueries,
    WorkspaceQueries,
):
    pass


@strawberry.type(description="Changes. Expected failures come back in each payload's `userErrors`.")
class Mutation(
    KnowledgeMutations,
    WorkspaceMutations,
    ReplyMutations,
    ProjectMutations,
    MessageMutations,
    ConversationMutations,
):
    pass


@strawberry.type(description="Live events, over WebSocket (graphql-transport-ws) or server-sent events.")
class Subscription(NodeSubscriptions, ReplySubscriptions):
    pass


def build_schema(
    schema_class: type[strawberry.Schema] = strawberry.Schema,
    *,
    executor: type[QuickExecutor] = QuickExecutor,
    extensions: Sequence[Extension] = (),
) -> strawberry.Schema:
    return schema_class(
        Query,
        Mutation,
        Subscription,
        types=PART_TYPES,
        extensions=extensions,
        execution_context_class=executor,
        config=StrawberryConfig(scalar_map=SCALARS),
    )
