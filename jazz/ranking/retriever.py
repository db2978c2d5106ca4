"""The retriever: embeds a question, and runs its search in a thread."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from domain.ports import Store, Transaction
from domain.ports.model import Embedder
from domain.records.callers import Caller, Permission
from domain.records.library import knowledge as records
from domain.records.library.files import File, Found, Query
from domain.records.library.knowledge import Corpus
from domain.use_cases.embedding.calls import embed_question
from jazz.settings import Settings

if TYPE_CHECKING:
    from jazz.ranking.search import Search


class IndexRetriever:
    def __init__(self, store: Store, embedder: Embedder | None, settings: Settings) -> None:
        self._store = store
        self._embedder = embedder
        self._model = embedder.version if embedder else None
        self._settings = settings

    @cached_property
    def _search(self) -> "Search":
        """Use it only in a thread: the first time, it loads NumPy."""
        from jazz.ranking.search import Search

        return Search(self._settings.index_bytes, self._model, self._settings.embedding_min_similarity)

    async def passages(
        self,
        caller: Caller,
        corpora: Sequence[Corpus],
        queries: Sequence[Query],
        limit: int,
        without: Collection[str] = (),
    ) -> list[Found]:
        if not corpora:
            return []
        read, vectors = self._store.read_heavy, None
        embedder = self._embedder if Permission.USE_AI in caller.permissions else None
        if embedder is not None and await read(caller, lambda tx: self._search.has_vectors(tx, corpora)):
            vectors = await embed_question(self._store, embedder, caller, queries)
        return await read(
            caller, lambda tx: self._search.passages(tx, corpora, queries, limit, without, vectors)
        )

    async def attached(
        self, caller: Caller, files: Sequence[File], queries: Sequence[Query], limit: int
    ) -> list[Found]:
        if not files:
            return []
        return await self._store.read_heavy(
            caller, lambda tx: self._search.attached(tx, files, queries, limit)
        )

    async def messages(
        self, caller: Caller, conversation_id: str, last_position: int, queries: Sequence[Query]
    ) -> list[dict[int, float]]:
        return await self._store.read_heavy(
            caller, lambda tx: self._search.messages(tx, conversation_id, last_position, queries)
        )

    async def backlog(self, caller: Caller, collection: records.Collection) -> dict[str, str | None]:
        def read(tx: Transaction) -> dict[str, str | None]:
            scans = tx.documents.unread(collection)  # First, as a scan that leaves these joins the others.
            return (tx.vectors.backlog(collection.corpus, self._model) if self._model else {}) | scans

        return await self._store.read(caller, read)
