"""Windows paths, whose backslashes Markdown would take for escapes and drop before a dot or a star."""

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

# A path whose backslashes are doubled has been escaped already, and does not match.
_IN_A_PATH = regex.compile(
    r"""
      (?<= (?: \b[A-Za-z]: | %\w{1,40}% | (?<!\S)\\\\[\w.-]{1,80} ) (?: \\[^\s\\]{1,80} ){0,20} ) \\ (?!\\)
    | (?<!\S) \\\\ (?= [\w.-]{1,80} \\\w )
    """,
    regex.VERBOSE,
)


def backslashes_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "path", _path)


def _path(state: StateInline, silent: bool) -> bool:
    found = state.src[state.pos] == "\\" and _IN_A_PATH.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True
