"""Tools: what a model may call, and what comes back."""

from dataclasses import dataclass

from domain.records.files import Citation

MAX_RESULT_LENGTH = 32_000
# The `server` of Jazz's own tools.
OWN_SERVER = "(jazz)"


@dataclass(frozen=True, slots=True)
class Tool:
    # The MCP server's name; None for a tool that the client runs.
    server: str | None
    name: str
    title: str
    description: str
    # A JSON Schema of an object, as text.
    parameters: str
    read_only: bool
    needs_approval: bool


@dataclass(frozen=True, slots=True)
class ToolResult:
    """Raw text: it may be empty, too long, or hold NUL."""

    text: str
    is_error: bool = False
    # JPEG images. They are kept only while the reply runs.
    images: tuple[bytes, ...] = ()
    # The model is given these in place of `text`, for as long as they can be read.
    passages: tuple[Citation, ...] = ()
