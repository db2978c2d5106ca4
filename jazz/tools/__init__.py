"""Tools from the operator's MCP servers and REST APIs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from domain.ports.tools import Toolset
from jazz.settings import Settings
from jazz.tools.config import ServerConfig, read_servers

if TYPE_CHECKING:
    from jazz.tools.openapi.toolset import RestApi
    from jazz.tools.servers import McpServer


@asynccontextmanager
async def create_toolsets(settings: Settings) -> AsyncIterator[Sequence[Toolset]]:
    """Raises SettingsError for a bad file. No server is contacted until somebody asks."""
    async with AsyncExitStack() as opened:
        yield [
            await opened.enter_async_context(aclosing(await asyncio.to_thread(load_toolset, name, config)))
            for name, config in read_servers(settings).items()
        ]


def load_toolset(name: str, config: ServerConfig) -> "McpServer | RestApi":
    # MCP's SDK is slow to import, and large.
    from jazz.tools.openapi.toolset import RestApi
    from jazz.tools.servers import McpServer

    return RestApi(name, config) if config.openapi else McpServer(name, config)
