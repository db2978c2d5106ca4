"""Finding what an id names. What the caller cannot see is not found; a colleague's is read-only."""

from collections.abc import Sequence

from domain.ports import Transaction
from domain.records.errors import FieldPath, forbidden, not_found
from domain.records.history import Conversation, Message, Project
from domain.records.library.files import File

CONVERSATION_FIELD = ("conversation_id",)
MESSAGE_FIELD = ("message_id",)
PROJECT_FIELD = ("project_id",)


def own_conversations(
    tx: Transaction, ids: Sequence[str], field: FieldPath = CONVERSATION_FIELD
) -> list[Conversation]:
    found = tx.conversations.get(ids)
    if any(conversation_id not in found for conversation_id in ids):
        raise not_found("conversation", field)
    return [_own(tx, found[conversation_id], field) for conversation_id in ids]


def own_conversation(
    tx: Transaction, conversation_id: str, field: FieldPath = CONVERSATION_FIELD
) -> Conversation:
    return own_conversations(tx, [conversation_id], field)[0]


def visible_message(tx: Transaction, message_id: str) -> tuple[Conversation, Message]:
    if message := tx.messages.get([message_id]).get(message_id):
        for conversation in tx.conversations.get([message.conversation_id]).values():
            return conversation, message
    raise not_found("message", MESSAGE_FIELD)


def own_message(tx: Transaction, message_id: str) -> tuple[Conversation, Message]:
    conversation, message = visible_message(tx, message_id)
    return _own(tx, conversation, MESSAGE_FIELD), message


def available_project(tx: Transaction, project_id: str | None) -> Project | None:
    return None if project_id is None else tx.projects.get([project_id]).get(project_id)


def own_project(tx: Transaction, project_id: str, field: FieldPath = PROJECT_FIELD) -> Project:
    project = available_project(tx, project_id)
    if project is None:
        raise not_found("project", field)
    if project.owner_id != tx.caller.person_id:
        raise forbidden("Only the project's owner can change it.", field)
    return project


def own_files(tx: Transaction, ids: Sequence[str], field: FieldPath) -> list[File]:
    found = tx.files.get(ids)
    if any(file_id not in found for file_id in ids):
        raise not_found("file", field)
    if any(file.owner_id != tx.caller.person_id for file in found.values()):
        raise forbidden("Only the file's owner can attach, add or delete it.", field)
    return [found[file_id] for file_id in ids]


def _own(tx: Transaction, conversation: Conversation, field: FieldPath) -> Conversation:
    if conversation.owner_id != tx.caller.person_id:
        raise forbidden("Only the conversation's owner can change it. Fork it to carry on from it.", field)
    return conversation
