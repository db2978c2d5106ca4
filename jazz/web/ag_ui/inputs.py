"""What a run's input asks of Jazz: a question, or answers to the calls of a reply that waits."""

import json
from itertools import takewhile
from typing import Any, TypeVar

from ag_ui import core
from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError
from pydantic.alias_generators import to_camel

from domain.records.errors import invalid
from domain.records.replies.options import ContextItem, ReplyOptions, client_tool
from domain.records.replies.tools import Tool, ToolResult
from domain.records.text import not_blank
from domain.use_cases.idempotency import MAX_KEY_LENGTH
from domain.use_cases.replies.admitting.admission import Question
from domain.use_cases.replies.tools.verdicts import Approval, Denial

Shape = TypeVar("Shape", bound=BaseModel)

DECISION_SCHEMA = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["approved"],
}


class _Decision(BaseModel):
    # Other fields are refused, or a client that sent edited arguments would believe that those ran.
    model_config = ConfigDict(extra="forbid")

    approved: StrictBool
    reason: str | None = None


class _Forwarded(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    model: str | None = None
    assistant: str | None = None
    locale: str | None = None
    time_zone: str | None = None
    project_id: str | None = None
    file_ids: tuple[str, ...] = ()


def read_input(payload: object) -> core.RunAgentInput:
    given = _shaped(core.RunAgentInput, payload)
    not_blank(given.thread_id, "A threadId", MAX_KEY_LENGTH, ["thread_id"])
    not_blank(given.run_id, "A runId", MAX_KEY_LENGTH, ["run_id"])
    return given


def question_in(given: core.RunAgentInput) -> Question | None:
    """Only the last message counts: the stored history stands for the others."""
    last = given.messages[-1] if given.messages else None
    if not isinstance(last, core.UserMessage):
        return None
    forwarded = _shaped(_Forwarded, given.forwarded_props or {}, "forwardedProps")
    options = ReplyOptions(
        context=tuple(ContextItem(item.description, item.value) for item in given.context or ()),
        time_zone=forwarded.time_zone,
        model=forwarded.model,
        assistant=forwarded.assistant,
        locale=forwarded.locale,
        tools=tuple(map(_tool, given.tools or ())),
        can_approve=True,
        file_ids=forwarded.file_ids,
    )
    return Question(_text(last.content), project_id=forwarded.project_id, options=options)


def decisions_in(given: core.RunAgentInput) -> dict[str, Approval | Denial]:
    """By the id of the call, which is also its interrupt's."""
    decisions = {entry.interrupt_id: _decision(entry) for entry in given.resume or ()}
    if len(decisions) < len(given.resume or ()):
        raise invalid("Answer each interrupt once.", ["resume"])
    return decisions


def results_in(given: core.RunAgentInput) -> dict[str, ToolResult]:
    """The tool results since the last question, the latest first."""
    since = takewhile(lambda message: message.role != "user", reversed(given.messages))
    return {
        message.tool_call_id: _result(message) for message in since if isinstance(message, core.ToolMessage)
    }


def repeatable_tools(given: core.RunAgentInput) -> set[str]:
    """The front end's tools that say they only read. Any other might write."""
    return {tool.name for tool in given.tools or () if (tool.metadata or {}).get("readOnly") is True}


def _result(message: core.ToolMessage) -> ToolResult:
    """A tool that failed can still give a partial result."""
    text = "\n\n".join(filter(None, [message.error, _text(message.content)]))
    return ToolResult(text, is_error=bool(message.error))


def _decision(entry: core.ResumeEntry) -> Approval | Denial:
    if entry.status == "cancelled":
        return Denial()
    decision = _shaped(_Decision, entry.payload, "resume", "payload")
    return Approval() if decision.approved else Denial(decision.reason)


def _tool(tool: core.Tool) -> Tool:
    # AG-UI front ends run a call as soon as they see it, so approval is for tools that ask for it.
    read_only = (tool.metadata or {}).get("readOnly") is not False
    parameters = json.dumps(tool.parameters or {"type": "object"}, ensure_ascii=False)
    return client_tool(tool.name, tool.description, parameters, read_only=read_only)


def _text(content: str | list[Any]) -> str:
    if isinstance(content, str):
        return content
    if not all(isinstance(part, core.TextPart) for part in content):
        message = (
            "A message can hold only text. Upload a file to /files, and name it in `forwardedProps.fileIds`."
        )
        raise invalid(message, ["messages"])
    return "\n\n".join(part.text for part in content)


def _shaped(shape: type[Shape], value: object, *place: str) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, (*place, *first["loc"]))) or "The body"
        raise invalid(f"{path} is not as AG-UI and Jazz expect: {first['msg']}.", place) from None
