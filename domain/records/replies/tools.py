"""Tools: what a model may call, and what comes back."""

from dataclasses import dataclass

from domain.records.library.files import Citation
from domain.records.replies.shortening import json_in
from domain.records.text import repair

MAX_RESULT_LENGTH = 32_000
MAX_STRUCTURED_BYTES = 2**20
MAX_STRUCTURED_BYTES_IN_REPLY = 16 * MAX_STRUCTURED_BYTES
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
    # What its server says about using its tools.
    instructions: str = ""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """Raw text: it may be empty, too long, or hold NUL."""

    text: str
    is_error: bool = False
    # JPEG images. They are kept only while the reply runs.
    images: tuple[bytes, ...] = ()
    # The model is given these in place of `text`, for as long as they can be read.
    passages: tuple[Citation, ...] = ()
    # The tool's whole JSON, unless `text` is already that.
    structured: str | None = None


def as_structured(text: str) -> str | None:
    """Fit to be stored, if it is a JSON object or array within the limit."""
    text = repair(text)
    return text if len(text.encode()) <= MAX_STRUCTURED_BYTES and json_in(text) is not None else None
