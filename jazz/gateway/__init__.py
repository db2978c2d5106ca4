"""Language models, through LiteLLM. Importing this package does not import LiteLLM."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from decimal import Decimal

from domain.ports.model import (
    FailureKind,
    ModelCall,
    ModelEvent,
    ModelFailure,
    ModelGateway,
    ModelProfile,
    TokenCount,
)
from domain.records.callers import Caller
from jazz.gateway.completion import complete
from jazz.gateway.embedded.engine import Engine
from jazz.gateway.lineup import read_lineup
from jazz.gateway.model_list import Entry
from jazz.gateway.prices import price_of
from jazz.gateway.routes import Route, embedded_route, embedded_source, hosted_route
from jazz.gateway.streams.pace import Pace
from jazz.settings import Settings


class LiteLLMGateway:
    def __init__(self, settings: Settings, more_models: Mapping[str, str] | None = None) -> None:
        self._settings = settings
        self._lineup = read_lineup(settings, more_models)
        self._routes: dict[str, Route] = {}
        self._choices: list[str] = []
        self._pace = Pace()
        self._engines = {
            entry.name: Engine(source)
            for entry in self._lineup.entries
            if (source := embedded_source(entry.model))
        }
        self._loading = asyncio.create_task(asyncio.to_thread(self._load))

    def _load(self) -> None:
        self._routes = {entry.name: self._route(entry) for entry in self._lineup.entries}
        # A proxy's file can list models for embeddings or images too.
        names = [entry.name for entry in self._lineup.choices]
        self._choices = [name for name in names if self._routes[name].chats] or names

    def _route(self, entry: Entry) -> Route:
        default = self._lineup.choices[0]
        if engine := self._engines.get(entry.name):
            return embedded_route(entry, default, self._settings, engine)
        return hosted_route(entry, default, self._settings)

    async def close(self) -> None:
        for engine in self._engines.values():
            await engine.close()

    async def choices(self) -> Sequence[ModelProfile]:
        await asyncio.shield(self._loading)
        return [self._routes[name].profile for name in self._choices]

    async def profiles(self, model: str | None = None) -> Sequence[ModelProfile]:
        await asyncio.shield(self._loading)
        chosen = self._choices[0] if model is None else model
        if chosen not in self._choices:
            return []
        names = dict.fromkeys([chosen, *(entry.name for entry in self._lineup.fallbacks)])
        return [self._routes[name].profile for name in names]

    async def wait_to_start(self, caller: Caller) -> None:
        await self._pace.wait_to_start(caller)

    async def prepare(self, model: str) -> None:
        await asyncio.shield(self._loading)
        if engine := self._engines.get(model):
            await engine.wait_until_ready()

    def stream(self, call: ModelCall) -> AsyncGenerator[ModelEvent, None]:
        route = self._routes[call.model]
        if route.arguments is None:
            raise ModelFailure(FailureKind.PERMANENT, "its provider is not known")
        return complete(call, route.arguments, self._pace, route.dialect)

    def price(self, model: str, count: TokenCount) -> Decimal | None:
        route = self._routes.get(model)
        return price_of(route.catalog_entry, count) if route else None


@asynccontextmanager
async def create_gateway(
    settings: Settings, more_models: Mapping[str, str] | None = None
) -> AsyncIterator[ModelGateway]:
    gateway = LiteLLMGateway(settings, more_models)
    try:
        yield gateway
    finally:
        await gateway.close()
