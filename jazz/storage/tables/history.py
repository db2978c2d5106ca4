"""Projects, conversations and their messages."""

from datetime import datetime

import sqlalchemy as sa

from domain.records.history import Rating, Role, ScopeKind
from domain.records.library.files import Citation
from domain.records.replies.evidence import NO_SOURCES, Sources
from domain.records.replies.options import ContextItem
from domain.records.replies.parts import Part
from jazz.storage.columns import KEY, Json, Parts, Time, one_of
from jazz.storage.tables.base import InWorkspace, Searchable, column, index, list_indexes, part_of


class ProjectRow(InWorkspace, table=True):
    __tablename__ = "projects"
    __table_args__ = (
        index("projects_by_owner", "owner_id", "sort_name", "id"),
        index("projects_shared", "shared", "sort_name", "id"),
        index("projects_by_origin", "owner_id", "origin", where="origin IS NOT NULL", unique=True),
    )

    id: str = column(KEY, key=True)
    owner_id: str = column(KEY)
    name: str = column(sa.Text)
    sort_name: str = column(KEY, internal=True)
    description: str | None = column(sa.Text)
    shared: bool
    origin: str | None = column(KEY)
    created_at: datetime = column(Time)
    updated_at: datetime = column(Time)
    instructions: str | None = column(sa.Text)


class ConversationRow(Searchable, table=True):
    __tablename__ = "conversations"
    __table_args__ = (
        sa.ForeignKeyConstraint(["workspace_id", "project_id"], ["projects.workspace_id", "projects.id"]),
        *list_indexes("conversations_by_owner", "owner_id"),
        index("conversations_for_export", "owner_id", "id"),
        *list_indexes("conversations_by_archive", "owner_id", "archived"),
        *list_indexes("conversations_pinned", "owner_id", where="pinned"),
        *list_indexes("conversations_scoped", "owner_id", where="scope_kind IS NOT NULL"),
        *list_indexes("conversations_by_project", "project_id", where="project_id IS NOT NULL"),
        index("conversations_by_subject", "owner_id", "subject_id", where="subject_id IS NOT NULL"),
        index("conversations_by_draft", "owner_id", "draft_key", where="draft_key IS NOT NULL"),
        index("conversations_by_origin", "owner_id", "origin", where="origin IS NOT NULL", unique=True),
        index("conversations_by_retention", "retained_from"),
        index(
            "conversations_by_thread", "owner_id", "thread_key", where="thread_key IS NOT NULL", unique=True
        ),
        *list_indexes(
            "conversations_by_assistant", "owner_id", "assistant_key", where="assistant_key IS NOT NULL"
        ),
    )

    id: str = column(KEY, key=True)
    owner_id: str = column(KEY)
    title: str = column(KEY)
    title_chosen: bool
    project_id: str | None = column(KEY)
    message_count: int
    # Says what archived_at does, in a form that an index can put before the lists' order.
    archived: bool = column(sa.Boolean, internal=True)
    archived_at: datetime | None = column(Time)
    pinned: bool
    scope_kind: ScopeKind | None = column(one_of(ScopeKind))
    scope_label: str | None = column(sa.Text)
    subject_id: str | None = column(KEY)
    draft_key: str | None = column(KEY)
    return_url: str | None = column(sa.Text)
    forked_from_conversation_id: str | None = column(KEY)
    forked_from_message_id: str | None = column(KEY)
    origin: str | None = column(KEY)
    created_at: datetime = column(Time)
    updated_at: datetime = column(Time)
    retained_from: datetime = column(Time)
    last_message_at: datetime = column(Time)
    assistant_key: str | None = column(KEY)
    thread_key: str | None = column(KEY)


class AwaitedProjectRow(InWorkspace, table=True):
    """The project of an imported conversation, until that project is imported too."""

    __tablename__ = "awaited_projects"
    __table_args__ = (part_of("conversation"), index("awaited_projects_by_origin", "origin"))

    conversation_id: str = column(KEY, key=True)
    origin: str = column(KEY)


class MessageRow(Searchable, table=True):
    __tablename__ = "messages"
    __table_args__ = (
        part_of("conversation"),
        index("messages_by_id", "id", unique=True),
        index("messages_to_index", "search_tag", "created_at", "conversation_id", where="NOT in_index"),
    )

    conversation_id: str = column(KEY, key=True)
    position: int = column(sa.Integer, key=True)
    id: str = column(KEY)
    role: Role = column(one_of(Role))
    applied: bool
    truncated: bool
    host_request_id: str | None = column(sa.Text)
    version: int
    version_count: int
    created_at: datetime = column(Time)
    text: str = column(KEY)
    # Until a message is in the search index, every search of its owner's reads its conversation.
    in_index: bool = column(sa.Boolean, internal=True)


class AnswerRow(InWorkspace, table=True):
    __tablename__ = "answers"
    __table_args__ = (
        part_of("conversation"),
        index("answers_rated", "model", "rating", where="rating IS NOT NULL"),
        index("answers_by_project_author", "project_author_id", where="project_author_id IS NOT NULL"),
    )

    conversation_id: str = column(KEY, key=True)
    message_id: str = column(KEY, key=True)
    version: int = column(sa.Integer, key=True)
    truncated: bool
    model: str | None = column(KEY)
    first_sent_position: int | None
    last_sent_position: int | None
    rating: Rating | None = column(one_of(Rating))
    created_at: datetime = column(Time)
    comment: str | None = column(sa.Text)
    instruction: str | None = column(sa.Text)
    parts: tuple[Part, ...] | None = column(Parts)
    has_calls: bool = column(sa.Boolean, internal=True)
    tool_names: tuple[str, ...] | None = column(Json(tuple[str, ...], ()))
    sources: Sources | None = column(Json(Sources, NO_SOURCES))
    project_author_id: str | None = column(KEY)
    assistant_key: str | None = column(KEY)
    citations: tuple[Citation, ...] | None = column(Json(tuple[Citation, ...], ()))
    counted: tuple[str, ...] | None = column(Json(tuple[str, ...], None))


class ResultRow(InWorkspace, table=True):
    """A tool's whole JSON. It belongs to its reply until there is an answer, and then to that."""

    __tablename__ = "structured_results"
    __table_args__ = (
        part_of("reply", "replies"),
        part_of("conversation"),
        index("results_by_reply", "reply_id"),
        index("results_by_message", "conversation_id", "message_id"),
    )

    id: str = column(KEY, key=True)
    owner_id: str = column(KEY)
    reply_id: str | None = column(KEY)
    conversation_id: str | None = column(KEY)
    message_id: str | None = column(KEY)
    text: str = column(sa.Text)


class ContextRow(InWorkspace, table=True):
    __tablename__ = "contexts"
    __table_args__ = (part_of("conversation"),)

    conversation_id: str = column(KEY, key=True)
    message_id: str = column(KEY, key=True)
    items: tuple[ContextItem, ...] | None = column(Json(tuple[ContextItem, ...], ()))
