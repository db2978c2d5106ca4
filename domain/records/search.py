"""What a search means: its terms, how they are compared, and where a hit lies in the stored text."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import chain, islice

import regex

from domain.records.errors import FieldPath
from domain.records.folding import fold, stored_span
from domain.records.history import Message
from domain.records.text import checked

MAX_SEARCH_LENGTH = 200
CONTEXT_LENGTH = 60

# The punctuation that `fold` leaves in stored text, and what a term has in its place.
TYPOGRAPHIC = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-"}
# In a phrase, a space stands for any run of spaces and these.
WHITE_SPACE = "\n\r\t"
# Markdown's emphasis and code signs. A phrase reads past those that it does not contain itself.
MARKUP = "*_`~"

_QUOTED = re.compile('["“”„]([^"“”„]*)["“”„]')
_SPACES = re.compile(f"[ {WHITE_SPACE}]+")
# Unlike \w in `re`, this includes the vowel signs of Indian scripts.
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{M}\p{N}]")
# These bound the work for a term that is all over a long text.
_PLACES_READ = 200
_PLACES_RANKED = 20

Terms = tuple[str, ...]
_Place = tuple[int, int]


class Phrase(str):
    """A term that was in quotes."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class SearchMatch:
    message: Message | None
    before: str
    text: str
    after: str


def parse_search(text: str | None, field: FieldPath) -> Terms:
    """The folded words and phrases that a text must all contain. None at all is no filter."""
    pieces = _QUOTED.split(checked(text or "", "Search text", MAX_SEARCH_LENGTH, field))
    words = {_comparable(word).strip() for word in " ".join(pieces[::2]).split()}
    phrases = {_SPACES.sub(" ", _comparable(phrase)).strip() for phrase in pieces[1::2]}
    terms = filter(None, (*words, *map(Phrase, phrases - words)))
    # The longest is likely the rarest, and testing it first spares the others.
    return tuple(sorted(terms, key=lambda term: (-len(term), term)))


def locate(terms: Terms, text: str, message: Message | None) -> SearchMatch | None:
    """The best hit in `text`, or None if a term is missing from it.

    A term's whole words count where it has any. The best is the first with the most terms near it.
    """
    comparable = _comparable(text)
    places = [_places(term, comparable) for term in terms]
    if not all(places):
        return None

    def rank(place: _Place) -> tuple[int, int, int]:
        low, high = place[0] - CONTEXT_LENGTH, place[1] + CONTEXT_LENGTH
        terms_near = sum(bisect_left(each, (low,)) < bisect_left(each, (high,)) for each in places)
        return -terms_near, place[0], -place[1]

    start, end = stored_span(text, *min(chain.from_iterable(places), key=rank))
    before = text[max(0, start - CONTEXT_LENGTH) : start]
    return SearchMatch(message, before, text[start:end], text[end : end + CONTEXT_LENGTH])


def quote_break(phrase: Phrase) -> str:
    """The start of a quoted line, which counts as a space. Empty if the phrase has that sign itself."""
    return "" if ">" in phrase else "\n>"


def plain_punctuation(folded: str) -> str:
    for typographic, plain in TYPOGRAPHIC.items():
        folded = folded.replace(typographic, plain)
    return folded


def _comparable(text: str) -> str:
    return plain_punctuation(fold(text))


def _places(term: str, comparable: str) -> list[_Place]:
    """Its first few places as a whole word or, with none, as part of a word."""
    pattern = _phrase_pattern(term) if isinstance(term, Phrase) else re.escape(term)
    found = [match.span() for match in islice(re.finditer(pattern, comparable), _PLACES_READ)]
    whole = [
        (start, end)
        for start, end in found
        if not _WORD_CHARACTER.search(comparable[max(0, start - 1) : start] + comparable[end : end + 1])
    ]
    return (whole or found)[:_PLACES_RANKED]


def _phrase_pattern(phrase: Phrase) -> str:
    skipped = "".join(sign for sign in MARKUP if sign not in phrase)
    space = "|".join(filter(None, [quote_break(phrase), f"[ {WHITE_SPACE}]"]))
    gap = f"(?:{space})(?:{'|'.join([space, *map(re.escape, skipped)])})*+"
    between = f"[{skipped}]*+" if skipped else ""
    return between.join(gap if each == " " else re.escape(each) for each in phrase)
