"""Lists and tables as models write them, and limits where the parser would drop text or be very slow."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_DEEPEST_BLOCK = 18  # The parser drops whatever is nested 20 deep, and a list takes two levels.
_LONE_MARKER = re.compile(r"(?:\d+[.)]|[-+*>]|#+)\s*")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def blocks_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.block.ruler.before("blockquote", "lone_marker", _lone_marker)
    # A table ends where a rule that may interrupt a block quote matches.
    parser.block.ruler.before("paragraph", "short_row", _too_short_for_a_row, {"alt": ["blockquote"]})
    parser.core.ruler.after("inline", "item_numbers", _keep_item_numbers)
    # Before the texts are joined, an escaped <br> is still in pieces.
    parser.core.ruler.before("text_join", "cell_breaks", _break_lines_in_cells)


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _too_deep(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST_BLOCK and paragraph(state, line, end, silent)


def _lone_marker(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """An answer of "42." or "-" is that text, not an empty list."""
    if not _LONE_MARKER.fullmatch(marker := _line(state, line)):
        return False
    below = line + 1
    has_content = below < end and not state.isEmpty(below)
    if has_content and (
        state.sCount[below] > state.sCount[line] or marker[0] == _line(state, below)[0] == ">"
    ):
        return False
    return paragraph(state, line, end, silent)


def _too_short_for_a_row(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Ends a table at a line with fewer characters than columns: padding such rows is quadratic."""
    if not silent or state.parentType != "table":
        return False
    row_above = takewhile(lambda token: token.type != "tr_open", reversed(state.tokens))
    return state.eMarks[line] - state.bMarks[line] < sum(token.type == "inline" for token in row_above)


def _keep_item_numbers(state: StateCore) -> None:
    """Items 2, 5 and 9 are not renumbered 2, 3 and 4. Items that all have one number are counted up."""
    lists: list[list[Token]] = []
    for token in state.tokens:
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info:
            lists[-1].append(token)
        elif token.type == "ordered_list_close":
            items = lists.pop()
            if len({item.info for item in items}) > 1:
                for above, item in pairwise(items):
                    if int(item.info) != int(above.info) + 1:
                        item.attrs["value"] = int(item.info)


def _break_lines_in_cells(state: StateCore) -> None:
    """A cell is one line of Markdown, so <br> is the only way to break it."""
    for cell, content in pairwise(state.tokens):
        if cell.type in ("th_open", "td_open") and content.children and "<" in content.content:
            content.children = [piece for child in content.children for piece in _split_at_breaks(child)]


def _split_at_breaks(token: Token) -> Iterator[Token]:
    if token.type != "text":
        yield token
        return
    for index, text in enumerate(_LINE_BREAK.split(token.content)):
        if index:
            yield Token("hardbreak", "br", 0)
        yield token.copy(content=text)
