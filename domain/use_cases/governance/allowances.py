"""Monthly allowances: what remains, and how much of it a model call may reserve."""

from dataclasses import dataclass
from datetime import datetime

from domain.ports import Transaction
from domain.records.errors import ErrorCode, JazzError
from domain.records.governance import Balance, Month, WorkspaceSettings

MIN_OUTPUT_TOKENS = 256
_RESERVED_RETRY_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Usage:
    used_tokens: int
    held_tokens: int
    remaining_tokens: int | None
    resets_at: datetime


@dataclass(frozen=True, slots=True)
class _Allowance:
    whose: str
    remedy: str
    limit: int
    balance: Balance

    @property
    def unspent(self) -> int:
        return self.limit - self.balance.used

    @property
    def free(self) -> int:
        return max(0, self.unspent - self.balance.held)


def _allowances(settings: WorkspaceSettings, workspace: Balance, person: Balance | None) -> list[_Allowance]:
    candidates = (
        ("The workspace's", "its plan can be raised", settings.plan.monthly_tokens, workspace),
        ("The workspace's", "an administrator can raise it", settings.monthly_tokens, workspace),
        ("Your", "an administrator can raise it", settings.monthly_tokens_per_person, person),
    )
    return [
        _Allowance(whose, remedy, limit, balance)
        for whose, remedy, limit, balance in candidates
        if limit is not None and balance
    ]


def usage(tx: Transaction, *, whole_workspace: bool) -> Usage:
    """A person's remainder is the smaller of their own allowance's and the workspace's."""
    month = Month.of(tx.now)
    workspace, person = tx.ledger.balances(month)
    allowances = _allowances(tx.workspace.settings(), workspace, None if whole_workspace else person)
    remaining = min((allowance.free for allowance in allowances), default=None)
    return Usage(*(workspace if whole_workspace else person), remaining, month.end)


def affordable_output(
    tx: Transaction,
    settings: WorkspaceSettings,
    month: Month,
    prompt_tokens: int,
    wanted: int,
    history_tokens: int = 0,
) -> int:
    """The output limit that fits in what remains after the prompt, or a refusal."""
    if not settings.has_shared_allowance and settings.monthly_tokens_per_person is None:
        return wanted
    allowances = _allowances(settings, *tx.ledger.balances(month))
    needed = prompt_tokens + min(wanted, MIN_OUTPUT_TOKENS)
    lowest = min(allowances, key=lambda allowance: allowance.unspent)
    if lowest.unspent < needed:
        fits_without_history = lowest.unspent >= needed - history_tokens
        advice = (
            " Start a new conversation: this one is too long for what is left."
            if fits_without_history
            else ""
        )
        raise JazzError(
            ErrorCode.ALLOWANCE_EXCEEDED,
            f"{lowest.whose} allowance for this month has too little left for a reply. It resets on "
            f"1 {month.end:%B} (UTC), or {lowest.remedy}.{advice}",
        )
    tightest = min(allowances, key=lambda allowance: allowance.free)
    if tightest.free < needed:
        raise JazzError(
            ErrorCode.ALLOWANCE_EXCEEDED,
            f"{tightest.whose} remaining allowance is held by replies that are still running. "
            "Try again when they finish.",
            retryable=True,
            retry_after_seconds=_RESERVED_RETRY_SECONDS,
        )
    return min(wanted, tightest.free - prompt_tokens)
