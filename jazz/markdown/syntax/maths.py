"""Finds formulas in Markdown, in the delimiters that models use, and tells them from prices."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from jazz.markdown.mathml import typeset

# No match reaches past the next delimiter, so many unclosed delimiters still take linear time.
_FORMULA = re.compile(
    r"""
      \\\( (?P<parentheses> (?: [^\\] | \\[^()] )++ ) \\\)
    | \\\[ (?P<brackets> (?: [^\\] | \\[^][] )++ ) \\\]
    | (?<!\$) \$\$ (?P<dollars> (?: [^\\$`] | \\. )++ ) \$\$ (?!\$)
    | (?<![$A-Za-z0-9]) \$ (?P<dollar> (?: [^\\$`\n] | \\. )++ ) \$ (?! [$0-9{] | (?!th\b)[A-Za-z_] )
    """,
    re.VERBOSE | re.DOTALL,
)
_TEX = re.compile(r"[\\^_]")
# What lies between two signs in "$5 each ($)", "($) and ($)", "**$5** or **$**" and "$$ to $$".
_PROSE = re.compile(r"^[),;:/*]|[(/]$|\*\*|(?<=[\w,.])\s[^\W\d_]{2,}\b|^ [^\W\d_]{2,} $")
_TEX_OR_EQUATION = re.compile(r"[\\^_=]")
# \[1\] and \[see below\] are Markdown's escaped brackets.
_BRACKETED_WORDS = re.compile(r"(?:\d+|[^\W_]{2})(?:[^\W_]|[-,.: ])*")
_BLOCK_OPENING = re.compile(r"\$\$|\\\[|\\begin\{(?P<environment>(?:equation|align|gather|multline)\*?)\}")
_MAX_BLOCK_LINES = 100


def maths_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "maths", _inline)
    parser.block.ruler.before("table", "maths", _block, {"alt": ["paragraph", "blockquote", "list"]})
    parser.add_render_rule("maths", _render)


def _inline(state: StateInline, silent: bool) -> bool:
    found = state.src[state.pos] in "$\\" and _FORMULA.match(state.src, state.pos, state.posMax)
    if not found or not found.lastgroup or not _is_formula(found.lastgroup, found[found.lastgroup]):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup = found[found.lastgroup], found[0]
        token.meta["display"] = found.lastgroup in ("brackets", "dollars")
    state.pos = found.end()
    return True


def _is_formula(delimiters: str, content: str) -> bool:
    if delimiters == "brackets":
        return not _BRACKETED_WORDS.fullmatch(content)
    if delimiters == "dollar" and content != content.strip():
        return content[0] == content[-1] == " " and bool(_TEX.search(content))
    return delimiters == "parentheses" or bool(_TEX_OR_EQUATION.search(content)) or not _PROSE.search(content)


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, which could otherwise be read as a list, a heading or a table."""
    opening = _BLOCK_OPENING.match(state.src, state.bMarks[first] + state.tShift[first])
    if not opening or state.is_code_block(first):
        return False
    environment = opening["environment"]
    closing = f"\\end{{{environment}}}" if environment else {"$$": "$$", "\\[": "\\]"}[opening[0]]
    for last in range(first, min(end, first + _MAX_BLOCK_LINES)):
        if state.isEmpty(last) or (last > first and state.sCount[last] < state.blkIndent):
            return False
        line = state.src[max(state.bMarks[last], opening.end()) : state.eMarks[last]]
        _, closed, rest = line.partition(closing)
        if closed:
            break
    if not closed or rest.strip():
        return False
    source = state.getLines(first, last + 1, state.blkIndent, False).strip()
    content = source if environment else source[2:-2]
    delimiters = "dollars" if opening[0] == "$$" else "brackets"
    if not content.strip() or (first == last and not _is_formula(delimiters, content)):
        return False
    if not silent:
        state.push("paragraph_open", "p", 1).map = [first, last + 1]
        token = state.push("maths", "math", 0)
        token.content, token.markup, token.meta["display"] = content, source, True
        state.push("paragraph_close", "p", -1)
        state.line = last + 1
    return True


def _render(_: RendererHTML, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
    token = tokens[index]
    mathml = typeset(token.content, display=token.meta["display"])
    return mathml or f"<code>{escape(token.markup)}</code>"
