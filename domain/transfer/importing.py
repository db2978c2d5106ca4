"""Storing what a file holds. Each call is one short transaction, and adds only what is not here yet."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from domain import inputs
from domain.conversations import writing
from domain.conversations.answers import MAX_VERSIONS
from domain.errors import JazzError
from domain.ids import IdKind, new_id
from domain.ports import Transaction
from domain.records import AnswerVersion, Conversation, Message, Project, Role, Scope
from domain.signals import Change, ChangeKind
from domain.text import cut, repair
from domain.transfer.incoming import (
    JAZZ_ORIGIN,
    IncomingConversation,
    IncomingMessage,
    IncomingProject,
    Skip,
    Skipped,
)

_PLAIN_ORIGIN = re.compile(r"[a-z0-9]{1,16}:[\w-]{1,64}", re.ASCII)
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=1)

Record = TypeVar("Record", Conversation, Project)


@dataclass(slots=True)
class Tally:
    conversations: int = 0
    messages: int = 0
    projects: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.conversations += other.conversations
        self.messages += other.messages
        self.projects += other.projects
        self.skipped += other.skipped


def add_projects(tx: Transaction, batch: Sequence[IncomingProject]) -> tuple[Tally, dict[str, str]]:
    """Also gives the id here of each of the file's project keys."""
    origins = [_origin(project.origin, project.name, project.created_at) for project in batch]
    here = _by_origin(tx, tx.projects.with_origins(origins), tx.projects.get(_jazz_ids(origins)))
    tally, ids = Tally(), {}
    for origin, incoming in zip(origins, batch, strict=True):
        if origin in here:
            tally.skipped[Skip.PRESENT_PROJECT] += 1
        else:
            here[origin] = project = _project(tx, incoming, origin)
            tx.projects.add(project)
            tx.announce(Change(ChangeKind.CREATED, project.id, project.owner_id))
            tally.projects += 1
        if incoming.key:
            ids[incoming.key] = here[origin].id
    return tally, ids


def add_conversations(
    tx: Transaction, batch: Sequence[IncomingConversation], project_ids: Mapping[str, str]
) -> Tally:
    origins = [_conversation_origin(incoming) for incoming in batch]
    here = _by_origin(tx, tx.conversations.with_origins(origins), tx.conversations.get(_jazz_ids(origins)))
    filed_in = [project_ids.get(incoming.project_key or "") for incoming in batch]
    # A project may have been deleted meanwhile, and an import never shows anything to colleagues.
    private = {p.id for p in tx.projects.get(set(filter(None, filed_in))).values() if not p.shared}

    tally = Tally()
    conversations: list[Conversation] = []
    messages: list[Message] = []
    versions: list[AnswerVersion] = []
    for origin, project_id, incoming in zip(origins, filed_in, batch, strict=True):
        if origin in here:
            grown = len(_shown(incoming)) > here[origin].message_count
            tally.skipped[Skip.GROWN if grown else Skip.PRESENT] += 1
            continue
        try:
            conversation = _conversation(tx, incoming)
            its_messages, its_versions = _messages(tx, conversation, _shown(incoming))
        except Skipped as skipped:
            tally.skipped[skipped.reason] += 1
            continue
        conversation.origin, conversation.project_id = origin, project_id if project_id in private else None
        here[origin] = conversation
        conversations.append(conversation)
        messages += its_messages
        versions += its_versions
        tally.skipped += incoming.left_out
        tally.skipped[Skip.NOT_SHOWN] += len(incoming.messages) - len(its_messages)

    if conversations:
        tx.conversations.add(conversations)
        tx.messages.add(messages)
        tx.answers.save(versions)
        writing.announce(tx, [(None, conversation) for conversation in conversations])
    tally.conversations, tally.messages = len(conversations), len(messages)
    return tally


def _origin(named: str | None, *contents: object) -> str:
    """Something without an id is known by its contents."""
    if named and _PLAIN_ORIGIN.fullmatch(named):
        return named
    parts = [part.timestamp() if isinstance(part, datetime) else part for part in contents]
    return "sha256:" + hashlib.sha256(ascii(named or parts).encode()).hexdigest()


def _conversation_origin(incoming: IncomingConversation) -> str:
    texts = (message.text for message in incoming.messages)
    return _origin(incoming.origin, incoming.title, incoming.created_at, *texts)


def _jazz_ids(origins: Sequence[str]) -> set[str]:
    return {origin.removeprefix(JAZZ_ORIGIN) for origin in origins if origin.startswith(JAZZ_ORIGIN)}


def _by_origin(
    tx: Transaction, copies: Sequence[Record], originals: Mapping[str, Record]
) -> dict[str, Record]:
    """What an earlier import made, and what the file was itself exported from."""
    own = {JAZZ_ORIGIN + row.id: row for row in originals.values() if row.owner_id == tx.caller.person_id}
    return own | {row.origin: row for row in copies if row.origin}


def _project(tx: Transaction, incoming: IncomingProject, origin: str) -> Project:
    created_at = _time(tx, incoming.created_at) or tx.now
    return Project(
        id=new_id(IdKind.PROJECT),
        owner_id=tx.caller.person_id,
        name=_fitted(incoming.name, inputs.MAX_PROJECT_NAME_LENGTH) or "Imported project",
        description=_fitted(incoming.description, inputs.MAX_PROJECT_DESCRIPTION_LENGTH),
        shared=False,
        created_at=created_at,
        updated_at=_time(tx, incoming.updated_at) or created_at,
        origin=origin,
    )


def _shown(incoming: IncomingConversation) -> list[IncomingMessage]:
    return [message for message in incoming.messages if message.text.strip()]


def _conversation(tx: Transaction, incoming: IncomingConversation) -> Conversation:
    shown = _shown(incoming)
    title = _fitted(incoming.title, inputs.MAX_TITLE_LENGTH) if incoming.title_chosen else None
    questions = (writing.title_from(repair(m.text)) for m in shown if m.role is Role.USER)
    conversation = writing.blank_conversation(tx, title or next(questions, None), None)

    times = [time for message in shown if (time := _time(tx, message.created_at))]
    updated_at = _time(tx, incoming.updated_at)
    conversation.created_at = _time(tx, incoming.created_at) or min(times, default=updated_at or tx.now)
    conversation.updated_at = updated_at or max([conversation.created_at, *times])
    if incoming.archived:
        conversation.archived_at = _time(tx, incoming.archived_at) or conversation.updated_at
    conversation.pinned = incoming.pinned
    conversation.scope = incoming.scope and _scope(incoming.scope)
    conversation.message_count = len(shown)
    return conversation


def _scope(scope: Scope) -> Scope:
    """It is never dropped or cut: the conversation would then be answerable, or another subject's."""
    texts = (scope.subject_id, scope.draft_key, scope.return_url)
    try:
        return inputs.valid_scope(
            Scope(scope.kind, repair(scope.label), *(t and repair(t) for t in texts)), []
        )
    except JazzError as error:
        raise Skipped(Skip.BAD_SCOPE, "".join(error.field or ["subjectId"])) from None


def _messages(
    tx: Transaction, conversation: Conversation, shown: Sequence[IncomingMessage]
) -> tuple[list[Message], list[AnswerVersion]]:
    messages, versions = [], []
    time = conversation.created_at
    for position, incoming in enumerate(shown, 1):
        time = _time(tx, incoming.created_at) or time
        request_id = repair(incoming.host_request_id or "")[: inputs.MAX_REFERENCE_LENGTH]
        message = Message(
            id=new_id(IdKind.MESSAGE),
            conversation_id=conversation.id,
            position=position,
            role=incoming.role,
            text=repair(incoming.text),
            created_at=time,
            applied=incoming.applied,
            host_request_id=request_id if request_id.strip() else None,
            truncated=incoming.truncated,
        )
        if incoming.versions:
            versions += _versions(tx, message, incoming)
            message.version, message.version_count = incoming.version, len(incoming.versions)
        messages.append(message)
    return messages, versions


def _versions(tx: Transaction, message: Message, incoming: IncomingMessage) -> list[AnswerVersion]:
    """No model is kept: admins read models' names in the feedback totals, and a file can claim any."""
    numbers = sorted(version.version for version in incoming.versions)
    whole = numbers == list(range(1, len(numbers) + 1))[:MAX_VERSIONS] and incoming.version in numbers
    if not whole or message.role is not Role.ASSISTANT or not all(v.text.strip() for v in incoming.versions):
        raise Skipped(Skip.DAMAGED, "versions")
    versions = [
        AnswerVersion(
            conversation_id=message.conversation_id,
            message_id=message.id,
            version=version.version,
            created_at=_time(tx, version.created_at) or message.created_at,
            text=repair(version.text),
            truncated=version.truncated,
            rating=version.rating,
            comment=_fitted(version.comment, inputs.MAX_COMMENT_LENGTH) if version.rating else None,
        )
        for version in incoming.versions
    ]
    return [replace(v, text=None) if v.version == incoming.version else v for v in versions]


def _fitted(text: str | None, limit: int) -> str | None:
    return cut(repair((text or "").strip()), limit) or None


def _time(tx: Transaction, time: datetime | None) -> datetime | None:
    """An impossible time counts as missing. One in the future would stay at the top of every list."""
    return time.astimezone(UTC) if time and _EARLIEST <= time <= tx.now + _CLOCK_SKEW else None
