import asyncio
import os

import pytest

from domain.ports.model import ModelCall
from jazz.gateway import create_gateway
from jazz.gateway.library import load_litellm
from jazz.gateway.streams.internals import close_connections
from jazz.settings import Settings
from tests.gateway.streams import Reader
from tests.support.migrated import migrated_sqlite_url
from tests.support.server import Server, close_litellms_shared_client, new_workspace

MODELS = {"openai": "openai/gpt-4o", "anthropic": "anthropic/claude-sonnet-4-5"}


@pytest.fixture(autouse=True)
def no_provider_variables(monkeypatch, shared_provider):
    """A developer's own keys and addresses must not decide where a call goes."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "OLLAMA_", "GEMINI_", "AZURE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OLLAMA_API_BASE", shared_provider.url)  # Some of LiteLLM's look-ups go by this alone.


@pytest.fixture(scope="module", autouse=True)
def litellm_is_loaded():
    load_litellm()


@pytest.fixture(scope="module", params=MODELS)
def wire(request):
    return request.param


@pytest.fixture(scope="module")
def wire_server(wire, shared_provider, tmp_path_factory):
    database_url = migrated_sqlite_url(tmp_path_factory.mktemp(wire) / "jazz.db")
    with Server(database_url, shared_provider, **shared_provider.settings(MODELS[wire])) as server:
        yield server


@pytest.fixture
def api(wire_server, provider):
    """Ada, in a new workspace, once for each wire format."""
    return wire_server.client(workspace=new_workspace())


@pytest.fixture
def api_with(start_server, sqlite_file_url, provider):
    """`api_with(model, **settings)` is Ada on a server of her own."""
    return lambda model, **settings: start_server(
        sqlite_file_url, **{**provider.settings(model), **settings}
    ).client()


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner:
        yield runner
        runner.run(close_connections())
        runner.run(close_litellms_shared_client())


@pytest.fixture
def call_model(provider, runner):
    """`call_model(model, turns, tools, **settings)` gives the events of one call."""

    async def call(model, turns, tools, settings):
        async with create_gateway(Settings(**provider.settings(model) | settings)) as gateway:
            name = (await gateway.choices())[0].name
            return [event async for event in gateway.stream(ModelCall(name, turns, 2000, tools))]

    return lambda model, turns, tools=(), **settings: runner.run(call(model, turns, tools, settings))


@pytest.fixture
def reader(provider, runner):
    return Reader(provider, runner)
