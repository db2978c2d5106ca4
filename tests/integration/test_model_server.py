"""A real model server: Ollama, with a small model, in its own format and in OpenAI's."""

import shutil

import pytest

from tests.api.governance.actions import ledger
from tests.api.replies.asking import CANCEL, WATCH, ask, error_code, joined, send, start
from tests.integration.ollama import serving_ollama
from tests.integration.small_model import small_model_folder

CHATML = """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ollama")
    shutil.copytree(small_model_folder(), folder / "weights")
    with serving_ollama(folder, "small", "./weights", CHATML) as address:
        yield address


@pytest.fixture(params=["openai", "ollama_chat"])
def api_with(request, ollama, start_server, sqlite_file_url):
    base = f"{ollama}/v1" if request.param == "openai" else ollama

    def start_with(name="small", **settings):
        access = {"model": f"{request.param}/{name}", "model_api_base": base, "model_api_key": None}
        return start_server(sqlite_file_url, model_context_tokens=2048, **access, **settings).client()

    return start_with


def test_an_answer_streams_is_counted_and_is_the_next_questions_history(api_with):
    api = api_with(max_output_tokens=40)
    reply = start(api, "What is the capital of France?")
    with api.sse(WATCH, id=reply["id"]) as stream:
        events = stream.events()
    ask(api, "And of Italy?", conversationId=reply["conversationId"])

    assert "Paris" in joined(events) == events[-1]["reply"]["text"]
    first, second = ledger(api)
    assert not first["estimated"]
    assert 0 < first["inputTokens"] + first["outputTokens"] <= second["inputTokens"]


def test_the_output_limit_truncates_and_a_cancel_keeps_the_text(api_with):
    api = api_with(max_output_tokens=200)
    story = "Write a very long story about a lighthouse."
    reply = start(api, story)
    with api.sse(WATCH, id=reply["id"]) as stream:
        seen = stream.event()["delta"]
    cancelled = api.mutate(CANCEL, id=reply["id"])["reply"]

    assert (cancelled["status"], cancelled["text"].startswith(seen)) == ("CANCELLED", True)
    assert ask(api, story)["messages"][1]["truncated"]


def test_a_model_that_the_server_lacks_is_unavailable(api_with):
    assert error_code(send(api_with("absent"))) == "MODEL_UNAVAILABLE"
