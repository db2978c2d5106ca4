"""A reply that waits for its owner is only its stored rows: no task, no lease and no reservation."""

from collections.abc import Sequence
from datetime import timedelta

from domain.ports import Transaction
from domain.records.errors import ErrorCode, JazzError
from domain.records.replies.reply import Reply
from domain.records.replies.states import Trigger
from domain.use_cases.replies.generating.endings import conclude, save_and_announce

MAX_WAITING_REPLIES = 20
LONGEST_WAIT = timedelta(hours=24)


def begin(tx: Transaction, reply: Reply) -> None:
    """A refusal is raised before any write."""
    if len(tx.replies.waiting_conversation_ids()) >= MAX_WAITING_REPLIES:
        message = f"You already have {MAX_WAITING_REPLIES} replies waiting for you. Answer or stop one first."
        raise JazzError(ErrorCode.LIMIT_EXCEEDED, message)
    reply.state, reply.waits_until = reply.state.after(Trigger.CALLS_AWAIT), tx.now + LONGEST_WAIT
    save_and_announce(tx, reply)
    tx.leases.release(reply.id)


def cancel(tx: Transaction, reply: Reply, trigger: Trigger) -> None:
    """There is no call to stop, so it ends at once. An unfinished version never replaces a whole answer."""
    reply.state = reply.state.after(Trigger.CANCEL_AND_DISCARD if reply.regenerated_message_id else trigger)
    conclude(tx, reply, Trigger.CALL_STOPPED)


def give_up(tx: Transaction, reply: Reply) -> None:
    cancel(tx, reply, Trigger.CANCEL_AND_KEEP)


def give_up_if_overdue(tx: Transaction, reply: Reply) -> None:
    if reply.waits_until and reply.waits_until <= tx.now:
        give_up(tx, reply)


def expire(tx: Transaction, reply_ids: Sequence[str]) -> None:
    for reply in tx.replies.get(reply_ids).values():
        give_up_if_overdue(tx, reply)
