import asyncio
import socket
from contextlib import ExitStack, asynccontextmanager

import httpx
import pytest
import uvicorn

from jazz.observability import Observability
from jazz.web import UVICORN_OPTIONS
from jazz.web.app import create_web_app
from tests.support.client import TIMEOUT_SECONDS, Client
from tests.support.server import eventually
from tests.web.issuer import issuer  # noqa: F401


@pytest.fixture
def server(sqlite_server):
    """The web edge does not depend on the database."""
    return sqlite_server


@pytest.fixture(params=["http", "sse", "ws"])
def send(request):
    """`send(client, query, **variables)` gives an operation's first result, over each transport."""

    def first_result(client, query, /, **variables):
        if request.param == "http":
            return client.execute(query, **variables)
        with client.stream(request.param, query, **variables) as stream:
            return next(stream)

    return first_result


@pytest.fixture
def second_edge(server):
    """`second_edge(extensions=[...], **uvicorn_options)` serves the shared server's services on another port,
    and gives Ada's client of it."""

    @asynccontextmanager
    async def shared_services(_app):
        yield {"services": server.services}

    async def in_background(coroutine):
        return asyncio.create_task(coroutine)

    def start(extensions=(), **options):
        observability = Observability(server.settings)
        app = create_web_app(
            server.settings,
            lifespan=shared_services,
            demo=False,
            observability=observability,
            extensions=extensions,
        )
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app, log_config=None, timeout_graceful_shutdown=2, **UVICORN_OPTIONS | options
        )
        edge = uvicorn.Server(config)
        serving = server.run(in_background(edge.serve([listener])))
        stack.callback(lambda: server.run(asyncio.wait([serving])))
        stack.callback(setattr, edge, "should_exit", True)
        eventually(lambda: edge.started)
        http = httpx.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False, verify=False)
        return Client(stack.enter_context(http), server.token())

    with ExitStack() as stack:
        yield start
