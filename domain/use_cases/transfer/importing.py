"""Storing what a file holds. Each call is one short transaction, and adds only what is not here yet."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from domain.ports import Transaction
from domain.records.history import Conversation, Project, Span
from domain.records.incoming import (
    HASHED_ORIGIN,
    JAZZ_ORIGIN,
    IncomingConversation,
    IncomingFork,
    IncomingMessage,
    IncomingProject,
    IncomingVersion,
    Skip,
)
from domain.records.replies.parts import length_of
from domain.records.signals import Change, ChangeKind
from domain.use_cases.conversations import writing
from domain.use_cases.files.uses import add_those_that_fit
from domain.use_cases.transfer import fitting
from domain.use_cases.transfer.report import Report

# The size of one transaction, counted in characters of text, plus a fixed amount for each row.
STEP_COST = 400_000
ROW_COST = 400

Record = TypeVar("Record", Conversation, Project)


class Unfinished(NamedTuple):
    """A conversation that has more messages in the file than here."""

    conversation_id: str
    messages: Sequence[IncomingMessage]
    # The title and dates that it has with all of its messages.
    whole: Conversation


def cost(message: IncomingMessage) -> int:
    context = sum(item.length for item in message.context)
    return len(message.text) + context + ROW_COST + sum(map(_version_cost, message.versions))


def _version_cost(version: IncomingVersion) -> int:
    return ROW_COST + max(len(version.text), sum(map(length_of, version.parts)))


def add_projects(tx: Transaction, batch: Sequence[IncomingProject]) -> tuple[Report, dict[str, str]]:
    """Also maps each project's key in the file to its id in this database."""
    origins = [fitting.origin_of(project.origin, project.name, project.created_at) for project in batch]
    here = _by_origin(tx, tx.projects.with_origins(origins), tx.projects.get(_jazz_ids(origins)))
    report, ids = Report(), {}
    for origin, incoming in zip(origins, batch, strict=True):
        if origin in here:
            report.skipped[Skip.PRESENT_PROJECT] += 1
        else:
            here[origin] = project = fitting.project(tx, incoming, origin)
            tx.projects.add(project)
            tx.announce(Change(ChangeKind.CREATED, project.id, project.owner_id))
            report.projects += 1
            report.skipped += incoming.left_out
        if incoming.file_ids and not here[origin].shared:
            files = tx.files.get(incoming.file_ids).values()
            report.skipped[Skip.PROJECT_FILES] += len(add_those_that_fit(tx, here[origin], files))
        if incoming.key:
            ids[incoming.key] = here[origin].id
    return report, ids


def keep_origins(
    tx: Transaction, batch: Sequence[IncomingConversation], hashed: Mapping[tuple[datetime, str], str]
) -> None:
    """A conversation without an id is known by a hash of its text, which a later Jazz may read differently.

    So one with the date and title of an earlier import's, as `hashed` lists them, takes that one's origin.
    """
    here = _conversations_here(tx, [incoming.origin or "" for incoming in batch])
    for incoming in batch:
        if incoming.origin not in here and (incoming.origin or "").startswith(HASHED_ORIGIN):
            made = fitting.conversation(tx, incoming)
            incoming.origin = hashed.get((made.created_at, made.title), incoming.origin)


def add_conversations(
    tx: Transaction, batch: Sequence[IncomingConversation], project_ids: Mapping[str, str]
) -> tuple[Report, list[Unfinished]]:
    """Takes what `fitting.checked` gave. A long one gets its first messages, and `add_more` the rest."""
    here = _conversations_here(tx, [incoming.origin or "" for incoming in batch])
    filed_in = [project_ids.get(incoming.project_key or "") for incoming in batch]
    # A project may have been deleted meanwhile, and an import never shows anything to colleagues.
    private = {p.id for p in tx.projects.get(set(filter(None, filed_in))).values() if not p.shared}

    report, unfinished = Report(), []
    existing: list[tuple[Conversation, Sequence[IncomingMessage]]] = []
    conversations: list[Conversation] = []
    rows = fitting.MessageRows()
    for project_id, incoming in zip(filed_in, batch, strict=True):
        stored = here.get(incoming.origin or "")
        if stored and stored.message_count >= len(incoming.messages):
            existing.append((stored, incoming.messages))
            continue
        made = fitting.conversation(tx, incoming)
        if not stored:
            here[incoming.origin or ""] = stored = made
            made.project_id = project_id if project_id in private else None
            step = _step(incoming.messages, 0)
            fitting.add_messages(tx, rows, made, step, made.created_at)
            conversations.append(made)
        report.skipped += incoming.left_out
        if incoming.left_out[Skip.CUT]:
            report.name(Skip.CUT, stored)
        if stored.message_count < len(incoming.messages):
            unfinished.append(Unfinished(stored.id, incoming.messages, made))

    if conversations:
        tx.conversations.add(conversations)
        rows.store(tx)
        writing.announce(tx, [(None, conversation) for conversation in conversations])
    _report_existing(tx, existing, report)
    report.conversations, report.messages = len(conversations), len(rows.messages)
    return report, unfinished


def add_more(tx: Transaction, unfinished: Unfinished) -> Report:
    """Adds the next messages, if the conversation here ends as the file has it and is not shared."""
    conversation_id, sources, whole = unfinished
    stored = tx.conversations.get([conversation_id]).get(conversation_id)
    if stored is None or (count := stored.message_count) >= len(sources):
        return Report()
    [last] = tx.messages.spans([Span(conversation_id, count, count)])
    shared = any(project.shared for project in tx.projects.get([stored.project_id or ""]).values())
    if shared or (last and not fitting.is_copy(tx, last[0], sources[count - 1])):
        report = Report()
        report.skip(Skip.DIVERGED, stored)
        return report

    rows = fitting.MessageRows()
    with writing.editing(tx, stored):
        time = last[0].created_at if last else stored.created_at
        fitting.add_messages(tx, rows, stored, _step(sources, count), time)
        stored.updated_at, stored.retained_from = max(stored.updated_at, whole.updated_at), tx.now
        if not stored.title_chosen:
            stored.title, stored.title_chosen = whole.title, whole.title_chosen
    rows.store(tx)
    return Report(messages=len(rows.messages))


def link_forks(tx: Transaction, batch: Sequence[IncomingFork]) -> None:
    """Tells each imported fork where it came from, if its original is here too."""
    pairs = [(fitting.origin_of(each.origin), fitting.origin_of(each.original)) for each in batch]
    here = _conversations_here(tx, [origin for pair in pairs for origin in pair])
    for (origin, original_origin), incoming in zip(pairs, batch, strict=True):
        fork, original = here.get(origin), here.get(original_origin)
        if not fork or not original or not fork.origin or fork.forked_from_message_id or fork is original:
            continue
        if 1 <= incoming.position <= original.message_count:
            [[message_id]] = tx.messages.ids([Span(original.id, incoming.position, incoming.position)])
            with writing.editing(tx, fork):
                fork.forked_from_conversation_id, fork.forked_from_message_id = original.id, message_id


def _report_existing(
    tx: Transaction, existing: Sequence[tuple[Conversation, Sequence[IncomingMessage]]], report: Report
) -> None:
    """The file's copy has no new messages, but it can still be another branch, after an edit."""
    ends = [Span(stored.id, len(messages), len(messages)) for stored, messages in existing]
    for (stored, messages), last in zip(existing, tx.messages.spans(ends), strict=True):
        differs = last and not fitting.is_copy(tx, last[0], messages[-1])
        report.skip(Skip.DIVERGED if differs else Skip.PRESENT, stored)


def _step(messages: Sequence[IncomingMessage], start: int) -> Sequence[IncomingMessage]:
    end, room = start, STEP_COST
    while end < len(messages) and room > 0:
        room -= cost(messages[end])
        end += 1
    return messages[start:end]


def _conversations_here(tx: Transaction, origins: Sequence[str]) -> dict[str, Conversation]:
    return _by_origin(tx, tx.conversations.with_origins(origins), tx.conversations.get(_jazz_ids(origins)))


def _jazz_ids(origins: Sequence[str]) -> set[str]:
    return {origin.removeprefix(JAZZ_ORIGIN) for origin in origins if origin.startswith(JAZZ_ORIGIN)}


def _by_origin(
    tx: Transaction, copies: Sequence[Record], originals: Mapping[str, Record]
) -> dict[str, Record]:
    """The caller's records by origin: an earlier import's copies, and their own export's originals."""
    own = {JAZZ_ORIGIN + row.id: row for row in originals.values() if row.owner_id == tx.caller.person_id}
    return own | {row.origin: row for row in copies if row.origin}
