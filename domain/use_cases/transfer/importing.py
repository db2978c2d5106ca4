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
from domain.use_cases.files.uses import add_those_that_fit, all_in_project
from domain.use_cases.transfer import fitting
from domain.use_cases.transfer.files import in_shared_project, restore_links
from domain.use_cases.transfer.report import Report

# The size of one transaction, counted in characters of text, plus a fixed amount for each row.
STEP_COST = 400_000
ROW_COST = 400

Record = TypeVar("Record", Conversation, Project)


class Unfinished(NamedTuple):
    """A conversation that has more messages in the file than here."""

    conversation_id: str
    incoming: IncomingConversation
    # The title and dates that it has with all of its messages.
    whole: Conversation


class ListedProject(NamedTuple):
    origin: str
    # This import created it.
    is_new: bool


def cost(message: IncomingMessage) -> int:
    context = sum(item.length for item in message.context)
    return len(message.text) + context + ROW_COST + sum(map(_version_cost, message.versions))


def _version_cost(version: IncomingVersion) -> int:
    return ROW_COST + max(len(version.text), sum(map(length_of, version.parts)))


def add_projects(
    tx: Transaction, batch: Sequence[IncomingProject]
) -> tuple[Report, dict[str, ListedProject]]:
    """Also gives them by their keys in the file."""
    origins = [fitting.origin_of(project.origin, project.name, project.created_at) for project in batch]
    here = _projects_here(tx, origins)
    report, listed = Report(), {}
    for origin, incoming in zip(origins, batch, strict=True):
        if incoming.key:
            listed[incoming.key] = ListedProject(origin, is_new=origin not in here)
        if origin in here:
            report.skipped[Skip.PRESENT_PROJECT] += 1
        else:
            here[origin] = project = fitting.project(tx, incoming, origin)
            tx.projects.add(project)
            tx.announce(Change(ChangeKind.CREATED, project.id, project.owner_id))
            _file_in(tx, project, tx.conversations.stop_awaiting(origin))
            report.projects += 1
            report.skipped += incoming.left_out
        if files := tx.files.get(incoming.file_ids):
            if here[origin].shared:
                left_out = len(files.keys() - {file.id for file in all_in_project(tx, here[origin].id)})
            else:
                left_out = len(add_those_that_fit(tx, here[origin], files.values()))
            report.skipped[Skip.PROJECT_FILES] += left_out
    return report, listed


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
    tx: Transaction, batch: Sequence[IncomingConversation], listed: Mapping[str, ListedProject]
) -> tuple[Report, list[Unfinished]]:
    """Takes what `fitting.checked` gave. A long one gets its first messages, and `add_more` the rest."""
    here = _conversations_here(tx, [incoming.origin or "" for incoming in batch])
    wanted = [_project_of(incoming, listed) for incoming in batch]
    projects = _projects_here(tx, [each.origin for each in wanted if each])

    report, unfinished = Report(), []
    existing: list[tuple[Conversation, IncomingConversation]] = []
    conversations: dict[str, Conversation] = {}
    awaited: dict[str, str] = {}
    rows = fitting.MessageRows()
    for its_project, incoming in zip(wanted, batch, strict=True):
        stored, made = here.get(incoming.origin or ""), fitting.conversation(tx, incoming)
        project = projects.get(its_project.origin) if its_project else None
        if stored is None:
            if incoming.messages_before:  # It was deleted after its first piece.
                continue
            here[incoming.origin or ""] = conversations[made.id] = stored = made
            # An import never shows anything to colleagues.
            made.project_id = project.id if project and not project.shared else None
            fitting.add_messages(tx, rows, made, _step(incoming.messages, 0), made.created_at)
        elif stored.id not in conversations:
            # One that changed here after the export may have been taken out of its project on purpose.
            if project and its_project and (its_project.is_new or stored.updated_at <= made.updated_at):
                _file_in(tx, project, [stored])
            if not restore_links(tx, stored, incoming):
                report.skip(Skip.DIVERGED, stored)
                continue
        if its_project and project is None and stored.project_id is None:
            awaited[stored.id] = its_project.origin
        if stored is not made and stored.message_count >= _length(incoming):
            if incoming.is_last_piece:
                existing.append((stored, incoming))
            continue
        report.skipped += incoming.left_out
        if incoming.left_out[Skip.CUT]:
            report.name(Skip.CUT, stored)
        if stored.message_count < _length(incoming):
            unfinished.append(Unfinished(stored.id, incoming, made))

    if conversations:
        tx.conversations.add(list(conversations.values()))
        rows.store(tx)
        writing.announce(tx, [(None, conversation) for conversation in conversations.values()])
    tx.conversations.await_projects(awaited)
    report.skipped[Skip.NO_PROJECT] += len(awaited)
    _report_existing(tx, existing, report)
    report.conversations, report.messages = len(conversations), len(rows.messages)
    return report, unfinished


def add_more(tx: Transaction, unfinished: Unfinished) -> Report:
    """Adds the next messages, if the conversation here ends as the file has it and is not shared."""
    conversation_id, incoming, whole = unfinished
    stored, before = tx.conversations.get([conversation_id]).get(conversation_id), incoming.messages_before
    if stored is None or (count := stored.message_count) >= _length(incoming):
        return Report()
    if before and count <= before:  # An earlier piece differed, and was reported.
        return Report()
    [last] = tx.messages.spans([Span(conversation_id, count, count)])
    differs = last and not fitting.is_copy(tx, last[0], incoming.messages[count - before - 1])
    if differs or in_shared_project(tx, stored):
        report = Report()
        report.skip(Skip.DIVERGED, stored)
        return report

    rows = fitting.MessageRows()
    with writing.editing(tx, stored):
        time = last[0].created_at if last else stored.created_at
        fitting.add_messages(tx, rows, stored, _step(incoming.messages, count - before), time)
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


def _project_of(incoming: IncomingConversation, listed: Mapping[str, ListedProject]) -> ListedProject | None:
    if incoming.project_key and incoming.project_key in listed:
        return listed[incoming.project_key]
    return (
        ListedProject(fitting.origin_of(incoming.project_origin), False) if incoming.project_origin else None
    )


def _file_in(tx: Transaction, project: Project, conversations: Sequence[Conversation]) -> None:
    """Only those that are in no project, and never where colleagues would see them."""
    if not project.shared and (unfiled := [each for each in conversations if each.project_id is None]):
        with writing.editing(tx, *unfiled):
            for conversation in unfiled:
                conversation.project_id = project.id


def _report_existing(
    tx: Transaction, existing: Sequence[tuple[Conversation, IncomingConversation]], report: Report
) -> None:
    """The file's copy has no new messages, but it can still be another branch, after an edit."""
    ends = [Span(stored.id, _length(incoming), _length(incoming)) for stored, incoming in existing]
    for (stored, incoming), last in zip(existing, tx.messages.spans(ends), strict=True):
        differs = last and not fitting.is_copy(tx, last[0], incoming.messages[-1])
        report.skip(Skip.DIVERGED if differs else Skip.PRESENT, stored)


def _length(incoming: IncomingConversation) -> int:
    return incoming.messages_before + len(incoming.messages)


def _step(messages: Sequence[IncomingMessage], start: int) -> Sequence[IncomingMessage]:
    end, room = start, STEP_COST
    while end < len(messages) and room > 0:
        room -= cost(messages[end])
        end += 1
    return messages[start:end]


def _conversations_here(tx: Transaction, origins: Sequence[str]) -> dict[str, Conversation]:
    return _by_origin(tx, tx.conversations.with_origins(origins), tx.conversations.get(_jazz_ids(origins)))


def _projects_here(tx: Transaction, origins: Sequence[str]) -> dict[str, Project]:
    return _by_origin(tx, tx.projects.with_origins(origins), tx.projects.get(_jazz_ids(origins)))


def _jazz_ids(origins: Sequence[str]) -> set[str]:
    return {origin.removeprefix(JAZZ_ORIGIN) for origin in origins if origin.startswith(JAZZ_ORIGIN)}


def _by_origin(
    tx: Transaction, copies: Sequence[Record], originals: Mapping[str, Record]
) -> dict[str, Record]:
    """The caller's records by origin: an earlier import's copies, and their own export's originals."""
    own = {JAZZ_ORIGIN + row.id: row for row in originals.values() if row.owner_id == tx.caller.person_id}
    return own | {row.origin: row for row in copies if row.origin}
