"""How each way in which a reply can be refused, or fail, is put to the person."""

from dataclasses import replace
from math import ceil

from domain.ports.model import FailureKind, ModelFailure
from domain.records.errors import ErrorCode, FieldPath, JazzError
from domain.records.history import Scope, ScopeKind
from domain.records.replies.reply import Reply
from domain.records.replies.states import ReplyState


def scoped(scope: Scope, field: FieldPath | None = None) -> JazzError:
    place = "query" if scope.kind is ScopeKind.QUERY else "directory"
    message = f"Open the {place} to continue this conversation"
    return JazzError(ErrorCode.SCOPED_CONVERSATION, message, field=field, return_url=scope.return_url)


def deleted() -> JazzError:
    return JazzError(ErrorCode.NOT_FOUND, "The conversation was deleted before the answer was finished.")


def as_deleted(reply: Reply) -> Reply:
    """What the watchers of a reply that no longer has a record are told."""
    return replace(reply, state=ReplyState.FAILED, error=deleted())


def overtaken() -> JazzError:
    return JazzError(ErrorCode.CONFLICT, "A new message arrived meanwhile, so the earlier answer was kept.")


def no_model_in_plan() -> JazzError:
    return JazzError(ErrorCode.FORBIDDEN, "Your workspace's plan includes no model to answer with.")


def ai_disabled() -> JazzError:
    return JazzError(
        ErrorCode.AI_DISABLED, "AI is switched off for this workspace. An administrator can turn it on."
    )


def interrupted() -> JazzError:
    return JazzError(ErrorCode.INTERRUPTED, "The answer was interrupted. Try again.", retryable=True)


def internal() -> JazzError:
    return JazzError(ErrorCode.INTERNAL, "Something went wrong while answering. Try again.", retryable=True)


def rate_limited(message: str, wait_seconds: float) -> JazzError:
    return JazzError(
        ErrorCode.RATE_LIMITED, message, retryable=True, retry_after_seconds=max(1, ceil(wait_seconds))
    )


def out_of_room() -> ModelFailure:
    return ModelFailure(
        FailureKind.PERMANENT,
        "its reasoning used up the output limit before any text: raise JAZZ_MAX_OUTPUT_TOKENS",
        advice="The model ran out of room while it was reasoning. Try again with a narrower question.",
    )


def from_model(failure: ModelFailure) -> JazzError:
    if failure.kind is FailureKind.REFUSED:
        return JazzError(
            ErrorCode.MODEL_REFUSED, "The model declined to answer that. Try rephrasing the question."
        )
    message = "The model did not give an answer. Please try again."
    if failure.kind is FailureKind.PROMPT_TOO_LONG:
        message = "The question is too long for the model. Shorten it and try again."
    wait = failure.retry_after_seconds
    return JazzError(
        ErrorCode.MODEL_UNAVAILABLE,
        failure.advice or message,
        retryable=failure.retryable,
        retry_after_seconds=ceil(min(wait, 86_400)) if wait else None,
    )
