"""Putting questions and answers to a model, as turns that every provider accepts."""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import groupby

from domain.ports.model import PromptCall, PromptTurn
from domain.records.replies.parts import Part, ReasoningPart, ToolCall, ToolCallStatus, calls_in, text_of
from domain.records.replies.reply import ProviderState
from domain.use_cases.replies.tools.schemas import with_names
from domain.use_cases.replies.tools.tool_requests import parse_arguments
from domain.use_cases.replies.tools.toolbox import Toolbox

# As in ProviderState.
Images = Sequence[tuple[str, str]]

OPENING = PromptTurn("user", "(The conversation continues.)")
# Some providers refuse a question straight after a result.
_ENDING = PromptTurn("assistant", "(The answer ended here.)")
# Mistral takes only nine letters and digits.
_CALL_ID_LENGTH = 9


def finished_answer(parts: Sequence[Part], toolbox: Toolbox) -> list[PromptTurn]:
    turns = list(answer_so_far(parts, toolbox, {}))
    return [*turns, _ENDING] if turns[-1].role == "tool" else turns


def answer_so_far(
    parts: Sequence[Part], toolbox: Toolbox, states: Mapping[int, ProviderState], images: Images = ()
) -> Iterator[PromptTurn]:
    """`states` has those of the steps that the model being called made itself."""
    text = ""
    for step, run in groupby(filter(_is_sent, parts), key=lambda part: getattr(part, "step", None)):
        if step is None:
            text = text_of(run)
        else:
            yield from _calls_and_results(
                text, list(calls_in(run).values()), toolbox, states.get(step), images
            )
            text = ""
    if text:
        yield PromptTurn("assistant", text)


def alternating(turns: Iterable[PromptTurn]) -> list[PromptTurn]:
    """Opened by the user, with no two turns in a row from one side, which some providers insist on."""
    joined: list[PromptTurn] = []
    for role, run in groupby(turns, key=lambda turn: turn.role):
        same = list(run)
        if role != "tool" and len(same) > 1:
            same = [replace(same[-1], text="\n\n".join(turn.text for turn in same if turn.text))]
        joined += same
    return joined if joined[0].role == "user" else [OPENING, *joined]


def _is_sent(part: Part) -> bool:
    """A colleague's fork has only the names of its calls."""
    return part.arguments is not None if isinstance(part, ToolCall) else not isinstance(part, ReasoningPart)


def _calls_and_results(
    text: str, calls: Sequence[ToolCall], toolbox: Toolbox, state: ProviderState | None, images: Images
) -> list[PromptTurn]:
    asked, results = [], []
    for number, call in enumerate(calls):
        given_id, signature = state.calls[number] if state else ("", "")
        call_id = given_id or sha256(call.id.encode()).hexdigest()[:_CALL_ID_LENGTH]
        # Providers refuse a history with arguments that are not an object. The result says what was wrong.
        arguments = parse_arguments(call.arguments or "") or "{}"
        name = toolbox.name_of(call)
        asked.append(
            PromptCall(call_id, name, with_names(arguments, toolbox.renamed_arguments(name)), signature)
        )
        own_images = [b64decode(image) for owner, image in images if owner == call.id]
        results.append(PromptTurn("tool", _result(call), call_id=call_id, images=own_images))
    return [PromptTurn("assistant", text, asked, state.reasoning if state else ()), *results]


def _result(call: ToolCall) -> str:
    result = call.result if call.result and call.result.strip() else "(The tool gave no text.)"
    return f"Error: {result}" if call.status is ToolCallStatus.FAILED else result
