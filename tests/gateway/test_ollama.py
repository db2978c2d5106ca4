"""Ollama's own format."""

import pytest

from domain.ports.model import TextDelta
from tests.api.replies.asking import ask
from tests.gateway.asking import ledger, route_of
from tests.support.provider import Script


def test_ollama_is_told_the_limits_and_its_answer_is_counted(api_with, provider):
    api = api_with("ollama_chat/told", model_context_tokens=6000)
    provider.queue(Script(reasoning=["Hm."], finish="length"))

    answer = ask(api)["messages"][-1]
    assert (answer["text"], answer["truncated"]) == ("Hello there.", True)
    assert provider.requests[0].body["options"] == {"num_ctx": 6000, "num_predict": 3000}
    (row,) = ledger(api)
    assert (row["inputTokens"], row["outputTokens"], row["estimated"]) == (11, 7, False)


@pytest.mark.parametrize(
    ("model", "context"), [("llama3.2", 8192), ("llama2", 4096)], ids=["unlisted", "listed"]
)
def test_ollama_is_told_the_context_that_the_prompt_was_fitted_to(model, context):
    name = f"ollama_chat/{model}"
    route = route_of(name)
    assert route.arguments["num_ctx"] == context
    assert route.profile.max_input_tokens + route.profile.max_output_tokens == context


def test_ollama_is_asked_for_nothing_but_the_answer(api_with, provider):
    # LiteLLM's look-up of a model that it does not know would block every other request.
    assert ask(api_with("ollama_chat/not-in-the-catalog:3b"))["status"] == "COMPLETED"
    assert provider.unknown_paths == []


def test_think_tags_inside_an_ollama_answer_are_kept(reader):
    chunks = ["Write ", "<think>", "this", "</think>", " first."]
    assert reader.read("ollama_chat/llama3", Script(chunks))[1:-2] == [TextDelta("".join(chunks))]


@pytest.mark.parametrize("fault", ["eof", "error"])
def test_an_ollama_stream_that_breaks_off_is_a_failure(api_with, provider, fault):
    provider.queue(Script(["Half"], fault=fault))
    assert ask(api_with("ollama_chat/breaks"), failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"
