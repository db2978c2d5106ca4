"""Jazz's own tools, which a prompt's sources offer for one reply. They only read, and need no approval."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.errors import JazzError
from domain.records.replies.tools import OWN_SERVER, Tool, ToolResult


@dataclass(frozen=True, slots=True)
class OwnTool:
    """It has one argument, which is text. `run` takes it, and may raise a JazzError for the model to read."""

    name: str
    title: str
    description: str
    argument: str
    run: Callable[[str], Awaitable[ToolResult]]

    def as_tool(self) -> Tool:
        schema = {"type": "object", "properties": {self.argument: {"type": "string"}}}
        parameters = json.dumps(schema | {"required": [self.argument]})
        return Tool(
            OWN_SERVER,
            self.name,
            self.title,
            self.description,
            parameters,
            read_only=True,
            needs_approval=False,
        )


class OwnTools:
    name = OWN_SERVER

    def __init__(self, tools: Iterable[OwnTool]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def allows(self, caller: Caller) -> bool:
        return True

    async def tools(self, caller: Caller) -> Sequence[Tool]:
        return [tool.as_tool() for tool in self._tools.values()]

    async def call(
        self, caller: Caller, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        if (tool := self._tools.get(name)) is None:
            raise ToolFailure("there is no longer anything for this tool to read", may_have_run=False)
        try:
            return await tool.run(json.loads(arguments)[tool.argument])
        except JazzError as error:
            return ToolResult(error.message, is_error=True)
