"""The recipe in docs/security.md, with the real LiteLLM proxy in front of the scripted provider."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.api.governance.actions import ledger
from tests.api.replies.asking import ask, error_code, send
from tests.api.teammate.calling import COMPLETE, call_id, calling, client_tool, idle
from tests.support.postgres import free_port
from tests.support.provider import Call
from tests.support.server import eventually

PROXY = os.getenv("LITELLM_PROXY_PROGRAM")
PAGE = Path(__file__).parents[2] / "docs" / "security.md"
KEY = "sk-a-key-that-only-this-test-uses"

pytestmark = [
    pytest.mark.skipif(
        not PROXY, reason="Set LITELLM_PROXY_PROGRAM to the litellm of a litellm[proxy] install."
    ),
    pytest.mark.timeout(400),
]


@pytest.fixture
def proxy(provider, tmp_path):
    (tmp_path / "guardrails.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1])
    variables = {
        "PROVIDER_API_BASE": f"{provider.url}/v1",
        "PROVIDER_API_KEY": "scripted-key",
        "PROXY_KEY": KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_OFFLINE_MODE": "true",
    }
    port = free_port()
    command = [PROXY, "--config", "guardrails.yaml", "--host", "127.0.0.1", "--port", str(port)]

    def is_up():
        assert process.poll() is None, "The proxy has stopped."
        with suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{port}/health/liveliness"
            return httpx.get(url, trust_env=False, verify=False).is_success

    with subprocess.Popen(command, cwd=tmp_path, env=variables) as process:
        try:
            eventually(is_up, seconds=240)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def test_personal_data_is_masked_and_a_refusal_has_no_way_round(
    proxy, provider, start_server, sqlite_file_url
):
    access = {"model": "openai/guarded", "model_api_base": proxy, "model_api_key": KEY}
    api = start_server(sqlite_file_url, model_fallbacks=["openai/spare"], **access).client()

    refused = send(api, "Her number is 123-45-6789.")
    assert (error_code(refused), len(ledger(api)), len(provider.requests)) == ("MODEL_REFUSED", 1, 0)

    provider.queue(calling(Call("open_page")))
    selection = "{ id question parts { __typename ... on ToolCall { id } } }"
    reply = ask(api, "Write to grace@example.com.", tools=[client_tool()], selection=selection)
    api.mutate(COMPLETE, id=call_id(reply), result="Her colleague is ada@example.com.")
    assert idle(api, reply)["text"] == "Hello there."
    assert reply["question"] == "Write to grace@example.com."
    assert provider.requests[0].question == "Write to [EMAIL_REDACTED]."
    assert "@example.com" not in str(provider.requests[1].body)
