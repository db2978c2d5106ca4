"""What is stored of a reply."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from domain.records.errors import JazzError
from domain.records.replies.evidence import Evidence, ReplyNotice
from domain.records.replies.options import NO_OPTIONS, ReplyOptions
from domain.records.replies.parts import ReasoningBlock, ToolCall
from domain.records.replies.progress import Progress, ProgressChunk
from domain.records.replies.states import ReplyState

MAX_RESULT_IMAGES = 8  # In one reply.


@dataclass(frozen=True, slots=True)
class ProviderState:
    """What a model needs back, in this reply's later calls, of a step in which it called tools."""

    model: str
    reasoning: tuple[ReasoningBlock, ...]
    # Its own id and signature for each call. Either may be empty.
    calls: tuple[tuple[str, str], ...]
    # The images in the calls' results: Jazz's id of the call, and a JPEG in Base64.
    images: tuple[tuple[str, str], ...] = ()


def with_images(
    states: tuple[ProviderState, ...], call: ToolCall, images: Sequence[bytes]
) -> tuple[ProviderState, ...]:
    room = MAX_RESULT_IMAGES - sum(len(state.images) for state in states)
    added = tuple((call.id, b64encode(image).decode()) for image in images[:room])
    return tuple(
        replace(state, images=state.images + added) if step == call.step else state
        for step, state in enumerate(states)
    )


@dataclass(slots=True)
class Reply:
    """It has all that a step needs to build its prompt and to store its answer."""

    id: str
    owner_id: str
    conversation_id: str
    question: str
    created_at: datetime
    # When it began, or last went on after waiting. That decides the month that pays.
    admitted_at: datetime
    state: ReplyState = ReplyState.GENERATING
    options: ReplyOptions = NO_OPTIONS
    # Its conversation does not exist until the answer is stored.
    creates_conversation: bool = False
    # The project that gives it context.
    project_id: str | None = None
    # The position of the last message that the model may be sent; 0 for none.
    history_end: int = 0
    regenerated_message_id: str | None = None
    assistant_key: str | None = None
    # The thread that it was asked in. A conversation that it creates takes this key.
    thread_key: str | None = None
    # Its idempotency key, which a failure frees.
    key_digest: str | None = None
    # Its span, where traces are on.
    traceparent: str | None = None
    call_count: int = 0
    # Of its model calls that have ended, except those that were tried again.
    evidence: Evidence | None = None
    notices: tuple[ReplyNotice, ...] = ()
    # One for each step in which the model called tools.
    provider_states: tuple[ProviderState, ...] = ()
    waits_until: datetime | None = None
    question_position: int | None = None
    answer_position: int | None = None
    ended_at: datetime | None = None
    error: JazzError | None = None
    progress: Progress = field(default_factory=Progress)

    @property
    def waits(self) -> bool:
        return self.state is ReplyState.WAITING


@dataclass(slots=True)
class Lease:
    """One instance's right to run a reply. It has no text, so it can outlive a delete.

    A call to an embedding model holds one too, under its own id, with no person and no conversation.
    """

    reply_id: str
    # None once the person has been erased.
    person_id: str | None
    conversation_id: str
    expires_at: datetime
    # Tells it from the reply's other leases, before and after a wait.
    token: str


class Checkpoint(NamedTuple):
    """A running reply's sign of life: its new progress, and what its model call has used so far."""

    workspace_id: str
    reply_id: str
    chunk: ProgressChunk
    request_id: str
    input_estimate: int
    output_estimate: int


class CheckpointResult(NamedTuple):
    written: set[str]
    must_stop: set[str]


class Bookmark(NamedTuple):
    """How far this instance has read the progress of a reply that runs elsewhere."""

    workspace_id: str
    reply_id: str
    offset: int
