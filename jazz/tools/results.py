"""What a server sent back, or why it sent nothing, in the domain's terms."""

import io
import json
import mimetypes
import re
import ssl
from base64 import b64decode
from collections.abc import Iterator

import httpx2
from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from domain.ports.files import FileReader
from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.errors import JazzError
from domain.records.replies.shortening import json_in
from domain.records.replies.tools import ToolResult
from jazz.tools.transport import BadResponse

# The SDK reports an answer that it cannot read with these codes too.
_NOT_THE_TOOLS_OWN = (types.PARSE_ERROR, types.INVALID_REQUEST, types.REQUEST_TIMEOUT)
# With these, the server turned the call away before running it. Any other error may come after a write.
NOTHING_RAN = (
    types.METHOD_NOT_FOUND,
    types.INVALID_PARAMS,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
)
_MAX_FILES = 4  # Read from one result.
_WORD = re.compile(r"\w+")


async def result_of(result: types.CallToolResult, reader: FileReader, caller: Caller) -> ToolResult:
    """A picture or a file in it is read as an upload would be."""
    read, files = [], 0
    for block in result.content:
        match block:
            case (
                types.ImageContent(data=data, mime_type=kind)
                | types.EmbeddedResource(resource=types.BlobResourceContents(blob=data, mime_type=kind))
            ):
                name = block.resource.uri if isinstance(block, types.EmbeddedResource) else "a picture"
                files += 1
                if files > _MAX_FILES:
                    read.append(_not_shown(name, f"Only {_MAX_FILES} files of a result are read."))
                else:
                    read.append(await read_file(name, kind or "", data, reader, caller))
            case _:
                read.append(ToolResult(_text_of(block)))
    pieces = [each.text for each in read if each.text]
    structured, whole, parsed = result.structured_content, None, list(map(json_in, pieces))
    # The Python SDK wraps text or a list in `result`, and also sends each of the list's items as text.
    if structured not in (None, {"result": "".join(pieces)}) and parsed != [structured]:
        whole = json.dumps(structured, ensure_ascii=False)
        if structured == {"result": parsed}:
            pieces = []
        # The data is added if it has words that the text lacks.
        if not pieces or {*_WORD.findall(whole)} - {"result", *_WORD.findall(" ".join(pieces))}:
            pieces.append(whole)
    images = tuple(image for each in read for image in each.images)
    return ToolResult("\n\n".join(pieces), result.is_error, images, structured=whole)


async def read_file(
    name: str, media_type: str, data: str | bytes, reader: FileReader, caller: Caller
) -> ToolResult:
    """`data` is the bytes, or their Base64."""
    # The reader goes by the extension, which an address often lacks.
    extension = mimetypes.guess_extension(media_type.partition(";")[0]) or ""
    try:
        file = io.BytesIO(data if isinstance(data, bytes) else b64decode(data))
        contents = await reader.read(caller, name + extension, file)
    except JazzError as error:
        return _not_shown(name, error.message)
    except ValueError:
        return _not_shown(name, "Its data is not Base64.")
    if image := contents.image_for_models:
        return ToolResult(
            f"[The tool returned {name}. If no image is attached, you cannot see it.]", images=(image,)
        )
    if not contents.passages:
        return _not_shown(name, "It has no text: it looks scanned.")
    return ToolResult(f"[The resource {name}]\n" + "".join(passage.body for passage in contents.passages))


def _not_shown(name: str, cause: str) -> ToolResult:
    return ToolResult(f"[The tool returned {name}, which is not shown. {cause}]")


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            about = f": {block.description}" if block.description else ""
            return f"[A link to {block.title or block.name}, at {block.uri}{about}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[The resource {resource.uri}]\n{resource.text}"
    return f"[The tool returned {block.type} data, which is not shown.]"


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
