"""The searches, each in one transaction: from the indexes, through the ranking, to the passages."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest

from domain.ports import Transaction
from domain.records.library.files import File, Found, Query
from domain.records.library.knowledge import Corpus
from domain.use_cases.files.passages import read
from jazz.ranking.fusion import Hit, Meaning, rank
from jazz.ranking.indexes import Indexes
from jazz.ranking.matching import Searched

# Enough that a message's neighbours are scored too.
_MESSAGES_SCORED = 200
_ATTEMPTS = 5


class Search:
    def __init__(self, budget: int, model: str | None, min_similarity: float) -> None:
        self._indexes = Indexes(budget, model)
        self._min_similarity = min_similarity

    def has_vectors(self, tx: Transaction, corpora: Sequence[Corpus]) -> bool:
        return any(kept.index.vectors.size for kept in self._indexes.of_corpora(tx, corpora))

    def passages(
        self,
        tx: Transaction,
        corpora: Sequence[Corpus],
        queries: Sequence[Query],
        limit: int,
        without: Collection[str],
        vectors: Mapping[str, bytes] | None,
    ) -> list[Found]:
        """It searches again where a file that it found was replaced meanwhile, so as to find the new one."""
        meaning = Meaning(vectors, self._min_similarity) if vectors else None
        for _ in range(_ATTEMPTS):
            kept = self._indexes.of_corpora(tx, corpora)
            searched = [
                Searched(each.index, each.places_of(without), corpus.is_collection)
                for corpus, each in zip(corpora, kept, strict=True)
            ]
            best = _in_turn(rank(searched, queries, limit, meaning), limit)
            wanted = [(corpora[source], *kept[source].passage_at(place)) for source, place in best]
            if len(found := tx.corpora.passages(wanted) if wanted else []) == len(wanted):
                break
        return found

    def attached(
        self, tx: Transaction, files: Sequence[File], queries: Sequence[Query], limit: int
    ) -> list[Found]:
        best = _in_turn(rank(list(map(Searched, self._indexes.of_files(tx, files))), queries, limit), limit)
        return read(tx, [(files[source], number) for source, number in best])

    def messages(
        self, tx: Transaction, conversation_id: str, last: int, queries: Sequence[Query]
    ) -> list[dict[int, float]]:
        older, latest = self._indexes.of_conversation(tx, conversation_id, last)
        rankings = rank([Searched(older), Searched(latest)], queries, _MESSAGES_SCORED)
        return [{hit.source * older.size + hit.text + 1: hit.score for hit in hits} for hits in rankings]


def _in_turn(rankings: Sequence[Sequence[Hit]], limit: int) -> list[tuple[int, int]]:
    """The queries take turns to name their best."""
    hits = filter(None, chain.from_iterable(zip_longest(*rankings)))
    return list(dict.fromkeys((hit.source, hit.text) for hit in hits))[:limit]
