"""What the search index holds: for every place in a word, the few characters that start there.

Any piece of a word then starts a fragment, however short it is and in whatever script. Fragments are long
enough to be rare where the word is rare, and each begins with its owner's tag, so a lookup costs what its
hits cost, whatever the size of anyone's history. The index only proposes; the text itself decides.

Stored indexes depend on every detail here, and PostgreSQL's migration has the same rules in SQL.
"""

import re
from base64 import b32encode
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from domain.search import Terms, fold

# A longer text is indexed under the bare tag, which every lookup includes.
MAX_INDEXED_LENGTH = 40_000
_LENGTH = 6
_IDEOGRAPHIC_LENGTH = 2
_FIRST_IDEOGRAPH = "\u2e80"
_WORD = re.compile(r"[0-9a-z\x80-\U0010ffff]+")
_MAX_CACHED_WORD = 24
_MAX_PROBES = 8
_SELECTIVE_BYTES = 3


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


def index_entry(tag: str, folded: str) -> str:
    """A text's tagged fragments, separated by spaces."""
    if len(folded) > MAX_INDEXED_LENGTH:
        return tag
    words = set(_WORD.findall(folded))
    fragments = [
        _cached_fragments(word) if len(word) <= _MAX_CACHED_WORD else _fragments(word) for word in words
    ]
    return "".join(fragments).replace(" ", " " + tag)


def probes(terms: Terms) -> list[Probe]:
    """The most telling ones. There are none for a search of only punctuation."""
    found: set[Probe] = set()
    for word in _WORD.findall(" ".join(terms)):
        whole = [word[at:end] for at in range(len(word)) if (end := at + _length_at(word, at)) <= len(word)]
        found.update(Probe(text, False) for text in (*whole[::2], *whole[-1:]))
        if _length_at(word, 0) > len(word):
            found.add(Probe(word, True))
    selective = [probe for probe in found if len(probe.text.encode()) >= _SELECTIVE_BYTES]
    return sorted(selective or found, key=lambda probe: (-len(probe.text.encode()), probe))[:_MAX_PROBES]


def _length_at(word: str, at: int) -> int:
    return _LENGTH if word[at] < _FIRST_IDEOGRAPH else _IDEOGRAPHIC_LENGTH


def _fragments(word: str) -> str:
    return "".join([" " + word[at : at + _length_at(word, at)] for at in range(len(word))])


_cached_fragments = lru_cache(maxsize=32_768)(_fragments)
