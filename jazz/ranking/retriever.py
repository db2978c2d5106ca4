"""The searches. Each runs in a thread, in one transaction, and only they load NumPy."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from domain.ports import Store, Transaction
from domain.ports.model import Embedder
from domain.records.callers import Caller, Permission
from domain.records.library import knowledge as records
from domain.records.library.files import File, Found, Query
from domain.records.library.knowledge import Corpus
from domain.use_cases.embedding import embed_question
from domain.use_cases.files.passages import read
from jazz.settings import Settings

if TYPE_CHECKING:
    from jazz.ranking.indexes import Indexes

# Enough that a message's neighbours are scored too.
_MESSAGES_SCORED = 200
_ATTEMPTS = 5


class IndexRetriever:
    def __init__(self, store: Store, embedder: Embedder | None, settings: Settings) -> None:
        self._store = store
        self._embedder = embedder
        self._model = embedder.version if embedder else None
        self._settings = settings

    @cached_property
    def _indexes(self) -> "Indexes":
        from jazz.ranking.indexes import Indexes

        return Indexes(self._settings.index_bytes, self._model)

    async def passages(
        self,
        caller: Caller,
        corpora: Sequence[Corpus],
        queries: Sequence[Query],
        limit: int,
        without: Collection[str] = (),
    ) -> list[Found]:
        def has_vectors(tx: Transaction) -> bool:
            return any(kept.index.vectors.size for kept in self._indexes.of_corpora(tx, corpora))

        def search(tx: Transaction) -> list[Found]:
            """It searches again where a file that it found was replaced meanwhile, to find the new one."""
            from jazz.ranking.fusion import Meaning, best_in_turn

            meaning = Meaning(vectors, self._settings.embedding_min_similarity) if vectors else None
            for _ in range(_ATTEMPTS):
                kept = self._indexes.of_corpora(tx, corpora)
                searched = [each.searched(corpora[at], without) for at, each in enumerate(kept)]
                best = best_in_turn(searched, queries, limit, meaning)
                wanted = [(corpora[source], *kept[source].passage_at(place)) for source, place in best]
                if len(found := tx.corpora.passages(wanted) if wanted else []) == len(wanted):
                    break
            return found

        if not corpora:
            return []
        embedder, vectors = self._embedder if Permission.USE_AI in caller.permissions else None, None
        if embedder is not None and await self._store.read_heavy(caller, has_vectors):
            vectors = await embed_question(self._store, embedder, caller, queries)
        return await self._store.read_heavy(caller, search)

    async def attached(
        self, caller: Caller, files: Sequence[File], queries: Sequence[Query], limit: int
    ) -> list[Found]:
        def search(tx: Transaction) -> list[Found]:
            from jazz.ranking.fusion import best_in_turn

            best = best_in_turn([self._indexes.of_file(tx, file) for file in files], queries, limit)
            return read(tx, [(files[source], number) for source, number in best])

        return await self._store.read_heavy(caller, search) if files else []

    async def messages(
        self, caller: Caller, conversation_id: str, last_position: int, queries: Sequence[Query]
    ) -> list[dict[int, float]]:
        def search(tx: Transaction) -> list[dict[int, float]]:
            from jazz.ranking.fusion import rank

            parts = self._indexes.of_conversation(tx, conversation_id, last_position)
            rankings, older = rank(parts, queries, _MESSAGES_SCORED), parts[0].index.size
            return [{hit.source * older + hit.text + 1: hit.score for hit in hits} for hits in rankings]

        return await self._store.read_heavy(caller, search)

    async def backlog(self, caller: Caller, collection: records.Collection) -> dict[str, str | None]:
        def read(tx: Transaction) -> dict[str, str | None]:
            scans = tx.documents.unread(collection)  # First, as a scan that leaves these joins the others.
            return (tx.vectors.backlog(collection.corpus, self._model) if self._model else {}) | scans

        return await self._store.read(caller, read)
