"""A conversation as a row, and a filter as a condition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from domain.ports.history import Listed
from domain.records.history import Conversation, ConversationFilter, ConversationOrder, Scope
from jazz.storage import fragments, matching
from jazz.storage.databases.database import TITLE_POSITION
from jazz.storage.keyset import NewestFirst
from jazz.storage.rows import Row, by_name, values_of
from jazz.storage.scope import Condition, in_workspace, owned, unindexed, visible_conversation
from jazz.storage.tables.history import ConversationRow

# The column of each field of a Scope.
_SCOPE_COLUMNS = {
    "kind": "scope_kind",
    "label": "scope_label",
    "subject_id": "subject_id",
    "draft_key": "draft_key",
    "return_url": "return_url",
}
_EQUALITIES = ("project_id", "scope_kind", "subject_id", "draft_key", "assistant_key", "thread_key")
_BY_SELECTIVITY = (
    "thread_key",
    "project_id",
    "subject_id",
    "draft_key",
    "pinned",
    "scoped",
    "assistant_key",
    "archived",
)
# Spelt as its partial index is, or SQLite would not see that the index applies.
_PINNED: Condition = sa.literal_column("conversations.pinned")


def newest_first(
    order: ConversationOrder, conversation: type[ConversationRow] = ConversationRow
) -> NewestFirst:
    time = conversation.updated_at if order is ConversationOrder.UPDATED_AT else conversation.last_message_at
    return NewestFirst(col(time), col(conversation.id))


def load(rows: Sequence[Row]) -> list[Conversation]:
    return [_conversation(stored) for stored in by_name(rows)]


def load_hits(rows: Sequence[Row]) -> list[Listed]:
    """A search's rows, whose `hit` is a message's position or the title's."""
    listed: list[Listed] = []
    for stored in by_name(rows):
        hit = stored.pop("hit")
        listed.append((_conversation(stored), None if hit == TITLE_POSITION else hit))
    return listed


def _conversation(stored: dict[str, Any]) -> Conversation:
    scope = None
    if stored["scope_kind"]:
        scope = Scope(**{name: stored[column] for name, column in _SCOPE_COLUMNS.items()})
    for column in _SCOPE_COLUMNS.values():
        del stored[column]
    stored["scope"] = scope
    return Conversation(**stored)


def values(conversation: Conversation) -> dict[str, Any]:
    stored = values_of(conversation)
    scope = stored.pop("scope")
    return {
        **stored,
        **{column: scope and getattr(scope, name) for name, column in _SCOPE_COLUMNS.items()},
        "archived": conversation.archived_at is not None,
        "folded": fragments.folded_column(conversation.title),
    }


def shape_of(where: ConversationFilter) -> ConversationFilter:
    """The filter without its values: all filters of one shape share a statement."""
    given: dict[str, Any] = {name: "" for name in _EQUALITIES if getattr(where, name) is not None}
    return replace(where, terms=matching.shape(where.terms), **given)


def parameters(where: ConversationFilter) -> dict[str, object]:
    terms = matching.parameters(where.terms)
    return {**terms, **{f"filter_{name}": getattr(where, name) for name in _EQUALITIES}}


def selected_by(shape: ConversationFilter) -> Condition:
    """Everything but the search. Only the most selective test is left for an index to serve."""
    tests: dict[str, Condition] = {}
    for name in _EQUALITIES:
        if getattr(shape, name) is not None:
            tests[name] = col(getattr(ConversationRow, name)) == sa.bindparam(f"filter_{name}")
    if shape.pinned is not None:
        # A pin is its owner's alone, and a project's list has colleagues' conversations too.
        pinned = _PINNED if shape.project_id is None else _PINNED & owned(ConversationRow)
        tests["pinned" if shape.pinned else "unpinned"] = pinned if shape.pinned else ~pinned
    if shape.scoped or shape.scope_kind is not None:
        tests["scoped"] = col(ConversationRow.scope_kind).is_not(None)
    if shape.scoped is False:
        tests["unscoped"] = col(ConversationRow.scope_kind).is_(None)
    if shape.unfiled is not None:
        project = col(ConversationRow.project_id)
        tests["unfiled"] = project.is_(None) if shape.unfiled else project.is_not(None)
    if shape.thread_key is not None:  # An archived conversation only remembers its key.
        tests["holds_key"] = col(ConversationRow.archived_at).is_(None)
    if shape.without_subject:
        tests["without_subject"] = col(ConversationRow.subject_id).is_(None)
    if shape.archived is not None:
        tests["archived"] = col(ConversationRow.archived) == (sa.true() if shape.archived else sa.false())

    # Colleagues' conversations appear under their project, and in no other list.
    whose = owned(ConversationRow) if shape.project_id is None else visible_conversation()
    indexed = [tests.pop(name) for name in [name for name in _BY_SELECTIVITY if name in tests][:1]]
    return sa.and_(in_workspace(ConversationRow), whose, *indexed, *map(unindexed, tests.values()))
