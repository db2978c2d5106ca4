"""How an answer ended, from the finish reasons in its stream."""

import re

from domain.ports.model import FailureKind, Finished, FinishReason, ModelFailure
from jazz.gateway.failures import loggable
from jazz.gateway.streams.internals import openai_finish_reason

# Reasons that LiteLLM calls "stop", though the answer broke off. Other unknown ones are ordinary endings.
_FAILED = re.compile(
    r"error|malformed|abort|cancel|fail|time_?out|insufficient|unexpected|too_many|missing", re.IGNORECASE
)


class Ending:
    """A stream can give several reasons, such as a filter's verdict after "stop". The worst one counts."""

    def __init__(self) -> None:
        self.reached = False
        self._refused = self._at_limit = False
        self._failure: str | None = None

    def reach(self, reason: str) -> None:
        self.reached = True
        self.note(reason)

    def note(self, reason: str) -> None:
        """Records a reason without marking the answer as ended, since more text may still be unread."""
        standard = openai_finish_reason(reason)
        if standard == "content_filter" or reason.startswith("content_filter"):
            self._refused = True
        elif standard == "length":
            self._at_limit = True
        elif _FAILED.search(reason):
            self._failure = loggable(reason) or "a failure"

    def finished(self) -> Finished:
        if self._refused:
            raise ModelFailure(FailureKind.REFUSED, "the model or the provider's content filter refused")
        if self._failure:
            raise ModelFailure(FailureKind.TRANSIENT, f"the provider ended the answer with {self._failure}")
        if not self.reached:
            raise ModelFailure(FailureKind.TRANSIENT, "the response was not a finished completion")
        return Finished(FinishReason.OUTPUT_LIMIT if self._at_limit else FinishReason.COMPLETE)
