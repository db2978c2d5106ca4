"""A workspace's settings, its ledger and its audit log."""

from datetime import datetime
from decimal import Decimal

import sqlalchemy as sa

from domain.records.governance import AuditAction, ModelRequestPurpose, ModelRequestStatus, PlanOverrides
from jazz.storage.columns import KEY, Dollars, Json, Time, one_of
from jazz.storage.tables.base import InWorkspace, column, index

# Queries use these very texts, so that the planner sees that a partial index applies.
IS_HISTORY_EXPORT = "action = 'HISTORY_EXPORTED'"
IS_EXPIRY = "action = 'CONVERSATION_EXPIRED'"
IS_NOT_EXPIRY = "action <> 'CONVERSATION_EXPIRED'"


class WorkspaceRow(InWorkspace, table=True):
    __tablename__ = "workspaces"

    organization_name: str | None = column(sa.Text)
    ai_enabled: bool
    monthly_tokens: int | None = column(sa.BigInteger)
    monthly_tokens_per_person: int | None = column(sa.BigInteger)
    retention_days: int | None
    instructions: str | None = column(sa.Text)
    tools_enabled: bool
    recall_enabled: bool
    share_feedback_with_platform: bool
    plan_overrides: PlanOverrides | None = column(Json(PlanOverrides, {}))


class ModelRequestRow(InWorkspace, table=True):
    __tablename__ = "model_requests"
    __table_args__ = (
        index("model_requests_by_time", "created_at", "id"),
        index("model_requests_by_person", "person_id", "created_at"),
    )

    id: str = column(KEY, key=True)
    person_id: str | None = column(KEY)
    purpose: ModelRequestPurpose = column(one_of(ModelRequestPurpose))
    subject_id: str = column(KEY)
    attempt: int
    model: str = column(KEY)
    prompt_hash: str = column(sa.Text)
    day: str = column(KEY)
    created_at: datetime = column(Time)
    status: ModelRequestStatus = column(one_of(ModelRequestStatus))
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    estimated: bool
    cost_usd: Decimal | None = column(Dollars)
    latency_ms: int | None
    provider_request_id: str | None = column(sa.Text)
    assistant_key: str | None = column(KEY)


class MonthlyUsageRow(InWorkspace, table=True):
    """The ledger's running sums, so that admission never reads the ledger."""

    __tablename__ = "monthly_usage"

    # Empty for the workspace's own total.
    person_id: str = column(KEY, key=True)
    month: str = column(KEY, key=True)
    tokens: int = column(sa.BigInteger)


class AuditEventRow(InWorkspace, table=True):
    __tablename__ = "audit_events"
    __table_args__ = (
        index("audit_events_by_time", "created_at", "id"),
        index("audit_expiries", "created_at", "id", where=IS_EXPIRY),
        index("audit_except_expiries", "created_at", "id", where=IS_NOT_EXPIRY),
        index("audit_exports", "subject_id", where=IS_HISTORY_EXPORT),
        # Partial, or SQLite would also take it for the unfiltered log, and sort all of that.
        index("audit_events_by_actor", "actor_id", "created_at", "id", where="actor_id IS NOT NULL"),
    )

    id: str = column(KEY, key=True)
    action: AuditAction = column(one_of(AuditAction))
    actor_id: str | None = column(KEY)
    subject_id: str | None = column(KEY)
    detail: str | None = column(sa.Text)
    created_at: datetime = column(Time)
