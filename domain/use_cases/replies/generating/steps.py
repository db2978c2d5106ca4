"""The transactions that move a running reply on. Each locks the lease first, so they never overlap."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from domain.ports import Transaction
from domain.ports.model import FinishReason, ModelGateway, TokenCount
from domain.records.errors import ErrorCode, JazzError, not_found
from domain.records.governance import ModelRequestStatus
from domain.records.replies.progress import ProgressChunk
from domain.records.replies.reply import Lease, ProviderState, Reply
from domain.records.replies.states import ReplyState, Trigger
from domain.records.signals import ReplyMustStop
from domain.use_cases.access import available_project
from domain.use_cases.governance import metering
from domain.use_cases.governance.metering import Spending
from domain.use_cases.replies.admitting import admission
from domain.use_cases.replies.generating.endings import conclude
from domain.use_cases.replies.generating.planner import PlannedCall
from domain.use_cases.replies.tools import tool_calls, waiting
from domain.use_cases.replies.tools.tool_calls import Batch


class ModelOutcome(NamedTuple):
    call: PlannedCall
    spending: Spending
    finish_reason: FinishReason | None


@dataclass(frozen=True, slots=True)
class Step:
    """A model call or a batch of tool calls, as its instance saw it."""

    # Both cover the whole reply, up to the end of this step.
    progress: ProgressChunk
    provider_states: tuple[ProviderState, ...]
    model_outcome: ModelOutcome | None
    # Set where the model finished without calling a tool.
    finish: FinishReason | None
    error: JazzError | None
    goes_on: bool
    # Set where it goes on, and no tool call is open.
    next_call: PlannedCall | None

    @property
    def trigger(self) -> Trigger:
        """If the reply ends here."""
        if self.error:
            refused = self.error.code is ErrorCode.MODEL_REFUSED
            return Trigger.MODEL_REFUSED if refused else Trigger.MODEL_FAILED
        return Trigger.MODEL_FINISHED if self.finish else Trigger.CALL_STOPPED


class Committed(NamedTuple):
    # None if it was deleted.
    reply: Reply | None
    # None where this lease is over: the reply has ended, or waits.
    next_work: PlannedCall | Batch | None = None


def commit(tx: Transaction, held: Lease, step: Step) -> Committed:
    """Stores and settles the step, and reserves or records the next.

    Repeating it, after a commit that went unconfirmed, does nothing twice.
    """
    reply_id = held.reply_id
    lease = tx.leases.lock(reply_id)
    reply = tx.replies.get([reply_id]).get(reply_id)
    if lease is None or lease.token != held.token:
        return Committed(reply)

    asked_to_stop = reply is None or reply.state is not ReplyState.GENERATING
    if reply:
        _apply_step(tx, reply, step)
    if reply and step.goes_on and not asked_to_stop:
        try:
            return Committed(reply, _go_on(tx, reply, step))
        except JazzError as refusal:
            conclude(tx, reply, Trigger.STEP_REFUSED, step.error or refusal)
    elif reply:
        conclude(tx, reply, step.trigger, step.error, step.finish)
    tx.leases.release(reply_id)
    _settle(tx, reply_id, step, _ledger_status(step, asked_to_stop=asked_to_stop))
    return Committed(reply)


def request_cancel(tx: Transaction, reply_id: str, *, keep_partial: bool) -> Reply:
    tx.leases.lock(reply_id)
    reply = tx.replies.get([reply_id]).get(reply_id)
    if reply is None:
        raise not_found("reply", ["reply_id"])
    trigger = Trigger.CANCEL_AND_KEEP if keep_partial else Trigger.CANCEL_AND_DISCARD
    if reply.waits:
        waiting.cancel(tx, reply, trigger)
    elif (state := reply.state.after(trigger)) is not reply.state:
        reply.state = state
        tx.replies.save(reply)
        tx.announce(ReplyMustStop(reply_id))
    return reply


def recover(tx: Transaction, reply_id: str, gateway: ModelGateway) -> bool:
    """Ends a reply whose instance has shown no sign of life for a whole lease, from its last checkpoint."""
    lease = tx.leases.lock(reply_id)
    if lease is None or lease.expires_at > tx.now:
        return False
    if reply := tx.replies.get([reply_id]).get(reply_id):
        conclude(tx, reply, Trigger.LEASE_EXPIRED)
    tx.leases.release(reply_id)
    if reservation := tx.reservations.of_subject(reply_id):
        count = TokenCount(reservation.input_estimate, reservation.output_estimate)
        cost = gateway.price(tx.ledger.get(reservation.request_id).model, count)
        spending = Spending(count, estimated=count.total > 0, cost_usd=cost)
        metering.settle(tx, reservation, ModelRequestStatus.FAILED, spending)
    return bool(lease.conversation_id)


def _apply_step(tx: Transaction, reply: Reply, step: Step) -> None:
    reply.progress.extend([step.progress])
    reply.provider_states = step.provider_states
    is_tried_again = step.error and step.goes_on
    if step.model_outcome and not is_tried_again:
        evidence = step.model_outcome.call.prompt.evidence
        reply.evidence = evidence.after(reply.evidence) if reply.evidence else evidence
        reply.notices = evidence.sources.notices
        if evidence.project_author_id and not available_project(tx, reply.project_id):
            # Its author may have been erased since the prompt was written.
            reply.evidence = reply.evidence.without_project()


def _go_on(tx: Transaction, reply: Reply, step: Step) -> PlannedCall | Batch | None:
    """Raises where a limit keeps it from going on."""
    work: PlannedCall | Batch | None
    if step.next_call:
        work = _reserve(tx, reply, step, step.next_call)
    else:
        work = tool_calls.next_batch(tx, reply)
        if work is None:
            waiting.begin(tx, reply)
        _settle(tx, reply.id, step, _ledger_status(step, asked_to_stop=False))
    if work is not None:
        tx.replies.save(reply)
        tx.replies.compact_progress(reply)
    return work


def _reserve(tx: Transaction, reply: Reply, step: Step, next_call: PlannedCall) -> PlannedCall:
    reservation = tx.reservations.of_subject(reply.id)
    if reservation and reservation.request_id == next_call.request_id:
        return replace(next_call, max_output_tokens=reservation.tokens - next_call.prompt.tokens)
    settings = tx.workspace.settings()
    metering.lock_allowance(tx, settings)
    _settle(tx, reply.id, step, _ledger_status(step, asked_to_stop=False))
    return admission.reserve(tx, settings, reply, next_call)


def _settle(tx: Transaction, reply_id: str, step: Step, status: ModelRequestStatus) -> None:
    if reservation := tx.reservations.of_subject(reply_id):
        # A reservation for another call comes from an unconfirmed commit of this step. That call never began.
        made = step.model_outcome
        spending = made.spending if made and reservation.request_id == made.call.request_id else Spending()
        metering.settle(tx, reservation, status, spending)


def _ledger_status(step: Step, *, asked_to_stop: bool) -> ModelRequestStatus:
    if step.model_outcome and step.model_outcome.finish_reason:
        return ModelRequestStatus.COMPLETED
    return ModelRequestStatus.CANCELLED if asked_to_stop and not step.error else ModelRequestStatus.FAILED
