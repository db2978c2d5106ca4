"""The ports to metrics and traces."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Protocol, TypeVar

from domain.ports.model import FinishReason, ModelCall, PromptTurn, TokenCount
from domain.records.library.files import Found, Query
from domain.records.replies.parts import ToolCall
from domain.records.replies.reply import Reply

Outcome = TypeVar("Outcome")
# Records a span's outcome. It is None while traces are off, so that nothing is gathered for it.
Record = Callable[[Outcome], None] | None
Span = AbstractContextManager[Record[Outcome]]


class ModelResult(NamedTuple):
    turn: PromptTurn
    tokens: TokenCount
    finish_reason: FinishReason | None


class Tracer:
    """This one records nothing."""

    def reply(self, traceparent: str | None = None) -> Span[Reply]:
        """Lasts until the reply ends or waits. It encloses the rest of this task, and may end in another."""
        return nullcontext()

    def traceparent(self) -> str | None:
        """Names the current span, so that any instance can go on under it."""
        return None

    def search(self, source: str, queries: Sequence[Query]) -> Span[Sequence[Found]]:
        return nullcontext()

    def model_call(self, call: ModelCall) -> Span[ModelResult]:
        return nullcontext()

    def tool_call(self, call: ToolCall) -> Span[ToolCall]:
        return nullcontext()


class Telemetry(Protocol):
    """No metric names a person or carries text."""

    tracer: Tracer

    def reply_ended(self, outcome: str) -> None:
        """`outcome` is COMPLETED, CANCELLED, or the code of the error that failed the reply."""

    def reply_refused(self, code: str) -> None: ...

    def first_token(self, model: str, seconds: float) -> None: ...

    def tokens_used(self, model: str, count: TokenCount) -> None: ...
