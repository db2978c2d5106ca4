"""A conversation that never stays, even if its process is killed. An evaluation asks each case in one."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from domain.ports import Store, Transaction
from domain.records.callers import Caller
from domain.records.history import Turn
from domain.records.ids import IdKind, new_id
from domain.records.jobs import Job
from domain.use_cases.conversations import writing
from domain.use_cases.jobs import JobKind, logging_failure

_DELETE = "delete_conversation"


def deleting_job(store: Store) -> JobKind:
    return JobKind(_DELETE, lambda caller, subject: store.write(caller, _delete, subject))


@asynccontextmanager
async def temporary_conversation(
    store: Store, caller: Caller, turns: Sequence[Turn], lease_seconds: float
) -> AsyncIterator[str]:
    """It is stored with the job that deletes it, which is held for as long as this process lives."""
    conversation_id = new_id(IdKind.CONVERSATION)
    job = Job(caller.workspace_id, caller.person_id, _DELETE, conversation_id, token=secrets.token_hex(8))

    def put_off(tx: Transaction) -> None:
        tx.jobs.remove_own(job.subject)
        tx.jobs.hold(job, tx.now + timedelta(seconds=lease_seconds))

    def begin(tx: Transaction) -> None:
        writing.insert(tx, replace(writing.blank_conversation(tx, None, None), id=job.subject), turns)
        put_off(tx)

    async def keep() -> None:
        while True:
            await asyncio.sleep(lease_seconds / 4)
            with logging_failure("Keeping a temporary conversation"):
                await store.write_urgent(caller, put_off)

    keeping = asyncio.create_task(keep())
    try:
        await store.write_urgent(caller, begin)
        yield job.subject
    finally:
        keeping.cancel()
        await store.write_urgent(caller, _delete, job.subject)


def _delete(tx: Transaction, conversation_id: str) -> None:
    writing.remove(tx, list(tx.conversations.get([conversation_id]).values()))
    tx.jobs.remove_own(conversation_id)
