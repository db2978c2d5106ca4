"""Turns what a file describes into records that keep Jazz's rules."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from domain.ports import Transaction
from domain.records import inputs
from domain.records.errors import JazzError
from domain.records.history import AnswerVersion, Conversation, Message, Project, Role, Scope
from domain.records.ids import IdKind, new_id
from domain.records.incoming import (
    HASHED_ORIGIN,
    MAX_MESSAGE_LENGTH,
    IncomingConversation,
    IncomingMessage,
    IncomingProject,
    IncomingVersion,
    Skip,
    Skipped,
)
from domain.records.library.files import Attachment
from domain.records.replies.assistant import ASSISTANT_KEY
from domain.records.replies.options import QuestionContext, valid_context
from domain.records.replies.parts import Part, TextPart, ToolCall, text_of
from domain.records.replies.tools import as_structured
from domain.records.text import cut, repair
from domain.use_cases.conversations import writing
from domain.use_cases.conversations.answers import MAX_VERSIONS

_PLAIN_ORIGIN = re.compile(r"[a-z0-9]{1,16}:[\w-]{1,64}", re.ASCII)
_FILE_NAMES = {"subject_id": "subjectId", "draft_key": "draftKey", "return_url": "returnUrl"}
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=1)
_LONGEST_GRAPHEME = 100

Written = TypeVar("Written", IncomingMessage, IncomingVersion)


@dataclass(slots=True)
class MessageRows:
    """The rows of many messages, collected so that each table is written with one statement."""

    messages: list[Message] = field(default_factory=list)
    versions: list[AnswerVersion] = field(default_factory=list)
    contexts: list[QuestionContext] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)

    def store(self, tx: Transaction) -> None:
        tx.messages.add(self.messages)
        tx.answers.save(self.versions)
        tx.contexts.add(self.contexts)
        tx.files.attach(self.attachments)


def origin_of(named: str | None, *contents: object) -> str:
    """How a later import recognises this entry: by its id or, if it has none, by a hash of its contents."""
    if named and _PLAIN_ORIGIN.fullmatch(named):
        return named
    parts = [part.timestamp() if isinstance(part, datetime) else part for part in contents]
    return HASHED_ORIGIN + hashlib.sha256(ascii(named or parts).encode()).hexdigest()


def checked(incoming: IncomingConversation) -> IncomingConversation:
    """Gives it an origin, and drops or cuts what cannot be stored. Raises Skipped if it is unusable."""
    shown = [_with_valid_context(m) if m.context else m for m in incoming.messages if m.text.strip()]
    if not all(_has_whole_versions(message) for message in shown if message.versions):
        raise Skipped(Skip.DAMAGED, "versions")
    left_out = incoming.left_out.copy()
    left_out[Skip.NOT_SHOWN] += len(incoming.messages) - len(shown)
    left_out[Skip.CUT] = int(any(map(_is_too_long, shown)))
    return replace(
        incoming,
        origin=origin_of(incoming.origin, incoming.title, incoming.created_at, *(m.text for m in shown)),
        messages=[_shortened(message) if _is_too_long(message) else message for message in shown],
        scope=incoming.scope and _scope(incoming.scope),
        left_out=left_out,
    )


def project(tx: Transaction, incoming: IncomingProject, origin: str) -> Project:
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
        instructions=_fitted(incoming.instructions, inputs.MAX_INSTRUCTIONS_LENGTH),
    )


def conversation(tx: Transaction, incoming: IncomingConversation) -> Conversation:
    """The conversation without its messages. A missing title or date is worked out from them."""
    title = _fitted(incoming.title, inputs.MAX_TITLE_LENGTH) if incoming.title_chosen else None
    questions = (writing.title_from(repair(m.text)) for m in incoming.messages if m.role is Role.USER)
    made = writing.blank_conversation(tx, title or next(questions, None), None)

    times = [time for message in incoming.messages if (time := _time(tx, message.created_at))]
    updated_at = _time(tx, incoming.updated_at)
    made.created_at = _time(tx, incoming.created_at) or min(times, default=updated_at or tx.now)
    made.updated_at = updated_at or max([made.created_at, *times])
    made.last_message_at = made.created_at
    if incoming.archived:
        made.archived_at = _time(tx, incoming.archived_at) or made.updated_at
    made.origin, made.pinned, made.scope = incoming.origin, incoming.pinned, incoming.scope
    made.assistant_key = _assistant_key(incoming.assistant_key)
    return made


def is_copy(tx: Transaction, message: Message, incoming: IncomingMessage) -> bool:
    """Whether importing `incoming` would have stored `message`."""
    time = _time(tx, incoming.created_at) or message.created_at
    return (message.role, message.created_at, message.text) == (incoming.role, time, repair(incoming.text))


def add_messages(
    tx: Transaction, rows: MessageRows, into: Conversation, sources: Sequence[IncomingMessage], time: datetime
) -> None:
    """Adds them to `rows`. An undated message gets the previous one's date, or `time` if it is first."""
    messages, versions = [], []
    for incoming in sources:
        into.message_count += 1
        time = _time(tx, incoming.created_at) or time
        request_id = repair(incoming.host_request_id or "")[: inputs.MAX_REFERENCE_LENGTH]
        message = Message(
            id=new_id(IdKind.MESSAGE),
            conversation_id=into.id,
            position=into.message_count,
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
        if incoming.context:
            rows.contexts.append(QuestionContext(*message.key, incoming.context))
        if incoming.file_ids and incoming.role is Role.USER:
            rows.attachments += Attachment.all_of(message.key, message.position, incoming.file_ids)
        messages.append(message)
    for time in (*(m.created_at for m in messages), *(v.created_at for v in versions)):
        into.note_message(time)
    rows.messages += messages
    rows.versions += versions


def _is_too_long(message: IncomingMessage) -> bool:
    texts = (message.text, *(version.text for version in message.versions))
    return max(map(len, texts)) > MAX_MESSAGE_LENGTH


def _shortened(message: IncomingMessage) -> IncomingMessage:
    return _cut_short(replace(message, versions=tuple(map(_cut_short, message.versions))))


def _cut_short(written: Written) -> Written:
    if len(written.text) <= MAX_MESSAGE_LENGTH:
        return written
    text = written.text.lstrip()
    # Finding a boundary between characters is slow, so only the last few are searched.
    head = MAX_MESSAGE_LENGTH - _LONGEST_GRAPHEME
    return replace(written, text=text[:head] + cut(text[head:], _LONGEST_GRAPHEME), truncated=True)


def _scope(scope: Scope) -> Scope:
    """A bad scope skips its conversation. Dropping it would allow replies; cutting it changes its subject."""
    texts = (scope.subject_id, scope.draft_key, scope.return_url)
    try:
        return inputs.valid_scope(
            Scope(scope.kind, repair(scope.label), *(t and repair(t) for t in texts)), []
        )
    except JazzError as error:
        [name] = error.field or ["subject_id"]
        raise Skipped(Skip.BAD_SCOPE, _FILE_NAMES.get(name, name)) from None


def _has_whole_versions(message: IncomingMessage) -> bool:
    numbers = sorted(version.version for version in message.versions)
    return (
        message.role is Role.ASSISTANT
        and numbers == list(range(1, len(numbers) + 1))[:MAX_VERSIONS]
        and message.version in numbers
        and all(version.text.strip() for version in message.versions)
    )


def _versions(tx: Transaction, message: Message, incoming: IncomingMessage) -> list[AnswerVersion]:
    """No model is kept: admins read models' names in the feedback totals, and a file can claim any."""
    return [
        AnswerVersion(
            conversation_id=message.conversation_id,
            message_id=message.id,
            version=version.version,
            created_at=_time(tx, version.created_at) or message.created_at,
            parts=_parts(version, message.text if version.version == incoming.version else version.text),
            truncated=message.truncated if version.version == incoming.version else version.truncated,
            citations=version.citations,
            assistant_key=_assistant_key(version.assistant_key),
            rating=version.rating,
            comment=_fitted(version.comment, inputs.MAX_COMMENT_LENGTH) if version.rating else None,
        )
        for version in incoming.versions
    ]


def _parts(version: IncomingVersion, text: str) -> tuple[Part, ...]:
    """Where a file's parts and its text disagree, as after an edit by hand, the text wins."""
    parts = version.parts
    if text_of(parts) != text:
        parts = (*(part for part in parts if not isinstance(part, TextPart)), TextPart(text))
    return tuple(
        _call(part) if isinstance(part, ToolCall) else replace(part, text=_kept(part.text)) for part in parts
    )


def _call(call: ToolCall) -> ToolCall:
    """An imported call gets a new id, and is ended if it was waiting, so that it can never run."""
    return replace(
        call,
        id=new_id(IdKind.TOOL_CALL),
        server=call.server and _kept(call.server),
        name=_kept(call.name),
        title=_kept(call.title or call.name),
        arguments=call.arguments and _kept(call.arguments),
        result=call.result and _kept(call.result),
        titles=call.titles and {repair(path): _kept(title) for path, title in call.titles.items()},
        structured_result=call.structured_result and as_structured(call.structured_result),
    ).abandoned()


def _assistant_key(key: str | None) -> str | None:
    return key if key and ASSISTANT_KEY.fullmatch(key) else None


def _kept(text: str) -> str:
    return repair(text[:MAX_MESSAGE_LENGTH])


def _with_valid_context(message: IncomingMessage) -> IncomingMessage:
    try:
        return replace(message, context=valid_context(message.context) if message.role is Role.USER else ())
    except JazzError:
        raise Skipped(Skip.DAMAGED, "context") from None


def _fitted(text: str | None, limit: int) -> str | None:
    return cut(repair((text or "").strip()), limit) or None


def _time(tx: Transaction, time: datetime | None) -> datetime | None:
    """An impossible time counts as missing. One in the future would stay at the top of every list."""
    return time.astimezone(UTC) if time and _EARLIEST <= time <= tx.now + _CLOCK_SKEW else None
