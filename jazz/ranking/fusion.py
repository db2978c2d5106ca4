"""One ranking from words and meaning, without the collections that a question does not bear on."""

from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.records.library.files import Query
from jazz.ranking.index import quantized
from jazz.ranking.matching import Matches, Searched, match

_MIN_CANDIDATES = 100
# Words count from 0 to 1, for the best match. The cosine is not scaled so, because a model that cannot read
# the texts finds them all about equally near, and must then change little.
_MEANING_WEIGHT = 2
# A text bears on a question if it has this share of its words, or this many of them.
_STRONG_COVERAGE, _STRONG_COUNT = 0.8, 6
# Less will do where meaning cannot be asked.
_WEAK_COVERAGE, _WEAK_COUNT = 0.25, 2
# Among more texts one is nearer by chance, so the floor of the cosine rises by this much, up to this size.
_FLOOR_RISE, _LARGE = 0.1, 250
# A text that has the question's words may be this much below the floor.
_WORDS_CREDIT = 0.15


class Meaning(NamedTuple):
    """The vectors of the queries' texts, and the cosine from which a text bears on a question."""

    vectors: Mapping[str, bytes]
    floor: float


class Hit(NamedTuple):
    source: int
    text: int
    score: float


def rank(
    searched: Sequence[Searched], queries: Sequence[Query], limit: int, meaning: Meaning | None = None
) -> list[list[Hit]]:
    """For each query, its best texts. Of equal ones, the earlier wins."""
    candidates, floor = max(limit, _MIN_CANDIDATES), meaning.floor if meaning else 1
    matches = [list(match(searched, query, _vector(query, meaning), candidates)) for query in queries]
    sources = [
        source
        for source, each in enumerate(searched)
        if not each.is_gated
        or any(_bears_on(of_query[source], floor, each.index.size) for of_query in matches)
    ]
    return [
        _fused({each: of_query[each] for each in sources}, limit) if sources else [] for of_query in matches
    ]


def best_in_turn(
    searched: Sequence[Searched], queries: Sequence[Query], limit: int, meaning: Meaning | None = None
) -> list[tuple[int, int]]:
    """The queries take turns to name their best."""
    hits = filter(None, chain(*zip_longest(*rank(searched, queries, limit, meaning))))
    return list(dict.fromkeys((hit.source, hit.text) for hit in hits))[:limit]


def _vector(query: Query, meaning: Meaning | None) -> NDArray[np.int8] | None:
    if meaning is None:
        return None
    vectors = np.array([np.frombuffer(meaning.vectors[text], np.int8) for text in query], float)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
    return np.frombuffer(quantized(np.array(list(query.values())) @ units), np.int8)


def _bears_on(matches: Matches, floor: float, size: int) -> bool:
    near = matches.similarity + _WORDS_CREDIT * matches.coverage >= floor + _FLOOR_RISE * min(
        1, size / _LARGE
    )
    strong = (matches.coverage >= _STRONG_COVERAGE) | (matches.found >= _STRONG_COUNT)
    weak = (matches.coverage >= _WEAK_COVERAGE) | (matches.found >= _WEAK_COUNT)
    return bool(np.where(np.isnan(matches.similarity), weak, strong | near).any())


def _fused(by_source: Mapping[int, Matches], limit: int) -> list[Hit]:
    sources = np.repeat(list(by_source), [len(each.texts) for each in by_source.values()])
    matches = Matches(*map(np.concatenate, zip(*by_source.values(), strict=True)))
    words = matches.words / (matches.words.max(initial=0) or 1)
    # A text with no vector yet is taken to match as well by meaning as it does by words.
    nearest = np.nanmax(matches.similarity, initial=0)
    scores = words + _MEANING_WEIGHT * np.where(
        np.isnan(matches.similarity), words * nearest, matches.similarity
    )
    best = np.argsort(-scores, kind="stable")[:limit]
    return list(map(Hit, sources[best].tolist(), matches.texts[best].tolist(), scores[best].tolist()))
