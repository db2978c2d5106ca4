"""Each model call's claim on the allowance, and its row in the ledger: reserved before, settled after."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from domain.ports import Transaction
from domain.ports.model import TokenCount
from domain.records.callers import EVALUATOR
from domain.records.governance import (
    ModelRequest,
    ModelRequestPurpose,
    ModelRequestStatus,
    Month,
    Reservation,
    WorkspaceSettings,
)
from domain.use_cases.governance import allowances

_NO_TOKENS = TokenCount()


@dataclass(frozen=True, slots=True)
class Claim:
    """What a model call asks for before it is made."""

    request_id: str
    purpose: ModelRequestPurpose
    # The reply or other work that the call is for. A subject has one call under way at a time.
    subject_id: str
    # Which of the subject's calls this is, from 1.
    attempt: int
    model: str
    prompt_hash: str
    # It decides the day and the month that pay.
    admitted_at: datetime
    input_tokens: int
    max_output_tokens: int = 0
    # The part of the input that a new conversation would not have, for the advice in a refusal.
    history_tokens: int = 0
    assistant_key: str | None = None
    # The operator's own cost: it is in the ledger, and uses up no allowance.
    is_free: bool = False


@dataclass(frozen=True, slots=True)
class Spending:
    """What one call used."""

    count: TokenCount = _NO_TOKENS
    estimated: bool = False
    cost_usd: Decimal | None = None
    latency_ms: int | None = None
    provider_request_id: str | None = None


def lock_allowance(tx: Transaction, settings: WorkspaceSettings) -> None:
    """Comes before `reserve`, and before any `settle` in the same transaction, or two could deadlock."""
    if settings.has_shared_allowance:
        tx.ledger.lock_allowance()


def reserve(tx: Transaction, settings: WorkspaceSettings, claim: Claim) -> int:
    """Gives the output limit that fits the allowance. A refusal is raised before any write."""
    person_id, month = tx.caller.person_id or None, Month.of(claim.admitted_at)
    if person_id == EVALUATOR:
        person_id, claim = None, replace(claim, purpose=ModelRequestPurpose.EVALUATION, is_free=True)
    if person_id is None:
        settings = replace(settings, monthly_tokens_per_person=None)
    output_tokens, held = claim.max_output_tokens, 0
    if not claim.is_free:
        output_tokens = allowances.affordable_output(
            tx, settings, month, claim.input_tokens, output_tokens, claim.history_tokens
        )
        held = claim.input_tokens + output_tokens
    tx.reservations.add(Reservation(claim.request_id, claim.subject_id, person_id, claim.admitted_at, held))
    tx.ledger.add(
        ModelRequest(
            id=claim.request_id,
            person_id=person_id,
            purpose=claim.purpose,
            subject_id=claim.subject_id,
            attempt=claim.attempt,
            model=claim.model,
            prompt_hash=claim.prompt_hash,
            day=claim.admitted_at.date().isoformat(),
            created_at=tx.now,
            assistant_key=claim.assistant_key,
        )
    )
    return output_tokens


def settle(tx: Transaction, reservation: Reservation, status: ModelRequestStatus, spending: Spending) -> None:
    """Releases the tokens, and charges what was spent. That locks the workspace's usage until the commit."""
    count = spending.count
    request = tx.ledger.get(reservation.request_id)
    # The reservation is the first to forget an erased person; saving the row must not bring their id back.
    request.person_id, request.status = reservation.person_id, status
    request.input_tokens, request.output_tokens = count.input, count.output
    request.cached_tokens, request.reasoning_tokens = count.cache_read, count.reasoning
    request.estimated, request.cost_usd = spending.estimated, spending.cost_usd
    request.latency_ms, request.provider_request_id = spending.latency_ms, spending.provider_request_id
    tx.ledger.save(request)
    tx.reservations.release(reservation.request_id)
    if count.total and reservation.tokens:
        tx.ledger.charge(Month.of(reservation.admitted_at), reservation.person_id, count.total)
