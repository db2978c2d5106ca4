"""Ending a reply, whether it runs or waits, and putting its question and answer in its conversation."""

from dataclasses import fields, replace
from typing import NamedTuple

from domain.ports import Transaction
from domain.ports.model import FinishReason
from domain.records.errors import JazzError
from domain.records.history import AnswerVersion, Conversation, Message, Role, Turn
from domain.records.library.files import Attachment
from domain.records.replies.options import QuestionContext
from domain.records.replies.parts import TextPart, calls_in, may_have_written
from domain.records.replies.reply import Reply
from domain.records.replies.states import STORES_ANSWER, ReplyState, Trigger
from domain.records.signals import Change, ChangeKind
from domain.use_cases.access import available_project
from domain.use_cases.conversations import answers, writing
from domain.use_cases.files.citations import citations_in
from domain.use_cases.quality import insights
from domain.use_cases.replies import failures
from domain.use_cases.replies.tools import tool_calls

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

    # Calls alone are worth keeping with their question, but not in the place of an earlier answer.
    has_answer = finish or reply.progress.text_length or (calls and not reply.regenerated_message_id)
    if has_written or (has_answer and (reply.state, state) in STORES_ANSWER):
        try:
            place = place_for(tx, reply, must_store=has_written)
        except JazzError as rejection:
            state, error = reply.state.after(Trigger.ANSWER_REJECTED), rejection
        else:
            _add_closing_words(reply, finished=finish is not None, has_written=has_written)
            _store_answer(tx, reply, place, truncated=finish is not FinishReason.COMPLETE)

    if state is ReplyState.FAILED:
        reply.error = error or failures.interrupted()
        if reply.key_digest and not has_written:
            tx.keys.free(reply.key_digest)
    reply.state, reply.ended_at, reply.waits_until = state, tx.now, None
    for call in calls.values():
        tool_calls.audit_outcome(tx, call.abandoned())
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


class Place(NamedTuple):
    # None for one that is yet to be created.
    conversation: Conversation | None
    # The answer that gets a new version, in place of a new exchange.
    regenerated: Message | None = None


def place_for(tx: Transaction, reply: Reply, *, must_store: bool) -> Place:
    """Raises if the answer has no place. With `must_store`, one that cannot be a version goes last."""
    # In a thread, another first reply may have created the conversation already.
    conversation = tx.conversations.get([reply.conversation_id]).get(reply.conversation_id)
    if conversation is None and reply.creates_conversation:
        return Place(None)
    if conversation is None:
        raise failures.deleted()
    if conversation.scope:
        raise failures.scoped(conversation.scope)
    try:
        return Place(conversation, _regenerated_answer(tx, reply, conversation))
    except JazzError:
        if must_store:
            return Place(conversation)
        raise


def _store_answer(tx: Transaction, reply: Reply, place: Place, *, truncated: bool) -> None:
    conversation, regenerated = place
    version = AnswerVersion(
        conversation_id=reply.conversation_id,
        message_id=regenerated.id if regenerated else "",
        version=regenerated.version_count + 1 if regenerated else 1,
        created_at=tx.now,
        parts=reply.progress.parts(),
        truncated=truncated,
        assistant_key=reply.assistant_key,
    )
    if sent := reply.evidence:
        evidence = {each.name: getattr(sent, each.name) for each in fields(sent)}
        citable = {*sent.sources.passages, *sent.sources.earlier_citations}
        version = replace(version, **evidence, citations=citations_in(version.text, citable))
    version = insights.count_answer(tx, version)
    if conversation and regenerated:
        answers.show_version(tx, conversation, regenerated, version)
        tx.answers.save([version])
        reply.question_position, reply.answer_position = reply.history_end + 1, regenerated.position
        return
    question, answer = _add_exchange(tx, reply, conversation, version)
    tx.answers.save([replace(version, message_id=answer.id)])
    if reply.options.context:
        tx.contexts.add([QuestionContext(*question.key, reply.options.context)])
    tx.files.attach(Attachment.all_of(question.key, question.position, reply.options.file_ids))
    reply.question_position, reply.answer_position = question.position, answer.position


def _regenerated_answer(tx: Transaction, reply: Reply, conversation: Conversation) -> Message | None:
    if reply.regenerated_message_id is None:
        return None
    [answer] = tx.messages.get([reply.regenerated_message_id]).values()
    if answer.position != conversation.message_count:
        raise failures.overtaken()
    answers.require_room_for_a_version(answer, None)
    answers.require_no_write(tx, answer, None)
    return answer


def _add_exchange(
    tx: Transaction, reply: Reply, conversation: Conversation | None, answer: AnswerVersion
) -> list[Message]:
    turns = [Turn(Role.USER, reply.question), Turn(Role.ASSISTANT, answer.text, truncated=answer.truncated)]
    if conversation:
        return writing.append(tx, conversation, turns, reply.assistant_key)
    project = available_project(tx, reply.project_id)
    blank = writing.blank_conversation(tx, None, project.id if project else None)
    new = replace(
        blank, id=reply.conversation_id, assistant_key=reply.assistant_key, thread_key=reply.thread_key
    )
    return writing.insert(tx, new, turns)
