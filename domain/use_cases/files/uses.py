"""Putting files in projects and collections, and on questions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from domain.ports import Transaction
from domain.records.errors import ErrorCode, JazzError, invalid
from domain.records.history import Project
from domain.records.library.files import MAX_FILES_A_PROJECT, UNUSED_LIFETIME, File
from domain.records.library.knowledge import MAX_DOCUMENT_PASSAGES, MAX_DOCUMENTS, Corpus
from domain.records.paging import Page, PageRequest, newest_first
from domain.use_cases.access import own_files, own_project
from domain.use_cases.files import deleting


def add_to_project(tx: Transaction, project_id: str, file_id: str, *, replacing: bool = False) -> Project:
    """Bytes that are already there are not added again. `replacing` takes out other files of that name."""
    project = own_project(tx, project_id)
    [added] = own_files(tx, [file_id], ["file_id"])
    if not added.has_words:
        message = (
            "A project's files are found by their words, and this file has none. Attach it to a question."
        )
        raise invalid(message, ["file_id"])
    namesakes = (
        (file for file in all_in_project(tx, project.id) if file.name == added.name) if replacing else ()
    )
    if replaced := [file.id for file in namesakes if file.content_key != added.content_key]:
        if added.ocr_pages_left:
            raise invalid(
                "Its text is still being read, so it can replace no file yet. Keep both.", ["file_id"]
            )
        tx.files.remove_from_project(project.id, replaced)
        tx.corpora.remove(project.id, replaced)
        deleting.remove_unused(tx, tx.files.lock_own(replaced))
        tx.announce(project.updated())
    if add_those_that_fit(tx, project, [added]):
        message = f"A project can have up to {MAX_FILES_A_PROJECT:,} files. Delete one first."
        raise JazzError(ErrorCode.LIMIT_EXCEEDED, message, field=["file_id"])
    return project


def add_those_that_fit(tx: Transaction, project: Project, files: Iterable[File]) -> list[File]:
    """Returns those that it left out: files without words, and files past the limit."""
    there = all_in_project(tx, project.id)
    known = {file.content_key for file in there}
    missing = list({file.content_key: file for file in files if file.content_key not in known}.values())
    added = [file for file in missing if file.has_words][: MAX_FILES_A_PROJECT - len(there)]
    for file in added:
        tx.files.add_to_project(project.id, file.id)
        tx.corpora.add(Corpus(tx.caller.workspace_id, project.id), file)
    if added:
        tx.announce(project.updated())
    return [file for file in missing if file not in added]


def take_over(tx: Transaction, file: File) -> None:
    """Lets questions find a document's file. Where it has a version before it, not until all is read."""
    earlier = tx.documents.set_aside_for(file.id)
    if not earlier or (file.passage_count and not file.ocr_pages_left):
        tx.corpora.add(Corpus(tx.caller.workspace_id, file.collection_id or "", is_collection=True), file)
        for file_id in earlier:
            tx.vectors.hand_over(file_id, file.id)
        deleting.remove(tx, earlier)


def check_totals(tx: Transaction, more_documents: int, more_passages: int) -> None:
    documents, passages = tx.documents.totals()
    if more_documents and documents + more_documents > MAX_DOCUMENTS:
        limit = f"{MAX_DOCUMENTS:,} documents"
    elif passages + more_passages > MAX_DOCUMENT_PASSAGES:
        limit = f"{MAX_DOCUMENT_PASSAGES:,} passages"
    else:
        return
    message = f"A workspace's collections can have up to {limit}. Delete some documents to make room."
    raise JazzError(ErrorCode.LIMIT_EXCEEDED, message)


def all_in_project(tx: Transaction, project_id: str) -> list[File]:
    return tx.files.in_project(project_id, PageRequest(MAX_FILES_A_PROJECT))


def has_files(tx: Transaction, project_id: str) -> bool:
    return bool(tx.files.in_project(project_id, PageRequest(0)))


def page_in_project(tx: Transaction, project_id: str, first: int, after: str | None) -> Page[File]:
    return newest_first("file", first, after, partial(tx.files.in_project, project_id))


def own_page(tx: Transaction, first: int, after: str | None) -> Page[File]:
    return newest_first("file", first, after, tx.files.select_own)


def keep_for_a_reply(tx: Transaction, file_ids: Sequence[str]) -> None:
    """Their day starts again, so that the question can be sent again if its reply fails."""
    for file in tx.files.lock_own(file_ids) if file_ids else ():
        tx.files.save(replace(file, review_at=tx.now + UNUSED_LIFETIME))
