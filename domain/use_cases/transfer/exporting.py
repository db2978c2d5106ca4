"""Reading a history out, a bounded section in each transaction."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from domain.ports import Store, Transaction
from domain.ports.store import Damaged, Unwritable
from domain.records.callers import OPERATOR, Caller
from domain.records.errors import not_found
from domain.records.governance import AuditAction
from domain.records.history import AnswerVersion, Bulk, Conversation, Message, Project, Role, Span
from domain.records.library.files import File, Found
from domain.records.paging import MAX_PAGE_SIZE, PageRequest
from domain.records.replies.options import ContextItem
from domain.records.replies.parts import Part, result_ids, with_results
from domain.use_cases import audit
from domain.use_cases.conversations.answers import all_versions
from domain.use_cases.files.passages import cited_by
from domain.use_cases.files.uses import all_in_project
from domain.use_cases.projects import sort_name
from domain.use_cases.transfer.damage import Losses, sound_pages

_MESSAGES_AT_ONCE = 500

ProjectWithFiles = tuple[Project, list[str]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ForkPoint:
    original: Conversation
    position: int


@dataclass(frozen=True, slots=True)
class Section:
    """Consecutive messages of one conversation. A short conversation is a single section."""

    conversation: Conversation
    project: Project | None
    # None too where the original is gone, or is a colleague's.
    forked_from: ForkPoint | None
    span: Span
    messages: Sequence[Message]
    # Both are by message id, and only the owner gets any. Each version has its text.
    versions: dict[str, list[AnswerVersion]]
    contexts: dict[str, tuple[ContextItem, ...]]
    files: dict[str, list[File]]
    # What the chosen versions cite, by message id and number, while its file exists.
    sources: dict[str, dict[int, Found]]
    # The chosen versions' parts, as far as the caller may see them.
    parts: dict[str, tuple[Part, ...]]

    @property
    def opens(self) -> bool:
        return self.span.first == 1

    @property
    def closes(self) -> bool:
        """Also where the conversation was deleted while it was being read."""
        return self.span.last == self.conversation.message_count or not self.messages


async def begin_history(
    store: Store, owner: Caller, losses: Losses, *, by_operator: bool
) -> tuple[datetime, list[ProjectWithFiles]]:
    """Gives the time of the export, and the owner's projects."""
    if by_operator:
        operator = Caller(owner.workspace_id, OPERATOR)
        await _audit(store, operator, AuditAction.HISTORY_EXPORTED, owner.person_id)
    else:
        await _audit(store, owner, AuditAction.HISTORY_EXPORTED)
    projects: list[ProjectWithFiles] = []
    with losses.skipping("The projects"):
        projects = await store.read(owner, _own_projects)
    return await store.read(owner, lambda tx: tx.now), projects


async def begin_conversation(store: Store, caller: Caller, conversation_id: str) -> Section:
    first = await store.read(caller, _first_section_if_there, conversation_id)
    if first is None:
        raise not_found("conversation", ["conversation"])
    await _audit(store, caller, AuditAction.CONVERSATION_EXPORTED, conversation_id)
    return first


async def _audit(store: Store, actor: Caller, action: AuditAction, *subject_ids: str) -> None:
    """If the database cannot be written, the export goes ahead and is recorded in the server's log."""
    try:
        await store.write(actor, audit.record, action, *subject_ids)
    except Unwritable:
        who = {"workspace": actor.workspace_id, "person": actor.person_id}
        logger.warning(
            "An export could not be audited", extra={"action": action, "subjects": subject_ids, **who}
        )


def _own_projects(tx: Transaction) -> list[ProjectWithFiles]:
    """In one transaction, because a rename between two would move a project across the cursor."""
    projects: dict[str, Project] = {}
    after = None
    while page := tx.projects.select(PageRequest(MAX_PAGE_SIZE, after), own_only=True):
        projects |= {project.id: project for project in page}
        after = sort_name(page[-1]), page[-1].id
    return [(each, [file.id for file in reversed(all_in_project(tx, each.id))]) for each in projects.values()]


def _conversation(tx: Transaction, conversation_id: str) -> Conversation | None:
    return tx.conversations.get([conversation_id]).get(conversation_id)


def _first_section_if_there(tx: Transaction, conversation_id: str) -> Section | None:
    conversation = _conversation(tx, conversation_id)
    return _sections(tx, [conversation], 1)[0] if conversation else None


def _bare_first_section(tx: Transaction, conversation_id: str) -> Section | None:
    """Only the messages, for a conversation whose project, versions or attachments are damaged."""
    conversation = _conversation(tx, conversation_id)
    if conversation is None:
        return None
    span = _span(conversation, 1)
    return Section(conversation, None, None, span, _messages(tx, [span])[0], {}, {}, {}, {}, {})


async def history(store: Store, caller: Caller, losses: Losses) -> AsyncIterator[list[Section]]:
    async def alone(conversation_id: str) -> Section | None:
        with suppress(Damaged):
            return await store.read(caller, _first_section_if_there, conversation_id)
        bare = await store.read(caller, _bare_first_section, conversation_id)
        losses.append(
            f"The project, original, earlier versions and attachments of conversation {conversation_id}"
        )
        return bare

    pages: AsyncIterator[list[Section]] = sound_pages(
        "conversation",
        losses,
        id_of=lambda section: section.conversation.id,
        page_after=lambda after: store.read(caller, _page_after, after),
        ids_after=lambda after: store.read(
            caller, lambda tx: tx.conversations.own_ids_after(after, MAX_PAGE_SIZE)
        ),
        alone=alone,
    )
    async for page in pages:
        async for sections in _with_whole_results(store, caller, page, losses):
            yield sections
        async for section in _readable_rest_of(store, caller, page[-1], losses):
            async for sections in _with_whole_results(store, caller, [section], losses):
                yield sections


async def _with_whole_results(
    store: Store, caller: Caller, sections: Sequence[Section], losses: Losses
) -> AsyncIterator[list[Section]]:
    """A section is split after each message that has any, so that only one message's are in memory."""
    ready: list[Section] = []
    for section in sections:
        for message in section.messages:
            versions = section.versions.get(message.id, [])
            if ids := [each for version in versions for each in result_ids(version.parts)]:
                results: dict[str, str] = {}
                with losses.skipping(f"The tools' whole results in message {message.id}"):
                    results = await store.read(caller, _results, ids)
                whole = [replace(each, parts=with_results(each.parts, results)) for each in versions]
                done = _between(section, section.span.first, message.position)
                yield [*ready, replace(done, versions=section.versions | {message.id: whole})]
                ready, section = [], _between(section, message.position + 1, section.span.last)
                if not section.messages:
                    break
        else:
            ready.append(section)
    yield ready


def _results(tx: Transaction, ids: list[str]) -> dict[str, str]:
    return tx.answers.results(ids, limited=False)


def _between(section: Section, first: int, last: int) -> Section:
    messages = [each for each in section.messages if first <= each.position <= last]
    return replace(section, span=section.span._replace(first=first, last=last), messages=messages)


async def _readable_rest_of(
    store: Store, caller: Caller, last: Section, losses: Losses
) -> AsyncIterator[Section]:
    """At damage, an empty section closes the conversation."""
    with losses.skipping(f"The end of conversation {last.conversation.id}"):
        async for section in rest_of(store, caller, last):
            yield section
            last = section
    if not last.closes:
        yield replace(last, span=last.span._replace(first=last.span.last + 1), messages=[])


async def files(store: Store, caller: Caller, losses: Losses) -> AsyncIterator[File]:
    pages: AsyncIterator[list[File]] = sound_pages(
        "file",
        losses,
        id_of=lambda file: file.id,
        page_after=lambda after: store.read_heavy(
            caller, lambda tx: tx.files.for_export(after, MAX_PAGE_SIZE)
        ),
        ids_after=lambda after: store.read_heavy(
            caller, lambda tx: tx.files.ids_for_export(after, MAX_PAGE_SIZE)
        ),
        alone=lambda file_id: store.read(caller, lambda tx: tx.files.get([file_id]).get(file_id)),
    )
    async for page in pages:
        for file in page:
            yield file


async def rest_of(store: Store, caller: Caller, section: Section) -> AsyncIterator[Section]:
    while not section.closes:
        [section] = await store.read(caller, _sections, [section.conversation], section.span.last + 1)
        yield section


def _page_after(tx: Transaction, conversation_id: str) -> list[Section]:
    """Only the page's last conversation can be longer than one section."""
    page, room = [], _MESSAGES_AT_ONCE
    for conversation in tx.conversations.own_after(conversation_id, MAX_PAGE_SIZE):
        page.append(conversation)
        room -= conversation.message_count
        if room <= 0:
            break
    return _sections(tx, page, 1) if page else []


def _span(conversation: Conversation, first: int) -> Span:
    return Span(conversation.id, first, min(conversation.message_count, first + _MESSAGES_AT_ONCE - 1))


def _messages(tx: Transaction, spans: Sequence[Span]) -> list[list[Message]]:
    """A damaged index can give too few without any error."""
    found = tx.messages.spans(spans)
    for span, messages in zip(spans, found, strict=True):
        is_whole = [each.position for each in messages] == list(range(span.first, span.last + 1))
        if not is_whole and _conversation(tx, span.conversation_id):
            raise Damaged("a conversation lacks messages")
    return found


def _sections(tx: Transaction, conversations: Sequence[Conversation], first: int) -> list[Section]:
    spans = [_span(each, first) for each in conversations]
    found = _messages(tx, spans)
    projects = tx.projects.get({c.project_id for c in conversations if c.project_id})
    answers = {m.id: m for messages in found for m in messages if m.role is Role.ASSISTANT}
    stored: defaultdict[str, list[AnswerVersion]] = defaultdict(list)
    for version in tx.answers.of([answer.key for answer in answers.values()]):
        stored[version.message_id].append(version)
    versions = {key: list(all_versions(answers[key], rows).values()) for key, rows in stored.items()}
    questions = [m.key for messages in found for m in messages if m.role is Role.USER]
    contexts, attached = tx.contexts.of(questions), tx.files.of_messages(questions)
    chosen = [v for key, each in versions.items() for v in each if v.version == answers[key].version]
    sources, parts = cited_by(tx, chosen), {version.message_id: version.parts for version in chosen}
    colleagues = {each.id for each in conversations if each.owner_id != tx.caller.person_id}
    for answer in (each for each in answers.values() if each.conversation_id in colleagues):
        # One at a time, as several can be too much to load.
        for version in tx.answers.versions([(*answer.key, answer.version)], Bulk.PARTS):
            parts[answer.id] = version.parts
    points = _fork_points(tx, conversations)
    return [
        Section(
            c,
            projects.get(c.project_id or ""),
            points.get(c.forked_from_message_id),
            span,
            messages,
            versions,
            contexts,
            attached,
            sources,
            parts,
        )
        for c, span, messages in zip(conversations, spans, found, strict=True)
    ]


def _fork_points(tx: Transaction, forks: Sequence[Conversation]) -> dict[str | None, ForkPoint]:
    """By the id of the original's message."""
    messages = tx.messages.get({c.forked_from_message_id for c in forks if c.forked_from_message_id}).values()
    originals = tx.conversations.get({message.conversation_id for message in messages})
    return {
        message.id: ForkPoint(original, message.position)
        for message in messages
        if (original := originals.get(message.conversation_id)) and original.owner_id == tx.caller.person_id
    }
