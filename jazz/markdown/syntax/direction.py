"""Marks the blocks that read from right to left, so that their lists, bars and columns are mirrored."""

from collections.abc import Iterator

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
# Groups of digits that are one number, as in a phone or card number. Alone, they would run right to left.
_GROUPED_NUMBER = regex.compile(
    r"(?<![\w+])((?:\+|\(\+?\d+\) ?|(?=[0٠۰]\d|\d+[ -]\d+[ -]\d))\d+(?:[ -]\d+| ?\(\d+\) ?\d+)*+)"
)
# Items and cells follow their list or table, or its markers and columns would not line up.
_DIRECTED = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "blockquote", "table"}


def direction_plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.push("direction", _mark_directions)


def _mark_directions(state: StateCore) -> None:
    if state.src.isascii() or not _RIGHT_TO_LEFT.search(state.src):
        return
    words = [_directions_of_words(token) for token in state.tokens]
    enclosing = ["ltr"]
    for index, token in enumerate(state.tokens):
        if token.nesting < 0:
            enclosing.pop()
        elif token.nesting > 0:
            direction = enclosing[-1]
            if token.tag in _DIRECTED and not token.hidden:
                inside = (word for each in words[index : _closing(state.tokens, index)] for word in each)
                direction = _direction([*inside]) or direction
            if direction != enclosing[-1]:
                token.attrs["dir"] = direction
            enclosing.append(direction)
        elif token.children and (enclosing[-1] == "rtl" or "rtl" in words[index]):
            token.children = [piece for child in token.children for piece in _isolate_numbers(child)]


def _isolate_numbers(token: Token) -> Iterator[Token]:
    if token.type != "text":
        yield token
        return
    for index, text in enumerate(_GROUPED_NUMBER.split(token.content)):
        if index % 2:
            opening = Token("number_open", "bdo", 1, attrs={"dir": "ltr"})
            yield from (opening, token.copy(content=text), Token("number_close", "bdo", -1))
        else:
            yield token.copy(content=text)


def _closing(tokens: list[Token], opening: int) -> int:
    return next(at for at in range(opening + 1, len(tokens)) if tokens[at].level == tokens[opening].level)


def _directions_of_words(token: Token) -> list[str]:
    prose = " ".join(child.content for child in token.children or [] if child.type == "text")
    return ["rtl" if _RIGHT_TO_LEFT.match(word) else "ltr" for word in _WORD.findall(prose)]


def _direction(words: list[str]) -> str | None:
    """Arabic often starts with a Latin name, and an Arabic heading often stands over Latin data."""
    if not words:
        return None
    return "rtl" if words[0] == "rtl" or 2 * words.count("rtl") >= len(words) else "ltr"
