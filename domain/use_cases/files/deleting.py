"""Deleting files. A deleted file is hidden and detached at once, and a job purges its contents later."""

from collections.abc import Sequence
from dataclasses import replace

from domain.ports import Transaction
from domain.records.governance import AuditAction
from domain.records.jobs import PURGE
from domain.records.library.files import UNUSED_LIFETIME, File
from domain.records.signals import Change, ChangeKind
from domain.use_cases import audit
from domain.use_cases.access import own_files

FILES_AT_ONCE = 50


def delete(tx: Transaction, file_id: str) -> str:
    own_files(tx, [file_id], ["file_id"])
    remove(tx, [file_id])
    audit.record(tx, AuditAction.FILE_DELETED, file_id)
    return file_id


def remove(tx: Transaction, file_ids: Sequence[str]) -> None:
    if not file_ids:
        return
    holders = tx.files.soft_delete(file_ids, tx.now)
    tx.jobs.add(PURGE)
    shared = {each.id for each in tx.projects.get([holder for holder, _ in holders]).values() if each.shared}
    for holder, owner_id in holders:
        tx.announce(Change(ChangeKind.UPDATED, holder, owner_id, holder in shared, holder in shared))


def release(tx: Transaction, holder_ids: Sequence[str]) -> None:
    """For conversations or projects that are being deleted. A file goes with its last use."""
    remove_unused(tx, tx.files.lock_own(tx.files.release(holder_ids)))


def review(tx: Transaction, file_ids: Sequence[str]) -> None:
    """Removes the files that are due for a review and that no project or question uses."""
    remove_unused(
        tx, [file for file in tx.files.lock_own(file_ids) if file.review_at and file.review_at <= tx.now]
    )


def remove_unused(tx: Transaction, files: Sequence[File]) -> None:
    if not files:
        return
    used, awaited = tx.files.in_use([file.id for file in files]), tx.replies.awaited_file_ids()
    for file in files:
        if file.id in awaited:
            tx.files.save(replace(file, review_at=tx.now + UNUSED_LIFETIME))
        elif file.id in used:
            tx.files.save(replace(file, review_at=None))
    remove(tx, [file.id for file in files if file.id not in used and file.id not in awaited])


def purge_some(tx: Transaction) -> bool:
    """The caller is NOBODY, who owns every deleted file. Says whether there was anything to purge."""
    deleted = tx.files.own(1)
    for file in deleted:
        tx.contents.purge_some(file)
    return bool(deleted)
