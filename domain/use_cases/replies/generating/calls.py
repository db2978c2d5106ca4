"""Planning a reply's model calls: each step's first, and the retry or fallback that follows a failure."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from domain.ports.model import FailureKind, ModelFailure, ModelProfile
from domain.records.ids import IdKind, new_id
from domain.records.replies.parts import Part
from domain.records.replies.reply import ProviderState
from domain.use_cases.replies.prompting.prompt import Prompt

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
        return self.prompt.model


class CallPlanner:
    """A model that has been given up on is not tried again in later steps."""

    def __init__(self, prompt: Prompt, profiles: Sequence[ModelProfile], max_output_tokens: int) -> None:
        self._prompt = prompt
        self._profiles = list(profiles)
        self._max_output_tokens = max_output_tokens
        self._retries = 0

    def next_step(self, parts: Sequence[Part], provider_states: Sequence[ProviderState]) -> PlannedCall:
        self._prompt = replace(self._prompt, parts=parts, provider_states=provider_states)
        return self._for_current_model()

    def after(self, failed: PlannedCall, failure: ModelFailure, seconds_left: float) -> PlannedCall | None:
        """The call to make next, if any might do better. Only for a failure that came before any text."""
        if failure.kind is FailureKind.REFUSED:
            return None
        if failure.kind is FailureKind.PROMPT_TOO_LONG and (shorter := failed.prompt.halved()):
            return self._plan(shorter)
        if (delay := self._retry_delay(failure)) is not None and delay < seconds_left:
            self._retries += 1
            return self._plan(failed.prompt, delay)
        if len(self._profiles) == 1:
            return None
        del self._profiles[0]
        return self._for_current_model()

    def _for_current_model(self) -> PlannedCall:
        profile, self._retries = self._profiles[0], 0
        offers_tools = profile.calls_tools and len(self._prompt.provider_states) + 1 < MAX_MODEL_STEPS
        prompt = replace(
            self._prompt, model=profile.name, offers_tools=offers_tools, sees_images=profile.sees_images
        )
        return self._plan(prompt.within(profile.max_input_tokens))

    def _plan(self, prompt: Prompt, delay_seconds: float = 0) -> PlannedCall:
        limit = min(self._max_output_tokens, self._profiles[0].max_output_tokens or self._max_output_tokens)
        return PlannedCall(prompt, limit, delay_seconds)

    def _retry_delay(self, failure: ModelFailure) -> float | None:
        if failure.kind is not FailureKind.TRANSIENT or self._retries >= RETRIES_PER_MODEL:
            return None
        backoff = _FIRST_BACKOFF_SECONDS * 2.0**self._retries * random.uniform(1, 1.5)
        delay = max(backoff, failure.retry_after_seconds or 0)
        return delay if delay <= _MAX_WAIT_SECONDS else None
