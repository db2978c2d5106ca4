"""The ports to models. Deadlines, retries and fallbacks are the domain's, not the gateway's."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

from domain.records.callers import Caller
from domain.records.replies.parts import ReasoningBlock


@dataclass(frozen=True, slots=True)
class ModelProfile:
    """What a model can take. Both limits can be used in full in one call; None is unknown."""

    name: str
    max_input_tokens: int | None = None
    max_output_tokens: int | None = None
    calls_tools: bool = False
    sees_images: bool = False


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    """Its name is up to 64 letters, digits, `_` and `-`, which every provider accepts."""

    name: str
    description: str
    # A JSON Schema of an object, as text.
    parameters: str


@dataclass(frozen=True, slots=True)
class PromptCall:
    """An earlier call of a tool. `arguments` is a JSON object, as text."""

    id: str
    name: str
    arguments: str
    signature: str = ""


@dataclass(frozen=True, slots=True)
class PromptTurn:
    role: Literal["system", "user", "assistant", "tool"]
    # Empty only in an assistant's turn that has calls.
    text: str
    calls: Sequence[PromptCall] = ()
    # What this model thought before these calls, in this reply. It is sent only where a provider demands it.
    reasoning: Sequence[ReasoningBlock] = ()
    # In a tool's turn: the call whose result it is.
    call_id: str = ""
    # In the question's turn or a tool's: JPEG images.
    images: Sequence[bytes] = ()


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One instruction, then the user's and the assistant's turns, alternating from the user's.

    A turn with calls is followed by a tool's turn for each, which take the place of the user's. The last turn
    is never the assistant's. There may be calls in the turns although no `tools` are offered.
    """

    model: str
    turns: Sequence[PromptTurn]
    max_output_tokens: int
    tools: Sequence[ToolDefinition] = ()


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


@dataclass(eq=False)
class ModelFailure(Exception):
    """`reason` is for the log and `advice` for the person; neither quotes a prompt, a key or a provider."""

    kind: FailureKind
    reason: str
    _: KW_ONLY
    retry_after_seconds: float | None = None
    advice: str | None = None
    request_id: str | None = None
    # Whether it is worth the person's asking again unchanged.
    retryable: bool = True
    refused_images: bool = False

    def __str__(self) -> str:
        return self.reason


class FinishReason(Enum):
    COMPLETE = auto()
    OUTPUT_LIMIT = auto()


@dataclass(frozen=True, slots=True)
class Accepted:
    """The provider has taken the prompt, so the call costs at least that. It precedes every other event."""

    request_id: str | None = None


@dataclass(frozen=True, slots=True)
class TextDelta:
    """Raw text: it may hold NUL, or half of a surrogate pair that the next piece completes."""

    text: str


@dataclass(frozen=True, slots=True)
class ReasoningDelta:
    """Reasoning that the provider sent apart from the text, and just as raw."""

    text: str


@dataclass(frozen=True, slots=True)
class ReasoningSigned:
    """Ends a block of reasoning. The gateway wants the block back with this, in the reply's later calls."""

    signature: str


@dataclass(frozen=True, slots=True)
class ReasoningRedacted:
    """A block of reasoning that only the provider can read, and that it wants back in the same way."""

    data: str


@dataclass(frozen=True, slots=True)
class ToolCallDelta:
    """A piece of a tool call. Calls are numbered from 0 as they begin, and their pieces may interleave.

    The pieces of `arguments` join into JSON, or into nothing for a tool that takes none. The other fields
    come whole, in any piece, and may be repeated; some providers give no `id`.
    """

    index: int
    id: str = ""
    name: str = ""
    arguments: str = ""
    signature: str = ""


@dataclass(frozen=True, slots=True)
class UsageReported:
    """The provider's own figures for the call so far, in place of any earlier ones."""

    count: TokenCount
    cost_usd: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    reason: FinishReason


ModelEvent = (
    Accepted
    | TextDelta
    | ReasoningDelta
    | ReasoningSigned
    | ReasoningRedacted
    | ToolCallDelta
    | UsageReported
    | Finished
)


class ModelGateway(Protocol):
    async def choices(self) -> Sequence[ModelProfile]:
        """The models that people may pick, the default first. Never waits for a download."""

    async def profiles(self, model: str | None = None) -> Sequence[ModelProfile]:
        """That choice or the default, then the other fallbacks. Empty for a name that is not a choice."""

    async def wait_to_start(self, caller: Caller) -> None:
        """Where many replies are asked for at once, lets them begin a few at a time."""

    async def prepare(self, model: str) -> None:
        """Waits until the model can be called, or raises ModelFailure."""

    def stream(self, call: ModelCall) -> AsyncGenerator[ModelEvent, None]:
        """Makes exactly one call. It ends with Finished, or raises ModelFailure.

        Closing the generator closes the provider's stream.
        """

    def price(self, model: str, count: TokenCount) -> Decimal | None:
        """US dollars, where the model's price is known."""


class Embedding(NamedTuple):
    vectors: list[bytes]
    # None where the provider gave no count.
    tokens: int | None = None


class Embedder(Protocol):
    """Turns texts into vectors that are near where they mean the same."""

    # The ledger's name for the model.
    name: str
    # Vectors can be compared only if this is the same.
    version: str
    # False where it runs on this computer, so that no text leaves and nothing is charged.
    is_provider: bool

    async def embed(self, caller: Caller, texts: Sequence[str]) -> Embedding:
        """Raises ModelFailure."""

    def price(self, tokens: int) -> Decimal | None: ...
