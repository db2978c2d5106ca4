"""Language models, through LiteLLM. Importing this package does not import LiteLLM."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from decimal import Decimal

from domain.model import (
    FailureKind,
    ModelCall,
    ModelFailure,
    ModelGateway,
    ModelListener,
    ModelProfile,
    TokenCount,
)
from jazz.gateway.completion import complete
from jazz.gateway.prices import price_of
from jazz.gateway.routes import Route, hosted_route, model_names
from jazz.settings import Settings


class LiteLLMGateway:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._routes: dict[str, Route] = {}
        self._loading = asyncio.create_task(asyncio.to_thread(self._load))

    def _load(self) -> None:
        self._routes = {name: hosted_route(name, self._settings) for name in model_names(self._settings)}

    async def profiles(self) -> Sequence[ModelProfile]:
        await asyncio.shield(self._loading)
        return [route.profile for route in self._routes.values()]

    async def prepare(self, model: str) -> None:
        await asyncio.shield(self._loading)

    async def generate(self, call: ModelCall, listener: ModelListener) -> bool:
        arguments = self._routes[call.model].arguments
        if arguments is None:
            raise ModelFailure(FailureKind.PERMANENT, "its provider is not known")
        return await complete(call, arguments, listener)

    def price(self, model: str, count: TokenCount) -> Decimal | None:
        route = self._routes.get(model)
        return price_of(route.catalog_entry, count) if route else None


@asynccontextmanager
async def create_gateway(settings: Settings) -> AsyncIterator[ModelGateway]:
    yield LiteLLMGateway(settings)
