"""What a client may pass with a question, besides its text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from zoneinfo import available_timezones

from domain.records.errors import invalid
from domain.records.inputs import MAX_REFERENCE_LENGTH, check_link
from domain.records.library.files import MAX_FILES_A_QUESTION
from domain.records.replies.tools import Tool
from domain.records.text import checked, not_blank, trimmed

MAX_CONTEXT_ITEMS = 10
MAX_CONTEXT_LENGTH = 32_000


@dataclass(frozen=True, slots=True)
class ContextItem:
    """Something that the person was looking at when they asked."""

    label: str
    text: str
    url: str | None = None

    @property
    def length(self) -> int:
        return len(self.label) + len(self.text) + len(self.url or "")


@dataclass(frozen=True, slots=True)
class QuestionContext:
    """Only the conversation's owner reads it."""

    conversation_id: str
    message_id: str
    items: tuple[ContextItem, ...]


def valid_context(items: Sequence[ContextItem]) -> tuple[ContextItem, ...]:
    if len(items) > MAX_CONTEXT_ITEMS:
        raise invalid(f"A question can have up to {MAX_CONTEXT_ITEMS} items of context.", ["context"])
    if (length := sum(item.length for item in items)) > MAX_CONTEXT_LENGTH:
        message = f"Context can have up to {MAX_CONTEXT_LENGTH:,} characters in all; this has {length:,}."
        raise invalid(message, ["context"])
    return tuple(_valid_item(item, ["context", str(index)]) for index, item in enumerate(items))


def _valid_item(item: ContextItem, field: Sequence[str]) -> ContextItem:
    if item.url:
        check_link(item.url, "A context URL", [*field, "url"])
    return ContextItem(
        trimmed(item.label, "A context label", MAX_REFERENCE_LENGTH, [*field, "label"]),
        checked(item.text, "Context", MAX_CONTEXT_LENGTH, [*field, "text"]),
        item.url or None,
    )


MAX_CLIENT_TOOLS = 32
MAX_TOOL_NAME_LENGTH = 128
MAX_TOOL_DESCRIPTION_LENGTH = 4_000
MAX_TOOL_PARAMETERS_LENGTH = 16_000

_LOCALE = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,8}")
_time_zones = cache(available_timezones)


@dataclass(frozen=True, slots=True)
class ReplyOptions:
    context: tuple[ContextItem, ...] = ()
    time_zone: str | None = None
    model: str | None = None
    # Those that the client runs.
    tools: tuple[Tool, ...] = ()
    can_approve: bool = False
    file_ids: tuple[str, ...] = ()
    assistant: str | None = None
    locale: str | None = None


NO_OPTIONS = ReplyOptions()


def client_tool(name: str, description: str, parameters: str, *, read_only: bool) -> Tool:
    return Tool(None, name, name, description, parameters, read_only, needs_approval=not read_only)


def valid_options(options: ReplyOptions) -> ReplyOptions:
    """The model's name and the tools' schemas are checked where those are known."""
    if options.time_zone is not None and options.time_zone not in _time_zones():
        raise invalid("A time zone is an IANA name, such as Europe/Paris.", ["time_zone"])
    if options.locale is not None and not _LOCALE.fullmatch(options.locale):
        raise invalid("A locale is a language tag, such as de or pt-BR.", ["locale"])
    _check_tools(options.tools)
    if len(file_ids := tuple(dict.fromkeys(options.file_ids))) > MAX_FILES_A_QUESTION:
        raise invalid(f"A question can have up to {MAX_FILES_A_QUESTION} files.", ["file_ids"])
    return replace(options, context=valid_context(options.context), file_ids=file_ids)


def _check_tools(tools: Sequence[Tool]) -> None:
    if len(tools) > MAX_CLIENT_TOOLS:
        raise invalid(f"A client can offer up to {MAX_CLIENT_TOOLS} tools.", ["tools"])
    for index, tool in enumerate(tools):
        field = ["tools", str(index)]
        not_blank(tool.name, "A tool's name", MAX_TOOL_NAME_LENGTH, [*field, "name"])
        checked(tool.description, "A description", MAX_TOOL_DESCRIPTION_LENGTH, [*field, "description"])
        not_blank(tool.parameters, "A schema", MAX_TOOL_PARAMETERS_LENGTH, [*field, "parameters"])
        if any(earlier.name == tool.name for earlier in tools[:index]):
            raise invalid("Two tools have the same name.", [*field, "name"])
