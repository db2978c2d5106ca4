"""A real model server: Ollama, with a small model, in its own format and in OpenAI's."""

import os
import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.api.governance.actions import ledger
from tests.api.replies.asking import CANCEL, WATCH, ask, error_code, joined, send, start
from tests.integration.small_model import small_model_folder
from tests.support.postgres import free_port
from tests.support.server import eventually

OLLAMA = shutil.which("ollama")
CHATML = """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""

pytestmark = pytest.mark.skipif(OLLAMA is None, reason="Put ollama on the PATH; conda-forge has it.")


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    shutil.copytree(small_model_folder(), folder / "weights")
    # In OpenAI's format Ollama resets the temperature to 1, so top_k is what keeps the answers the same.
    (folder / "Modelfile").write_text(
        f'FROM ./weights\nTEMPLATE """{CHATML}"""\nPARAMETER top_k 1\nPARAMETER num_thread 1\n'
    )
    variables = os.environ | {"OLLAMA_HOST": address, "HOME": str(folder), "OLLAMA_NO_CLOUD": "1"}

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}", trust_env=False).is_success

    with subprocess.Popen([OLLAMA, "serve"], env=variables) as process:
        try:
            eventually(is_up)
            subprocess.run([OLLAMA, "create", "small"], cwd=folder, env=variables, check=True)
            yield f"http://{address}"
        finally:
            process.terminate()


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
