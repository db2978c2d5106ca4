"""Reading a server's list of tools, so that one faulty entry costs only that tool."""

import json
from typing import Any

from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from domain.ports.tools import ToolFailure
from domain.records.replies.tools import Tool
from domain.records.text import cut, repair
from jazz.tools.config import ServerConfig

MAX_LISTED_TOOLS = 1000
MAX_INSTRUCTIONS_LENGTH = 4000


class Listing:
    def __init__(self, server: str, config: ServerConfig) -> None:
        self.tools: dict[str, Tool] = {}
        # Why each of the others is not offered, by its name.
        self.left_out: dict[str, str] = {}
        self._server = server
        self._config = config

    async def read(self, client: Client) -> None:
        """The client must have `screen` as its middleware."""
        instructions = repair(cut((client.instructions or "").strip(), MAX_INSTRUCTIONS_LENGTH))
        cursor, asked = None, set[str | None]()
        # Only a missing cursor ends the list, and an empty one is valid. A repeated one would never end it.
        while cursor not in asked:
            asked.add(cursor)
            try:
                page = await client.list_tools(cursor=cursor)
            except MCPError as error:
                if cursor == "" and error.code == types.INVALID_PARAMS:  # This server meant it as the end.
                    break
                raise
            for listed in page.tools:
                self._add(listed, instructions)
            cursor = page.next_cursor
        self.tools = dict(sorted(self.tools.items()))

    async def screen(self, message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        """Takes faulty entries out of a page before the SDK checks it, and refuses all of it."""
        page = await call_next(message)
        if message.method != "tools/list" or not isinstance(page.get("tools"), list):
            return page
        sound = []
        for entry in (_mended(each) for each in page["tools"] if isinstance(each, dict)):
            try:
                validate_server_result(
                    "tools/list", message.context.protocol_version, page | {"tools": [entry]}
                )
                sound.append(entry)
            except ValidationError as error:
                match error.errors()[0]["loc"]:
                    case ("tools", _, field, *_):
                        self.left_out[str(entry.get("name"))] = f"its `{field}` is not valid in MCP"
                    case _:
                        raise
        return page | {"tools": sound}

    def _add(self, listed: types.Tool, instructions: str) -> None:
        if not self._config.offers(listed.name):
            return
        match listed.meta:
            case {"ui": {"visibility": list(audience)}} if "model" not in audience:
                self.left_out[listed.name] = "its `_meta.ui.visibility` keeps it from models"
                return
        if len(self.tools) >= MAX_LISTED_TOOLS:
            reason = f"the server lists over {MAX_LISTED_TOOLS} tools; choose some with `tools`"
            raise ToolFailure(reason, may_have_run=False)
        hints = listed.annotations or types.ToolAnnotations()
        read_only = hints.read_only_hint is True
        self.tools[listed.name] = Tool(
            server=self._server,
            name=listed.name,
            title=listed.title or hints.title or listed.name,
            description=listed.description or "",
            parameters=json.dumps(listed.input_schema, ensure_ascii=False),
            read_only=read_only,
            needs_approval=self._config.needs_approval(listed.name, read_only=read_only),
            instructions=instructions,
        )


def _mended(entry: dict[str, Any]) -> dict[str, Any]:
    """Arguments are always an object, which some servers leave unsaid. Jazz uses no output schema."""
    schema = entry.get("inputSchema") or {}
    if isinstance(schema, dict):
        schema = {"type": "object", **schema}
    return {key: value for key, value in entry.items() if key != "outputSchema"} | {"inputSchema": schema}
