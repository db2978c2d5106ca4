"""Renaming, filing, scoping, pinning, archiving and deleting. Work on several ids is all or none."""

from collections.abc import Sequence
from dataclasses import replace

from domain.ports import Transaction
from domain.records.errors import not_found
from domain.records.governance import AuditAction
from domain.records.history import Conversation, Scope
from domain.records.inputs import MAX_TITLE_LENGTH, valid_scope
from domain.records.signals import Change, ChangeKind
from domain.records.text import trimmed
from domain.use_cases import audit
from domain.use_cases.access import available_project, own_conversation, own_conversations
from domain.use_cases.conversations import writing


def rename(tx: Transaction, conversation_id: str, title: str) -> Conversation:
    title = trimmed(title, "A title", MAX_TITLE_LENGTH, ["title"])
    conversation = own_conversation(tx, conversation_id)
    with writing.editing(tx, conversation):
        conversation.title, conversation.title_chosen = title, True
        conversation.touch(tx.now)
    return conversation


def set_scope(tx: Transaction, conversation_id: str, scope: Scope | None) -> Conversation:
    scope = scope and valid_scope(scope, ["scope"])
    conversation = own_conversation(tx, conversation_id)
    with writing.editing(tx, conversation):
        conversation.scope = scope
        conversation.touch(tx.now)
    return conversation


def set_pinned(tx: Transaction, conversation_id: str, *, pinned: bool) -> Conversation:
    conversation = own_conversation(tx, conversation_id)
    changed = replace(conversation, pinned=pinned)
    if changed != conversation:
        tx.conversations.save(conversation, changed)
        # Colleagues are not told: a pin is the owner's alone.
        tx.announce(Change(ChangeKind.UPDATED, changed.id, changed.owner_id))
    return changed


def move(tx: Transaction, ids: Sequence[str], project_id: str | None) -> list[Conversation]:
    conversations = own_conversations(tx, ids)
    if project_id is not None and available_project(tx, project_id) is None:
        raise not_found("project", ["project_id"])
    with writing.editing(tx, *conversations):
        for conversation in conversations:
            conversation.project_id = project_id
            conversation.touch(tx.now)
    return conversations


def set_archived(tx: Transaction, ids: Sequence[str], *, archived: bool) -> list[Conversation]:
    conversations = own_conversations(tx, ids)
    with writing.editing(tx, *conversations):
        for conversation in conversations:
            if (conversation.archived_at is not None) != archived:
                conversation.archived_at = tx.now if archived else None
                conversation.touch(tx.now)
    return conversations


def delete(tx: Transaction, ids: Sequence[str]) -> Sequence[str]:
    """A first question without a stored answer has no conversation yet, so only its reply is deleted."""
    uncreated = tx.replies.conversation_ids(ids) - tx.conversations.get(ids).keys()
    conversations = own_conversations(tx, [each for each in ids if each not in uncreated])
    if uncreated:
        writing.remove_replies(tx, list(uncreated))
    writing.remove(tx, conversations)
    audit.record(tx, AuditAction.CONVERSATION_DELETED, *ids)
    return ids
