"""Tying an import's projects, questions and citations to the files that came with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from domain.ports import Transaction
from domain.records.history import AnswerVersion, Conversation, Message, Role, Span
from domain.records.incoming import JAZZ_ORIGIN, IncomingConversation, IncomingMessage, IncomingProject, Skip
from domain.records.library.files import MAX_FILES_A_PROJECT, MAX_FILES_A_QUESTION, Attachment
from domain.records.signals import Change, ChangeKind
from domain.use_cases.transfer.fitting import is_copy


def already_here(tx: Transaction, origin: str) -> str | None:
    """The id of the caller's copy of this file: one from an earlier import, or the exported file itself."""
    exported = tx.files.get([origin.removeprefix(JAZZ_ORIGIN)]).values()
    file = tx.files.with_origin(origin) or next(iter(exported), None)
    return file.id if file and file.owner_id == tx.caller.person_id else None


def link_files(
    projects: Sequence[IncomingProject], conversations: Sequence[IncomingConversation], ids: Mapping[str, str]
) -> None:
    """Replaces the export's file ids with the imported files'. Others go: they could name anyone's file.

    A citation of a document stays, since it opens nothing but that document, for those who may read it.
    """

    def known(owner: IncomingProject | IncomingConversation, keys: Iterable[str]) -> tuple[str, ...]:
        owner.left_out.update(Skip.MISSING_FILES for key in keys if key not in ids)
        return tuple(dict.fromkeys(ids[key] for key in keys if key in ids))

    for project in projects:
        project.file_ids = known(project, project.file_ids)[:MAX_FILES_A_PROJECT]
    for conversation in conversations:
        for message in conversation.messages:
            if message.file_ids:
                message.file_ids = known(conversation, message.file_ids)[:MAX_FILES_A_QUESTION]
            for version in message.versions:
                version.citations = tuple(
                    each if each.collection_id else replace(each, file_id=ids.get(each.file_id, ""))
                    for each in version.citations
                )


def restore_links(tx: Transaction, stored: Conversation, incoming: IncomingConversation) -> bool:
    """Gives messages that are already here the files that an earlier import lacked or had no room for.

    Returns False, and changes nothing, where that would show a file to colleagues.
    """
    with_files = {
        position: source
        for position, source in enumerate(incoming.messages, incoming.messages_before + 1)
        if source.file_ids or any(version.citations for version in source.versions)
    }
    spans = [Span(stored.id, at, at) for at in with_files if at <= stored.message_count]
    if not spans:
        return True
    found = [message for messages in tx.messages.spans(spans) for message in messages]
    copies = [
        (each, with_files[each.position]) for each in found if is_copy(tx, each, with_files[each.position])
    ]
    attachments, versions = _missing_attachments(tx, copies), _versions_with_citations_restored(tx, copies)
    if attachments or versions:
        if in_shared_project(tx, stored):
            return False
        tx.files.attach(attachments)
        tx.answers.save(versions)
        tx.announce(Change(ChangeKind.UPDATED, stored.id, stored.owner_id))
    return True


def in_shared_project(tx: Transaction, conversation: Conversation) -> bool:
    return any(project.shared for project in tx.projects.get([conversation.project_id or ""]).values())


def _missing_attachments(
    tx: Transaction, copies: Sequence[tuple[Message, IncomingMessage]]
) -> list[Attachment]:
    """All of a question's files are attached again, which puts them in order."""
    attached = tx.files.of_messages([message.key for message, _ in copies])
    return [
        attachment
        for message, source in copies
        if message.role is Role.USER
        and {file.id for file in attached.get(message.id, ())} < set(source.file_ids)
        for attachment in Attachment.all_of(message.key, message.position, source.file_ids)
    ]


def _versions_with_citations_restored(
    tx: Transaction, copies: Sequence[tuple[Message, IncomingMessage]]
) -> list[AnswerVersion]:
    imported = {
        (message.id, version.version, citation.number): citation
        for message, source in copies
        for version in source.versions
        for citation in version.citations
        if citation.file_id
    }
    versions = tx.answers.of([message.key for message, _ in copies])
    present = tx.files.get({citation.file_id for version in versions for citation in version.citations})
    changed = []
    for version in versions:
        citations = tuple(
            each
            if each.file_id in present
            else imported.get((version.message_id, version.version, each.number), each)
            for each in version.citations
        )
        if citations != version.citations:
            changed.append(replace(version, citations=citations))
    return changed
