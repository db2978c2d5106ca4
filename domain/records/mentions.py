"""Whether a text holds a name: its whole words, in their order, folded as search folds them."""

import html
import json
import re
from collections.abc import Iterable
from urllib.parse import unquote

import regex

from domain.records.errors import invalid
from domain.records.folding import fold
from domain.records.search import MAX_SEARCH_LENGTH
from domain.records.text import checked

# These scripts do not set a name off with spaces, so each of their characters counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]|[\p{{L}}\p{{M}}\p{{N}}--[{_UNSPACED}]]+")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrtbf"/\\])+')
_HTML_ESCAPE = re.compile(r"&#?\w{1,32};")
# Escaped text can be escaped again, as JSON in an MCP result often is.
_ESCAPE_DEPTH = 3


class Mentions:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = [_WORD.findall(fold(checked(name, "A name", MAX_SEARCH_LENGTH, []))) for name in names]
        if not all(self._names):
            raise invalid("A name needs a letter or a digit.", [])

    def among(self, texts: Iterable[str | None]) -> bool:
        return any(self._in(text, _ESCAPE_DEPTH) for text in texts if text)

    def _in(self, text: str, depth: int) -> bool:
        folded = fold(text)
        if possible := [name for name in self._names if all(word in folded for word in name)]:
            words = " ".join(["", *_WORD.findall(folded), ""])
            if any(" ".join(["", *name, ""]) in words for name in possible):
                return True
        plain = _JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), unquote(text))
        plain = _HTML_ESCAPE.sub(lambda found: html.unescape(found[0]), plain)
        return depth > 0 and plain != text and self._in(plain, depth - 1)
