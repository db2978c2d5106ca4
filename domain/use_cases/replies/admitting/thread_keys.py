"""A thread key names one of a person's private conversations, from the moment its first reply starts.

Until an exchange is stored there is no conversation, and the unfinished replies hold its id. A person's
writes are serial, so replies that are admitted one after the other agree on that id, on any instances.
"""

from typing import NamedTuple

from domain.ports import Transaction
from domain.records.history import ConversationFilter
from domain.records.ids import IdKind, new_id
from domain.records.paging import PageRequest
from domain.records.replies.reply import Reply
from domain.use_cases.access import available_project


class Thread(NamedTuple):
    conversation_id: str
    assistant_key: str | None


def find(tx: Transaction, key: str) -> Thread | None:
    for conversation, _ in tx.conversations.select(ConversationFilter(thread_key=key), PageRequest(1)):
        return Thread(conversation.id, conversation.assistant_key)
    for reply in tx.replies.unended_in_thread(key):
        # If its conversation exists, that has given up the key.
        if not tx.conversations.get([reply.conversation_id]):
            return Thread(reply.conversation_id, reply.assistant_key)
    return None


def confirm(tx: Transaction, reply: Reply) -> bool:
    """False if the key has been taken or freed since the draft, so the reply must be drafted again."""
    if reply.thread_key is None:
        return True
    if thread := find(tx, reply.thread_key):
        return thread.conversation_id == reply.conversation_id
    # The drafted id may be that of a first reply that has ended, or been deleted.
    reply.conversation_id = new_id(IdKind.CONVERSATION)
    project = available_project(tx, reply.project_id)
    return reply.creates_conversation and not (project and project.shared)
