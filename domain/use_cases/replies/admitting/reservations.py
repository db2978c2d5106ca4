"""Each model call's claim on the allowance, and its row in the ledger: reserved before, settled after."""

from dataclasses import dataclass, replace
from decimal import Decimal

from domain.ports import Transaction
from domain.ports.model import TokenCount
from domain.records.governance import ModelRequest, ModelRequestStatus, Month, WorkspaceSettings
from domain.records.replies.reply import Reply, Reservation
from domain.use_cases.governance import allowances
from domain.use_cases.replies.generating.calls import PlannedCall

_NO_TOKENS = TokenCount()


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


def reserve(tx: Transaction, settings: WorkspaceSettings, reply: Reply, call: PlannedCall) -> PlannedCall:
    """The call with an output limit that fits the allowance. A refusal is raised before any write.

    It counts the call in the reply, which is for the caller to save.
    """
    settings.plan.require(call.model)
    prompt = call.prompt
    output_tokens = allowances.affordable_output(
        tx,
        settings,
        Month.of(reply.admitted_at),
        prompt.tokens,
        call.max_output_tokens,
        prompt.history_tokens,
    )
    reply.call_count += 1
    tx.reservations.add(
        Reservation(
            call.request_id, reply.id, reply.owner_id, reply.admitted_at, prompt.tokens + output_tokens
        )
    )
    tx.ledger.add(
        ModelRequest(
            id=call.request_id,
            person_id=reply.owner_id,
            reply_id=reply.id,
            attempt=reply.call_count,
            model=call.model,
            prompt_hash=prompt.digest,
            day=reply.admitted_at.date().isoformat(),
            created_at=tx.now,
        )
    )
    return replace(call, max_output_tokens=output_tokens)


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
    if count.total:
        tx.ledger.charge(Month.of(reservation.admitted_at), reservation.person_id, count.total)
