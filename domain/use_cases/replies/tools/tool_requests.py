"""Gathering the calls that a model asks for, and deciding what happens to each."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from domain.ports.model import ToolCallDelta
from domain.ports.tools import SchemaChecker
from domain.records.callers import Caller
from domain.records.replies.options import MAX_TOOL_NAME_LENGTH
from domain.records.replies.parts import ReasoningBlock, ToolCall, ToolCallStatus
from domain.records.replies.reply import ProviderState
from domain.records.replies.tools import Tool
from domain.records.text import repair
from domain.use_cases.replies.tools.labels import titles_for
from domain.use_cases.replies.tools.schemas import with_names
from domain.use_cases.replies.tools.toolbox import Toolbox

MAX_CALLS_PER_STEP = 32
TOO_MANY = f"It did not run, because one step can have up to {MAX_CALLS_PER_STEP} calls. Ask for it again."
NOT_REPEATED = "The same call may already have run, so it was not sent again."

_USABLE_ID = re.compile(r"[!-~]{1,200}")


@dataclass(slots=True)
class ToolRequest:
    id: str = ""
    name: str = ""
    signature: str = ""
    pieces: list[str] = field(default_factory=list)


class ToolRequests:
    """Of one model call, with the reasoning that its provider may want back."""

    def __init__(self) -> None:
        self._requests: dict[int, ToolRequest] = {}
        self._blocks: list[ReasoningBlock] = []
        self._thought: list[str] = []

    @property
    def requests(self) -> list[ToolRequest]:
        return list(self._requests.values())

    def add(self, delta: ToolCallDelta) -> None:
        request = self._requests.setdefault(delta.index, ToolRequest())
        request.id, request.name = request.id or delta.id, request.name or delta.name
        request.signature = request.signature or delta.signature
        request.pieces.append(delta.arguments)

    def __len__(self) -> int:
        return len(self._requests)

    def add_reasoning(self, text: str) -> None:
        self._thought.append(text)

    def end_reasoning(self, signature: str = "", data: str = "") -> None:
        self._blocks.append(ReasoningBlock(*map(repair, ("".join(self._thought), signature, data))))
        self._thought.clear()

    def provider_state(self, model: str, earlier: Sequence[ProviderState]) -> ProviderState:
        """An id that is odd or was used before is dropped, and the call goes by one of Jazz's."""
        if self._thought:
            self.end_reasoning()
        used, calls = {call_id for state in earlier for call_id, _ in state.calls}, []
        for request in self.requests:
            is_usable = request.id not in used and _USABLE_ID.fullmatch(request.id)
            calls.append((request.id if is_usable else "", repair(request.signature)))
            used.add(request.id)
        return ProviderState(model, tuple(self._blocks), tuple(calls))


def parse_arguments(text: str) -> str | None:
    """Written out afresh, so that a repeated key cannot show one value and run another. None if no object."""
    try:
        arguments = json.loads(text) if text.strip() else {}
        written = json.dumps(arguments, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return repair(written) if isinstance(arguments, dict) else None


def new_call(request: ToolRequest, toolbox: Toolbox, call_id: str, step: int) -> ToolCall:
    """Not yet checked."""
    tool, written = toolbox.find(request.name), repair("".join(request.pieces))
    name = tool.name if tool else repair(request.name[:MAX_TOOL_NAME_LENGTH])
    own_names = {sent: own for own, sent in toolbox.renamed_arguments(request.name).items()}
    parsed = parse_arguments(written)
    arguments = with_names(parsed, own_names) if parsed else written
    call = ToolCall(call_id, None, name, name, ToolCallStatus.RUNNING, step, arguments)
    if tool is None:
        return call
    titles = titles_for(arguments, tool.parameters) or None
    return replace(call, server=tool.server, title=tool.title, read_only=tool.read_only, titles=titles)


async def checked(
    call: ToolCall, tool: Tool | None, earlier: Collection[ToolCall], caller: Caller, schemas: SchemaChecker
) -> ToolCall:
    """Failed, with a reason for the model; or awaiting its owner; or ready to run."""
    arguments = parse_arguments(call.arguments or "")
    if tool is None:
        problem = "There is no such tool."
    elif arguments is None:
        problem = "The arguments are not a JSON object."
    elif call.repeats_a_lost_write(earlier):
        problem = NOT_REPEATED
    elif mismatch := await schemas.arguments_problem(caller, tool.parameters, arguments):
        problem = f"The arguments do not fit the tool's schema: {mismatch}"
    elif tool.needs_approval:
        return replace(call, status=ToolCallStatus.AWAITING_APPROVAL)
    else:
        return call if tool.server else replace(call, status=ToolCallStatus.AWAITING_RESULT)
    return call.ended(ToolCallStatus.FAILED, problem)
