"""What an instance does by itself: the kinds of job, and ending the replies of instances that died."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from domain.ports import Clock, Store, Transaction
from domain.ports.store import UseCase
from domain.records.callers import Caller
from domain.records.errors import ErrorCode
from domain.records.jobs import EMPTY_COLLECTION, INDEX, PURGE, READ_AGAIN, RECOGNIZE, REQUEST
from domain.records.signals import Change, ChangeKind
from domain.use_cases.conversations.soft_delete import CONVERSATIONS_AT_ONCE
from domain.use_cases.conversations.temporary import deleting_job
from domain.use_cases.files import deleting
from domain.use_cases.files.reading_again import read_again
from domain.use_cases.files.uploads import FileService
from domain.use_cases.governance import removal
from domain.use_cases.idempotency import KEY_LIFETIME
from domain.use_cases.jobs import POLL_SECONDS, JobKind, logging_failure
from domain.use_cases.knowledge import collections
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating import steps
from domain.use_cases.replies.tools import waiting

logger = logging.getLogger("jazz.housekeeping")

_RECORDS_AT_ONCE = 500
_WAITS_AT_ONCE = 50


def job_kinds(store: Store, files: FileService, clock: Clock) -> list[JobKind]:
    return [
        JobKind(PURGE, partial(_purge, store)),
        JobKind(
            INDEX, lambda caller, subject: store.write(caller, lambda tx: tx.messages.index_some(subject))
        ),
        JobKind(READ_AGAIN, partial(read_again, store, files)),
        JobKind(RECOGNIZE, partial(read_again, store, files)),
        JobKind(
            EMPTY_COLLECTION, lambda caller, subject: store.write(caller, collections.empty_some, subject)
        ),
        deleting_job(store),
        # Only a request whose instance died leaves its job behind, and nothing of it remains to be done.
        JobKind(REQUEST, lambda *_: asyncio.sleep(0)),
        JobKind("sweep", partial(_sweep, store, clock), every=timedelta(minutes=1)),
        JobKind("scrub_log", lambda *_: store.upkeep.scrub_log(), every=timedelta(minutes=1)),
        JobKind("compact_index", lambda *_: store.upkeep.compact_index(), every=timedelta(hours=12)),
    ]


async def recover_replies(dependencies: Dependencies, runs_here: Callable[[str], bool]) -> None:
    """Not a job, because people are waiting for these replies to end."""
    store = dependencies.store
    expired: set[tuple[Caller, str]] = set()
    while True:
        await asyncio.sleep(POLL_SECONDS)
        with logging_failure("Recovering replies"):
            # What held this instance up may have held up the lease's holder, which gets one round to renew.
            earlier, expired = expired, set(await store.upkeep.expired_leases())
            for owner, reply_id in earlier & expired:
                if runs_here(reply_id):
                    continue
                if await store.write_urgent(owner, steps.recover, reply_id, dependencies.gateway):
                    logger.warning("Reply %s was interrupted: its lease ran out", reply_id)
                    dependencies.telemetry.reply_ended(ErrorCode.INTERRUPTED)


async def _purge(store: Store, caller: Caller, _subject: str) -> bool:
    return await store.write(caller, removal.purge_some)


async def _sweep(store: Store, clock: Clock, caller: Caller, _subject: str) -> bool:
    """Ends or removes some of what has grown too old."""
    upkeep, for_each_owner = store.upkeep, partial(_for_each_owner, store, caller)
    # A reply's record lasts as long as its idempotency key, so that a repeated request finds it.
    before = clock() - KEY_LIFETIME
    found = [
        await for_each_owner(waiting.expire, await upkeep.expired_waits(_WAITS_AT_ONCE)),
        await upkeep.purge_keys(before, _RECORDS_AT_ONCE),
        await for_each_owner(_announce_deleted, await upkeep.purge_replies(before, _RECORDS_AT_ONCE)),
        await for_each_owner(removal.expire, await upkeep.expired_conversations(CONVERSATIONS_AT_ONCE)),
        await for_each_owner(deleting.review, await upkeep.files_to_review(deleting.FILES_AT_ONCE)),
    ]
    return any(found)


async def _for_each_owner(
    store: Store, caller: Caller, use_case: UseCase[[list[str]], None], ids: dict[Caller, list[str]]
) -> bool:
    for owner, own_ids in ids.items():
        await store.write(replace(owner, job=caller.job), use_case, own_ids)
    return bool(ids)


def _announce_deleted(tx: Transaction, reply_ids: list[str]) -> None:
    tx.announce(*(Change(ChangeKind.DELETED, reply_id, tx.caller.person_id) for reply_id in reply_ids))
