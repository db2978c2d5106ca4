"""Code as HTML with a few classes, for a page's own style sheet to colour."""

from functools import cache
from html import escape
from itertools import groupby
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Literal, Name, Number, Operator, String

MAX_HIGHLIGHTED_LENGTH = 50_000

# A token gets the first class that lists its type.
_CLASSES = {
    "hl-keyword": (Keyword, Operator.Word, Comment.Preproc),
    "hl-comment": (Comment, Generic.Prompt, Generic.Subheading),
    "hl-string": (String,),
    "hl-constant": (Number, Literal.Date, Name.Constant, Name.Builtin, Name.Attribute, Name.Variable),
    "hl-name": (Name.Function, Name.Class, Name.Tag, Name.Decorator, Generic.Heading),
    "hl-inserted": (Generic.Inserted,),
    "hl-deleted": (Generic.Deleted,),
}
# Asked for any other name, Pygments would search every installed package for plugins.
_LANGUAGES = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
_ALIASES = {"yml": "yaml", "jsonc": "json", "c#": "csharp", "dockerfile": "docker", "svg": "xml"}


def highlight(code: str, language: str) -> str | None:
    """None for a language that is not known, or code that is too long."""
    language = _ALIASES.get(language.lower(), language.lower())
    if language not in _LANGUAGES or len(code) > MAX_HIGHLIGHTED_LENGTH:
        return None
    tokens = groupby(_lexer(language).get_tokens(code), lambda token: _class_of(token[0]))
    runs = [(name, "".join(text for _, text in run)) for name, run in tokens]
    if "".join(text for _, text in runs) != code:  # A few lexers drop or decode some of their input.
        return None
    return "".join(
        f'<span class="{name}">{escape(text)}</span>' if name else escape(text) for name, text in runs
    )


@cache
def _lexer(language: str) -> Lexer:
    # startinline has PHP highlighted without its opening tag.
    return get_lexer_by_name(language, stripnl=False, ensurenl=False, startinline=True)


@cache
def _class_of(kind: Any) -> str | None:
    return next((name for name, kinds in _CLASSES.items() if any(kind in each for each in kinds)), None)
