"""Finds where to cut an unfinished text, so that the part before the cut need not be rendered again."""

import re
from collections.abc import Sequence

from markdown_it.token import Token

from jazz.markdown.growing import Cut
from jazz.markdown.render import parse, token_renderer

# A longer text is cut even where later text could still change the part before, to keep rendering cheap.
_LONG = 600
_LINE_END = re.compile(r"\r\n?|\n")
# A line's indent and list marker are known once it has a letter or has ended.
_PAST_ITS_MARKER = re.compile(r"[^\W\d_]|[\r\n]")
_SPAN_OR_LINE_END = re.compile(r"<span[^<]*|\n")


class _Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self.starts = [0, *(found.end() for found in _LINE_END.finditer(text))]

    def between(self, first: int, stop: int) -> str:
        return self._text[self.starts[first] : self.starts[stop]]

    def has_content(self, line: int) -> bool:
        return _PAST_ITS_MARKER.search(self._text, self.starts[line]) is not None


def render_and_cut(text: str, *, highlighted: bool = True) -> tuple[str, Cut]:
    tokens, lines, is_long = parse(text), _Lines(text), len(text) > _LONG
    render = token_renderer(text, highlighted=highlighted)

    def cut_before(index: int, line: int, reopening: str | None) -> tuple[str, Cut]:
        settled = render(tokens[:index])
        return settled + render(tokens[index:]), Cut(lines.starts[line], len(settled), reopening)

    for index, line in reversed(_openings(tokens, 0, lines)[1:]):
        if is_long or not lines.between(line - 1, line).strip(" \t\r\n"):
            return cut_before(index, line, None)
    if is_long and tokens and tokens[0].map:
        top = tokens[0].map[0]
        match tokens[0].type:
            # Two items stay, because the gap between them says whether the list is loose.
            case "bullet_list_open" | "ordered_list_open" if len(items := _openings(tokens, 1, lines)) > 2:
                return cut_before(*items[-2], "")
            case "table_open" if len(rows := _openings(tokens, 2, lines)) > 3:
                return cut_before(*rows[-2], lines.between(top, top + 2))
            case "fence" if len(tokens) == 1:
                html = render(tokens)
                return html, _cut_code(html, top, lines)
    return render(tokens), Cut()


def _openings(tokens: Sequence[Token], level: int, lines: _Lines) -> list[tuple[int, int]]:
    """The index and the first line of each block at one depth."""
    return [
        (index, token.map[0])
        for index, token in enumerate(tokens)
        if token.level == level and token.map and lines.has_content(token.map[0])
    ]


def _cut_code(html: str, top: int, lines: _Lines) -> Cut:
    """At a line that starts outside any string or comment. Each line of code is a line of the HTML."""
    cut = Cut()
    if html.startswith("<pre>"):
        line = top + 1
        for found in _SPAN_OR_LINE_END.finditer(html, 0, html.rindex("</code>")):
            line += found[0].count("\n")
            if found[0] == "\n" and line < len(lines.starts) - 1:
                cut = Cut(lines.starts[line], found.end(), lines.between(top, top + 1))
    return cut
