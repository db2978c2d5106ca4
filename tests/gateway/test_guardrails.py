"""The LiteLLM proxy's errors. tests/integration has the proxy itself."""

from tests.api.replies.asking import error_code, send
from tests.gateway.streams import event
from tests.support.provider import Script


def proxy_error(message, **more):
    return {
        "error": {"message": message, "type": "invalid_request_error", "param": None, "code": "400", **more}
    }


def blocked(message):
    fields = {"error": message, "guardrail_name": "personal-data", "guardrail_mode": "pre_call"}
    return proxy_error(message, provider_specific_fields=fields)


def test_a_guardrails_refusal_is_neither_tried_again_nor_passed_to_a_fallback(
    start_server, sqlite_file_url, provider
):
    api = start_server(sqlite_file_url, model_fallbacks=["openai/spare"]).client()
    refusals = [
        Script(status=400, body=blocked("Content blocked: us_ssn pattern detected")),
        Script(status=400, body=blocked("Content blocked: keyword 'spending limit' detected")),
        Script(status=400, body=proxy_error("Blocked entity detected: US_SSN by Guardrail: presidio.")),
        Script(raw=[event(blocked("Content blocked: us_ssn pattern detected"))]),
    ]
    for number, refusal in enumerate(refusals, 1):
        provider.queue(refusal)
        assert (error_code(send(api)), len(provider.requests)) == ("MODEL_REFUSED", number)

    provider.queue(Script(status=400, body=proxy_error("The guardrail identifier is invalid.")))
    assert send(api)["reply"]["status"] == "COMPLETED"
