"""An index in memory: which terms some texts have, and their vectors. It never changes once it is made."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jazz.ranking.terms import TERM

# A posting is one number: a term's 31 bits, a text's place in 24, and how often the text has the term in 8.
# Sorted, the postings of one term are side by side, in the order of their texts.
TERM_SHIFT, TEXT_SHIFT = 32, 8
MAX_COUNT = 0xFF
# While they are counted, terms take several times the memory of their postings.
_TEXTS_AT_ONCE = 2_000


class Index(NamedTuple):
    postings: NDArray[np.int64]
    # These have a row for each text. Where it has no vector, that row and its norm are zero.
    lengths: NDArray[np.int32]
    vectors: NDArray[np.int8]
    norms: NDArray[np.float32]

    @property
    def size(self) -> int:
        return len(self.lengths)


def quantized(vector: ArrayLike) -> bytes:
    """A vector as it is stored: a signed byte for each dimension. Only its direction counts."""
    values = np.asarray(vector, np.float32)
    return bytes(np.round(values * (127 / (np.abs(values).max() or 1))).astype(np.int8).data)


def texts_of(postings: NDArray[np.int64]) -> NDArray[np.int64]:
    return (postings >> TEXT_SHIFT) & 0xFFFFFF


def build(texts: Iterable[tuple[bytes, bytes]]) -> Index:
    """Each text is given as its packed terms and its vector, which may be empty."""
    remaining = iter(texts)
    return join([_build(batch) for batch in iter(lambda: list(islice(remaining, _TEXTS_AT_ONCE)), [])])


def join(parts: Sequence[Index]) -> Index:
    """The texts are numbered on from one part to the next."""
    parts = [part for part in parts if part.size] or [_build([])]
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(part.size for part in parts)])
    postings = np.concatenate([part.postings for part in parts])
    vectors = np.zeros((starts[-1], max(part.vectors.shape[1] for part in parts)), np.int8)
    norms, at = np.zeros(starts[-1], np.float32), 0
    for part, start in zip(parts, starts, strict=False):
        postings[at : (at := at + len(part.postings))] += start << TEXT_SHIFT
        if part.vectors.shape[1] == vectors.shape[1]:
            vectors[start : start + part.size], norms[start : start + part.size] = part.vectors, part.norms
    postings.sort(kind="stable")  # This kind merges runs that are already in order.
    return Index(postings, np.concatenate([part.lengths for part in parts]), vectors, norms)


def keep(index: Index, kept: NDArray[np.bool_]) -> Index:
    """Only the texts that are marked, numbered anew."""
    if kept.all():
        return index
    texts = texts_of(index.postings)
    renumbered = index.postings - (np.cumsum(~kept) << TEXT_SHIFT)[texts]
    return Index(renumbered[kept[texts]], index.lengths[kept], index.vectors[kept], index.norms[kept])


def _build(texts: Sequence[tuple[bytes, bytes]]) -> Index:
    lengths = np.array([len(terms) // TERM.size for terms, _ in texts], np.int32)
    terms = np.frombuffer(b"".join(terms for terms, _ in texts), TERM.format).astype(np.int64)
    places = np.repeat(np.arange(len(texts)), lengths)
    keys, counts = np.unique(terms << TERM_SHIFT | places << TEXT_SHIFT, return_counts=True)

    width = max((len(vector) for _, vector in texts), default=0)
    rows = b"".join(vector if len(vector) == width else bytes(width) for _, vector in texts)
    vectors = np.frombuffer(rows, np.int8).reshape(len(texts), width)
    norms = np.linalg.norm(vectors.astype(np.float32), axis=1)
    return Index(keys | np.minimum(counts, MAX_COUNT), lengths, vectors, norms)
