"""Ending a reply, whether it runs or waits."""

from dataclasses import replace

from domain.ports import Transaction
from domain.ports.model import FinishReason
from domain.records.errors import JazzError
from domain.records.replies.parts import TextPart, calls_in, may_have_written
from domain.records.replies.reply import Reply
from domain.records.replies.states import STORES_ANSWER, ReplyState, Trigger
from domain.records.signals import Change, ChangeKind
from domain.use_cases.replies import failures
from domain.use_cases.replies.generating.storing import place_for, store_answer

EMPTY_ANSWER = "I don't have an answer for that. Try asking in another way."
_ONLY_ACTIONS = "I have nothing to add to the actions above."
_STOPPED = "This was stopped before there was an answer."
_CUT_SHORT = "This answer was cut short, and an action may have run. Check before you ask for it again."


def conclude(
    tx: Transaction,
    reply: Reply,
    trigger: Trigger,
    error: JazzError | None = None,
    finish: FinishReason | None = None,
) -> None:
    """`error` is what it fails with, if it does; `finish` is how the model ended a whole answer."""
    calls = calls_in(reply.progress.parts())
    for index, call in calls.items():
        if call.is_open:
            reply.progress.update(index, call.abandoned())
    has_written = may_have_written(calls.values())
    state = reply.state.after(trigger, has_written=has_written)
    if reply.state is ReplyState.SWITCHING_OFF and trigger is not Trigger.LEASE_EXPIRED:
        error = failures.ai_disabled()

    has_answer = finish or calls or reply.progress.text_length
    if has_written or (has_answer and (reply.state, state) in STORES_ANSWER):
        try:
            place = place_for(tx, reply, must_store=has_written)
        except JazzError as rejection:
            state, error = reply.state.after(Trigger.ANSWER_REJECTED), rejection
        else:
            _add_closing_words(reply, finished=finish is not None, has_written=has_written)
            store_answer(tx, reply, place, truncated=finish is not FinishReason.COMPLETE)

    if state is ReplyState.FAILED:
        reply.error = error or failures.interrupted()
        if reply.key_digest and not has_written:
            tx.keys.free(reply.key_digest)
    reply.state, reply.ended_at, reply.waits_until = state, tx.now, None
    # Only a later step needed these.
    reply.evidence, reply.provider_states, reply.options = None, (), replace(reply.options, tools=())
    save_and_announce(tx, reply)


def save_and_announce(tx: Transaction, reply: Reply) -> None:
    tx.replies.save(reply)
    tx.replies.compact_progress(reply)
    tx.announce(Change(ChangeKind.UPDATED, reply.id, reply.owner_id))


def _add_closing_words(reply: Reply, *, finished: bool, has_written: bool) -> None:
    """Every stored answer has text."""
    progress = reply.progress
    if has_written and not finished:
        progress.begin(TextPart(_CUT_SHORT))
    elif not progress.text_length:
        words = _STOPPED if not finished else _ONLY_ACTIONS if has_written else EMPTY_ANSWER
        progress.add_text(progress.begin(TextPart("")), words)
