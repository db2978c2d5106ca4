"""What every resolver is given: the caller, the services, and batched reads."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import strawberry
from strawberry.dataloader import DataLoader

from domain.ports.store import Arguments, Result, Transaction, UseCase
from domain.records.callers import Caller
from domain.records.paging import LoadBudget
from domain.use_cases.services import Services

Key = TypeVar("Key")
Fetch = Callable[[Transaction, list[Key]], Sequence[Result]]


class Context:
    def __init__(self, caller: Caller, services: Services) -> None:
        self.caller = caller
        self.services = services
        self._loaders: dict[object, DataLoader[Any, Any]] = {}
        self.renew_load_budget()

    def renew_load_budget(self) -> None:
        self._reader = replace(self.caller, load_budget=LoadBudget())

    def read(
        self, use_case: UseCase[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Awaitable[Result]:
        return self.services.store.read(self._reader, use_case, *args, **kwargs)

    def read_heavy(
        self, use_case: UseCase[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Awaitable[Result]:
        return self.services.store.read_heavy(self._reader, use_case, *args, **kwargs)

    def write(
        self, use_case: UseCase[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Awaitable[Result]:
        return self.services.store.write(self.caller, use_case, *args, **kwargs)

    def html(self, text: str) -> Awaitable[str]:
        return self.services.renderer.html(self.caller, text)

    def known_html(self, text: str) -> str | None:
        return self.services.renderer.known_html(self.caller, text)

    def load(self, fetch: Fetch[Key, Result], key: Key, *, heavy: bool = False) -> Awaitable[Result]:
        """One `fetch` serves all the keys asked for together. Nothing is kept, so nothing goes stale."""
        loader = self._loaders.get((fetch, heavy))
        if loader is None:
            read: Any = self.read_heavy if heavy else self.read
            loader = self._loaders[fetch, heavy] = DataLoader(partial(read, fetch), cache=False)
        return loader.load(key)


Info = strawberry.Info[Context, None]
