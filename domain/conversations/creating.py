"""Starting a conversation, afresh or as a fork, and adding the host's turns to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from domain.access import available_project, own_conversation, visible_message
from domain.conversations import writing
from domain.errors import not_found
from domain.idempotency import Idempotency
from domain.ids import IdKind, new_id
from domain.inputs import MAX_TITLE_LENGTH, valid_scope, valid_turns
from domain.paging import PageRequest
from domain.ports import Transaction
from domain.records import Conversation, ConversationFilter, Message, Scope, Span, Turn
from domain.text import cut, trimmed_or_none

_KEY_FIELD = ["input", "idempotencyKey"]
_COPIED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class NewConversation:
    title: str | None = None
    project_id: str | None = None
    scope: Scope | None = None
    turns: Sequence[Turn] = ()


def create(tx: Transaction, new: NewConversation, key: str | None = None) -> tuple[Conversation, bool]:
    """The conversation, and whether it is one that the scope already had."""
    title = trimmed_or_none(new.title, "A title", MAX_TITLE_LENGTH, ["input", "title"])
    scope = new.scope and valid_scope(new.scope, ["input", "scope"])
    turns = new.turns and valid_turns(new.turns, ["input", "messages"])
    once = Idempotency(tx, key, _KEY_FIELD, "conversationCreate", new)
    if earlier := once.earlier_result():
        return own_conversation(tx, earlier[0], _KEY_FIELD), earlier[1] == "reused"

    if scope and (match := _scoped_match(tx, scope)):
        with writing.editing(tx, match):
            match.archived_at = None
            match.retained_from = tx.now
        once.remember(match.id, "reused")
        return match, True

    if scope and title is None:
        title = cut(f"Refining: {scope.label}", MAX_TITLE_LENGTH)
    project = available_project(tx, new.project_id)
    conversation = writing.blank_conversation(tx, title, project.id if project else None)
    conversation.scope = scope
    writing.insert(tx, conversation, turns)
    once.remember(conversation.id, "created")
    return conversation, False


def _scoped_match(tx: Transaction, scope: Scope) -> Conversation | None:
    same_kind = ConversationFilter(scope_kind=scope.kind, archived=None)
    if scope.subject_id is not None:
        for match, _ in tx.conversations.select(
            replace(same_kind, subject_id=scope.subject_id), PageRequest(1)
        ):
            return match
    if scope.draft_key is not None:
        drafts = replace(same_kind, draft_key=scope.draft_key, without_subject=scope.subject_id is not None)
        for match, _ in tx.conversations.select(drafts, PageRequest(1)):
            return match
    return None


def append(
    tx: Transaction, conversation_id: str, turns: Sequence[Turn], key: str | None = None
) -> tuple[Conversation, list[Message]]:
    valid_turns(turns, ["messages"])
    once = Idempotency(tx, key, ["idempotencyKey"], "messagesAppend", conversation_id, turns)
    earlier = once.earlier_result()
    conversation = own_conversation(tx, conversation_id, ["conversationId"])
    if earlier:
        return conversation, tx.messages.spans([Span(conversation.id, *map(int, earlier))])[0]
    messages = writing.append(tx, conversation, turns)
    once.remember(str(messages[0].position), str(messages[-1].position))
    return conversation, messages


def fork(
    tx: Transaction, message_id: str, *, include_message: bool, title: str | None, key: str | None
) -> Conversation:
    title = trimmed_or_none(title, "A title", MAX_TITLE_LENGTH, ["input", "title"])
    once = Idempotency(tx, key, _KEY_FIELD, "conversationFork", message_id, include_message, title)
    if earlier := once.earlier_result():
        return own_conversation(tx, earlier[0], _KEY_FIELD)

    original, message = visible_message(tx, message_id, ["input", "messageId"])
    length = message.position if include_message else message.position - 1
    # An empty fork is about to get a new first question, which should name it.
    if title is None and length and original.title_chosen:
        title = original.title
    conversation = writing.blank_conversation(tx, title, _project_for_fork(tx, original))
    conversation.forked_from_conversation_id, conversation.forked_from_message_id = original.id, message.id
    conversation.message_count = length
    writing.insert(tx, conversation, [])
    for first in range(1, length + 1, _COPIED_AT_ONCE):
        span = Span(original.id, first, min(first + _COPIED_AT_ONCE - 1, length))
        [sources] = tx.messages.spans([span])
        # A colleague's conversation can be deleted or hidden while it is being copied.
        if len(sources) <= span.last - span.first:
            raise not_found("message", ["input", "messageId"])
        tx.messages.add([_copy_into(conversation, source) for source in sources])
    once.remember(conversation.id)
    return conversation


def _project_for_fork(tx: Transaction, original: Conversation) -> str | None:
    """The original's, unless the fork would show colleagues what its archive or scope was hiding."""
    project = available_project(tx, original.project_id)
    if project is None or (project.shared and not original.shown_when_shared):
        return None
    return project.id


def _copy_into(conversation: Conversation, source: Message) -> Message:
    return replace(
        source, id=new_id(IdKind.MESSAGE), conversation_id=conversation.id, version=1, version_count=1
    )
