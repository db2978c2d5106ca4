"""The steps that every change to a conversation goes through, so that subscribers hear of each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

from domain.ports import Transaction
from domain.records.history import Conversation, Message, Role, Turn
from domain.records.ids import IdKind, new_id
from domain.records.signals import Change, ChangeKind, ReplyMustStop
from domain.records.text import cut
from domain.use_cases.access import available_project
from domain.use_cases.conversations.soft_delete import delete_or_soft_delete
from domain.use_cases.files import deleting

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


def append(
    tx: Transaction, conversation: Conversation, turns: Sequence[Turn], assistant_key: str | None = None
) -> list[Message]:
    with editing(tx, conversation):
        messages = _add_turns(tx, conversation, turns)
        conversation.assistant_key = assistant_key or conversation.assistant_key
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
        if after.thread_key and not _keeps_thread_key(tx, before, after):
            after.thread_key = None
        tx.conversations.save(before, after)
    announce(tx, changed)


def remove(tx: Transaction, conversations: Sequence[Conversation]) -> None:
    remove_replies(tx, [conversation.id for conversation in conversations])
    deleting.release(tx, [conversation.id for conversation in conversations])
    delete_or_soft_delete(tx, conversations)
    announce(tx, [(conversation, None) for conversation in conversations])


def remove_replies(tx: Transaction, conversation_ids: Sequence[str] | None) -> None:
    """Running ones are told to stop; their leases and reservations stay until they have."""
    tx.announce(*map(ReplyMustStop, tx.leases.lock_own(conversation_ids)))
    for reply_id in tx.replies.delete(conversation_ids):
        tx.announce(Change(ChangeKind.DELETED, reply_id, tx.caller.person_id))


def announce(tx: Transaction, changes: Sequence[tuple[Conversation | None, Conversation | None]]) -> None:
    """Each change is a conversation before and after. Projects whose counts moved are announced too."""
    projects = tx.projects.get(
        {each.project_id for pair in changes for each in pair if each and each.project_id}
    )

    def shared(conversation: Conversation | None) -> bool:
        return bool(conversation and conversation.is_shared_by(projects.get(conversation.project_id or "")))

    # For each project whose counts changed: whether they changed for colleagues too.
    recounted: dict[str, bool] = {}
    for before, after in changes:
        kind = ChangeKind.UPDATED if before and after else ChangeKind.CREATED if after else ChangeKind.DELETED
        if subject := after or before:
            tx.announce(Change(kind, subject.id, subject.owner_id, shared(before), shared(after)))
        if _counted_as(before) != _counted_as(after):
            for side in (before, after):
                if side and side.project_id:
                    recounted[side.project_id] = recounted.get(side.project_id) or shared(side)
    for project_id, for_all in recounted.items():
        tx.announce(Change(ChangeKind.UPDATED, project_id, tx.caller.person_id, for_all, for_all))


def _keeps_thread_key(tx: Transaction, before: Conversation, after: Conversation) -> bool:
    if after.scope or after.is_shared_by(available_project(tx, after.project_id)):
        return False
    if not before.archived_at or after.archived_at:
        return True
    # While it was archived, a first reply may have taken the key for a conversation that it has yet to store.
    asked_in = {reply.conversation_id for reply in tx.replies.unended_in_thread(after.thread_key or "")}
    return asked_in <= tx.conversations.get(asked_in).keys()


def _counted_as(conversation: Conversation | None) -> tuple[object, ...] | None:
    """What decides which of a project's counts include it."""
    if conversation is None:
        return None
    return conversation.project_id, conversation.archived_at is None, conversation.shown_when_shared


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
