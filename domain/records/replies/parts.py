"""The parts that an answer is made of."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar

from domain.records.library.files import Citation
from domain.records.replies.shortening import is_shortened, shortened_json
from domain.records.replies.tools import MAX_RESULT_LENGTH, ToolResult, as_structured
from domain.records.text import repair

TEXT_SEPARATOR = "\n\n"

LEFT_OUT_NOTE = "[The rest of this result was left out for lack of room.]"
_CUT_NOTE = f"\n[The result was cut: it had over {MAX_RESULT_LENGTH:,} characters.]"


@dataclass(frozen=True, slots=True)
class TextPart:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True, slots=True)
class ReasoningPart:
    """What the model thought before it answered. It is its owner's alone, and is never searched or resent."""

    kind: ClassVar[str] = "reasoning"
    text: str


@dataclass(frozen=True, slots=True)
class ReasoningBlock:
    """Reasoning exactly as a provider sent it, to be given back. A redacted block has only its `data`."""

    text: str = ""
    signature: str = ""
    data: str = ""


class ToolCallStatus(StrEnum):
    AWAITING_APPROVAL = "AWAITING_APPROVAL"
    AWAITING_RESULT = "AWAITING_RESULT"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    DENIED = "DENIED"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True, slots=True)
class ToolCall:
    kind: ClassVar[str] = "tool_call"
    id: str
    # None for a tool that the client runs.
    server: str | None
    name: str
    title: str
    status: ToolCallStatus
    # Which of the reply's steps made it, from 0.
    step: int
    # JSON text. None where a colleague reads the call, or forked it.
    arguments: str | None = None
    result: str | None = None
    read_only: bool = True
    # The owner's answer, where they were asked.
    approved: bool | None = None
    # Set, and committed, before a call that can write is sent. Cleared if it certainly did not arrive.
    may_have_written: bool = False
    # What a search found. Their text is not stored here, so that it goes when their files do.
    passages: tuple[Citation, ...] = ()
    # The schema's titles for its arguments, by their paths.
    titles: Mapping[str, str] | None = None
    # The tool's whole JSON is stored apart, under this id, unless `result` is that JSON.
    result_id: str | None = None
    # That JSON, only while it is being forked, exported or imported.
    structured_result: str | None = None

    @property
    def awaits(self) -> bool:
        return self.status in (ToolCallStatus.AWAITING_APPROVAL, ToolCallStatus.AWAITING_RESULT)

    @property
    def is_open(self) -> bool:
        return self.awaits or self.status is ToolCallStatus.RUNNING

    @property
    def is_cut(self) -> bool:
        result = self.result or ""
        return result.endswith((_CUT_NOTE, LEFT_OUT_NOTE)) or is_shortened(result)

    @property
    def result_as_json(self) -> str | None:
        return None if self.is_cut else as_structured(self.result or "")

    def json_to_keep(self, result: ToolResult) -> str | None:
        """Of a call that has been completed with this result."""
        whole = as_structured(result.structured or result.text)
        return whole if whole and whole != self.result_as_json else None

    def repeats_a_lost_write(self, others: Iterable["ToolCall"]) -> bool:
        return any(
            other.status is ToolCallStatus.UNKNOWN
            and (self.server, self.name) == (other.server, other.name)
            and json.loads(self.arguments or "") == json.loads(other.arguments or "")
            for other in others
        )

    def ended(self, status: ToolCallStatus, result: str) -> "ToolCall":
        if len(result) > MAX_RESULT_LENGTH:
            cut = result[: MAX_RESULT_LENGTH - len(_CUT_NOTE)] + _CUT_NOTE
            result = shortened_json(result, MAX_RESULT_LENGTH) or cut
        return replace(self, status=status, result=repair(result))

    def completed(self, result: ToolResult) -> "ToolCall":
        status = ToolCallStatus.FAILED if result.is_error else ToolCallStatus.SUCCEEDED
        return replace(self.ended(status, result.text), passages=result.passages)

    def lost(self, cause: str) -> "ToolCall":
        return self.ended(ToolCallStatus.UNKNOWN, f"{cause} It may or may not have run. Do not repeat it.")

    def abandoned(self) -> "ToolCall":
        """As it stands once its reply has ended."""
        if not self.is_open:
            return self
        if self.status is ToolCallStatus.AWAITING_APPROVAL:
            return self.ended(ToolCallStatus.DENIED, "It was not approved, and did not run.")
        if self.may_have_written or self.status is ToolCallStatus.AWAITING_RESULT:
            return self.lost("The reply ended before this call's result came.")
        return self.ended(ToolCallStatus.FAILED, "The reply ended first. This call changed nothing.")


Part = TextPart | ReasoningPart | ToolCall

# By the name under which each is stored and exported.
PART_KINDS: dict[str, type[Part]] = {kind.kind: kind for kind in (TextPart, ReasoningPart, ToolCall)}


def text_of(parts: Iterable[Part]) -> str:
    return TEXT_SEPARATOR.join(part.text for part in parts if isinstance(part, TextPart))


def calls_in(parts: Iterable[Part]) -> dict[int, ToolCall]:
    """By their index among the parts."""
    return {index: part for index, part in enumerate(parts) if isinstance(part, ToolCall)}


def may_have_written(parts: Iterable[Part]) -> bool:
    return any(call.may_have_written for call in calls_in(parts).values())


def length_of(part: Part) -> int:
    if isinstance(part, ToolCall):
        return sum(len(text or "") for text in (part.arguments, part.result, part.structured_result))
    return len(part.text)


def result_ids(parts: Iterable[Part]) -> list[str]:
    return [part.result_id for part in parts if isinstance(part, ToolCall) and part.result_id]


def with_results(parts: Iterable[Part], results: Mapping[str, str]) -> tuple[Part, ...]:
    """Each call holds its JSON in place of the id, so that saving it makes a copy."""
    return tuple(
        replace(part, result_id=None, structured_result=results.get(part.result_id))
        if isinstance(part, ToolCall) and part.result_id
        else part
        for part in parts
    )


def for_colleagues(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The text, and each call's name and status."""
    return tuple(
        replace(part, arguments=None, titles=None, result=None, result_id=None, passages=())
        if isinstance(part, ToolCall)
        else part
        for part in parts
        if not isinstance(part, ReasoningPart)
    )
