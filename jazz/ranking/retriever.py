"""The retriever: embeds a question, and runs its search in a thread."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from domain.ports import Store
from domain.ports.embedder import Embedder
from domain.records.callers import Caller, Permission
from domain.records.library.corpora import Corpus
from domain.records.library.files import File, Found, Query
from domain.use_cases.embedding.calls import embed_question
from jazz.settings import Settings

if TYPE_CHECKING:
    from jazz.ranking.search import Search


class IndexRetriever:
    def __init__(self, store: Store, embedder: Embedder | None, settings: Settings) -> None:
        self._store = store
        self._embedder = embedder
        self._settings = settings

    @cached_property
    def _search(self) -> "Search":
        """Use it only in a thread: the first time, it loads NumPy."""
        from jazz.ranking.search import Search

        settings, model = self._settings, self._embedder.version if self._embedder else None
        return Search(settings.index_bytes, model, settings.embedding_min_similarity)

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
        if self._embedder is not None and Permission.USE_AI in caller.permissions:
            has_vectors = await read(caller, lambda tx: self._search.has_vectors(tx, corpora))
            if has_vectors:
                vectors = await embed_question(self._store, self._embedder, caller, queries)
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

    async def backlog(self, caller: Caller, corpus: Corpus) -> dict[str, str | None]:
        if not (embedder := self._embedder):
            return {}
        return await self._store.read(caller, lambda tx: tx.vectors.backlog(corpus, embedder.version))
