"""What the operator sells a workspace, and what it has used."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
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
