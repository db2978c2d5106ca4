"""The port to an embedding model, which turns texts into vectors that are near where they mean the same."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, Protocol

from domain.records.callers import Caller


class Embedding(NamedTuple):
    vectors: list[bytes]
    # None where the provider gave no count.
    tokens: int | None = None


class Embedder(Protocol):
    # The ledger's name for the model.
    name: str
    # Vectors can be compared only if this is the same.
    version: str
    # False where it runs on this computer, so that no text leaves and nothing is charged.
    is_provider: bool

    async def embed(self, caller: Caller, texts: Sequence[str]) -> Embedding:
        """Raises ModelFailure."""

    def price(self, tokens: int) -> Decimal | None: ...
