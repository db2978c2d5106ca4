"""Whether a row's text holds a search's terms, in SQL that is the same on both databases.

Most terms are looked for as they are. For a phrase, or a word with a quote or a dash, the text is first
rewritten with `replace`, but only in rows that have the term's words. Storing the rewritten text instead
would store most answers twice.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from domain.records.search import MARKUP, TYPOGRAPHIC, WHITE_SPACE, Phrase, Terms, quote_break
from jazz.storage.databases.database import Database
from jazz.storage.fragments import literal_parts
from jazz.storage.scope import Condition

_SPECIAL_TO_LIKE = re.compile("[/%_]")


class _Replaced(FunctionElement[str]):
    """Nested calls of `replace` as one node, or a statement of many phrases would be slow to build."""

    type = sa.Text()
    inherit_cache = True
    replacements: ClassVar[Sequence[tuple[str, str]]]


class _PlainPunctuation(_Replaced):
    inherit_cache = True
    replacements = tuple(TYPOGRAPHIC.items())


class _SingleSpaced(_Replaced):
    inherit_cache = True
    # The last three turn a run of spaces into one. X is a safe marker, because folded text is in lower case.
    replacements = (*((space, " ") for space in WHITE_SPACE), (" ", " X"), ("X ", ""), ("X", ""))


@compiles(_Replaced)
def _compile(element: _Replaced, compiler: SQLCompiler, **options: Any) -> str:
    sql = compiler.process(element.clauses, **options)
    for pair in element.replacements:
        old, new = (compiler.render_literal_value(each, element.type) for each in pair)
        sql = f"replace({sql}, {old}, {new})"
    return sql


def shape(terms: Terms) -> Terms:
    """Stand-ins that need the same statement as the terms, so that statements can be cached by them."""
    return tuple(
        Phrase(" ") if isinstance(term, Phrase) else "-" if _needs_rewriting(term) else "" for term in terms
    )


def parameters(terms: Terms) -> dict[str, str]:
    values = {}
    for index, term in enumerate(terms):
        name = f"term_{index}"
        if not _needs_rewriting(term):
            values[name] = term
            continue
        parts = literal_parts(term)
        values[f"{name}_longest"] = max(parts, key=len, default="")
        values[f"{name}_parts"] = "%".join(["", *parts, ""])
        values[f"{name}_whole"] = "%" + _SPECIAL_TO_LIKE.sub(r"/\g<0>", term) + "%"
        if isinstance(term, Phrase):
            # Replacing the empty string changes nothing.
            values[f"{name}_quote"] = quote_break(term)
            values |= {f"{name}_skip_{at}": "" if sign in term else sign for at, sign in enumerate(MARKUP)}
    return values


def has_every_term(database: Database, folded: Any, text: Any, terms: Terms) -> Condition:
    """`folded` and `text` are a row's columns. `terms` may be their shape: `parameters` gives the values."""
    stored = sa.func.coalesce(folded, sa.func.lower(text), type_=sa.Text)
    punctuated = _PlainPunctuation(stored)

    def conditions(name: str, term: str) -> Iterator[Condition]:
        if not _needs_rewriting(term):
            yield database.contains(folded, text, _parameter(name))
            return
        yield database.contains(folded, text, _parameter(f"{name}_longest"))
        yield stored.like(_parameter(f"{name}_parts"))
        rewritten: sa.ColumnElement[str] = punctuated
        if isinstance(term, Phrase):
            rewritten = sa.func.replace(rewritten, _parameter(f"{name}_quote"), sa.literal_column("' '"))
            for at in range(len(MARKUP)):
                rewritten = sa.func.replace(
                    rewritten, _parameter(f"{name}_skip_{at}"), sa.literal_column("''")
                )
            rewritten = _SingleSpaced(rewritten)
        yield rewritten.like(_parameter(f"{name}_whole"), escape="/")

    return sa.and_(*(each for index, term in enumerate(terms) for each in conditions(f"term_{index}", term)))


def _needs_rewriting(term: str) -> bool:
    return isinstance(term, Phrase) or any(plain in term for plain in TYPOGRAPHIC.values())


def _parameter(name: str) -> sa.BindParameter[str]:
    return sa.bindparam(name, type_=sa.Text)
