"""What the search index holds: for every place in a word, the few characters that start there.

Any piece of a word then starts a fragment, however short it is and in whatever script. Fragments are long
enough to be rare where the word is rare, and each begins with its owner's tag, so a lookup costs what its
hits cost, whatever the size of anyone's history. The index only proposes; the text itself decides.

Common words make a rare phrase, so it also holds the letters on both sides of each gap between two words.
And it holds each punctuation mark, alone and with the next.

Stored indexes depend on every detail here, and PostgreSQL's migration has the same rules in SQL.
"""

import re
from base64 import b32encode
from functools import lru_cache
from hashlib import sha256
from itertools import chain, pairwise
from string import ascii_lowercase, digits, punctuation
from typing import NamedTuple

from domain.records.folding import fold
from domain.records.search import MARKUP, Phrase, Terms, plain_punctuation

# A longer text is indexed under the bare tag, which every lookup includes.
MAX_INDEXED_LENGTH = 40_000
_LENGTH = 6
_IDEOGRAPHIC_LENGTH = 2
_FIRST_IDEOGRAPH = "\u2e80"
_IDEOGRAPH = re.compile(f"[{_FIRST_IDEOGRAPH}-\U0010ffff]")
# For bytes.translate. All that is not ASCII counts as part of a word.
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte) in digits + ascii_lowercase else ord(" ") for byte in range(256)
)
_PUNCTUATION = re.compile(f"[{re.escape(punctuation)}]+")
# Folded text has no capitals, so no word's fragment starts with one of these.
_GAP, _MARK = "Ä", "Ö"
_BEFORE_GAP, _AFTER_GAP = 2, 3
_MAX_CACHED_WORD_BYTES = 32
_MAX_CACHED_WORDS = 65_536
_MAX_PROBES = 8
_SELECTIVE_BYTES = 3
# So many gaps leave little for the words to rule out, and common words are most of a lookup's time.
_SELECTIVE_GAPS = 3


class Probe(NamedTuple):
    """A fragment, or only the start of one, that every match has."""

    text: str
    is_prefix: bool


@lru_cache(maxsize=4096)
def owner_tag(workspace_id: str, owner_id: str) -> str:
    return b32encode(sha256(f"{workspace_id}\0{owner_id}".encode()).digest())[:4].decode().lower()


def folded_column(text: str) -> str | None:
    """None where the database's own lower() gives the folded text, which spares storing it twice."""
    if text.isascii():
        return None
    folded = fold(text)
    return None if folded.encode() == text.encode().lower() else folded


def whole_entry(tag: str, folded: str) -> str:
    """All that the index holds for a text, tagged and separated by spaces."""
    if len(folded) > MAX_INDEXED_LENGTH:
        return tag
    plain = plain_punctuation(folded)
    return f" {tag}".join([index_entry(tag, folded), *_gaps(_phrase_words(plain)), *_marks(plain)])


def index_entry(tag: str, folded: str) -> str:
    """The part for its words. The earlier migrations call this, when an entry has no more."""
    if len(folded) > MAX_INDEXED_LENGTH:
        return tag
    return "".join(map(_fragments_of.__getitem__, set(_words(folded)))).replace(" ", " " + tag)


def literal_parts(term: str) -> list[str]:
    """The runs of letters and digits that any text that matches the term has unbroken, in this order."""
    # Where words have no spaces between them, a phrase may be broken by emphasis at any character.
    spaced = _IDEOGRAPH.sub(r" \g<0> ", term) if isinstance(term, Phrase) else term
    return [word.decode() for word in _words(spaced)]


def probes(terms: Terms) -> list[Probe]:
    """The most selective ones. There are none for a search of only control characters."""
    found = set(chain.from_iterable(map(_probes_of, terms)))
    selective = {probe for probe in found if len(probe.text.encode()) >= _SELECTIVE_BYTES}
    # A phrase's marks are looked up one by one, since Markdown's signs can stand between them in the text.
    marks = _marks(" ".join(" ".join(term) if isinstance(term, Phrase) else term for term in terms))
    chosen = selective or found | {Probe(mark, False) for mark in marks}
    return sorted(chosen, key=lambda probe: (-len(probe.text.encode()), probe))[:_MAX_PROBES]


def _probes_of(term: str) -> set[Probe]:
    words = _phrase_words(term)
    # The term may start and end inside words of the text.
    if words and len(words[0]) < _BEFORE_GAP:
        del words[0]
    found = {Probe(gap, False) for gap in _gaps(words[:-1])}
    found.update(Probe(gap, len(words[-1]) < _AFTER_GAP) for gap in _gaps(words[-2:]))
    if len(found) >= _SELECTIVE_GAPS:
        return found
    has_gaps = bool(found)
    for word in literal_parts(term):
        whole = [word[at:end] for at in range(len(word)) if (end := at + _length_at(word, at)) <= len(word)]
        found.update(Probe(text, False) for text in (*whole[::2], *whole[-1:]))
        # Looking up a prefix reads all of its hits, and those of "the" are most of a history.
        if _length_at(word, 0) > len(word) and not has_gaps:
            found.add(Probe(word, True))
    return found


def _phrase_words(plain: str) -> list[str]:
    """Without Markdown's signs, which a phrase reads past."""
    spaced = plain.encode().translate(_SEPARATORS_TO_SPACES, MARKUP.encode())
    return list(map(bytes.decode, spaced.split()))


def _gaps(words: list[str]) -> set[str]:
    return {f"{_GAP}{left[-_BEFORE_GAP:]}{right[:_AFTER_GAP]}" for left, right in pairwise(words)}


def _marks(plain: str) -> set[str]:
    """In hexadecimal, since the index would take the marks themselves for separators."""
    runs = set(_PUNCTUATION.findall(plain))
    found = {run[at : at + length] for run in runs for at in range(len(run)) for length in (1, 2)}
    return {_MARK + each.encode().hex() for each in found}


def _length_at(word: str, at: int) -> int:
    return _LENGTH if word[at] < _FIRST_IDEOGRAPH else _IDEOGRAPHIC_LENGTH


def _words(folded: str) -> list[bytes]:
    return folded.encode().translate(_SEPARATORS_TO_SPACES).split()


class _FragmentCache(dict[bytes, str]):
    """Indexing is mostly this lookup, which is three times as slow through lru_cache."""

    def __missing__(self, encoded: bytes) -> str:
        word = encoded.decode()
        fragments = "".join([" " + word[at : at + _length_at(word, at)] for at in range(len(word))])
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        if len(encoded) <= _MAX_CACHED_WORD_BYTES:
            self[encoded] = fragments
        return fragments


_fragments_of = _FragmentCache()
