"""The steps that every change to a conversation goes through, so that none is left unannounced."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

from domain.ports import Transaction
from domain.records.history import Conversation, Message, Role, Turn
from domain.records.ids import IdKind, new_id
from domain.records.jobs import PURGE
from domain.records.signals import Change, ChangeKind, ReplyMustStop
from domain.records.text import cut
from domain.use_cases.conversations.soft_delete import delete_or_soft_delete

DEFAULT_TITLE = "New conversation"
DERIVED_TITLE_LENGTH = 60


def title_from(text: str) -> str:
    return cut(" ".join(text.split(maxsplit=DERIVED_TITLE_LENGTH)), DERIVED_TITLE_LENGTH)


def blank_conversation(tx: Transaction, title: str | None, project_id: str | None) -> Conversation:
    return Conversation(
        id=new_id(IdKind.CONVERSATION),
        owner_id=tx.caller.person_id,
        title=title or DEFAULT_TITLE,
        title_chosen=title is not None,
        created_at=tx.now,
        updated_at=tx.now,
        retained_from=tx.now,
        last_message_at=tx.now,
        project_id=project_id,
    )


def insert(tx: Transaction, conversation: Conversation, turns: Sequence[Turn]) -> list[Message]:
    messages = _add_turns(tx, conversation, turns)
    tx.conversations.add([conversation])
    tx.messages.add(messages)
    announce(tx, [(None, conversation)])
    return messages


def append(tx: Transaction, conversation: Conversation, turns: Sequence[Turn]) -> list[Message]:
    with editing(tx, conversation):
        messages = _add_turns(tx, conversation, turns)
        conversation.touch(tx.now)
    tx.messages.add(messages)
    return messages


@contextmanager
def editing(tx: Transaction, *conversations: Conversation) -> Iterator[None]:
    """Saves and announces those that the block changed."""
    pairs = [(copy(conversation), conversation) for conversation in conversations]
    yield
    changed = [(before, after) for before, after in pairs if before != after]
    for before, after in changed:
        tx.conversations.save(before, after)
    announce(tx, changed)


def remove(tx: Transaction, conversations: Sequence[Conversation]) -> None:
    remove_replies(tx, [conversation.id for conversation in conversations])
    if tx.files.release([conversation.id for conversation in conversations], tx.now):
        tx.jobs.add(PURGE)
    delete_or_soft_delete(tx, conversations)
    announce(tx, [(conversation, None) for conversation in conversations])


def remove_replies(tx: Transaction, conversation_ids: Sequence[str] | None) -> None:
    """Running ones are told to stop; their leases and reservations stay until they have."""
    tx.announce(*map(ReplyMustStop, tx.leases.lock_own(conversation_ids)))
    for reply_id in tx.replies.delete(conversation_ids):
        tx.announce(Change(ChangeKind.DELETED, reply_id, tx.caller.person_id))


def announce(tx: Transaction, changes: Sequence[tuple[Conversation | None, Conversation | None]]) -> None:
    """Each change is a conversation before and after. Projects whose counts moved are announced too."""
    projects = tx.projects.get({project for pair in changes for project in map(_filed_in, pair) if project})

    def shared(conversation: Conversation | None) -> bool:
        project = projects.get(_counted_in(conversation) or "")
        return bool(project and project.shared and conversation and conversation.shown_when_shared)

    recounted: set[str | None] = set()
    recounted_for_owner: set[str | None] = set()
    for before, after in changes:
        kind = ChangeKind.UPDATED if before and after else ChangeKind.CREATED if after else ChangeKind.DELETED
        if subject := after or before:
            tx.announce(Change(kind, subject.id, subject.owner_id, shared(before), shared(after)))
        if (_counted_in(before), shared(before)) != (_counted_in(after), shared(after)):
            recounted |= {_counted_in(before), _counted_in(after)}
        if _counted_as(before) != _counted_as(after):
            recounted_for_owner |= {_filed_in(before), _filed_in(after)}
    for project in projects.values():
        if project.id in recounted:
            tx.announce(
                Change(ChangeKind.UPDATED, project.id, project.owner_id, project.shared, project.shared)
            )
        elif project.id in recounted_for_owner:
            tx.announce(Change(ChangeKind.UPDATED, project.id, tx.caller.person_id))


def _filed_in(conversation: Conversation | None) -> str | None:
    return conversation.project_id if conversation else None


def _counted_as(conversation: Conversation | None) -> tuple[str | None, bool] | None:
    """Besides `_counted_in`, what decides its part in a project's archived and shareable counts."""
    return (conversation.project_id, conversation.shown_when_shared) if conversation else None


def _counted_in(conversation: Conversation | None) -> str | None:
    return conversation.project_id if conversation and conversation.archived_at is None else None


def _add_turns(tx: Transaction, conversation: Conversation, turns: Sequence[Turn]) -> list[Message]:
    messages = []
    for turn in turns:
        if turn.role is Role.USER and not conversation.title_chosen:
            conversation.title, conversation.title_chosen = title_from(turn.text), True
        conversation.message_count += 1
        conversation.note_message(tx.now)
        messages.append(
            Message(
                id=new_id(IdKind.MESSAGE),
                conversation_id=conversation.id,
                position=conversation.message_count,
                role=turn.role,
                text=turn.text,
                created_at=tx.now,
                applied=turn.applied,
                host_request_id=turn.host_request_id,
                truncated=turn.truncated,
            )
        )
    return messages
