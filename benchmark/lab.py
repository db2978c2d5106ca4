"""Starts each server when a row first needs it, on a copy of its cached data."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Collection, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypeVar

from benchmark.inputs.cache import copy_contents
from benchmark.inputs.data import Data
from benchmark.inputs.jazz_data import served_database
from benchmark.reporting.results import DATABASES, Contender, Earlier, System
from benchmark.servers.bare_loop import BareLoop, running_bare_loop
from benchmark.servers.clients import ChatClient, ChatServer, fetch, session
from benchmark.servers.jazz_server import Jazz, running_jazz
from benchmark.servers.open_webui import OpenWebUI, running_open_webui
from benchmark.servers.processes import Server, running_provider
from benchmark.servers.provider import STOP_CLOCKS_PATH
from benchmark.sizes import DataSet

Started = TypeVar("Started")


class Lab:
    def __init__(
        self,
        data: Data,
        systems: Collection[System],
        scratch: Path,
        exits: AsyncExitStack,
        commit: str | None,
        public_sets: Path | None,
    ) -> None:
        self.public_sets = public_sets
        self.data = data
        self.size = data.size
        self.histories = data.histories
        self._systems = systems
        self._commit = commit
        self._scratch = scratch
        self._exits = exits
        self._started: dict[Hashable, asyncio.Task[Any]] = {}

    def chosen(self, *systems: System) -> list[System]:
        return [system for system in systems if system in self._systems]

    @property
    def databases(self) -> list[System]:
        return self.chosen(*DATABASES)

    @property
    def earlier(self) -> list[Earlier]:
        return [Earlier(self._commit, database) for database in self.databases] if self._commit else []

    @property
    def contenders(self) -> list[Contender]:
        return [*self.chosen(*DATABASES, System.OPEN_WEBUI), *self.earlier]

    async def _once(
        self, key: Hashable, start: Callable[[], AbstractAsyncContextManager[Started]]
    ) -> Started:
        """A server that failed to start fails every row that needs it, without another try."""
        if key not in self._started:
            self._started[key] = asyncio.create_task(self._exits.enter_async_context(start()))
        started: Started = await self._started[key]
        return started

    def _copy(self, source: Path) -> Path:
        folder = Path(mkdtemp(dir=self._scratch))
        folder.chmod(0o711)  # Started by root, PostgreSQL runs as another user.
        copy_contents(source, folder)
        os.sync()  # Or the copy would still be going to disk during the commits that are timed.
        return folder

    async def _provider_url(self) -> str:
        return (await self._once("provider", lambda: running_provider(self._scratch))).url

    async def stop_clocks(self) -> None:
        """Has the provider end every answer that keeps time."""
        async with session(await self._provider_url()) as http:
            await fetch(http, "POST", STOP_CLOCKS_PATH)

    async def jazz(self, contender: Contender, data_set: DataSet | None = None) -> Jazz:
        data_set = data_set or self.histories.usual
        return await self._once((contender, data_set), lambda: self.own_jazz(contender, data_set))

    @asynccontextmanager
    async def own_jazz(
        self, contender: Contender, data_set: DataSet | None = None, **settings: str
    ) -> AsyncIterator[Jazz]:
        """A server for one row alone. Unless it is given a data set, it has a small history."""
        commit, database = contender if isinstance(contender, Earlier) else (None, contender)
        loaded = await asyncio.to_thread(self.data.jazz, data_set or self.histories.alone, database, commit)
        folder, provider_url = await asyncio.to_thread(self._copy, loaded), await self._provider_url()
        with served_database(database, folder) as url:
            source = self.data.source(commit)
            async with running_jazz(url, folder, provider_url, source, settings) as jazz:
                yield jazz

    async def open_webui(self) -> OpenWebUI:
        @asynccontextmanager
        async def start() -> AsyncIterator[OpenWebUI]:
            folder = await asyncio.to_thread(lambda: self._copy(self.data.open_webui()))
            async with running_open_webui(
                self.data.open_webui_program(), folder, await self._provider_url()
            ) as peer:
                yield peer

        return await self._once(System.OPEN_WEBUI, start)

    async def bare_loop(self) -> BareLoop:
        provider_url = await self._provider_url()
        return await self._once(System.BARE_LOOP, lambda: running_bare_loop(self._scratch, provider_url))

    async def chat_server(self, contender: Contender) -> ChatServer:
        return await (self.open_webui() if contender is System.OPEN_WEBUI else self.jazz(contender))

    async def reader(self, contender: Contender) -> ChatClient:
        """The person whose history every chat server has."""
        return (await self.chat_server(contender)).client(self.histories.reader.person)

    async def server(self, contender: Contender) -> Server:
        return (await self.chat_server(contender)).server
