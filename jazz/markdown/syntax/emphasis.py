"""Where `*` and `_` are emphasis. CommonMark's rules eat the stars of a product, and fail beside Chinese."""

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

# Scripts that put no space between an emphasised word and the next.
_UNSPACED = (
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\uff01-\uff60]"
)
_IS_UNSPACED = regex.compile(_UNSPACED)
_LETTER_OR_DIGIT = rf"(?:(?!{_UNSPACED})[\p{{L}}\p{{N}}])"
_AFTER_OPERAND = rf"(?<={_LETTER_OR_DIGIT}|[)\]%\p{{Sc}}])"
# 12*5, (a+b)*(c+d), 2**-3 and COUNT(*). Before a letter, ** is more often bold: un**believ**able.
_OPERATOR = regex.compile(
    rf"{_AFTER_OPERAND}(?:(?P<never_closes>\*{_LETTER_OR_DIGIT}|\*\*\d)|\*\*?(?:[(\[\p{{Sc}}]|[-.]\d))"
    r"|(?<=\()(?P<never_closes>\*\))"
)
_PYTHON_NAME = regex.compile(r"__[a-z]+__(?=\.[a-z]|\()|(?<=\w\.)__[a-z]+__")


def emphasis_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("emphasis", _emphasis)


def _emphasis(state: StateInline, silent: bool) -> bool:
    source, start = state.src, state.pos
    if silent or source[start] not in "*_":
        return False
    if name := _PYTHON_NAME.match(source, start, state.posMax):
        state.pending += name[0]
        state.pos = name.end()
        return True
    emphasis.tokenize(state, silent)
    before = source[start - 1] if start else " "
    after = source[state.pos] if state.pos < state.posMax else " "
    operator = _OPERATOR.match(source, start)
    unspaced = source[start] == "*" and _IS_UNSPACED.search(before + after)
    for delimiter in state.delimiters[start - state.pos :]:
        if operator:
            delimiter.open = False
            delimiter.close = delimiter.close and not operator["never_closes"]
        elif unspaced:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
        elif before == ":" and source[start : state.pos] == "**":  # A label, with no space after it.
            delimiter.close = True
    return True
