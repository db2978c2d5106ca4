"""Rows with more bars than their table has columns. The parser would drop the last cells."""

import re
from collections import defaultdict
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.token import Token

# Models seldom escape a bar in code or in a formula. "$5 | $10" is neither.
_CODE_OR_FORMULA = re.compile(r"`[^`]++`|\\\((?:[^\\]|\\[^()])++\\\)|\$(?!\s)[^$]++(?<!\s)\$(?!\d)")
_BARE_BAR = re.compile(r"(?<!\\)\|")


def tables_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})


def _table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    start = len(state.tokens)
    if not table(state, first, end, silent):
        return False
    rows: defaultdict[int, list[Token]] = defaultdict(list)
    for token in state.tokens[start:]:
        if token.type == "inline" and token.map:
            rows[token.map[0]].append(token)
    for line, cells in rows.items():
        if len(_split(row := getLine(state, line).strip())) > len(cells):
            _refill(cells, row)
    return True


def _refill(cells: list[Token], row: str) -> None:
    """Whatever is still left over goes in the last cell."""
    texts = _split(_CODE_OR_FORMULA.sub(lambda span: _BARE_BAR.sub(r"\\|", span[0]), row))
    last = len(cells) - 1
    for cell, text in zip_longest(cells, [*texts[:last], "|".join(texts[last:])]):
        cell.content = (text or "").strip()


def _split(row: str) -> list[str]:
    texts = escapedSplit(row.removeprefix("|"))
    return texts if texts[-1] else texts[:-1]
