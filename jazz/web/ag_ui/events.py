"""A reply's progress, as AG-UI events."""

from collections.abc import Collection, Iterator

from ag_ui import core

from domain.records.replies.parts import Part, ReasoningPart, TextPart, ToolCall, ToolCallStatus, calls_in
from domain.records.replies.reply import Reply
from domain.records.replies.states import ReplyStatus
from domain.use_cases.replies.tools.labels import fields_of
from domain.use_cases.replies.watching.watchers import PartEvent
from jazz.web.ag_ui.inputs import DECISION_SCHEMA
from jazz.web.errors import present

Events = Iterator[core.BaseEvent]


class Translator:
    """Takes a reply's progress from its start, and leaves out what the client got in an earlier run."""

    def __init__(self, reply_id: str, known_parts: int = 0, known_results: Collection[str] = ()) -> None:
        self._reply_id = reply_id
        self._known_parts = known_parts
        self._with_result = set(known_results)
        self._announced: set[str] = set()
        # The text or reasoning that is being written, and its message's id.
        self._open: tuple[Part, str] | None = None
        # The assistant's message that the step's calls belong to.
        self._parent_id: str | None = None

    def translate(self, event: PartEvent) -> Events:
        entry = event.entry
        if entry.index is None:
            yield from self.close()
            return
        is_new = entry.index >= self._known_parts
        # The offset is the same whenever the run is repeated.
        message_id = f"{self._reply_id}-{event.offset}"
        if isinstance(entry.part, ToolCall):
            if is_new and entry.part.id not in self._announced:
                yield from self._announce(entry.part, message_id)
            yield from self._result(entry.part)
        elif is_new and entry.part:
            yield from self._begin(entry.part, message_id)
            yield from self._add(entry.part.text)
        elif is_new:
            yield from self._add(entry.delta)

    def close(self) -> Events:
        match self._open:
            case TextPart(), message_id:
                yield core.TextMessageEndEvent(message_id=message_id)
            case ReasoningPart(), message_id:
                yield core.ReasoningMessageEndEvent(message_id=message_id)
                yield core.ReasoningEndEvent(message_id=message_id)
        self._open = None

    def _begin(self, part: Part, message_id: str) -> Events:
        yield from self.close()
        self._open = part, message_id
        if isinstance(part, TextPart):
            self._parent_id = message_id
            yield core.TextMessageStartEvent(message_id=message_id, role="assistant")
        else:
            self._parent_id = None
            yield core.ReasoningStartEvent(message_id=message_id)
            yield core.ReasoningMessageStartEvent(message_id=message_id, role="reasoning")

    def _add(self, delta: str) -> Events:
        match self._open:
            case TextPart(), message_id if delta:
                yield core.TextMessageContentEvent(message_id=message_id, delta=delta)
            case ReasoningPart(), message_id if delta:
                yield core.ReasoningMessageContentEvent(message_id=message_id, delta=delta)

    def _announce(self, call: ToolCall, message_id: str) -> Events:
        yield from self.close()
        self._announced.add(call.id)
        self._parent_id = self._parent_id or message_id
        yield core.ToolCallStartEvent(
            tool_call_id=call.id, tool_call_name=name_of(call), parent_message_id=self._parent_id
        )
        yield core.ToolCallArgsEvent(tool_call_id=call.id, delta=call.arguments or "{}")
        yield core.ToolCallEndEvent(tool_call_id=call.id)

    def _result(self, call: ToolCall) -> Events:
        if not call.is_open and call.id not in self._with_result:
            self._with_result.add(call.id)
            self._parent_id = None
            yield core.ToolCallResultEvent(
                message_id=f"{call.id}-result",
                tool_call_id=call.id,
                content=call.result or "",
                role="tool",
                metadata={"status": call.status},
            )


def name_of(call: ToolCall) -> str:
    """A front end would run a server's tool that had the name of one of its own."""
    return f"{call.server}.{call.name}" if call.server else call.name


def outcome_of(reply: Reply, pending: list[str]) -> core.RunFinishedOutcome:
    """`pending` has the calls that the front end is to run."""
    if reply.state.status is ReplyStatus.CANCELLED:
        return core.RunFinishedCancelledOutcome()
    if gated := awaiting_approval(reply):
        return core.RunFinishedInterruptOutcome(interrupts=[_interrupt(reply, call) for call in gated])
    return core.RunFinishedSuccessOutcome(pending_tool_call_ids=pending or None)


def awaiting_approval(reply: Reply) -> list[ToolCall]:
    calls = calls_in(reply.progress.parts()).values()
    return [call for call in calls if call.status is ToolCallStatus.AWAITING_APPROVAL]


def error_event(error: Exception) -> core.RunErrorEvent:
    shown = present(error)
    details = shown["extensions"]
    details.pop("field", None)  # It names a use case's argument, not anything in the run's input.
    return core.RunErrorEvent(message=shown["message"], code=details.pop("code"), metadata=details)


def _interrupt(reply: Reply, call: ToolCall) -> core.Interrupt:
    return core.Interrupt(
        id=call.id,
        reason="tool_call",
        message=call.title,
        tool_call_id=call.id,
        response_schema=DECISION_SCHEMA,
        metadata={"fields": [each._asdict() for each in fields_of(call) or ()]},
        expires_at=reply.waits_until.isoformat() if reply.waits_until else None,
    )
