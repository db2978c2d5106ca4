"""Sorting LiteLLM's exceptions. Their words can quote a prompt or a key, so none are passed on."""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from domain.model import FailureKind, ModelFailure
from jazz.gateway.library import load_litellm

_TRANSIENT_STATUSES = (408, 409, 429)
_CHECK_THE_KEY = "check JAZZ_MODEL_API_KEY, or the provider's own variable"
_HINTS = {401: _CHECK_THE_KEY, 403: _CHECK_THE_KEY, 404: "check JAZZ_MODEL and JAZZ_MODEL_API_BASE"}


def failure_from(error: Exception) -> ModelFailure:
    litellm = load_litellm()
    error = _unwrapped(error)
    status = getattr(error, "status_code", None)
    status = status if isinstance(status, int) else 500
    if isinstance(error, litellm.ContentPolicyViolationError):
        kind = FailureKind.REFUSED
    elif isinstance(error, litellm.ContextWindowExceededError) or status == 413:
        kind = FailureKind.PROMPT_TOO_LONG
    elif 400 <= status < 500 and status not in _TRANSIENT_STATUSES:
        kind = FailureKind.PERMANENT
    else:
        kind = FailureKind.TRANSIENT
    reason = f"{type(error).__name__} ({status})" + (f": {_HINTS[status]}" if status in _HINTS else "")
    return ModelFailure(kind, reason, retry_after_seconds=_retry_after(response_headers(error)))


def response_headers(error: Exception) -> httpx.Headers:
    return httpx.Headers(getattr(_unwrapped(error), "litellm_response_headers", None))


def _unwrapped(error: Exception) -> Exception:
    if isinstance(error, load_litellm().exceptions.MidStreamFallbackError):
        return getattr(error, "original_exception", None) or error
    return error


def _retry_after(headers: httpx.Headers) -> float | None:
    """The header holds seconds or a date."""
    value, seconds = headers.get("retry-after", ""), math.nan
    with suppress(ValueError):
        seconds = float(value)
    with suppress(ValueError, OverflowError):
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
    return seconds if 0 < seconds < math.inf else None
