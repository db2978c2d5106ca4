"""Tying an import's projects, questions and citations to the files that came with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from domain.ports import Transaction
from domain.records.files import MAX_FILES_A_PROJECT, MAX_FILES_A_QUESTION
from domain.records.incoming import JAZZ_ORIGIN, IncomingConversation, IncomingProject, Skip


def already_here(tx: Transaction, origin: str) -> str | None:
    """The id of the caller's copy of this file: one from an earlier import, or the exported file itself."""
    exported = tx.files.get([origin.removeprefix(JAZZ_ORIGIN)]).values()
    file = tx.files.with_origin(origin) or next(iter(exported), None)
    return file.id if file and file.owner_id == tx.caller.person_id else None


def link_files(
    projects: Sequence[IncomingProject], conversations: Sequence[IncomingConversation], ids: Mapping[str, str]
) -> None:
    """Replaces the export's file ids with the imported files'. Others go: they could name anyone's file."""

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
                    replace(citation, file_id=ids.get(citation.file_id, "")) for citation in version.citations
                )
