"""A thread is a conversation as a client names it: by Jazz's id, or by one of its own."""

from dataclasses import replace
from hashlib import sha256
from itertools import chain

from domain.ports import Transaction
from domain.records.history import Conversation, Message, Span
from domain.records.ids import IdKind, has_kind, reply_id_of
from domain.records.paging import MAX_PAGE_SIZE
from domain.records.replies.reply import Reply
from domain.use_cases.access import own_conversation
from domain.use_cases.conversations import writing
from domain.use_cases.replies.admitting import admission
from domain.use_cases.replies.admitting.admission import Question
from domain.use_cases.replies.dependencies import ReplyPolicy


def find(tx: Transaction, thread_id: str) -> Conversation | None:
    """None for a client's own id that has no conversation yet."""
    if has_kind(thread_id, IdKind.CONVERSATION):
        return own_conversation(tx, thread_id, ["thread_id"])
    return next(iter(tx.conversations.with_origins([_origin(thread_id)])), None)


def find_or_create(tx: Transaction, thread_id: str, question: Question, policy: ReplyPolicy) -> Conversation:
    """Most questions that would be refused create nothing. `discard_if_unused` is for the rest."""
    if found := find(tx, thread_id):
        return found
    admission.check_first_question(tx, question, policy)
    blank = writing.blank_conversation(tx, None, question.project_id)
    conversation = replace(blank, origin=_origin(thread_id))
    writing.insert(tx, conversation, [])
    return conversation


def discard_if_unused(tx: Transaction, thread_id: str) -> None:
    conversation = find(tx, thread_id)
    if conversation and not conversation.message_count and not _unfinished_reply(tx, conversation):
        writing.remove(tx, [conversation])


def history(tx: Transaction, thread_id: str) -> tuple[list[Message], Reply | None]:
    """Its latest messages, and the reply that runs or waits in it."""
    if (conversation := find(tx, thread_id)) is None:
        return [], None
    admission.require_unscoped(conversation, ["thread_id"])
    count = conversation.message_count
    [messages] = tx.messages.spans([Span(conversation.id, count - MAX_PAGE_SIZE + 1, count)])
    return messages, _unfinished_reply(tx, conversation)


def reply_that_called(tx: Transaction, thread_id: str, call_id: str) -> Reply | None:
    conversation = find(tx, thread_id)
    replies = tx.replies.get([reply_id_of(call_id)]).values()
    return next((each for each in replies if conversation and each.conversation_id == conversation.id), None)


def _unfinished_reply(tx: Transaction, conversation: Conversation) -> Reply | None:
    running = (reply for reply in tx.replies.running() if reply.conversation_id == conversation.id)
    return next(chain(tx.replies.waiting([conversation.id]), running), None)


def _origin(thread_id: str) -> str:
    return "thread:" + sha256(thread_id.encode()).hexdigest()
