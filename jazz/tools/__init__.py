"""Tools from the operator's MCP servers."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from domain.ports.tools import Toolset
from jazz.settings import Settings
from jazz.tools.config import ServerConfig, read_servers

if TYPE_CHECKING:
    from jazz.tools.servers import McpServer


@asynccontextmanager
async def create_toolsets(settings: Settings) -> AsyncIterator[Sequence[Toolset]]:
    """Raises SettingsError for a bad file. No server is contacted until somebody asks."""
    async with AsyncExitStack() as opened:
        yield [
            await opened.enter_async_context(aclosing(await asyncio.to_thread(_load, name, config)))
            for name, config in read_servers(settings).items()
        ]


def _load(name: str, config: ServerConfig) -> "McpServer":
    from jazz.tools.servers import McpServer  # The SDK is slow to import, and large.

    return McpServer(name, config)
