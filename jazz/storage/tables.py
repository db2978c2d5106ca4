"""The tables. Every key and index of a workspace's rows starts with the workspace.

A table's columns have the names of its record's fields, except the internal ones, which only storage sees.
"""

from datetime import datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from domain.records.governance import AuditAction, ModelRequestPurpose, ModelRequestStatus
from domain.records.history import Rating, Role, ScopeKind
from domain.records.library.files import Citation, Rendition, TablePart
from domain.records.library.knowledge import Audience
from domain.records.library.sheets import SheetTable
from domain.records.plans import PlanOverrides
from domain.records.replies.context import ContextItem
from domain.records.replies.evidence import NO_SOURCES, Evidence, ReplyNotice, Sources
from domain.records.replies.options import NO_OPTIONS, ReplyOptions
from domain.records.replies.parts import Part
from domain.records.replies.reply import ProviderState
from domain.records.replies.states import ReplyState
from jazz.storage.columns import KEY, Dollars, Json, Time, one_of
from jazz.storage.parts_json import Parts

# Queries use these very texts, so that the planner sees that a partial index applies.
IS_HISTORY_EXPORT = "action = 'HISTORY_EXPORTED'"
IS_EXPIRY = "action = 'CONVERSATION_EXPIRED'"
IS_NOT_EXPIRY = "action <> 'CONVERSATION_EXPIRED'"


def _column(sa_type: Any, *, key: bool = False, internal: bool = False) -> Any:
    return Field(sa_type=sa_type, primary_key=key, exclude=internal)


def _only_where(condition: str | None) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)} if condition else {}


def _index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> sa.Index:
    return sa.Index(name, "workspace_id", *columns, unique=unique, **_only_where(where))


def _list_indexes(name: str, *columns: str, where: str | None = None) -> tuple[sa.Index, sa.Index]:
    """One for each order in which conversations are listed."""
    return (
        _index(name, *columns, "updated_at", "id", where=where),
        _index(f"{name}_by_message", *columns, "last_message_at", "id", where=where),
    )


def _part_of(parent: str, table: str = "") -> sa.ForeignKeyConstraint:
    table = table or f"{parent}s"
    return sa.ForeignKeyConstraint(
        ["workspace_id", f"{parent}_id"], [f"{table}.workspace_id", f"{table}.id"], ondelete="CASCADE"
    )


# A validation error must not quote what a person wrote.
class InWorkspace(SQLModel, extra="forbid", hide_input_in_errors=True):
    workspace_id: str = _column(KEY, key=True, internal=True)


class Searchable(InWorkspace):
    # Names the owner in the search index.
    search_tag: str = _column(KEY, internal=True)
    # The text as searches compare it; null where that is only the text with A-Z lowered.
    folded: str | None = _column(KEY, internal=True)


class WorkspaceRow(InWorkspace, table=True):
    __tablename__ = "workspaces"

    organization_name: str | None = _column(sa.Text)
    ai_enabled: bool
    monthly_tokens: int | None = _column(sa.BigInteger)
    monthly_tokens_per_person: int | None = _column(sa.BigInteger)
    retention_days: int | None
    instructions: str | None = _column(sa.Text)
    tools_enabled: bool
    recall_enabled: bool
    share_feedback_with_platform: bool
    plan_overrides: PlanOverrides | None = _column(Json(PlanOverrides, {}))


class ProjectRow(InWorkspace, table=True):
    __tablename__ = "projects"
    __table_args__ = (
        _index("projects_by_owner", "owner_id", "sort_name", "id"),
        _index("projects_shared", "shared", "sort_name", "id"),
        _index("projects_by_origin", "owner_id", "origin", where="origin IS NOT NULL", unique=True),
    )

    id: str = _column(KEY, key=True)
    owner_id: str = _column(KEY)
    name: str = _column(sa.Text)
    sort_name: str = _column(KEY, internal=True)
    description: str | None = _column(sa.Text)
    shared: bool
    origin: str | None = _column(KEY)
    created_at: datetime = _column(Time)
    updated_at: datetime = _column(Time)
    instructions: str | None = _column(sa.Text)


class ConversationRow(Searchable, table=True):
    __tablename__ = "conversations"
    __table_args__ = (
        sa.ForeignKeyConstraint(["workspace_id", "project_id"], ["projects.workspace_id", "projects.id"]),
        *_list_indexes("conversations_by_owner", "owner_id"),
        _index("conversations_for_export", "owner_id", "id"),
        *_list_indexes("conversations_by_archive", "owner_id", "archived"),
        *_list_indexes("conversations_pinned", "owner_id", where="pinned"),
        *_list_indexes("conversations_scoped", "owner_id", where="scope_kind IS NOT NULL"),
        *_list_indexes("conversations_by_project", "project_id", where="project_id IS NOT NULL"),
        _index("conversations_by_subject", "owner_id", "subject_id", where="subject_id IS NOT NULL"),
        _index("conversations_by_draft", "owner_id", "draft_key", where="draft_key IS NOT NULL"),
        _index("conversations_by_origin", "owner_id", "origin", where="origin IS NOT NULL", unique=True),
        _index("conversations_by_retention", "retained_from"),
        _index(
            "conversations_by_thread", "owner_id", "thread_key", where="thread_key IS NOT NULL", unique=True
        ),
        *_list_indexes(
            "conversations_by_assistant", "owner_id", "assistant_key", where="assistant_key IS NOT NULL"
        ),
    )

    id: str = _column(KEY, key=True)
    owner_id: str = _column(KEY)
    title: str = _column(KEY)
    title_chosen: bool
    project_id: str | None = _column(KEY)
    message_count: int
    # Says what archived_at does, in a form that an index can put before the lists' order.
    archived: bool = _column(sa.Boolean, internal=True)
    archived_at: datetime | None = _column(Time)
    pinned: bool
    scope_kind: ScopeKind | None = _column(one_of(ScopeKind))
    scope_label: str | None = _column(sa.Text)
    subject_id: str | None = _column(KEY)
    draft_key: str | None = _column(KEY)
    return_url: str | None = _column(sa.Text)
    forked_from_conversation_id: str | None = _column(KEY)
    forked_from_message_id: str | None = _column(KEY)
    origin: str | None = _column(KEY)
    created_at: datetime = _column(Time)
    updated_at: datetime = _column(Time)
    retained_from: datetime = _column(Time)
    last_message_at: datetime = _column(Time)
    assistant_key: str | None = _column(KEY)
    thread_key: str | None = _column(KEY)


class AwaitedProjectRow(InWorkspace, table=True):
    """The project of an imported conversation, until that project is imported too."""

    __tablename__ = "awaited_projects"
    __table_args__ = (_part_of("conversation"), _index("awaited_projects_by_origin", "origin"))

    conversation_id: str = _column(KEY, key=True)
    origin: str = _column(KEY)


class MessageRow(Searchable, table=True):
    __tablename__ = "messages"
    __table_args__ = (_part_of("conversation"), _index("messages_by_id", "id", unique=True))

    conversation_id: str = _column(KEY, key=True)
    position: int = _column(sa.Integer, key=True)
    id: str = _column(KEY)
    role: Role = _column(one_of(Role))
    applied: bool
    truncated: bool
    host_request_id: str | None = _column(sa.Text)
    version: int
    version_count: int
    created_at: datetime = _column(Time)
    text: str = _column(KEY)


class AnswerRow(InWorkspace, table=True):
    __tablename__ = "answers"
    __table_args__ = (
        _part_of("conversation"),
        _index("answers_rated", "model", "rating", where="rating IS NOT NULL"),
        _index("answers_by_project_author", "project_author_id", where="project_author_id IS NOT NULL"),
    )

    conversation_id: str = _column(KEY, key=True)
    message_id: str = _column(KEY, key=True)
    version: int = _column(sa.Integer, key=True)
    truncated: bool
    model: str | None = _column(KEY)
    first_sent_position: int | None
    last_sent_position: int | None
    rating: Rating | None = _column(one_of(Rating))
    created_at: datetime = _column(Time)
    comment: str | None = _column(sa.Text)
    instruction: str | None = _column(sa.Text)
    parts: tuple[Part, ...] | None = _column(Parts)
    has_calls: bool = _column(sa.Boolean, internal=True)
    tool_names: tuple[str, ...] | None = _column(Json(tuple[str, ...], ()))
    sources: Sources | None = _column(Json(Sources, NO_SOURCES))
    project_author_id: str | None = _column(KEY)
    assistant_key: str | None = _column(KEY)
    citations: tuple[Citation, ...] | None = _column(Json(tuple[Citation, ...], ()))
    counted: tuple[str, ...] | None = _column(Json(tuple[str, ...], None))


class ResultRow(InWorkspace, table=True):
    """A tool's whole JSON. It belongs to its reply until there is an answer, and then to that."""

    __tablename__ = "structured_results"
    __table_args__ = (
        _part_of("reply", "replies"),
        _part_of("conversation"),
        _index("results_by_reply", "reply_id"),
        _index("results_by_message", "conversation_id", "message_id"),
    )

    id: str = _column(KEY, key=True)
    owner_id: str = _column(KEY)
    reply_id: str | None = _column(KEY)
    conversation_id: str | None = _column(KEY)
    message_id: str | None = _column(KEY)
    text: str = _column(sa.Text)


class ContextRow(InWorkspace, table=True):
    __tablename__ = "contexts"
    __table_args__ = (_part_of("conversation"),)

    conversation_id: str = _column(KEY, key=True)
    message_id: str = _column(KEY, key=True)
    items: tuple[ContextItem, ...] | None = _column(Json(tuple[ContextItem, ...], ()))


class FileRow(InWorkspace, table=True):
    __tablename__ = "files"
    __table_args__ = (
        _index("files_by_owner", "owner_id", "origin"),
        _index("files_by_time", "owner_id", "created_at", "id", where="ready"),
        _index("files_with_tables", "origin", where="tables IS NOT NULL"),
        sa.Index("files_by_review", "review_at", **_only_where("review_at IS NOT NULL")),
    )

    id: str = _column(KEY, key=True)
    owner_id: str = _column(KEY)
    name: str = _column(sa.Text)
    media_type: str = _column(sa.Text)
    size: int
    stored_bytes: int = _column(sa.BigInteger)
    page_count: int | None
    character_count: int
    passage_count: int
    created_at: datetime = _column(Time)
    review_at: datetime | None = _column(Time)
    ready: bool
    origin: str | None = _column(KEY)
    title: str | None = _column(sa.Text)
    digest: str | None = _column(KEY)
    unread_pages: tuple[int, ...] | None = _column(Json(tuple[int, ...], ()))
    ocr_pages_left: int
    tables: tuple[SheetTable, ...] | None = _column(Json(tuple[SheetTable, ...], ()))


class InFile(InWorkspace):
    file_id: str = _column(KEY, key=True)


class FilePieceRow(InFile, table=True):
    __tablename__ = "file_pieces"
    __table_args__ = (_part_of("file"),)

    rendition: Rendition = _column(one_of(Rendition), key=True)
    number: int = _column(sa.Integer, key=True)
    data: bytes = _column(sa.LargeBinary)


class PassageRow(InFile, table=True):
    __tablename__ = "passages"
    __table_args__ = (_part_of("file"),)

    number: int = _column(sa.Integer, key=True)
    page: int | None
    heading: str = _column(sa.Text)
    body: str = _column(sa.Text)
    table_parts: tuple[TablePart, ...] | None = _column(Json(tuple[TablePart, ...], ()))
    # Packed, for ranking. Null until a file that an older release stored has been read again.
    terms: bytes | None = _column(sa.LargeBinary, internal=True)


class VectorRow(InFile, table=True):
    __tablename__ = "vectors"
    __table_args__ = (_part_of("file"),)

    digest: str = _column(KEY, key=True)
    vector: bytes = _column(sa.LargeBinary)


class ProjectFileRow(InWorkspace, table=True):
    __tablename__ = "project_files"
    __table_args__ = (_part_of("project"), _part_of("file"), _index("project_files_by_file", "file_id"))

    project_id: str = _column(KEY, key=True)
    file_id: str = _column(KEY, key=True)


class CollectionRow(InWorkspace, table=True):
    __tablename__ = "collections"
    __table_args__ = (_index("collections_by_key", "key", unique=True),)

    id: str = _column(KEY, key=True)
    key: str = _column(KEY)
    name: str = _column(sa.Text)
    description: str | None = _column(sa.Text)
    permission: str | None = _column(KEY)
    audience: Audience = _column(one_of(Audience))


class DocumentRow(InWorkspace, table=True):
    """It outlives a deleted collection, until a job removes it."""

    __tablename__ = "documents"
    __table_args__ = (
        _part_of("file"),
        _index("documents_by_file", "file_id", unique=True),
        _index("documents_by_count_key", "count_key"),
    )

    collection_id: str = _column(KEY, key=True)
    path: str = _column(KEY, key=True)
    file_id: str = _column(KEY)
    default_title: str = _column(sa.Text)
    url: str | None = _column(sa.Text)
    updated_at: datetime = _column(Time)
    # Its path and title, as searches compare them.
    folded: str = _column(KEY, internal=True)
    count_key: str | None = _column(KEY, internal=True)


class CorpusRow(InWorkspace, table=True):
    __tablename__ = "corpora"

    holder_id: str = _column(KEY, key=True)
    version: int


class CorpusFileRow(InWorkspace, table=True):
    __tablename__ = "corpus_files"
    __table_args__ = (
        _part_of("file"),
        _index("corpus_files_by_file", "file_id", "holder_id"),
        _index("corpus_files_by_model", "holder_id", "model"),
    )

    holder_id: str = _column(KEY, key=True)
    file_id: str = _column(KEY, key=True)
    # The corpus's, when this file last changed.
    version: int
    title: str = _column(sa.Text)
    # Who pays for embedding it: a person, NOBODY for the workspace, or OPERATOR. Null if it is not embedded.
    payer_id: str | None = _column(KEY)
    # The model whose vectors it has, or empty.
    model: str = _column(KEY)
    error: str | None = _column(sa.Text)
    # Those vectors' names, in the order of its passages.
    digests: str | None = _column(sa.Text)


class AttachmentRow(InWorkspace, table=True):
    __tablename__ = "attachments"
    __table_args__ = (_part_of("conversation"), _part_of("file"), _index("attachments_by_file", "file_id"))

    conversation_id: str = _column(KEY, key=True)
    message_id: str = _column(KEY, key=True)
    file_id: str = _column(KEY, key=True)
    position: int
    number: int


class ReplyRow(InWorkspace, table=True):
    __tablename__ = "replies"
    __table_args__ = (
        _index("replies_by_owner", "owner_id", "created_at", "id"),
        _index("replies_by_conversation", "conversation_id"),
        _index("replies_running", "owner_id", "created_at", "id", where="ended_at IS NULL"),
        sa.Index("replies_by_end", "ended_at", **_only_where("ended_at IS NOT NULL")),
        sa.Index("replies_by_wait", "waits_until", **_only_where("waits_until IS NOT NULL")),
    )

    id: str = _column(KEY, key=True)
    owner_id: str = _column(KEY)
    conversation_id: str = _column(KEY)
    state: ReplyState = _column(one_of(ReplyState))
    creates_conversation: bool
    project_id: str | None = _column(KEY)
    history_end: int
    key_digest: str | None = _column(KEY)
    regenerated_message_id: str | None = _column(KEY)
    assistant_key: str | None = _column(KEY)
    thread_key: str | None = _column(KEY)
    traceparent: str | None = _column(KEY)
    question_position: int | None
    answer_position: int | None
    created_at: datetime = _column(Time)
    ended_at: datetime | None = _column(Time)
    error: dict[str, Any] | None = _column(sa.JSON(none_as_null=True))
    question: str = _column(sa.Text)
    admitted_at: datetime = _column(Time)
    call_count: int
    waits_until: datetime | None = _column(Time)
    options: ReplyOptions | None = _column(Json(ReplyOptions, NO_OPTIONS))
    evidence: Evidence | None = _column(Json(Evidence, None))
    notices: tuple[ReplyNotice, ...] | None = _column(Json(tuple[ReplyNotice, ...], ()))
    provider_states: tuple[ProviderState, ...] | None = _column(Json(tuple[ProviderState, ...], ()))


class ProgressRow(InWorkspace, table=True):
    """A chunk of a reply's progress: one for each checkpoint while it runs, and one for all once it ends."""

    __tablename__ = "reply_progress"
    __table_args__ = (_part_of("reply", "replies"),)

    reply_id: str = _column(KEY, key=True)
    start: int = _column(sa.Integer, key=True)
    stop: int
    chunk: str = _column(sa.Text)


class LeaseRow(InWorkspace, table=True):
    __tablename__ = "leases"

    reply_id: str = _column(KEY, key=True)
    person_id: str | None = _column(KEY)
    conversation_id: str = _column(KEY)
    expires_at: datetime = _column(Time)
    token: str = _column(KEY)


class ReservationRow(InWorkspace, table=True):
    __tablename__ = "reservations"

    request_id: str = _column(KEY, key=True)
    subject_id: str = _column(KEY)
    person_id: str | None = _column(KEY)
    admitted_at: datetime = _column(Time)
    tokens: int = _column(sa.BigInteger)
    input_estimate: int
    output_estimate: int


class IdempotencyKeyRow(InWorkspace, table=True):
    __tablename__ = "idempotency_keys"
    __table_args__ = (sa.Index("idempotency_keys_by_age", "created_at"),)

    owner_id: str = _column(KEY, key=True, internal=True)
    digest: str = _column(KEY, key=True, internal=True)
    fingerprint: str = _column(sa.Text)
    result: list[str] = _column(sa.JSON)
    created_at: datetime = _column(Time)


class ModelRequestRow(InWorkspace, table=True):
    __tablename__ = "model_requests"
    __table_args__ = (
        _index("model_requests_by_time", "created_at", "id"),
        _index("model_requests_by_person", "person_id", "created_at"),
    )

    id: str = _column(KEY, key=True)
    person_id: str | None = _column(KEY)
    purpose: ModelRequestPurpose = _column(one_of(ModelRequestPurpose))
    subject_id: str = _column(KEY)
    attempt: int
    model: str = _column(KEY)
    prompt_hash: str = _column(sa.Text)
    day: str = _column(KEY)
    created_at: datetime = _column(Time)
    status: ModelRequestStatus = _column(one_of(ModelRequestStatus))
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    estimated: bool
    cost_usd: Decimal | None = _column(Dollars)
    latency_ms: int | None
    provider_request_id: str | None = _column(sa.Text)
    assistant_key: str | None = _column(KEY)


class MonthlyUsageRow(InWorkspace, table=True):
    """The ledger's running sums, so that admission never reads the ledger."""

    __tablename__ = "monthly_usage"

    # Empty for the workspace's own total.
    person_id: str = _column(KEY, key=True)
    month: str = _column(KEY, key=True)
    tokens: int = _column(sa.BigInteger)


class AuditEventRow(InWorkspace, table=True):
    __tablename__ = "audit_events"
    __table_args__ = (
        _index("audit_events_by_time", "created_at", "id"),
        _index("audit_expiries", "created_at", "id", where=IS_EXPIRY),
        _index("audit_except_expiries", "created_at", "id", where=IS_NOT_EXPIRY),
        _index("audit_exports", "subject_id", where=IS_HISTORY_EXPORT),
        # Partial, or SQLite would also take it for the unfiltered log, and sort all of that.
        _index("audit_events_by_actor", "actor_id", "created_at", "id", where="actor_id IS NOT NULL"),
    )

    id: str = _column(KEY, key=True)
    action: AuditAction = _column(one_of(AuditAction))
    actor_id: str | None = _column(KEY)
    subject_id: str | None = _column(KEY)
    detail: str | None = _column(sa.Text)
    created_at: datetime = _column(Time)


class ReportRow(InWorkspace, table=True):
    __tablename__ = "reports"
    __table_args__ = (
        _part_of("conversation"),
        _index("reports_by_time", "created_at", "id"),
        sa.Index("reports_for_platform", "for_platform", "created_at", "id"),
    )

    conversation_id: str = _column(KEY, key=True, internal=True)
    message_id: str = _column(KEY, key=True, internal=True)
    version: int = _column(sa.Integer, key=True, internal=True)
    id: str = _column(KEY)
    for_platform: bool
    rating: Rating = _column(one_of(Rating))
    created_at: datetime = _column(Time)
    assistant_key: str | None = _column(KEY)
    collection_ids: tuple[str, ...] | None = _column(Json(tuple[str, ...], ()))
    model: str | None = _column(sa.Text)
    tool_names: tuple[str, ...] | None = _column(Json(tuple[str, ...], ()))
    cited_titles: tuple[str, ...] | None = _column(Json(tuple[str, ...], ()))
    comment: str | None = _column(sa.Text)
    question: str = _column(sa.Text)
    answer: str = _column(sa.Text)


class DailyCounts(InWorkspace):
    """Each writer adds to rows of its own, so none waits for another. Only their sum means anything."""

    day: str = _column(KEY, key=True)
    writer: int = _column(sa.Integer, key=True)


class ReplyCountRow(DailyCounts, table=True):
    __tablename__ = "reply_counts"
    __table_args__ = (sa.Index("reply_counts_by_day", "day"),)

    # Empty for none.
    assistant_key: str = _column(KEY, key=True)
    replies: int
    up: int
    down: int
    failed_tool_calls: int
    searches: int
    searches_without_passage: int


class DocumentCountRow(DailyCounts, table=True):
    __tablename__ = "document_counts"
    __table_args__ = (sa.Index("document_counts_by_day", "day"),)

    count_key: str = _column(KEY, key=True)
    sent: int
    cited: int
    rated_down: int


class JobRow(InWorkspace, table=True):
    __tablename__ = "jobs"
    __table_args__ = (sa.Index("jobs_by_due", "due_at"),)

    person_id: str = _column(KEY, key=True)
    kind: str = _column(KEY, key=True)
    subject: str = _column(KEY, key=True)
    token: str | None = _column(KEY)
    failures: int
    # When an instance may take it. While it runs, that is the end of its lease.
    due_at: datetime = _column(Time)
    # Since it was last taken, so the instance that runs it may have missed some work.
    added_again: bool


metadata = SQLModel.metadata
# A workspace that has anything stored has a row in one of these.
WORKSPACE_SIGNS = (
    WorkspaceRow,
    CollectionRow,
    ConversationRow,
    ProjectRow,
    FileRow,
    ModelRequestRow,
    AuditEventRow,
)
