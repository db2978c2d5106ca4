"""Background chores: recovering dead instances' replies, ending long waits, and removing what is due."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from datetime import timedelta

from domain.ports import Clock, Transaction
from domain.records.callers import NOBODY
from domain.records.errors import ErrorCode, JazzError
from domain.records.signals import Change, ChangeKind
from domain.use_cases.conversations import soft_delete
from domain.use_cases.files import deleting
from domain.use_cases.governance import removal
from domain.use_cases.idempotency import KEY_LIFETIME
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating import steps
from domain.use_cases.replies.tools import waiting

logger = logging.getLogger("jazz.housekeeping")

_TICK_SECONDS = 0.5
_SWEEP_EVERY = timedelta(minutes=1)
_COMPACT_EVERY = timedelta(hours=12)
_SWEEP_CLAIM = timedelta(seconds=45)
_COMPACT_CLAIM = timedelta(minutes=30)
_RECORDS_AT_ONCE = 500
_WAITS_AT_ONCE = 50


def _announce_deleted(tx: Transaction, reply_ids: list[str]) -> None:
    tx.announce(*(Change(ChangeKind.DELETED, reply_id, tx.caller.person_id) for reply_id in reply_ids))


class Housekeeping:
    def __init__(self, dependencies: Dependencies, clock: Clock) -> None:
        self._store = dependencies.store
        self._upkeep = dependencies.store.upkeep
        self._gateway = dependencies.gateway
        self._telemetry = dependencies.telemetry
        self._clock = clock
        self._holder = secrets.token_hex(8)

    async def serve(self) -> None:
        await asyncio.gather(
            self._repeat(self._recover_replies, timedelta(0)),
            self._repeat(self._purge_soft_deleted, timedelta(0)),
            self._repeat(self._review_files, timedelta(0)),
            self._repeat(self._sweep, _SWEEP_EVERY),
            self._repeat(self._upkeep.scrub_log, _SWEEP_EVERY),
            self._repeat(self._compact_index, _SWEEP_EVERY),
        )

    async def _repeat(self, chore: Callable[[], Awaitable[None]], every: timedelta) -> None:
        last_done = None
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            now = self._clock()
            if last_done is None or abs(now - last_done) >= every:
                try:
                    await chore()
                except Exception as error:
                    if isinstance(error, JazzError) and error.retryable:
                        continue
                    logger.exception("Housekeeping failed in %s", chore.__name__)
                last_done = now

    async def _recover_replies(self) -> None:
        for owner, reply_id in await self._upkeep.expired_leases():
            if await self._store.write_urgent(owner, steps.recover, reply_id, self._gateway):
                logger.warning("Reply %s was interrupted: its lease ran out", reply_id)
                self._telemetry.reply_ended(ErrorCode.INTERRUPTED)

    async def _purge_soft_deleted(self) -> None:
        while workspace_ids := await self._upkeep.workspaces_with_soft_deletes():
            for workspace_id in workspace_ids:
                await soft_delete.purge_batch(self._store, workspace_id)

    async def _review_files(self) -> None:
        while due := await self._upkeep.files_to_review(deleting.FILES_AT_ONCE):
            for owner, file_ids in due.items():
                if owner.person_id == NOBODY:
                    await deleting.purge(self._store, owner.workspace_id)
                else:
                    await self._store.write(owner, deleting.review, file_ids)

    async def _sweep(self) -> None:
        """The claim is renewed with each batch, so one instance sweeps at a time."""
        while await self._upkeep.claim_chore("sweep", self._holder, self._clock() + _SWEEP_CLAIM):
            chores = (self._expire_waits, self._purge_replies_and_keys, self._expire_conversations)
            if not any([await chore() for chore in chores]):
                return

    async def _expire_waits(self) -> bool:
        overdue = await self._upkeep.expired_waits(_WAITS_AT_ONCE)
        for owner, reply_ids in overdue.items():
            await self._store.write_urgent(owner, waiting.expire, reply_ids)
        return bool(overdue)

    async def _purge_replies_and_keys(self) -> bool:
        # A reply's record lasts as long as a key, so that a replay finds it.
        before = self._clock() - KEY_LIFETIME
        keys = await self._upkeep.purge_keys(before, _RECORDS_AT_ONCE)
        replies = await self._upkeep.purge_replies(before, _RECORDS_AT_ONCE)
        for owner, reply_ids in replies.items():
            await self._store.write(owner, _announce_deleted, reply_ids)
        return bool(keys or replies)

    async def _expire_conversations(self) -> bool:
        expired = await self._upkeep.expired_conversations(soft_delete.CONVERSATIONS_AT_ONCE)
        for owner, conversation_ids in expired.items():
            await self._store.write(owner, removal.expire, conversation_ids)
            await asyncio.sleep(soft_delete.PAUSE_SECONDS)
        return bool(expired)

    async def _compact_index(self) -> None:
        """Claims under a new name each time, which keeps this instance out too until the next run."""
        holder = secrets.token_hex(8)
        # The first claim is short, so that a run that was cut off is soon made up for.
        started = self._clock()
        if await self._upkeep.claim_chore("compact", holder, started + _COMPACT_CLAIM):
            await self._upkeep.compact_index()
            await self._upkeep.claim_chore("compact", holder, started + _COMPACT_EVERY)
