"""The tools that one reply is offered, under names that every provider accepts."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from domain.ports.model import ToolDefinition
from domain.records.replies.options import ReplyOptions
from domain.records.replies.parts import ToolCall
from domain.records.replies.tools import Tool

MAX_TOOLS = 128

logger = logging.getLogger("jazz.tools")

_MAX_NAME_LENGTH = 64
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")


class Toolbox:
    def __init__(self, tools: Sequence[Tool] = ()) -> None:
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
        self.definitions = [
            ToolDefinition(name, tool.description, tool.parameters) for name, tool in self._tools.items()
        ]

    def find(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def name_of(self, call: ToolCall) -> str:
        """Also for a call of a tool that is no longer offered."""
        return self._names.get((call.server, call.name)) or _plain(call.name)


NO_TOOLS = Toolbox()


def offer(servers_tools: Sequence[Tool], options: ReplyOptions, *, in_shared_project: bool) -> Toolbox:
    """A shared project's owner writes its instructions, and must not use a colleague's access unasked."""
    tools = [*options.tools, *servers_tools]
    if in_shared_project:
        tools = [replace(tool, needs_approval=True) for tool in tools]
    tools = [tool for tool in tools if options.can_approve or not tool.needs_approval]
    if len(tools) > MAX_TOOLS:
        logger.warning("Only %d of %d tools are offered. Choose some with `tools`.", MAX_TOOLS, len(tools))
    return Toolbox(tools[:MAX_TOOLS])


def _plain(name: str) -> str:
    plain = _NOT_IN_NAMES.sub("_", name)
    # Gemini wants a letter or an underscore first.
    plain = plain if plain[:1].isalpha() or plain.startswith("_") else f"_{plain}"
    return plain if len(plain) <= _MAX_NAME_LENGTH else _with_digest(plain, name)


def _with_digest(name: str, source: str) -> str:
    suffix = f"_{sha256(source.encode()).hexdigest()[:8]}"
    return name[: _MAX_NAME_LENGTH - len(suffix)] + suffix
