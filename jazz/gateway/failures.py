"""Classifying a provider's errors. Their messages can quote a prompt or a key, so none is passed on."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from domain.ports.model import FailureKind, ModelFailure
from jazz.gateway.library import load_litellm

_REQUEST_ID_HEADERS = ("x-request-id", "request-id", "x-amzn-requestid")
_TRANSIENT_STATUSES = (408, 409, 429)
# OpenRouter answers 404 to an image that a model cannot take, and llama.cpp and Ollama 500.
_IMAGE_REFUSAL_STATUSES = (400, 404, 415, 422, 500)
_MAX_MESSAGE_LENGTH = 2000

_REFUSAL_CODES = {"content_policy_violation", "content_filter", "data_inspection_failed"}
_TOO_LONG_CODES = {"context_length_exceeded", "exceed_context_size_error"}
_BILLING_CODES = {"insufficient_quota", "billing_error", "billing_hard_limit_reached", "billing_not_active"}
# Some providers give these errors no code, so their messages are matched. Matching just "quota" or "billing"
# would also catch ordinary rate limits.
_BILLING_MESSAGE = re.compile(
    r"credit balance is too low|insufficient (balance|credits|funds)|credits are depleted"
    r"|spending (limit|cap)|specified (workspace )?API usage limits|requires billing",
    re.IGNORECASE,
)
_TOO_LONG_MESSAGE = re.compile(r"maximum context length|prompt is too long", re.IGNORECASE)
_IMAGE_MESSAGE = re.compile(r"image|multi-?modal|\bvision|content.{0,20} must be a string", re.IGNORECASE)
# The LiteLLM proxy names a guardrail in a field of its error, or else in one of these messages.
_GUARDRAIL_MESSAGE = re.compile(r"Guardrail raised an exception|Blocked entity detected: .* by Guardrail")
_OVER_RATE_LIMIT_MESSAGE = re.compile(r"request too large", re.IGNORECASE)

_BILLING_ADVICE = "The AI service has a billing problem. Ask your administrator to check its account."
_IMAGE_ADVICE = "The model cannot see images, or not this one. Remove the image, or choose another model."
_CHECK_THE_KEY = "check JAZZ_MODEL_API_KEY, or the provider's own variable"
_HINTS = {401: _CHECK_THE_KEY, 403: _CHECK_THE_KEY, 404: "check JAZZ_MODEL and JAZZ_MODEL_API_BASE"}
_MAX_TOKENS_HINT = "for a reasoning model on Azure, write JAZZ_MODEL as azure/gpt5_series/DEPLOYMENT"


class ReportedError(ModelFailure):
    """An error that the provider sent inside a stream."""


@dataclass(frozen=True, slots=True)
class _Error:
    """What is known of one error. `body` is the provider's error object."""

    name: str
    status: int
    body: Mapping[str, Any] = field(repr=False)
    # How LiteLLM classified it.
    refused: bool = False
    too_long: bool = False
    # Whether the request held any images.
    sent_images: bool = False

    @property
    def codes(self) -> list[str]:
        """The most specific first."""
        return [code for name in ("code", "type", "status") if (code := loggable(self.body.get(name)))]

    @property
    def summary(self) -> str:
        facts = {"code": next(iter(self.codes), None), "param": loggable(self.body.get("param"))}
        details = "".join(f", {name} {value}" for name, value in facts.items() if value)
        return f"{self.name} ({self.status}{details})"

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(str(self.body.get("message"))[:_MAX_MESSAGE_LENGTH]))


def loggable(value: object) -> str | None:
    """The value if it is an identifier, such as an error's code. Other text might quote a prompt."""
    return value if isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w.\[\]]{0,63}", value, re.A) else None


def request_id_in(headers: Mapping[str, Any]) -> str | None:
    return next((str(found) for name in _REQUEST_ID_HEADERS if (found := headers.get(name))), None)


def raise_reported_error(chunk: Mapping[str, Any]) -> None:
    if chunk.get("error") or chunk.get("object") == "error":
        body = _error_object(chunk)
        code = body.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else 500
        error = _Error("an error in the stream", status, body)
        raise _classify(error, ReportedError, _retry_after({}, body))


def failure_from(error: Exception, *, sent_images: bool = False) -> ModelFailure:
    litellm = load_litellm()
    if isinstance(error, litellm.exceptions.MidStreamFallbackError):
        error = error.original_exception or error
    # LiteLLM's own exception loses some codes and statuses, and calls a refused connection a 500.
    causes = list(_causes(error))
    if ours := next((cause for cause in causes if isinstance(cause, ModelFailure)), None):
        return ours
    response = next((cause.response for cause in causes if isinstance(cause, httpx.HTTPStatusError)), None)
    statuses = (each for cause in causes if isinstance(each := getattr(cause, "status_code", None), int))
    status = response.status_code if response else next(statuses, 500)
    if missing := next((cause for cause in causes if isinstance(cause, ImportError)), None):
        reason = f"{type(missing).__name__}: its provider needs a package; for Vertex AI, Jazz's vertex extra"
        return ModelFailure(FailureKind.PERMANENT, reason)
    if status >= 500 and any(isinstance(cause, httpx.ConnectError | OSError) for cause in causes):
        reason = "the connection failed: check the network and JAZZ_MODEL_API_BASE"
        return ModelFailure(FailureKind.TRANSIENT, reason)

    body = _response_error(response) if response else {}
    headers = (
        response.headers if response else httpx.Headers(getattr(error, "litellm_response_headers", None))
    )
    refused = isinstance(error, litellm.ContentPolicyViolationError)
    too_long = isinstance(error, litellm.ContextWindowExceededError)
    known = _Error(type(error).__name__, status, body, refused, too_long, sent_images)
    failure = _classify(known, ModelFailure, _retry_after(headers, body))
    failure.request_id = request_id_in(headers)
    return failure


def _classify(error: _Error, failure: type[ModelFailure], wait: float | None) -> ModelFailure:
    status, codes, summary = error.status, set(error.codes), error.summary
    fields = error.body.get("provider_specific_fields")
    # First, since its message quotes what it blocked, which could look like any other error.
    if (isinstance(fields, dict) and "guardrail_name" in fields) or error.says(_GUARDRAIL_MESSAGE):
        return failure(FailureKind.REFUSED, f"{summary}: a guardrail stopped it")
    if status == 402 or codes & _BILLING_CODES or error.says(_BILLING_MESSAGE):
        reason = f"{summary}: check the provider's billing and credit"
        return failure(FailureKind.PERMANENT, reason, advice=_BILLING_ADVICE, retryable=False)
    if error.refused or codes & _REFUSAL_CODES:
        return failure(FailureKind.REFUSED, summary)
    if status in (413, 429) and error.says(_OVER_RATE_LIMIT_MESSAGE):
        hint = "the request alone is over a limit, such as tokens a minute; JAZZ_MAX_OUTPUT_TOKENS may count"
        return failure(FailureKind.PROMPT_TOO_LONG, f"{summary}: {hint}", retry_after_seconds=wait)
    if error.too_long or status == 413 or codes & _TOO_LONG_CODES or error.says(_TOO_LONG_MESSAGE):
        return failure(FailureKind.PROMPT_TOO_LONG, f"{summary}: check JAZZ_MODEL_CONTEXT_TOKENS")
    if error.sent_images and status in _IMAGE_REFUSAL_STATUSES and error.says(_IMAGE_MESSAGE):
        reason = f"{summary}: it refused an image; if it takes none, set supports_vision: false"
        return failure(
            FailureKind.PERMANENT, reason, advice=_IMAGE_ADVICE, retryable=False, refused_images=True
        )
    if 400 <= status < 500 and status not in _TRANSIENT_STATUSES:
        wrong_name = "unsupported_parameter" in codes and error.body.get("param") == "max_tokens"
        check = _MAX_TOKENS_HINT if wrong_name else _HINTS.get(status)
        return failure(FailureKind.PERMANENT, f"{summary}: {check}" if check else summary)
    return failure(FailureKind.TRANSIENT, summary, retry_after_seconds=wait)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


def _response_error(response: httpx.Response) -> Mapping[str, Any]:
    try:
        return _error_object(response.json())
    except (ValueError, RecursionError, httpx.StreamError):
        return {}


def _error_object(body: object) -> Mapping[str, Any]:
    match body:
        case {"error": dict(error)} | [{"error": dict(error)}]:  # Gemini may send a list.
            return error
        case {"error": str(message)}:
            return {**body, "message": message}  # type: ignore[dict-item]
        case dict():
            return body
    return {}


def _retry_after(headers: Mapping[str, str], body: Mapping[str, Any]) -> float | None:
    return next((seconds for seconds in _stated_waits(headers, body) if 0 < seconds < math.inf), None)


def _stated_waits(headers: Mapping[str, str], body: Mapping[str, Any]) -> list[float]:
    """In seconds, the most exact first."""
    waits = []
    with suppress(ValueError):
        waits.append(float(headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        waits.append(float(headers.get("retry-after", "")))
    with suppress(ValueError, OverflowError):
        waits.append(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    details = body.get("details")
    for detail in details if isinstance(details, list) else ():
        with suppress(ValueError, LookupError, TypeError):  # Google's RetryInfo, such as "34.5s".
            waits.append(float(str(detail["retryDelay"]).removesuffix("s")))
    return waits
