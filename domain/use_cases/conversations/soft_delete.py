"""Deleting conversations in short transactions, since each message has to leave the search index too.

What does not fit in one is soft-deleted: its owner becomes NOBODY, which hides it from every caller at once.
A job then purges it in batches.
"""

from collections.abc import Sequence
from dataclasses import replace

from domain.ports import Transaction
from domain.records.history import Conversation, Span
from domain.records.jobs import PURGE

CONVERSATIONS_AT_ONCE = 50
# A batch is about 200 short messages, or 50 of 8,000 characters.
_BATCH_CHARACTERS = 400_000
_MIN_CHARACTERS_A_MESSAGE = 2_000
_MESSAGES_READ_AT_ONCE = 20


def delete_or_soft_delete(tx: Transaction, conversations: Sequence[Conversation]) -> None:
    """Deletes the conversations that fit in one batch, and soft-deletes the rest."""
    whole, _ = _measure_batch(tx, conversations)
    ids = [conversation.id for conversation in conversations]
    if ids[:whole]:
        tx.conversations.delete(ids[:whole])
    if ids[whole:]:
        tx.conversations.soft_delete(ids[whole:])
        tx.jobs.add(PURGE)


def purge_some(tx: Transaction) -> bool:
    """The caller is NOBODY. Says whether there was anything to purge."""
    soft_deleted = tx.conversations.own_after("", CONVERSATIONS_AT_ONCE)
    whole, messages = _measure_batch(tx, soft_deleted)
    if whole:
        tx.conversations.delete([conversation.id for conversation in soft_deleted[:whole]])
    if messages:
        partial = soft_deleted[whole]
        kept = partial.message_count - messages
        tx.messages.delete(Span(partial.id, kept + 1, partial.message_count))
        tx.conversations.save(partial, replace(partial, message_count=kept))
    return bool(soft_deleted)


def _measure_batch(tx: Transaction, conversations: Sequence[Conversation]) -> tuple[int, int]:
    """How many of the conversations fit whole, and then how many of the next one's last messages."""
    room = _BATCH_CHARACTERS
    for index, conversation in enumerate(conversations):
        for last in range(conversation.message_count, 0, -_MESSAGES_READ_AT_ONCE):
            if room <= 0:
                return index, conversation.message_count - last
            [read] = tx.messages.spans(
                [Span(conversation.id, max(1, last - _MESSAGES_READ_AT_ONCE + 1), last)]
            )
            room -= sum(max(len(message.text), _MIN_CHARACTERS_A_MESSAGE) for message in read)
    return len(conversations), 0
