"""An answer's versions, and the owner's feedback on them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from domain.ports import Transaction
from domain.records.errors import ErrorCode, FieldPath, JazzError, invalid
from domain.records.history import AnswerVersion, Bulk, Conversation, Message, Role
from domain.records.replies.parts import TextPart, may_have_written
from domain.use_cases.access import MESSAGE_FIELD, own_message
from domain.use_cases.conversations import writing

MAX_VERSIONS = 20


def require_answer(message: Message) -> None:
    if message.role is not Role.ASSISTANT:
        raise invalid("That message is not an answer.", MESSAGE_FIELD)


def require_last_answer(conversation: Conversation, message: Message) -> None:
    if message.position != conversation.message_count:
        text = "Only the last answer can change. Fork the conversation to rework an earlier one."
        raise JazzError(ErrorCode.CONFLICT, text, field=MESSAGE_FIELD)


def require_room_for_a_version(message: Message, field: FieldPath | None) -> None:
    if message.version_count >= MAX_VERSIONS:
        text = f"An answer can have up to {MAX_VERSIONS} versions. Ask again in a new message."
        raise JazzError(ErrorCode.LIMIT_EXCEEDED, text, field=field)


def require_no_write(tx: Transaction, answer: Message, field: FieldPath | None) -> None:
    """Another version would hide the action from later prompts, and could repeat it."""
    if any(may_have_written(version.parts) for version in tx.answers.of([answer.key])):
        text = "This answer ran an action, so it cannot be replaced. Ask a new question instead."
        raise JazzError(ErrorCode.CONFLICT, text, field=field)


class Wanted(NamedTuple):
    message: Message
    number: int
    bulk: Bulk


def _chosen(message: Message, stored: AnswerVersion | None) -> AnswerVersion:
    """A message without stored parts, as is any that Jazz did not write, has one text part."""
    version = stored or AnswerVersion(*message.key, message.version, message.created_at)
    if version.parts:
        return version
    return replace(version, parts=(TextPart(message.text),), truncated=message.truncated)


def all_versions(message: Message, stored: Sequence[AnswerVersion]) -> dict[int, AnswerVersion]:
    versions = {version.version: version for version in stored}
    versions[message.version] = _chosen(message, versions.get(message.version))
    return dict(sorted(versions.items()))


def read_versions(tx: Transaction, wanted: Sequence[Wanted]) -> list[AnswerVersion | None]:
    """Each version is read once, with only the bulk that is wanted of it. None where it cannot be seen."""
    bulks: dict[tuple[str, str, int], Bulk] = defaultdict(lambda: Bulk.NONE)
    for message, number, bulk in wanted:
        if message.role is Role.ASSISTANT:
            bulks[*message.key, number] |= bulk
    stored = {
        (version.message_id, version.version): version
        for bulk in set(bulks.values())
        for version in tx.answers.versions([key for key in bulks if bulks[key] == bulk], bulk)
    }
    return [
        _chosen(message, stored.get((message.id, number)))
        if number == message.version
        else stored.get((message.id, number))
        for message, number, _ in wanted
    ]


def version_of(tx: Transaction, message: Message, number: int | None = None) -> AnswerVersion:
    """By default the chosen one, which is also the only one that a colleague can read."""
    [version] = read_versions(tx, [Wanted(message, message.version if number is None else number, Bulk.ALL)])
    if version is None:
        raise invalid(f"This answer has versions 1 to {message.version_count}.", ["version"])
    return version


def show_version(tx: Transaction, conversation: Conversation, message: Message, new: AnswerVersion) -> None:
    # The version that was showing may have its text only in the message.
    tx.answers.save([version_of(tx, message)])
    message.text, message.truncated, message.version = new.text, new.truncated, new.version
    message.version_count = max(message.version_count, new.version)
    tx.messages.save(message)
    with writing.editing(tx, conversation):
        conversation.touch(tx.now)
        conversation.note_message(new.created_at)
        conversation.assistant_key = new.assistant_key or conversation.assistant_key


def choose_version(tx: Transaction, message_id: str, version: int) -> Message:
    conversation, message = own_message(tx, message_id)
    require_answer(message)
    require_last_answer(conversation, message)
    if version != message.version:
        chosen = version_of(tx, message, version)
        if not may_have_written(chosen.parts):
            require_no_write(tx, message, MESSAGE_FIELD)
        show_version(tx, conversation, message, chosen)
    return message
