"""Retention and erasure. Both work in short transactions, so that other requests get their turn."""

import asyncio
from datetime import datetime, timedelta

from domain import projects
from domain.callers import MAX_IDENTITY_LENGTH, Caller, Permission
from domain.conversations import writing
from domain.governance import audit
from domain.governance.records import AuditAction
from domain.paging import PageRequest
from domain.ports import Store, Transaction
from domain.text import not_blank

PAUSE_SECONDS = 0.01
_CONVERSATIONS_AT_ONCE = 50
_MESSAGES_AT_ONCE = 400
_RECORDS_AT_ONCE = 2_000


def expire_some(tx: Transaction) -> None:
    """Deletes a batch of the caller's conversations that have outlived the workspace's retention."""
    days = tx.workspace.settings().retention_days
    if days is not None and (ids := _remove_oldest(tx, tx.now - timedelta(days=days))):
        audit.record(tx, AuditAction.CONVERSATION_EXPIRED, *ids, anonymous=True)


async def erase_person(store: Store, admin: Caller, person_id: str) -> int:
    """Says how many conversations went. If it is cut short, calling it again finishes the work."""
    admin.require(Permission.ADMINISTER, "erase a person")
    person = Caller(
        admin.workspace_id, not_blank(person_id, "A person's id", MAX_IDENTITY_LENGTH, ["personId"])
    )
    # Recorded first, so that nothing goes unrecorded, and so that erasing oneself covers this event too.
    await store.write(admin, audit.record, AuditAction.PERSON_ERASED)
    erased = 0
    while (batch := await store.write(person, _erase_some)) is not None:
        erased += batch
        await asyncio.sleep(PAUSE_SECONDS)
    return erased


def _erase_some(tx: Transaction) -> int | None:
    """The number of conversations in this step, or None once nothing is left."""
    tx.lock_workspace()
    writing.remove_replies(tx, None)
    tx.holds.forget_person()
    tx.keys.free_all()
    if ids := _remove_oldest(tx, None):
        return len(ids)
    if owned := tx.projects.select(PageRequest(10), own_only=True):
        for project in owned:
            projects.remove(tx, project)
        return 0
    if tx.ledger.forget_person(_RECORDS_AT_ONCE) or tx.audit_log.forget_person(_RECORDS_AT_ONCE):
        return 0
    return None


def _remove_oldest(tx: Transaction, before: datetime | None) -> list[str]:
    batch, messages = [], 0
    for conversation in tx.conversations.longest_retained(before, _CONVERSATIONS_AT_ONCE):
        batch.append(conversation)
        messages += conversation.message_count
        if messages >= _MESSAGES_AT_ONCE:
            break
    if batch:
        writing.remove(tx, batch)
    return [conversation.id for conversation in batch]
