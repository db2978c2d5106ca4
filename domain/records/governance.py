"""What governs a workspace: its plan, settings, ledger and audit log. None of it is conversation text."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from domain.records.errors import FieldPath, forbidden, invalid

# The fields of a plan that were set for one workspace. The others follow the server's default.
PlanOverrides = dict[str, Any]

_YEARS = range(2000, 3000)


@dataclass(frozen=True, slots=True)
class Plan:
    """Ceilings that a workspace's own administrators cannot lift. None is no limit."""

    monthly_tokens: int | None = None
    file_bytes: int | None = None
    models: list[str] | None = None

    def includes(self, model: str) -> bool:
        return self.models is None or model in self.models

    def require(self, model: str, field: FieldPath | None = None) -> None:
        if not self.includes(model):
            raise forbidden(f"Your workspace's plan does not include the model {model}.", field)


class Period(NamedTuple):
    start: datetime
    # Not part of it.
    end: datetime


@dataclass(frozen=True, slots=True)
class WorkspaceUsage:
    workspace_id: str
    plan: Plan
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: Decimal | None = None


def in_utc(time: datetime) -> datetime:
    """A period's bound with no offset is UTC."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def valid_bound(time: datetime, argument: str) -> datetime:
    if time.year not in _YEARS:
        raise invalid(f"A period lies in the years {_YEARS[0]} to {_YEARS[-1]}.", [argument])
    return in_utc(time)


@dataclass(slots=True)
class WorkspaceSettings:
    organization_name: str | None = None
    ai_enabled: bool = True
    monthly_tokens: int | None = None
    monthly_tokens_per_person: int | None = None
    retention_days: int | None = None
    instructions: str | None = None
    tools_enabled: bool = True
    recall_enabled: bool = False
    share_feedback_with_platform: bool = False
    plan_overrides: PlanOverrides = field(default_factory=dict)
    # The server's, and not stored.
    default_plan: Plan = field(default_factory=Plan)

    @property
    def plan(self) -> Plan:
        return replace(self.default_plan, **self.plan_overrides) if self.plan_overrides else self.default_plan

    @property
    def has_shared_allowance(self) -> bool:
        return self.monthly_tokens is not None or self.plan.monthly_tokens is not None


class ModelRequestStatus(StrEnum):
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    FAILED = "FAILED"


class ModelRequestPurpose(StrEnum):
    REPLY = "REPLY"
    EMBEDDING = "EMBEDDING"
    EVALUATION = "EVALUATION"


@dataclass(slots=True)
class ModelRequest:
    """A row of the ledger: one model call."""

    id: str
    person_id: str | None
    purpose: ModelRequestPurpose
    # The reply or other work that it was for.
    subject_id: str
    attempt: int
    model: str
    prompt_hash: str
    # The UTC day on which its reply was admitted, which is where it is counted.
    day: str
    created_at: datetime
    status: ModelRequestStatus = ModelRequestStatus.RUNNING
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False
    cost_usd: Decimal | None = None
    latency_ms: int | None = None
    provider_request_id: str | None = None
    assistant_key: str | None = None


@dataclass(slots=True)
class Reservation:
    """The tokens that are set aside for one model call, until it is settled."""

    # The call's row in the ledger.
    request_id: str
    subject_id: str
    # None once the person has been erased.
    person_id: str | None
    admitted_at: datetime
    # Zero for a call that uses up no allowance.
    tokens: int
    # What the call would be charged if its instance died now.
    input_estimate: int = 0
    output_estimate: int = 0


class Balance(NamedTuple):
    used: int
    held: int


class Month(NamedTuple):
    """A UTC calendar month."""

    start: datetime

    @classmethod
    def of(cls, time: datetime) -> "Month":
        return cls(datetime(time.year, time.month, 1, tzinfo=UTC))

    @property
    def end(self) -> datetime:
        return Month.of(self.start + timedelta(days=31)).start

    @property
    def name(self) -> str:
        return self.start.isoformat()[:7]


class UsageGrouping(StrEnum):
    PERSON = "PERSON"
    MODEL = "MODEL"
    DAY = "DAY"
    ASSISTANT = "ASSISTANT"


class UsageOrder(StrEnum):
    KEY = "KEY"
    TOKENS = "TOKENS"


# A place in a usage report: a row's tokens and its key, which is empty for erased people.
UsageKey = tuple[int, str]


@dataclass(slots=True)
class UsageRow:
    # None for the people who have been erased.
    key: str | None
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal | None


@dataclass(slots=True)
class FeedbackTotal:
    model: str | None
    up: int
    down: int


class AuditAction(StrEnum):
    SETTINGS_CHANGED = "SETTINGS_CHANGED"
    PROJECT_SHARED = "PROJECT_SHARED"
    PROJECT_UNSHARED = "PROJECT_UNSHARED"
    PROJECT_DELETED = "PROJECT_DELETED"
    CONVERSATION_DELETED = "CONVERSATION_DELETED"
    CONVERSATION_EXPIRED = "CONVERSATION_EXPIRED"
    HISTORY_EXPORTED = "HISTORY_EXPORTED"
    CONVERSATION_EXPORTED = "CONVERSATION_EXPORTED"
    PERSON_ERASED = "PERSON_ERASED"
    MENTIONS_ERASED = "MENTIONS_ERASED"
    WORKSPACE_ERASED = "WORKSPACE_ERASED"
    TOOL_CALLED = "TOOL_CALLED"
    FILE_DELETED = "FILE_DELETED"
    COLLECTION_CREATED = "COLLECTION_CREATED"
    COLLECTION_CHANGED = "COLLECTION_CHANGED"
    COLLECTION_DELETED = "COLLECTION_DELETED"
    DOCUMENT_SAVED = "DOCUMENT_SAVED"
    DOCUMENT_DELETED = "DOCUMENT_DELETED"


@dataclass(slots=True)
class AuditEvent:
    id: str
    action: AuditAction
    actor_id: str | None
    subject_id: str | None
    detail: str | None
    created_at: datetime
    # Not stored. Where the log is read in groups, this event is the first of so many.
    count: int = 1


class AuditFilter(NamedTuple):
    """None selects on nothing."""

    action: AuditAction | None = None
    actor_id: str | None = None
    start: datetime | None = None
    # The first moment after the period.
    end: datetime | None = None
