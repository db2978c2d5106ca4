"""Each way in which a provider fails, in each wire format."""

import time
from email.utils import formatdate

import pytest

from tests.gateway.asking import ask, conversation_with, ledger
from tests.support.provider import Script

TRANSIENT = {
    **{str(status): Script(status=status) for status in (408, 429, 500, 502, 529)},
    **{fault: Script([], fault=fault) for fault in ("drop", "eof", "error", "html", "json")},
}


@pytest.mark.parametrize("name", TRANSIENT)
def test_a_transient_failure_before_any_text_is_tried_again_by_jazz_alone(api, provider, name):
    provider.queue(TRANSIENT[name])
    assert ask(api)["text"] == "Hello there."
    # A retry of LiteLLM's own would be a request with no row.
    assert [row["status"] for row in ledger(api)] == ["FAILED", "COMPLETED"]
    assert len(provider.requests) == 2


def test_a_provider_that_keeps_failing_is_called_three_times(api, provider):
    provider.default = Script(status=503)
    error = ask(api)["error"]
    assert (error["code"], error["retryable"], len(provider.requests)) == ("MODEL_UNAVAILABLE", True, 3)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 422])
def test_a_permanent_failure_is_not_tried_again_and_hides_the_providers_words(api, provider, status):
    provider.default = Script(status=status)
    error = ask(api)["error"]
    assert (error["code"], len(provider.requests)) == ("MODEL_UNAVAILABLE", 1)
    assert "own words" not in error["message"]


@pytest.mark.parametrize(("status", "setting"), [(401, "JAZZ_MODEL_API_KEY"), (404, "JAZZ_MODEL_API_BASE")])
def test_the_log_names_the_setting_to_check(api, provider, caplog, status, setting):
    provider.queue(Script(status=status))
    ask(api)
    assert setting in caplog.text


@pytest.mark.parametrize("fault", ["drop", "eof", "error"])
def test_a_stream_that_breaks_off_after_text_is_a_failure(api, provider, fault):
    provider.queue(Script(["Half"], fault=fault))
    reply = ask(api)
    assert (reply["status"], reply["error"]["code"], reply["messages"]) == ("FAILED", "MODEL_UNAVAILABLE", [])
    assert len(provider.requests) == 1


@pytest.mark.parametrize("script", [Script(fault="too_long"), Script(status=413)], ids=["400", "413"])
def test_a_prompt_that_is_too_long_is_sent_again_with_half_the_history(api, provider, script):
    conversation = conversation_with(api, "1?", "1.", "2?", "2.")
    provider.queue(script)
    assert ask(api, "3?", conversationId=conversation)["status"] == "COMPLETED"
    assert [text for _, text in provider.requests[1].turns[1:]] == ["2?", "2.", "3?"]


def test_a_prompt_that_the_content_filter_rejects_is_a_refusal(api_with, provider):
    provider.queue(Script(status=400, error_code="content_policy_violation"))
    assert ask(api_with("openai/gpt-4o"))["error"]["code"] == "MODEL_REFUSED"


@pytest.mark.parametrize("as_date", [False, True], ids=["seconds", "date"])
def test_a_long_retry_after_is_passed_on_to_the_person(api, provider, as_date):
    header = formatdate(time.time() + 3600, usegmt=True) if as_date else 3600
    provider.default = Script(status=429, retry_after=header)
    assert 3500 < ask(api)["error"]["retryAfterSeconds"] <= 3600
    assert len(provider.requests) == 1


@pytest.mark.parametrize("header", ["soon", "-3", "nan"])
def test_a_retry_after_that_makes_no_sense_is_ignored(api, provider, header):
    provider.queue(Script(status=429, retry_after=header))
    assert ask(api)["status"] == "COMPLETED"


def test_a_stalled_stream_is_closed_at_the_deadline(api_with, provider, wire):
    api = api_with(f"{wire}/scripted", answer_seconds=1)
    provider.default = Script(["Half"], fault="stall")
    assert ask(api)["error"]["code"] == "MODEL_UNAVAILABLE"
    assert all(request.wait_closed() for request in provider.requests)
