"""The tools that one reply is offered, with names and schemas that every provider accepts."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256

from domain.ports.model import ToolDefinition
from domain.ports.tools import ToolFailure, Toolset
from domain.records.callers import Caller, Permission
from domain.records.governance import WorkspaceSettings
from domain.records.replies.assistant import Assistant
from domain.records.replies.parts import ToolCall
from domain.records.replies.tools import OWN_SERVER, Tool
from domain.use_cases.replies.tools import schemas

MAX_TOOLS = 128
# A little under the two seconds that a server may cost a question.
LISTING_SECONDS = 1.9

logger = logging.getLogger("jazz.tools")

_MAX_NAME_LENGTH = 64
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")


class Toolbox:
    def __init__(
        self, tools: Sequence[Tool] = (), toolsets: Sequence[Toolset] = (), *, some_are_down: bool = False
    ) -> None:
        self.some_are_down = some_are_down
        # Also those that offered nothing this time: a call that was approved earlier can still be sent.
        self.toolsets: dict[str | None, Toolset] = {toolset.name: toolset for toolset in toolsets}
        uses = Counter(_plain(tool.name) for tool in tools)
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            name = _plain(tool.name)
            if uses[name] > 1:
                name = _plain(f"{tool.server or 'page'}_{tool.name}")
                if name in uses or name in self._tools:
                    name = _with_digest(name, repr((tool.server, tool.name)))
            self._tools[name] = tool
        self._names = {(tool.server, tool.name): name for name, tool in self._tools.items()}
        self._schemas = {name: schemas.portable(tool.parameters) for name, tool in self._tools.items()}
        self.definitions = [
            ToolDefinition(name, tool.description, self._schemas[name].text)
            for name, tool in self._tools.items()
        ]

    def find(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def renamed_arguments(self, name: str) -> Mapping[str, str]:
        """The model's name for each of this tool's arguments whose own name a provider would refuse."""
        return self._schemas[name].renamed if name in self._schemas else {}

    def name_of(self, call: ToolCall) -> str:
        """Also for a call of a tool that is no longer offered."""
        return self._names.get((call.server, call.name)) or _plain(call.name)


NO_TOOLS = Toolbox()


def usable(
    servers: Sequence[Toolset], caller: Caller, settings: WorkspaceSettings, *assistants: Assistant
) -> list[Toolset]:
    """Those that the caller may use through any of these assistants."""
    if not (settings.ai_enabled and settings.tools_enabled and Permission.USE_AI in caller.permissions):
        return []
    allowed = [server for server in servers if server.allows(caller)]
    return [server for server in allowed if any(each.uses_server(server.name) for each in assistants)]


async def tools_of(toolsets: Sequence[Toolset], caller: Caller) -> tuple[list[Tool], bool]:
    """Also says whether any server was down or slow, which only loses it its tools."""
    lists = await asyncio.gather(*(_list_in_time(toolset, caller) for toolset in toolsets))
    return [tool for tools in lists for tool in tools or ()], None in lists


def to_offer(tools: Sequence[Tool], *, can_approve: bool, approves_every_call: bool) -> Sequence[Tool]:
    if approves_every_call:
        tools = [replace(tool, needs_approval=tool.server != OWN_SERVER) for tool in tools]
    tools = [tool for tool in tools if can_approve or not tool.needs_approval]
    if len(tools) > MAX_TOOLS:
        logger.warning("Only %d of %d tools are offered. Choose some with `tools`.", MAX_TOOLS, len(tools))
    return tools[:MAX_TOOLS]


async def _list_in_time(toolset: Toolset, caller: Caller) -> Sequence[Tool] | None:
    try:
        async with asyncio.timeout(LISTING_SECONDS):
            return await toolset.tools(caller)
    except TimeoutError:
        reason = "the server did not answer in time"
    except ToolFailure as failure:
        reason = failure.reason
    logger.warning("A tool server's tools are left out", extra={"server": toolset.name, "reason": reason})
    return None


def _plain(name: str) -> str:
    plain = _NOT_IN_NAMES.sub("_", name)
    # Gemini wants a letter or an underscore first.
    plain = plain if plain[:1].isalpha() or plain.startswith("_") else f"_{plain}"
    return plain if len(plain) <= _MAX_NAME_LENGTH else _with_digest(plain, name)


def _with_digest(name: str, source: str) -> str:
    suffix = f"_{sha256(source.encode()).hexdigest()[:8]}"
    return name[: _MAX_NAME_LENGTH - len(suffix)] + suffix
