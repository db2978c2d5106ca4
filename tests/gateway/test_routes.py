"""Which address, key and limits each model gets."""

import re
import socket
from importlib.util import find_spec
from pathlib import Path

import pytest

from domain.ports.model import ModelCall, PromptTurn
from jazz.gateway.completion import complete
from jazz.gateway.streams.pace import Pace
from tests.api.replies.asking import ask
from tests.gateway.asking import conversation_ids, conversation_with, ledger, route_of
from tests.support.provider import Provider, Script


@pytest.mark.parametrize(("first", "second"), [("openai", "anthropic"), ("anthropic", "openai")])
def test_a_fallback_of_another_provider_never_gets_the_key(api_with, provider, monkeypatch, first, second):
    with Provider() as other:
        monkeypatch.setenv(f"{second.upper()}_API_BASE", other.settings(f"{second}/b")["model_api_base"])
        monkeypatch.setenv(f"{second.upper()}_API_KEY", "its-own-key")
        api = api_with(f"{first}/a", model_fallbacks=[f"{second}/b"])
        provider.default = Script(status=401)
        assert ask(api)["status"] == "COMPLETED"

    assert [row["model"] for row in ledger(api)] == [f"{first}/a", f"{second}/b"]
    assert "its-own-key" in repr(other.requests) and "scripted-key" not in repr(other.requests)
    assert "its-own-key" not in repr(provider.requests)


def test_a_fallback_of_the_same_provider_shares_the_address_and_the_key(api_with, provider):
    provider.queue(Script(status=404))
    assert ask(api_with("openai/a", model_fallbacks=["openai/b"]))["status"] == "COMPLETED"
    sent = [(request.body["model"], request.headers["authorization"]) for request in provider.requests]
    assert sent == [("a", "Bearer scripted-key"), ("b", "Bearer scripted-key")]


def test_a_compatible_server_needs_no_key(api_with):
    assert ask(api_with("openai/local", model_api_key=None))["status"] == "COMPLETED"


def test_the_providers_own_variable_serves_as_the_key(api_with, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-variable")
    ask(api_with("gpt-4o", model_api_key=None))
    assert provider.requests[0].headers["authorization"] == "Bearer from-the-variable"


def test_a_missing_key_is_named_in_the_log_and_not_tried_again(api_with, caplog):
    api = api_with("anthropic/claude-sonnet-4-5", model_api_key=None)
    assert ask(api, failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"
    assert "JAZZ_MODEL_API_KEY" in caplog.text
    assert len(ledger(api)) == 1


@pytest.mark.parametrize("model", ["openai/a", "anthropic/a", "ollama_chat/a"])
def test_a_server_that_is_down_is_tried_again_and_the_log_says_so(api_with, caplog, model):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        api = api_with(model, model_api_base=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert ask(api, failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"
    assert len(ledger(api)) == 3
    assert "JAZZ_MODEL_API_BASE" in caplog.text


def test_a_model_with_no_known_provider_is_explained_and_leaves_history_working(api_with, caplog):
    api = api_with("my-model")
    assert ask(api, failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"
    assert "Write it as provider/model" in caplog.text
    assert [conversation_with(api, "Kept?")] == conversation_ids(api)


def test_the_output_limit_is_the_models_own_where_that_is_lower(api_with, provider):
    ask(api_with("openai/gpt-4o", max_output_tokens=100_000))
    assert provider.requests[0].max_tokens == 16_384


def test_a_reasoning_model_gets_its_limit_under_the_name_that_it_accepts(api_with, provider):
    ask(api_with("openai/gpt-5"))
    assert provider.requests[0].body["max_completion_tokens"] == 4096
    assert "max_tokens" not in provider.requests[0].body


def test_a_stated_context_is_shared_by_prompt_and_answer_for_the_first_model_only(api_with, provider):
    api = api_with("openai/small", model_context_tokens=1000, model_fallbacks=["openai/large"])
    conversation = conversation_with(api, *[str(number) * 450 for number in range(6)])
    provider.queue(Script(status=404))
    ask(api, "?", conversationId=conversation)

    small, large = provider.requests
    assert (small.max_tokens, [text[0] for _, text in small.turns[1:]]) == (500, list("45?"))
    assert (large.max_tokens, [text[0] for _, text in large.turns[1:]]) == (4096, list("012345?"))


@pytest.mark.parametrize(
    ("model", "setting", "variable", "opts_out"),
    [
        ("gpt-5.4-mini", None, None, True),
        ("openai/a", "https://eu.api.openai.com/v1", "http://localhost/v1", True),
        ("openai/a", "https://api.openai.com.example/v1", None, False),
        ("openai/a", None, "http://localhost/v1", False),
        ("azure/a", None, None, False),
    ],
)
def test_only_openai_itself_is_told_not_to_store_the_exchange(
    reader, provider, monkeypatch, model, setting, variable, opts_out
):
    if variable:
        monkeypatch.setenv("OPENAI_BASE_URL", variable)
    # The route is made for that address, and the call goes to the scripted provider.
    arguments = {
        **route_of(model, model_api_base=setting).arguments,
        "api_base": provider.url,
        "api_key": "key",
    }

    async def call():
        async for _ in complete(ModelCall(model, [PromptTurn("user", "?")], 100), arguments, Pace()):
            pass

    reader.runner.run(call())
    assert provider.requests[0].body.get("store") is (False if opts_out else None)


def test_the_documented_name_for_an_azure_reasoning_deployment_works(api_with, provider):
    api = api_with("azure/gpt5_series/prod-chat", model_api_base=provider.url, max_output_tokens=25_000)
    assert ask(api)["text"] == "Hello there."
    body = provider.requests[0].body
    assert (body["model"], body["max_completion_tokens"], body["stream"]) == ("prod-chat", 25_000, True)
    assert "max_tokens" not in body


def test_an_azure_deployment_that_is_named_after_its_model_has_its_prices():
    assert route_of("azure/gpt5_series/gpt-5.4-mini").catalog_entry["input_cost_per_token"] > 0


@pytest.mark.skipif(bool(find_spec("google") and find_spec("google.auth")), reason="The extra is installed.")
def test_vertex_without_its_extra_names_the_extra(api_with, caplog):
    api = api_with("vertex_ai/gemini-3.5-flash", model_api_key=None)
    assert ask(api, failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"
    assert len(ledger(api)) == 1
    assert "'.[vertex]'" in caplog.text and caplog.text.count("vertex extra") == 2


def test_a_model_that_is_being_retired_gets_a_warning_at_start(caplog):
    route_of("openai/gpt-5.4-mini")
    assert caplog.text == ""
    route_of("openai/gpt-4-turbo")
    assert "openai/gpt-4-turbo has the retirement date 2026-10-23" in caplog.text


def test_the_models_that_the_docs_name_are_in_the_catalog_with_no_retirement_date():
    docs = (Path(__file__).parents[2] / "docs/models.md").read_text()
    names = set(re.findall(r"(?:openai/gpt|anthropic/claude|gemini/gemini|vertex_ai/gemini)-[\w.-]*\w", docs))
    assert len(names) >= 4
    for name in names:
        entry = route_of(name).catalog_entry
        assert entry and not entry.get("deprecation_date"), name
