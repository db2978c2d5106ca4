"""Tools from the operator's MCP servers, and the checking of JSON Schemas."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, closing
from typing import TYPE_CHECKING

from domain.ports.tools import SchemaChecker, ToolFailure, ToolServers
from domain.records.callers import Caller
from domain.records.replies.tools import Tool, ToolResult
from jazz.json_schema.checker import BoundedChecker
from jazz.settings import Settings
from jazz.tools.config import ServerConfig, read_servers

if TYPE_CHECKING:
    from jazz.tools.servers import McpServers

__all__ = ["create_schema_checker", "create_tool_servers"]


@asynccontextmanager
async def create_tool_servers(settings: Settings) -> AsyncIterator[ToolServers]:
    """Raises SettingsError for a bad file. No server is contacted until somebody asks."""
    configs = read_servers(settings)
    if not configs:
        yield _NoServers()
        return

    async with aclosing(await asyncio.to_thread(_load, configs)) as servers:
        yield servers


def _load(configs: dict[str, ServerConfig]) -> "McpServers":
    from jazz.tools.servers import McpServers  # The SDK is slow to import, and large.

    return McpServers(configs)


@asynccontextmanager
async def create_schema_checker() -> AsyncIterator[SchemaChecker]:
    with closing(BoundedChecker()) as checker:
        yield checker


class _NoServers:
    def allows(self, caller: Caller, server: str) -> bool:
        return False

    async def tools_for(self, caller: Caller) -> Sequence[Tool]:
        return ()

    async def call(
        self, caller: Caller, server: str, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        raise ToolFailure("there is no such server", may_have_run=False)
