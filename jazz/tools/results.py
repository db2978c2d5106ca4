"""What a server sent back, or why it sent nothing, in the domain's terms."""

import json
import re
import ssl
from collections.abc import Iterator

import httpx2
from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from domain.ports.tools import ToolFailure
from domain.records.replies.tools import Tool, ToolResult
from jazz.tools.config import ServerConfig
from jazz.tools.transport import BadResponse

# The SDK reports an answer that it cannot read with these codes too.
_NOT_THE_TOOLS_OWN = (types.PARSE_ERROR, types.INVALID_REQUEST, types.REQUEST_TIMEOUT)
_WORD = re.compile(r"\w+")


def tool_of(server: str, config: ServerConfig, listed: types.Tool) -> Tool:
    hints = listed.annotations or types.ToolAnnotations()
    read_only = hints.read_only_hint is True
    return Tool(
        server=server,
        name=listed.name,
        title=listed.title or hints.title or listed.name,
        description=listed.description or "",
        parameters=json.dumps(listed.input_schema, ensure_ascii=False),
        read_only=read_only,
        needs_approval=config.needs_approval(read_only=read_only),
    )


def result_of(result: types.CallToolResult) -> ToolResult:
    pieces = [text for block in result.content if (text := _text_of(block))]
    if result.structured_content is not None:
        data = json.dumps(result.structured_content, ensure_ascii=False)
        # The data is added if it has words that the text lacks. `result` is only the Python SDK's wrapper.
        if not pieces or {*_WORD.findall(data)} - {"result", *_WORD.findall(" ".join(pieces))}:
            pieces.append(data)
    return ToolResult("\n\n".join(pieces), is_error=result.is_error)


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return f"[The tool returned {block.type} data ({block.mime_type}), which is not shown.]"
        case types.ResourceLink():
            about = f": {block.description}" if block.description else ""
            return f"[A link to {block.title or block.name}, at {block.uri}{about}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[The resource {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=resource):
            kind = resource.mime_type or "binary"
            return f"[The tool returned the file {resource.uri} ({kind}), which is not shown.]"


def is_the_servers_answer(error: MCPError) -> bool:
    return type(error) is MCPError and error.code not in _NOT_THE_TOOLS_OWN


def failure_of(error: BaseException) -> ToolFailure:
    """A call may have run unless the error shows that it did not."""
    causes = list(_causes(error))
    for cause in causes:
        match cause:
            case ToolFailure():
                return cause
            case BadResponse():
                return ToolFailure(str(cause), may_have_run=not cause.refused)
            case httpx2.ConnectError() if any(isinstance(each, ssl.SSLError) for each in causes):
                return ToolFailure("the server's TLS or its certificate was refused", may_have_run=False)
            case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
                return ToolFailure("the server cannot be reached", may_have_run=False)
    if any(isinstance(cause, ConnectionClosedError | httpx2.TransportError) for cause in causes):
        return ToolFailure("the connection broke before the server answered", may_have_run=True)
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return ToolFailure("the server did not answer in time", may_have_run=True)
    for cause in causes:
        if isinstance(cause, MCPError) and is_the_servers_answer(cause):
            return ToolFailure(f"the server answered with error {cause.code}", may_have_run=True)
    return ToolFailure("the server's answer is not MCP over streamable HTTP", may_have_run=True)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from _causes(member)
    elif error is not None:
        yield error
        # httpcore keeps the reason for a failed connection as its argument.
        wrapped = next((each for each in error.args if isinstance(each, BaseException)), None)
        yield from _causes(error.__cause__ or wrapped)
