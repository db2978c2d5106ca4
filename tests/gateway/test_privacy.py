"""What leaves a real process: its output, and its connections."""

import subprocess
import sys

import httpx
import pytest

from tests.api.replies.asking import send
from tests.support.client import Client
from tests.support.process import JazzProcess, environment
from tests.support.provider import Script

# The hook also stops each attempt, so that a failure of this test reaches nothing.
START_AND_LIST_NETWORK_USE = """
import asyncio, os, socket, sys

def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event)
        raise OSError

async def start():
    from jazz.gateway import create_gateway
    from jazz.settings import Settings

    async with create_gateway(Settings()) as gateway:
        for profile in await gateway.profiles():
            await gateway.prepare(profile.name)
            print(profile.name)

sys.addaudithook(forbid)
asyncio.run(start())
print(os.environ.get("FROM_DOT_ENV"))
"""

pytestmark = pytest.mark.slow


def test_starting_uses_no_network_and_reads_no_env_file(tmp_path):
    models = ["gpt-4o", "anthropic/claude-sonnet-4-5", "ollama_chat/llama3.2", "hosted_vllm/a", "unknown"]
    (tmp_path / ".env").write_text("FROM_DOT_ENV=read\n")
    variables = environment(tmp_path, {"model": models[0], "model_fallbacks": models[1:]})
    # Loading LiteLLM in this process has set some, and the new one must do that for itself.
    variables = {name: value for name, value in variables.items() if not name.startswith("LITELLM_")}
    command = [sys.executable, "-c", START_AND_LIST_NETWORK_USE]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert result.stdout.split() == [*models, "None"], result.stderr


def test_no_prompt_answer_or_key_is_logged_at_any_level(provider, sqlite_file_url):
    words = "SECRET words of the provider"
    provider.queue(
        Script(["SECRET answer"], reasoning=["SECRET thought"]),
        Script(["SECRET half"], fault="error", error_message=words),
        Script(status=400, error_message=words),
        Script(["SECRET answer"], reasoning=["SECRET thought"]),
        Script(status=401, error_message=words),
        Script(["SECRET half"], fault="error", error_message=words),
    )
    settings = {**provider.settings(), "model_api_key": "SECRET-key", "model_fallbacks": ["anthropic/b"]}
    variables = {
        "ANTHROPIC_API_BASE": provider.url,
        "ANTHROPIC_API_KEY": "SECRET-other-key",
        "LITELLM_LOG": "DEBUG",
        "OPENAI_LOG": "debug",
    }
    with (
        JazzProcess(database_url=sqlite_file_url, log_level="debug", env=variables, **settings) as jazz,
        httpx.Client(base_url=jazz.url, timeout=120, trust_env=False) as http,
    ):
        statuses = [send(Client(http, jazz.token()), "SECRET question")["reply"]["status"] for _ in range(4)]
        jazz.stop()
        output = jazz.output

    assert statuses == ["COMPLETED", "FAILED", "COMPLETED", "FAILED"]
    assert "Model anthropic/b failed" in output
    assert "SECRET" not in output
    assert [line for line in output.splitlines() if not line.startswith("{")] == []
