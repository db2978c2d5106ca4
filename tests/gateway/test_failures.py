"""Each way in which a provider fails, in each wire format."""

import time
from email.utils import formatdate

import pytest

from domain.ports.model import FailureKind, ModelFailure
from tests.api.replies.asking import ask
from tests.gateway.asking import conversation_with, ledger
from tests.gateway.streams import event
from tests.support.provider import Script

TRANSIENT = {
    **{str(status): Script(status=status) for status in (408, 429, 500, 502, 529)},
    **{fault: Script([], fault=fault) for fault in ("drop", "eof", "error", "html", "json")},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRANSIENT)
def test_a_transient_failure_before_any_text_is_tried_again_by_jazz_alone(api, provider, name):
    provider.queue(TRANSIENT[name])
    assert ask(api)["text"] == "Hello there."
    # A retry of LiteLLM's own would be a request with no row.
    assert [row["status"] for row in ledger(api)] == ["FAILED", "COMPLETED"]
    assert len(provider.requests) == 2


@pytest.mark.slow
def test_a_provider_that_keeps_failing_is_called_three_times(api, provider):
    provider.default = Script(status=503)
    error = ask(api, failing=True)["error"]
    assert (error["code"], error["retryable"], len(provider.requests)) == ("MODEL_UNAVAILABLE", True, 3)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 422])
def test_a_permanent_failure_is_not_tried_again_and_hides_the_providers_words(api, provider, status):
    provider.default = Script(status=status)
    error = ask(api, failing=True)["error"]
    assert (error["code"], len(provider.requests)) == ("MODEL_UNAVAILABLE", 1)
    assert "own words" not in error["message"]


@pytest.mark.parametrize(("status", "setting"), [(401, "JAZZ_MODEL_API_KEY"), (404, "JAZZ_MODEL_API_BASE")])
def test_the_log_names_the_setting_to_check(api, provider, caplog, status, setting):
    provider.queue(Script(status=status))
    ask(api, failing=True)
    assert setting in caplog.text


@pytest.mark.parametrize("fault", ["drop", "eof", "error"])
def test_a_stream_that_breaks_off_after_text_is_a_failure(api, provider, fault):
    provider.queue(Script(["Half"], fault=fault))
    reply = ask(api, failing=True)
    assert (reply["status"], reply["error"]["code"], reply["messages"]) == ("FAILED", "MODEL_UNAVAILABLE", [])
    assert len(provider.requests) == 1


@pytest.mark.parametrize("script", [Script(fault="too_long"), Script(status=413)], ids=["400", "413"])
def test_a_prompt_that_is_too_long_is_sent_again_with_half_the_history(api, provider, script):
    conversation = conversation_with(api, *(text * 1500 for text in ("1?", "1.", "2?", "2.")))
    provider.queue(script)
    assert ask(api, "3?", conversationId=conversation)["status"] == "COMPLETED"
    assert [text[:2] for _, text in provider.requests[1].turns[1:]] == ["2?", "2.", "3?"]


def test_a_prompt_that_the_content_filter_rejects_is_a_refusal(api_with, provider):
    provider.queue(Script(status=400, error_code="content_policy_violation"))
    assert ask(api_with("openai/gpt-4o"), failing=True)["error"]["code"] == "MODEL_REFUSED"


@pytest.mark.parametrize("as_date", [False, True], ids=["seconds", "date"])
def test_a_long_retry_after_is_passed_on_to_the_person(api, provider, as_date):
    header = formatdate(time.time() + 3600, usegmt=True) if as_date else 3600
    provider.default = Script(status=429, retry_after=header)
    assert 3500 < ask(api, failing=True)["error"]["retryAfterSeconds"] <= 3600
    assert len(provider.requests) == 1


@pytest.mark.parametrize("header", ["soon", "-3", "nan"])
def test_a_retry_after_that_makes_no_sense_is_ignored(api, provider, header):
    provider.queue(Script(status=429, retry_after=header))
    assert ask(api)["status"] == "COMPLETED"


def test_a_stalled_stream_is_closed_at_the_deadline(api_with, provider, wire):
    api = api_with(f"{wire}/scripted", answer_seconds=1)
    provider.default = Script(["Half"], fault="stall")
    assert ask(api, failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"
    assert all(request.wait_closed() for request in provider.requests)


def error_body(message, **fields):
    return {"error": {"message": message, **fields}}


BILLING = {
    "no quota": ("openai/a", Script(status=429, error_code="insufficient_quota", retry_after=1)),
    "402": ("deepseek/a", Script(status=402)),
    "low credit": (
        "anthropic/a",
        Script(status=400, error_message="Your credit balance is too low to access the Anthropic API."),
    ),
    "in the stream": ("openrouter/a", Script(raw=[event(error_body("No credit.", code=402))])),
}


def failure_of(reader, model, script):
    async def read():
        async for _ in reader.stream(model, script):
            pass

    with pytest.raises(ModelFailure) as raised:
        reader.runner.run(read())
    return raised.value


@pytest.mark.parametrize("name", BILLING)
def test_a_billing_failure_is_permanent_and_named(reader, name):
    failure = failure_of(reader, *BILLING[name])
    assert (failure.kind, failure.retry_after_seconds) == (FailureKind.PERMANENT, None)
    assert "billing" in failure.reason and "billing" in failure.advice


def test_after_a_billing_failure_the_person_is_not_told_to_try_again(api, provider, caplog):
    provider.default = Script(status=402)
    error = ask(api, failing=True)["error"]
    assert "administrator" in error["message"] and "again" not in error["message"]
    assert error["retryable"] is False
    assert len(provider.requests) == 1 and "billing" in caplog.text


@pytest.mark.parametrize("model", ["openai/a", "groq/a"])
@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (429, "Request too large for a on tokens per min (TPM): Limit 9, Requested 10.", "PROMPT_TOO_LONG"),
        (413, "Request too large for model `a` on tokens per minute (TPM): Limit 9", "PROMPT_TOO_LONG"),
        (429, "Rate limit reached on tokens per min (TPM): Limit 9, Used 8. See /billing.", "TRANSIENT"),
    ],
    ids=["429", "413", "used up"],
)
def test_a_request_that_can_never_fit_the_rate_limit_is_too_long(reader, model, status, message, kind):
    script = Script(status=status, error_message=message, error_code="rate_limit_exceeded")
    assert failure_of(reader, model, script).kind.name == kind


def test_the_reason_has_the_errors_code_and_param_but_no_quotation(reader):
    body = error_body("SECRET", code="unsupported_parameter", param="max_tokens")
    reason = failure_of(reader, "azure/prod-chat", Script(status=400, body=body)).reason
    assert "code unsupported_parameter, param max_tokens" in reason and "azure/gpt5_series/" in reason

    body = error_body("SECRET", code="my SECRET plan", param="sk-SECRET", type="invalid_request_error")
    reason = failure_of(reader, "openai/a", Script(status=400, body=body)).reason
    assert "invalid_request_error" in reason and "SECRET" not in reason


def test_a_wait_in_milliseconds_is_preferred(reader):
    script = Script(status=429, retry_after=2, headers={"retry-after-ms": "1500"})
    assert failure_of(reader, "openai/a", script).retry_after_seconds == 1.5


@pytest.mark.parametrize("model", ["gemini/a", "openai/a"])
def test_geminis_retry_delay_is_used_and_its_rate_limit_is_no_billing_failure(reader, model):
    details = [{"@type": "google.rpc.QuotaFailure"}, {"@type": "google.rpc.RetryInfo", "retryDelay": "34.5s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    body = error_body(message, code=429, status="RESOURCE_EXHAUSTED", details=details)
    # Its OpenAI-compatible endpoint puts the error in a list.
    failure = failure_of(reader, model, Script(status=429, body=body if model == "gemini/a" else [body]))
    assert (failure.kind, failure.retry_after_seconds) == (FailureKind.TRANSIENT, 34.5)
