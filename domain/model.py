"""The port to language models. Deadlines, retries and fallbacks are the domain's, not the gateway's."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class ModelProfile:
    """What a model can take. Both limits can be used in full in one call; None is unknown."""

    name: str
    max_input_tokens: int | None = None
    max_output_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class PromptTurn:
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One instruction, then strictly alternating turns that begin and end with the user."""

    model: str
    turns: Sequence[PromptTurn]
    max_output_tokens: int


@dataclass(frozen=True, slots=True)
class TokenCount:
    """Cached tokens are part of `input`, and reasoning tokens part of `output`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output


class FailureKind(Enum):
    TRANSIENT = auto()
    PERMANENT = auto()
    PROMPT_TOO_LONG = auto()
    REFUSED = auto()


class ModelFailure(Exception):
    """`reason` is for the log and `advice` for the person; neither quotes a prompt, a key or a provider."""

    def __init__(
        self,
        kind: FailureKind,
        reason: str,
        *,
        retry_after_seconds: float | None = None,
        advice: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.kind = kind
        self.reason = reason
        self.retry_after_seconds = retry_after_seconds
        self.advice = advice


class ModelListener(Protocol):
    """Hears a call as it runs, so that what is known survives a failure or a cancel."""

    def on_request_id(self, request_id: str) -> None: ...

    def on_reasoning(self, text: str) -> None: ...

    def on_text(self, text: str) -> None:
        """Raw text: it may hold NUL, or half of a surrogate pair that the next piece completes."""

    def on_usage(self, count: TokenCount) -> None:
        """Only a count that the provider itself reported."""


class ModelGateway(Protocol):
    async def profiles(self) -> Sequence[ModelProfile]:
        """The chosen model, then its fallbacks. Never waits for a download."""

    async def prepare(self, model: str) -> None:
        """Waits until the model can be called, or raises ModelFailure."""

    async def generate(self, call: ModelCall, listener: ModelListener) -> bool:
        """Makes exactly one call, and says whether the answer hit its output limit.

        Raises ModelFailure unless the provider finished. Cancelling closes the provider's stream.
        """

    def price(self, model: str, count: TokenCount) -> Decimal | None:
        """US dollars, where the model's price is known."""
