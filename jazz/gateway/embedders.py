"""The embedding model: a provider's, through LiteLLM, or the embedded one, in a process of its own."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from decimal import Decimal

from domain.ports.model import Embedder, Embedding, FailureKind, ModelFailure, TokenCount
from domain.records.callers import Caller
from jazz.gateway.failures import failure_from
from jazz.gateway.library import load_litellm
from jazz.gateway.lineup import read_lineup
from jazz.gateway.model_list import Entry
from jazz.gateway.prices import price_of
from jazz.gateway.routes import embedding_route
from jazz.gateway.streams.internals import close_connections
from jazz.runtime.workers import WorkerEnded, Workers
from jazz.settings import EMBEDDED, Settings

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# The environment variables that the model's download needs.
HUB_VARIABLES = re.compile(r"HF_.*|HOME|USERPROFILE|XDG_CACHE_HOME|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)
_CANNOT_RUN = "the embedded model did not run: check the memory and, until it is downloaded, huggingface.co"


class ProviderEmbedder:
    is_provider = True

    def __init__(self, settings: Settings, name: str) -> None:
        choices = read_lineup(settings).choices
        listed = (entry for entry in choices if entry.name == name)
        entry = next(listed, Entry(name, name, "JAZZ_EMBEDDING_MODEL"))
        self.name = name
        self.version = f"{entry.model} {entry.parameters.get('dimensions', '')}".strip()
        self._route = asyncio.create_task(asyncio.to_thread(embedding_route, entry, choices[0], settings))

    async def embed(self, caller: Caller, texts: Sequence[str]) -> Embedding:
        arguments = (await asyncio.shield(self._route)).arguments or {}
        try:
            response = await load_litellm().aembedding(input=list(texts), max_retries=0, **arguments)
            vectors = await asyncio.to_thread(_quantized, [each["embedding"] for each in response.data])
        except Exception as error:
            raise failure_from(error) from None
        if len(vectors) != len(texts):
            raise ModelFailure(FailureKind.PERMANENT, "it did not give one vector for each text")
        return Embedding(vectors, getattr(response.usage, "prompt_tokens", None))

    def price(self, tokens: int) -> Decimal | None:
        return price_of(
            {"output_cost_per_token": 0, **self._route.result().catalog_entry}, TokenCount(tokens)
        )


class EmbeddedEmbedder:
    is_provider = False
    name = EMBEDDED
    version = _REPOSITORY

    def __init__(self) -> None:
        variables = {name: value for name, value in os.environ.items() if HUB_VARIABLES.fullmatch(name)}
        variables |= {"EMBEDDING_REPOSITORY": _REPOSITORY, "HF_HUB_DISABLE_TELEMETRY": "1"}
        self._workers = Workers("jazz.gateway.embedded.vectors_worker", 1, variables=variables)
        self._workers.start()  # Loading takes longer than a question waits.

    async def embed(self, caller: Caller, texts: Sequence[str]) -> Embedding:
        """One text at a time, so that a question waits behind no more than one passage."""
        try:
            is_question = caller.job is None
            return Embedding([(await self._workers.ask(caller, [text, is_question]))[0] for text in texts])
        except WorkerEnded:
            raise ModelFailure(FailureKind.PERMANENT, _CANNOT_RUN) from None

    def price(self, tokens: int) -> None:
        return None

    def close(self) -> None:
        self._workers.close()


@asynccontextmanager
async def open_embedder(settings: Settings) -> AsyncIterator[Embedder | None]:
    if settings.embedding_model == EMBEDDED:
        with closing(EmbeddedEmbedder()) as embedder:
            yield embedder
    elif settings.embedding_model:
        try:
            yield ProviderEmbedder(settings, settings.embedding_model)
        finally:
            await close_connections()
    else:
        yield None


def _quantized(vectors: list[list[float]]) -> list[bytes]:
    import numpy as np

    from jazz.ranking.index import quantized

    return list(map(quantized, np.asarray_chkfinite(vectors, np.float32)))
