"""Planning a reply's model calls: each step's first, and the retry or fallback that follows a failure."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from domain.ports.model import FailureKind, ModelFailure, ModelProfile
from domain.records.ids import IdKind, new_id
from domain.records.replies.parts import Part
from domain.records.replies.reply import ProviderState
from domain.use_cases.replies.prompting.prompt import NextCall, Prompt, Source, build_prompt
from domain.use_cases.replies.tools.toolbox import Toolbox

RETRIES_PER_MODEL = 2
# The last is offered no tools, so the reply ends with words.
MAX_MODEL_STEPS = 10
_FIRST_BACKOFF_SECONDS = 0.25
# A provider that asks for a longer wait is passed over, since a person is waiting too.
_MAX_WAIT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class PlannedCall:
    """A prompt and an output limit, fitted to one model."""

    prompt: Prompt
    max_output_tokens: int
    delay_seconds: float = 0
    request_id: str = field(default_factory=lambda: new_id(IdKind.MODEL_REQUEST))

    @property
    def model(self) -> str:
        return self.prompt.evidence.model


@dataclass
class CallPlanner:
    question: str
    sources: Sequence[Source]
    toolbox: Toolbox
    # The model, then its fallbacks. One that has been given up on is not tried again in later steps.
    profiles: list[ModelProfile]
    max_output_tokens: int
    # The question came with an image, so an answer without seeing it would mislead.
    needs_images: bool
    _parts: Sequence[Part] = ()
    _provider_states: Sequence[ProviderState] = ()
    _retries: int = 0

    def next_step(self, parts: Sequence[Part], provider_states: Sequence[ProviderState]) -> PlannedCall:
        self._parts, self._provider_states = parts, provider_states
        return self._first_try()

    def after(self, failed: PlannedCall, failure: ModelFailure, seconds_left: float) -> PlannedCall | None:
        """The call to make next, if any might do better. Only for a failure that came before any text."""
        if failure.kind is FailureKind.REFUSED:
            return None
        if failure.kind is FailureKind.PROMPT_TOO_LONG and (shorter := self._shorter_than(failed.prompt)):
            return PlannedCall(shorter, self._output_limit)
        if failure.refused_images and not self.needs_images:  # They came from a tool, or an earlier question.
            self.profiles[0] = replace(self.profiles[0], sees_images=False)
            return self._first_try()
        if (delay := self._retry_delay(failure)) is not None and delay < seconds_left:
            self._retries += 1
            return PlannedCall(failed.prompt, self._output_limit, delay)
        if len(self.profiles) == 1:
            return None
        del self.profiles[0]
        return self._first_try()

    def _first_try(self) -> PlannedCall:
        self._retries = 0
        return PlannedCall(self._prompt_within(self.profiles[0].max_input_tokens), self._output_limit)

    @property
    def _output_limit(self) -> int:
        return min(self.max_output_tokens, self.profiles[0].max_output_tokens or self.max_output_tokens)

    def _prompt_within(self, limit: int | None) -> Prompt:
        profile, states = self.profiles[0], self._provider_states
        tools = self.toolbox.definitions if profile.calls_tools and len(states) + 1 < MAX_MODEL_STEPS else ()
        call = NextCall(profile, limit, self.toolbox, tools, self._parts, states)
        return build_prompt(self.question, self.sources, call)

    def _shorter_than(self, prompt: Prompt) -> Prompt | None:
        """Leaves out just under half of what can go, or a quarter of the whole if that is more."""
        optional = prompt.tokens - self._prompt_within(1).tokens
        shorter = self._prompt_within(prompt.tokens - max(optional * 49 // 100, prompt.tokens // 4))
        return shorter if shorter.tokens < prompt.tokens else None

    def _retry_delay(self, failure: ModelFailure) -> float | None:
        if failure.kind is not FailureKind.TRANSIENT or self._retries >= RETRIES_PER_MODEL:
            return None
        backoff = _FIRST_BACKOFF_SECONDS * 2.0**self._retries * random.uniform(1, 1.5)
        delay = max(backoff, failure.retry_after_seconds or 0)
        return delay if delay <= _MAX_WAIT_SECONDS else None
