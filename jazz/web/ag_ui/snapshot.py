"""Stored messages, as the AG-UI messages that a client builds from a run's events."""

from collections.abc import Iterator

from ag_ui import core

from domain.records.history import Role
from domain.records.replies.parts import ReasoningPart, TextPart
from domain.use_cases.replies.tools.tool_requests import parse_arguments
from domain.use_cases.replies.watching.restoring import Restored
from jazz.web.ag_ui.events import name_of


def messages_of(stored: Restored) -> Iterator[core.Message]:
    """An answer is a message for each step and each result. Its last text has its id and its citations."""
    message, parts = stored.message, stored.version.parts
    if message.role is Role.USER:
        yield core.UserMessage(id=message.id, content=message.text)
        return
    shown: list[core.Message] = []
    speaker, step = None, None
    for index, part in enumerate(parts):
        part_id = f"{message.id}-{index}"
        if isinstance(part, ReasoningPart):
            shown.append(core.ReasoningMessage(id=part_id, content=part.text))
            speaker = None
        elif isinstance(part, TextPart):
            speaker, step = core.AssistantMessage(id=part_id, content=part.text), None
            shown.append(speaker)
        else:
            if speaker is None or step not in (None, part.step):
                shown.append(speaker := core.AssistantMessage(id=part_id))
            step = part.step
            function = core.FunctionCall(
                name=name_of(part), arguments=parse_arguments(part.arguments or "") or "{}"
            )
            speaker.tool_calls = [*(speaker.tool_calls or ()), core.ToolCall(id=part.id, function=function)]
            shown.append(
                core.ToolMessage(
                    id=f"{part_id}-result",
                    tool_call_id=part.id,
                    content=part.result or "",
                    metadata={"status": part.status},
                )
            )
    last = next(each for each in reversed(shown) if isinstance(each, core.AssistantMessage) and each.content)
    last.id, last.metadata = message.id, about(stored)
    yield from shown


def about(answer: Restored | None) -> dict[str, object]:
    citations = [
        {"number": number, "fileId": file.id, "title": file.label, "page": passage.page, "text": passage.text}
        for number, (file, passage) in (answer.cited.items() if answer else ())
    ]
    return {"truncated": bool(answer and answer.message.truncated), "citations": citations}
