"""Anything by its id, and news of anything that changes."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import strawberry
from strawberry import ID

from schema.common import Node
from schema.context import Info
from schema.describing import argument, resolved, subscription
from schema.events import Change
from schema.history import find_node


@strawberry.type
class NodeQueries:
    @resolved("A conversation, project, message, reply, file or collection.")
    async def node(self, info: Info, id: Annotated[ID, argument("Its id.")]) -> Node | None:
        return await find_node(info.context, id)


@strawberry.type
class NodeSubscriptions:
    @subscription("Every committed change to what you can see. It begins with RESYNC.")
    async def changes(self, info: Info) -> AsyncGenerator[Change, None]:
        async with aclosing(info.context.services.signals.changes(info.context.caller)) as changes:
            async for kind, node_id in changes:
                yield Change(kind=kind, id=None if node_id is None else ID(node_id))
