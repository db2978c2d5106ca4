"""Runs a floor as a process of its own, and speaks to it."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp

from benchmark.inputs.corpus import History
from benchmark.servers.clients import Listed, Streamed, fetch, session
from benchmark.servers.jazz_server import JazzClient, model_settings
from benchmark.servers.processes import Server, serving


class Floor:
    def __init__(self, server: Server, http: aiohttp.ClientSession) -> None:
        self.server = server
        self._http = http

    async def recent(self) -> list[Listed]:
        return await JazzClient(self._http).recent()

    async def connect(self, replies: int) -> None:
        """Nobody watches a floor's reply."""

    async def reply(self, question: str) -> Streamed:
        """Timed inside the loop, so the request that starts it is not counted."""
        return Streamed(**await fetch(self._http, "POST", "/reply", json=question))


@asynccontextmanager
async def running_floor(history: History, folder: Path, provider_url: str) -> AsyncIterator[Floor]:
    command = [sys.executable, "-m", "benchmark.servers.floors", str(history.size)]
    async with (
        serving(command, "/ready", folder, model_settings(provider_url)) as server,
        session(server.url) as http,
    ):
        yield Floor(server, http)
