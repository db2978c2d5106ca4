"""Copying a conversation, up to one of its messages, into a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from domain.ports import Transaction
from domain.records.errors import ErrorCode, JazzError, not_found
from domain.records.history import AnswerVersion, Bulk, Conversation, Message, Role, Span
from domain.records.ids import IdKind, new_id
from domain.records.inputs import MAX_TITLE_LENGTH
from domain.records.library.files import Attachment, Citation, File
from domain.records.paging import MAX_LOADED_BYTES, TooMuchToLoad
from domain.records.replies.options import ContextItem, QuestionContext
from domain.records.replies.parts import Part, TextPart, length_of, result_ids, with_results
from domain.records.text import trimmed_or_none
from domain.use_cases.access import MESSAGE_FIELD, available_project, own_conversation, visible_message
from domain.use_cases.conversations import answers, writing
from domain.use_cases.idempotency import KEY_FIELD, Idempotency

# A fork is one transaction, and on SQLite every other write waits for it.
MAX_FORK_MESSAGES = 5_000
MAX_FORK_CHARACTERS = 2_000_000

_READ_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class NewFork:
    message_id: str
    include_message: bool = True
    title: str | None = None
    # Of that message. None is its chosen version.
    version: int | None = None


@dataclass(frozen=True, slots=True)
class _Source:
    message: Message
    # Empty where the message's text says it all.
    parts: tuple[Part, ...]
    citations: tuple[Citation, ...]
    context: tuple[ContextItem, ...]
    files: Sequence[File]
    assistant_key: str | None

    @property
    def length(self) -> int:
        written = sum(map(length_of, self.parts)) or len(self.message.text)
        return written + sum(item.length for item in self.context)


def fork(tx: Transaction, new: NewFork, key: str | None = None) -> Conversation:
    title = trimmed_or_none(new.title, "A title", MAX_TITLE_LENGTH, ["title"])
    # A key's stored fingerprint has no version unless one was given.
    version = [] if new.version is None else [new.version]
    once = Idempotency(tx, key, "conversationFork", new.message_id, new.include_message, title, *version)
    if earlier := once.earlier_result():
        return own_conversation(tx, earlier[0], KEY_FIELD)

    original, message = visible_message(tx, new.message_id)
    sources = _read_sources(tx, original, message, new)
    # An empty fork is about to get a new first question, which should name it.
    if title is None and sources and original.title_chosen:
        title = original.title
    conversation = writing.blank_conversation(tx, title, _project_for_fork(tx, original))
    conversation.forked_from_conversation_id, conversation.forked_from_message_id = original.id, message.id
    conversation.message_count = len(sources)
    answered_by = (source.assistant_key for source in reversed(sources) if source.assistant_key)
    conversation.assistant_key = next(answered_by, original.assistant_key)
    writing.insert(tx, conversation, [])
    _copy(tx, sources, conversation)
    once.remember(conversation.id)
    return conversation


def _read_sources(tx: Transaction, original: Conversation, last: Message, new: NewFork) -> list[_Source]:
    count = last.position if new.include_message else last.position - 1
    if count > MAX_FORK_MESSAGES:
        raise _too_large(f"{MAX_FORK_MESSAGES:,} messages")
    shown = answers.version_of(tx, last, new.version)
    sources: list[_Source] = []
    characters = 0
    for first in range(1, count + 1, _READ_AT_ONCE):
        [messages] = tx.messages.spans([Span(original.id, first, min(first + _READ_AT_ONCE - 1, count))])
        questions = [each.key for each in messages if each.role is Role.USER]
        contexts, files = tx.contexts.of(questions), tx.files.of_messages(questions)
        try:
            chosen = answers.read_versions(
                tx, [answers.Wanted(each, each.version, Bulk.PARTS) for each in messages]
            )
        except TooMuchToLoad:
            raise _too_large(f"{MAX_FORK_CHARACTERS:,} characters") from None
        for message, stored in zip(messages, filter(None, chosen), strict=True):
            version = shown if message.id == last.id else stored
            sources.append(_source(message, version, contexts.get(message.id, ()), files.get(message.id, ())))
            characters += sources[-1].length
        if characters > MAX_FORK_CHARACTERS:
            raise _too_large(f"{MAX_FORK_CHARACTERS:,} characters")
    # A colleague's conversation can be deleted or hidden while it is being read.
    if len(sources) < count:
        raise not_found("message", MESSAGE_FIELD)
    return sources


def _source(
    message: Message, version: AnswerVersion, context: tuple[ContextItem, ...], files: Sequence[File]
) -> _Source:
    message = replace(message, text=version.text, truncated=version.truncated)
    parts = () if version.parts == (TextPart(message.text),) else version.parts
    return _Source(message, parts, version.citations, context, files, version.assistant_key)


def _copy(tx: Transaction, sources: Sequence[_Source], into: Conversation) -> None:
    """An answer keeps its parts and citations, and leaves other versions, evidence and feedback behind."""
    copies, versions, contexts, attachments = [], [], [], []
    try:
        results = tx.answers.results([each for source in sources for each in result_ids(source.parts)])
    except TooMuchToLoad:
        raise _too_large(f"{MAX_LOADED_BYTES // 2**20} MB of tools' results") from None
    for source in sources:
        copy = replace(
            source.message, id=new_id(IdKind.MESSAGE), conversation_id=into.id, version=1, version_count=1
        )
        copies.append(copy)
        if source.parts or source.citations or source.assistant_key:
            parts = with_results(source.parts, results)
            version = AnswerVersion(*copy.key, 1, copy.created_at, parts, copy.truncated)
            versions.append(replace(version, citations=source.citations, assistant_key=source.assistant_key))
        if source.context:
            contexts.append(QuestionContext(*copy.key, source.context))
        attachments += Attachment.all_of(copy.key, copy.position, (file.id for file in source.files))
    tx.messages.add(copies)
    tx.answers.save(versions)
    tx.contexts.add(contexts)
    tx.files.attach(attachments)


def _too_large(limit: str) -> JazzError:
    message = f"A fork can copy up to {limit}. Fork at an earlier message, or start a new conversation."
    return JazzError(ErrorCode.LIMIT_EXCEEDED, message, field=MESSAGE_FIELD)


def _project_for_fork(tx: Transaction, original: Conversation) -> str | None:
    """The original's project, unless filing it there would publish an archived or scoped conversation."""
    project = available_project(tx, original.project_id)
    if project is None or (project.shared and not original.shown_when_shared):
        return None
    return project.id
