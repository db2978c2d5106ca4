"""The retriever: ranks a caller's stored passages and messages by their words."""

from collections.abc import Collection, Sequence
from hashlib import sha256
from itertools import chain, zip_longest

from domain.ports import Store, Transaction
from domain.records.callers import Caller
from domain.records.corpora import Corpus
from domain.records.files import File, Found, Query
from domain.records.history import Span
from domain.use_cases.files import passages

# Messages are indexed in blocks, which never change. Stored blocks depend on these two.
_BLOCK_SIZE = 128
_LONGEST_MESSAGE = 8_000
# Enough that a message's neighbours are scored too.
_MESSAGES_SCORED = 200


class WordRetriever:
    """The rest of this package is imported on first use, in a thread, since it loads NumPy."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def passages(
        self,
        caller: Caller,
        corpora: Sequence[Corpus],
        queries: Sequence[Query],
        limit: int,
        without: Collection[str] = (),
    ) -> list[Found]:
        def files_of(tx: Transaction) -> list[File]:
            return [file for corpus in corpora for file in tx.corpora.files(corpus) if file.id not in without]

        return await self.attached(caller, await self._store.read_heavy(caller, files_of), queries, limit)

    async def backlog(self, caller: Caller, corpus: Corpus) -> dict[str, str | None]:
        return {}

    async def attached(
        self, caller: Caller, files: Sequence[File], queries: Sequence[Query], limit: int
    ) -> list[Found]:
        return await self._store.read_heavy(caller, _best_passages, files, queries, limit) if files else []

    async def messages(
        self, caller: Caller, conversation_id: str, last_position: int, queries: Sequence[Query]
    ) -> list[dict[int, float]]:
        # The last message is in no block, as another version can take its place.
        blocks = (last_position - 1) // _BLOCK_SIZE
        if blocks:
            stored = await self._store.read(caller, lambda tx: tx.recall.block_count(conversation_id))
            for block in range(stored, blocks):
                await self._store.write(caller, _index_block, conversation_id, block)
        rest = Span(conversation_id, blocks * _BLOCK_SIZE + 1, last_position)
        return await self._store.read_heavy(caller, _message_scores, blocks, rest, queries)


def _best_passages(
    tx: Transaction, files: Sequence[File], queries: Sequence[Query], limit: int
) -> list[Found]:
    from jazz.ranking.bm25 import rank
    from jazz.ranking.lookup import Indexes, IndexShape

    indexes = Indexes(
        [IndexShape(file.passage_count, file.term_count, file.bucket_count) for file in files],
        lambda wanted: tx.contents.buckets([(files[place], bucket) for place, bucket in wanted]),
        # A file's id is random, and its counts change when reading it again gives other text.
        cache_key=sha256(
            " ".join(f"{file.id} {file.character_count} {file.term_count}" for file in files).encode()
        ).digest(),
    )
    in_turn = filter(None, chain.from_iterable(zip_longest(*rank([indexes], queries, limit))))
    best = list(dict.fromkeys((hit.source, hit.text) for hit in in_turn))[:limit]
    return passages.read(tx, [(files[place], number) for place, number in best])


def _index_block(tx: Transaction, conversation_id: str, block: int) -> None:
    from jazz.ranking.index import build_index

    if tx.recall.block_count(conversation_id) == block:
        texts = _texts(tx, Span(conversation_id, block * _BLOCK_SIZE + 1, (block + 1) * _BLOCK_SIZE))
        if len(texts) == _BLOCK_SIZE:  # It has fewer if the conversation has been deleted.
            tx.recall.add_block(conversation_id, block, build_index(texts))


def _message_scores(
    tx: Transaction, blocks: int, rest: Span, queries: Sequence[Query]
) -> list[dict[int, float]]:
    """The messages after the last block are indexed here, in memory."""
    from jazz.ranking.bm25 import rank
    from jazz.ranking.index import build_index
    from jazz.ranking.lookup import Indexes, IndexShape

    conversation_id, texts = rest.conversation_id, _texts(tx, rest)
    sizes = tx.recall.block_sizes(conversation_id)[:blocks] if blocks else []
    stored = Indexes(
        [IndexShape(_BLOCK_SIZE, *each) for each in sizes],
        lambda wanted: tx.recall.buckets(conversation_id, wanted),
        cache_key=(conversation_id, len(sizes)),
    )
    term_count, buckets = build_index(texts)
    latest = Indexes(
        [IndexShape(len(texts), term_count, len(buckets))], lambda wanted: [buckets[at] for _, at in wanted]
    )
    rankings = rank([stored, latest], queries, _MESSAGES_SCORED)
    return [{hit.source * _BLOCK_SIZE + hit.text + 1: hit.score for hit in hits} for hits in rankings]


def _texts(tx: Transaction, span: Span) -> list[str]:
    return [message.text[:_LONGEST_MESSAGE] for message in tx.messages.spans([span])[0]]
