"""Retention and erasure. Both work in short transactions, so that other requests get their turn."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from domain.ports import Store, Transaction
from domain.records.callers import MAX_IDENTITY_LENGTH, NOBODY, OPERATOR, Caller, Permission
from domain.records.governance import AuditAction
from domain.records.paging import PageRequest
from domain.records.text import not_blank
from domain.use_cases import audit, projects
from domain.use_cases.conversations import soft_delete, writing
from domain.use_cases.conversations.soft_delete import CONVERSATIONS_AT_ONCE
from domain.use_cases.files import deleting
from domain.use_cases.jobs import PAUSE_SECONDS

_PROJECTS_AT_ONCE = 10
_RECORDS_AT_ONCE = 500


class _Batch(NamedTuple):
    conversations: int
    was_last: bool


def expire(tx: Transaction, conversation_ids: Sequence[str]) -> None:
    """Deletes those that are still past retention: one may have been updated since the sweep found it."""
    days = tx.workspace.settings().retention_days
    if days is None:
        return
    before = tx.now - timedelta(days=days)
    answering = {*tx.leases.own_conversation_ids(), *tx.replies.waiting_conversation_ids()}
    found = tx.conversations.get(conversation_ids).values()
    if expired := [each for each in found if each.retained_from < before and each.id not in answering]:
        writing.remove(tx, expired)
        audit.record(tx, AuditAction.CONVERSATION_EXPIRED, *(each.id for each in expired), anonymous=True)


async def erase_person(store: Store, admin: Caller, person_id: str) -> int:
    """Gives the number of conversations erased. If it is cut short, calling it again finishes the work."""
    admin.require(Permission.ADMINISTER, "erase a person")
    person = Caller(
        admin.workspace_id, not_blank(person_id, "A person's id", MAX_IDENTITY_LENGTH, ["person_id"])
    )
    # Recorded first, in case the erasure is cut short, and so that erasing oneself anonymizes this event too.
    await store.write(admin, audit.record, AuditAction.PERSON_ERASED)
    erased = await erase_rows_of(store, person)
    await purge(store, admin.workspace_id)
    return erased


async def people_in(store: Store, workspace_id: str) -> AsyncIterator[Caller]:
    """Everyone whom any of its rows names. Each is looked up when the one before has been dealt with."""
    operator, last = Caller(workspace_id, OPERATOR), NOBODY
    while last := await store.read(operator, lambda tx, after: tx.workspace.person_after(after) or "", last):
        yield Caller(workspace_id, last)


async def erase_rows_of(store: Store, person: Caller) -> int:
    """Hides large conversations and files, and leaves them to `purge`."""
    erased = 0
    for erase_some in (_erase_own_rows, _erase_with_projects):
        # Urgent, or the person's own backlog could have their erasure refused.
        while not (batch := await store.write_urgent(person, erase_some)).was_last:
            erased += batch.conversations
            await asyncio.sleep(PAUSE_SECONDS)
        erased += batch.conversations
    return erased


async def purge(store: Store, workspace_id: str) -> None:
    """An erasure does not leave this to the job, because it answers only when the rows are gone."""
    while await store.write(Caller(workspace_id, NOBODY), purge_some):  # noqa: ASYNC110
        await asyncio.sleep(PAUSE_SECONDS)


def purge_some(tx: Transaction) -> bool:
    return soft_delete.purge_some(tx) or deleting.purge_some(tx)


def _erase_own_rows(tx: Transaction) -> _Batch:
    """Nearly all of the work. It takes only the person's lock, so their colleagues do not wait for it."""
    tx.jobs.remove_own()  # This stops their imports and uploads, on every instance.
    writing.remove_replies(tx, None)
    tx.leases.forget_person()
    tx.reservations.forget_person()
    tx.keys.free_all()
    conversations = tx.conversations.own_after("", CONVERSATIONS_AT_ONCE + 1)
    if removed := conversations[:CONVERSATIONS_AT_ONCE]:
        writing.remove(tx, removed)
    files = tx.files.own(deleting.FILES_AT_ONCE)
    deleting.remove(tx, [file.id for file in files])
    more = (
        len(removed) < len(conversations)
        or len(files) == deleting.FILES_AT_ONCE
        or tx.ledger.forget_person(_RECORDS_AT_ONCE) == _RECORDS_AT_ONCE
        or tx.audit_log.forget_person(_RECORDS_AT_ONCE) == _RECORDS_AT_ONCE
    )
    return _Batch(len(removed), was_last=not more)


def _erase_with_projects(tx: Transaction) -> _Batch:
    """Also erases what the person wrote meanwhile, so that nothing is left after the last commit."""
    tx.lock_workspace()
    batch = _erase_own_rows(tx)
    owned = tx.projects.select(PageRequest(_PROJECTS_AT_ONCE), own_only=True)
    for project in owned[:_PROJECTS_AT_ONCE]:
        projects.remove(tx, project)
    more = (
        tx.answers.forget_project_author(_RECORDS_AT_ONCE) == _RECORDS_AT_ONCE
        or len(owned) > _PROJECTS_AT_ONCE
    )
    return _Batch(batch.conversations, batch.was_last and not more)
