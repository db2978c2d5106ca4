"""A text's terms, in any script, with no dictionary. Stored terms depend on every detail here."""

from collections.abc import Iterator
from itertools import chain
from string import ascii_lowercase, digits
from struct import Struct
from zlib import crc32

import regex
from Stemmer import Stemmer

from domain.records.folding import fold

TERM = Struct("<I")

# In the Latin script, five letters would take "company" for "compare".
_LATIN_START, _OTHER_START = 6, 5
_SHORTEST_START = 3
# In Latin, Cyrillic and Greek, as folded. A short word's forms often differ only in these.
_VOWELS = "aeiouyаеиоуыэюяьіαεηιουω"
_TERMS = 2**31 - 1
_MAX_CACHED_WORDS = 65_536
_MAX_CACHED_BYTES = 40
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte) in digits + ascii_lowercase else ord(" ") for byte in range(256)
)
_SYLLABLES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
# The first four have no spaces between words, and the others join particles to a word's start.
_JOINED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Arabic}\p{Hebrew}"
_LETTER = r"\p{L}\p{M}\p{N}"
_RUNS = regex.compile(
    rf"([{_SYLLABLES}]+)|([[{_JOINED}]&&[\p{{L}}\p{{M}}]]+)|((?:[[{_LETTER}]--[{_SYLLABLES}{_JOINED}]]|\d)+)",
    regex.VERSION1,
)


def terms_of(text: str) -> list[int]:
    """Each is a hash of 31 bits, so an index holds no words."""
    words = fold(text).encode().translate(_SEPARATORS_TO_SPACES).split()
    return list(chain.from_iterable(map(_terms.__getitem__, words)))


def packed_terms(text: str) -> bytes:
    return b"".join(map(TERM.pack, terms_of(text)))


def _pieces(word: str) -> Iterator[str]:
    for syllables, joined, plain in _RUNS.findall(word):
        if syllables:
            yield from syllables
            yield from (syllables[at : at + 2] for at in range(len(syllables) - 1))
        elif joined:
            yield from (joined[at : at + 3] for at in range(max(1, len(joined) - 2)))
        elif any(map(str.isdigit, plain)):
            yield plain
        else:
            # The stem finds an English word's other forms, and its start finds those of other languages.
            stem = Stemmer("english", 0).stemWord(plain)  # One stemmer cannot serve two threads.
            longest = _LATIN_START if stem.isascii() else _OTHER_START
            yield from dict.fromkeys(
                (stem[: min(longest, max(_SHORTEST_START, len(stem.rstrip(_VOWELS))))], stem)
            )


class _TermCache(dict[bytes, tuple[int, ...]]):
    def __missing__(self, word: bytes) -> tuple[int, ...]:
        terms = tuple(crc32(piece.encode()) % _TERMS for piece in _pieces(word.decode()))
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        if len(word) <= _MAX_CACHED_BYTES:
            self[word] = terms
        return terms


_terms = _TermCache()

# They do not say what a question is about. In a small collection, their rarity would suggest that they do.
FUNCTION_TERMS = frozenset(
    terms_of(
        "a about an and any are as at be but by can could did do does each for from get had has have hello hi"
        " how i if in is it many me much my no not of on or our please s should so some t tell thanks that"
        " the their them then there these they this to us was we were what when where which who why will with"
        " would you your"
    )
)
