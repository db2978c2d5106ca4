"""Work that outlives its request: replies, what they hold while they run, and jobs."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from domain.records.replies.evidence import Evidence, ReplyNotice
from domain.records.replies.options import NO_OPTIONS, ReplyOptions
from domain.records.replies.reply import ProviderState
from domain.records.replies.states import ReplyState
from jazz.storage.columns import KEY, Json, Time, one_of
from jazz.storage.tables.base import InWorkspace, column, index, only_where, part_of


class ReplyRow(InWorkspace, table=True):
    __tablename__ = "replies"
    __table_args__ = (
        index("replies_by_owner", "owner_id", "created_at", "id"),
        index("replies_by_conversation", "conversation_id"),
        index("replies_running", "owner_id", "created_at", "id", where="ended_at IS NULL"),
        sa.Index("replies_by_end", "ended_at", **only_where("ended_at IS NOT NULL")),
        sa.Index("replies_by_wait", "waits_until", **only_where("waits_until IS NOT NULL")),
    )

    id: str = column(KEY, key=True)
    owner_id: str = column(KEY)
    conversation_id: str = column(KEY)
    state: ReplyState = column(one_of(ReplyState))
    creates_conversation: bool
    project_id: str | None = column(KEY)
    history_end: int
    key_digest: str | None = column(KEY)
    regenerated_message_id: str | None = column(KEY)
    assistant_key: str | None = column(KEY)
    thread_key: str | None = column(KEY)
    traceparent: str | None = column(KEY)
    question_position: int | None
    answer_position: int | None
    created_at: datetime = column(Time)
    ended_at: datetime | None = column(Time)
    error: dict[str, Any] | None = column(sa.JSON(none_as_null=True))
    question: str = column(sa.Text)
    admitted_at: datetime = column(Time)
    call_count: int
    waits_until: datetime | None = column(Time)
    options: ReplyOptions | None = column(Json(ReplyOptions, NO_OPTIONS))
    evidence: Evidence | None = column(Json(Evidence, None))
    notices: tuple[ReplyNotice, ...] | None = column(Json(tuple[ReplyNotice, ...], ()))
    provider_states: tuple[ProviderState, ...] | None = column(Json(tuple[ProviderState, ...], ()))


class ProgressRow(InWorkspace, table=True):
    """A chunk of a reply's progress: one for each checkpoint while it runs, and one for all once it ends."""

    __tablename__ = "reply_progress"
    __table_args__ = (part_of("reply", "replies"),)

    reply_id: str = column(KEY, key=True)
    start: int = column(sa.Integer, key=True)
    stop: int
    chunk: str = column(sa.Text)


class LeaseRow(InWorkspace, table=True):
    __tablename__ = "leases"

    reply_id: str = column(KEY, key=True)
    person_id: str | None = column(KEY)
    conversation_id: str = column(KEY)
    expires_at: datetime = column(Time)
    token: str = column(KEY)


class ReservationRow(InWorkspace, table=True):
    __tablename__ = "reservations"

    request_id: str = column(KEY, key=True)
    subject_id: str = column(KEY)
    person_id: str | None = column(KEY)
    admitted_at: datetime = column(Time)
    tokens: int = column(sa.BigInteger)
    input_estimate: int
    output_estimate: int


class IdempotencyKeyRow(InWorkspace, table=True):
    __tablename__ = "idempotency_keys"
    __table_args__ = (sa.Index("idempotency_keys_by_age", "created_at"),)

    owner_id: str = column(KEY, key=True, internal=True)
    digest: str = column(KEY, key=True, internal=True)
    fingerprint: str = column(sa.Text)
    result: list[str] = column(sa.JSON)
    created_at: datetime = column(Time)


class JobRow(InWorkspace, table=True):
    __tablename__ = "jobs"
    __table_args__ = (sa.Index("jobs_by_due", "due_at"),)

    person_id: str = column(KEY, key=True)
    kind: str = column(KEY, key=True)
    subject: str = column(KEY, key=True)
    token: str | None = column(KEY)
    failures: int
    # When an instance may take it. While it runs, that is the end of its lease.
    due_at: datetime = column(Time)
    # True if it was added while it ran. It then runs again, since that run may have missed the new work.
    added_again: bool
