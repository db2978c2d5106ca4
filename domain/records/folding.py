"""The form in which text is stored for searching and sorting, and the way back to the text as written.

Stored columns hold the result of `fold`, so a change to it needs a migration.
"""

import re
import unicodedata
from bisect import bisect_right

import regex

_ACCENTS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"
_HEBREW_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
_ARABIC_VOWELS = (
    "\u0610-\u061a\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed"
)
_SYRIAC_VOWELS = "\u0730-\u074a"
_VEDIC_TONES = "\u0951\u0952"
# Of Devanagari, Gurmukhi and Gujarati. Writers of Bengali and Odia do not leave theirs out.
_NUKTAS = "\u093c\u0a3c\u0abc"
# The soft hyphen, Arabic's elongation, joiners, direction marks and variation selectors.
_LAYOUT = (
    "\u00ad\u061c\u0640\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069"
    "\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
)
_IGNORED = re.compile(
    f"[{_ACCENTS}{_HEBREW_POINTS}{_ARABIC_VOWELS}{_SYRIAC_VOWELS}{_VEDIC_TONES}{_NUKTAS}{_LAYOUT}]+"
)

# What people type for characters that Unicode does not decompose. The commonest quotes and dashes are not
# here but in `search`: folding them would have most answers stored twice.
_TYPED_FOR = {
    "ae": "æ",
    "d": "đð",
    "h": "ħ",
    "i": "ı",
    "l": "ł",
    "o": "ø",
    "oe": "œ",
    "t": "ŧ",
    "th": "þ",
    "ا": "آأإٱ",
    "ك": "ک",
    "ي": "یى",
    "'": "‚‛‹›′‵ʹʻʼ׳",
    '"': "„‟«»ʺ״",
    "-": "‐‒―−־",
    "/": "⁄∕",
    "~": "〜",
    " ": "\x85\u2028\u2029",
}
_AS_TYPED = {character: typed for typed, characters in _TYPED_FOR.items() for character in characters}
_HAS_TYPED_FORM = re.compile(f"[{''.join(_AS_TYPED)}]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")

# Marks, and what folds to marks or to nothing, can become part of the character before them.
_JOINING = rf"\p{{M}}{_ACCENTS}{_LAYOUT}\ufcf2-\ufcf4\ufe70-\ufe7f\uff9e\uff9f"
# Normalising a run of marks takes quadratic time, so runs longer than any language's are taken in pieces.
_LONG_RUN_OF_MARKS = regex.compile(f"([{_JOINING}]{{32}})")
# The other ranges are parts of Hangul syllables.
_STANDS_ALONE = regex.compile(f"[^{_JOINING}\u1160-\u11ff\u3131-\u318e\uffa0-\uffdc]")


def fold(text: str) -> str:
    """Without case, width, compatibility forms, accents, or marks that writers normally leave out."""
    if text.isascii():
        return text.lower()
    # These two would decompose into a space and into two primes.
    text = text.replace("´", "'").replace("″", '"')
    folded = "".join(map(_fold_piece, _LONG_RUN_OF_MARKS.split(text)))
    folded = _OTHER_DIGIT.sub(lambda found: str(int(found[0])), folded)
    return _HAS_TYPED_FORM.sub(lambda found: _AS_TYPED[found[0]], folded)


def _fold_piece(text: str) -> str:
    # Recomposing keeps other marks with their letters, so that か is not found inside が.
    return unicodedata.normalize("NFC", _without_ignored(_without_ignored(text).casefold()))


def _without_ignored(text: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text))


def stored_span(text: str, start: int, end: int) -> tuple[int, int]:
    """The whole characters, with their accents, that fold to this span of the folded text."""
    if text.isascii():
        return start, end
    offset, folded_offset = _boundary_before(text, start)

    def folded_length(index: int) -> int:
        return folded_offset + len(fold(text[offset:index]))

    def last_index_within(length: int) -> int:
        reach = 16
        while offset + reach < len(text) and folded_length(offset + reach) <= length:
            reach *= 2
        indexes = range(offset, min(offset + reach, len(text)) + 1)
        return indexes[bisect_right(indexes, length, key=folded_length) - 1]

    stored_end = last_index_within(end)
    ends_inside_a_character = folded_length(stored_end) < end
    return last_index_within(start), stored_end + ends_inside_a_character


def _boundary_before(text: str, folded_target: int) -> tuple[int, int]:
    """A stored offset and its folded one, shortly before the target, so that little is folded twice."""
    offset = folded_offset = 0
    for stride in (4096, 64):
        while boundary := _STANDS_ALONE.search(text, offset + stride):
            length = len(fold(text[offset : boundary.start()]))
            if folded_offset + length > folded_target:
                break
            offset, folded_offset = boundary.start(), folded_offset + length
    return offset, folded_offset
