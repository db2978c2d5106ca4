"""What LiteLLM costs with nothing of Jazz's around it: no sign-in, storage or watcher."""

import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmark.servers.clients import Streamed, fetch, session
from benchmark.servers.jazz_server import model_settings
from benchmark.servers.processes import serving
from jazz.runtime.process import set_litellm_environment
from jazz.settings import Settings

INSTRUCTION = "Answer concisely."


def create_app() -> Starlette:
    set_litellm_environment()
    import litellm

    settings = Settings()

    async def reply(request: Request) -> JSONResponse:
        """LiteLLM as its documentation calls it."""
        question = await request.json()
        asked, first_token, pieces = time.perf_counter(), 0.0, []
        stream = await litellm.acompletion(
            model=settings.model,
            api_base=settings.model_api_base,
            api_key=settings.model_api_key,
            messages=[{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": question}],
            max_tokens=settings.max_output_tokens,
            stream=True,
            stream_options={"include_usage": True},
        )
        async for chunk in stream:
            if chunk.choices and chunk.choices[0].delta.content:
                first_token = first_token or time.perf_counter()
                pieces.append(chunk.choices[0].delta.content)
        times = {"first_token_seconds": first_token - asked, "seconds": time.perf_counter() - asked}
        return JSONResponse({"text": "".join(pieces), **times})

    return Starlette(routes=[Route("/ready", JSONResponse(True)), Route("/reply", reply, methods=["POST"])])


@dataclass(frozen=True, slots=True)
class BareLoop:
    http: aiohttp.ClientSession

    async def reply(self, question: str) -> Streamed:
        """Timed inside the loop, so the request that starts it is not counted."""
        return Streamed(**await fetch(self.http, "POST", "/reply", json=question))


@asynccontextmanager
async def running_bare_loop(folder: Path, provider_url: str) -> AsyncIterator[BareLoop]:
    command = [sys.executable, "-m", "uvicorn", "--factory", f"{__name__}:create_app", "--no-access-log"]
    settings = model_settings(provider_url)
    async with serving(command, "/ready", folder, settings) as server, session(server.url) as http:
        yield BareLoop(http)
