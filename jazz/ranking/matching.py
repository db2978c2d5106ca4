"""How well the texts of several indexes match a query, as if they were one. No other text moves a score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from domain.records.library.files import Query
from jazz.ranking.index import MAX_COUNT, TERM_SHIFT, TEXT_SHIFT, Index, texts_of
from jazz.ranking.terms import FUNCTION_TERMS, terms_of

Floats = NDArray[np.floating]
Integers = NDArray[np.int64]

# BM25's usual constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75
_FUNCTION_WEIGHT = 0.1
# A word that every text has cannot rank them, but still says that a question is on their subject.
_LEAST_TELLING = 0.25
# Of a long text, those at its two ends: where the question in a pasted email usually is.
_MAX_TERMS_A_TEXT = 128
# The rarest terms propose the candidates, until they have this many postings. So a common word, and a long
# question, cost no more in a large index than in a small one.
_MAX_POSTINGS = 50_000


@dataclass(frozen=True, slots=True)
class Searched:
    index: Index
    # The places of texts that must not be found.
    hidden: Sequence[slice] = ()
    # It gives texts only to a question that it bears on.
    is_gated: bool = False


class Matches(NamedTuple):
    """One index's candidates, in their order there."""

    texts: Integers
    words: Floats
    # How many of the query's words each has, not counting function words. One that no other text has is 1.
    found: Floats
    # That, as a share of the whole query.
    coverage: Floats
    # The cosine, or NaN where the text or the query has no vector.
    similarity: Floats


def match(
    searched: Sequence[Searched], query: Query, vector: NDArray[np.int8] | None, candidates: int
) -> Iterator[Matches]:
    terms, weights = _weighted_terms(query)
    indexes = [each.index for each in searched]
    spans = [index.postings.searchsorted(np.stack([terms, terms + 1]) << TERM_SHIFT) for index in indexes]
    having = np.sum([ends - starts for starts, ends in spans], axis=0)
    size = max(1, sum(index.size for index in indexes))
    mean_length = max(1, sum(int(index.lengths.sum()) for index in indexes)) / size
    is_function = np.array([term in FUNCTION_TERMS for term in terms.tolist()], bool)
    worth = weights * _rarity(np.maximum(having, 1), size) * np.where(is_function, _FUNCTION_WEIGHT, 1)
    telling = np.where(is_function, 0, np.maximum(worth / _rarity(1, size), weights * _LEAST_TELLING))
    by_rarity = np.argsort(having, kind="stable")
    rarest = by_rarity[np.cumsum(having[by_rarity]) - having[by_rarity] < _MAX_POSTINGS]

    def frequency(counts: Integers, lengths: NDArray[np.int32]) -> Floats:
        return counts / (counts + _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT / mean_length * lengths))

    for each, span in zip(searched, spans, strict=True):
        index, hidden, (starts, ends) = each.index, each.hidden, span[:, rarest]
        postings = np.concatenate(
            [index.postings[:0], *map(index.postings.__getitem__, map(slice, starts, ends))]
        )
        texts = texts_of(postings)
        gains = np.repeat(worth[rarest], ends - starts) * frequency(
            postings & MAX_COUNT, index.lengths[texts]
        )
        proposed = _best(np.bincount(texts, gains, index.size), hidden, candidates)
        similarity = _similarity(index, vector)
        if similarity is not None:
            proposed = np.union1d(proposed, _best(similarity, hidden, candidates))
        counts = _counts(index, terms, proposed)
        found = telling @ (counts > 0)
        yield Matches(
            proposed,
            (worth[:, None] * frequency(counts, index.lengths[proposed])).sum(axis=0),
            found,
            found / (telling.sum() or 1),
            np.full(len(proposed), np.nan) if similarity is None else similarity[proposed],
        )


def _weighted_terms(query: Query) -> tuple[Integers, Floats]:
    weights: dict[int, float] = {}
    for text, weight in query.items():
        terms, half = list(dict.fromkeys(terms_of(text))), _MAX_TERMS_A_TEXT // 2
        for term in {*terms[:half], *terms[-half:]}:
            weights[term] = max(weight, weights.get(term, 0))
    terms = sorted(weights)
    return np.array(terms, np.int64), np.array([weights[term] for term in terms], float)


def _rarity(having: Integers | int, size: int) -> Floats:
    return np.asarray(np.log(1 + (size - having + 0.5) / (having + 0.5)))


def _similarity(index: Index, vector: NDArray[np.int8] | None) -> Floats | None:
    """An exact scan."""
    if vector is None or not index.size or len(vector) != index.vectors.shape[1]:
        return None
    products = np.asarray(simsimd.cdist(vector[None], index.vectors, "dot", out_dtype="float32")).ravel()
    with np.errstate(invalid="ignore"):
        return np.asarray(products / (index.norms * np.linalg.norm(vector.astype(np.float32))))


def _best(scores: NDArray[np.number], hidden: Sequence[slice], count: int) -> Integers:
    """The places of the highest positive scores, in ascending order. Of equal ones, the earlier wins."""
    for places in hidden:
        scores[places] = 0
    texts = np.flatnonzero(scores > 0)
    if len(texts) > count:
        positive = scores[texts]
        texts = texts[positive >= np.partition(positive, -count)[-count]]
    return np.sort(texts[np.argsort(-scores[texts], kind="stable")[:count]])


def _counts(index: Index, terms: Integers, texts: Integers) -> Integers:
    """How often each text has each term, with a row for each term."""
    keys = terms[:, None] << TERM_SHIFT | texts << TEXT_SHIFT
    if not len(index.postings):
        return np.zeros_like(keys)
    nearest = index.postings.take(index.postings.searchsorted(keys), mode="clip")
    return np.where(nearest & ~MAX_COUNT == keys, nearest & MAX_COUNT, 0)
