"""One transaction a tick stores the progress of this instance's replies, and renews their leases."""

import asyncio
import logging
from collections.abc import Collection, Sequence

from domain.ports import Upkeep
from domain.ports.model import TokenCount
from domain.records.errors import Unavailable
from domain.records.replies.reply import Checkpoint
from domain.use_cases.replies.generating.generation import Generation

logger = logging.getLogger("jazz.replies")

# Every reply reports in this often. That bounds what a crash loses, and finds a stop whose signal was lost.
HEARTBEAT_SECONDS = 0.4
# How soon text reaches a watcher on another instance. Only the replies that have one are written this often.
WATCHED_SECONDS = 0.075


class Checkpointer:
    def __init__(self, upkeep: Upkeep, lease_seconds: float, running: Collection[Generation]) -> None:
        """`running` is a live view. Call `wake` after adding to it."""
        self._upkeep = upkeep
        self._lease_seconds = lease_seconds
        self._running = running
        self._busy = asyncio.Event()

    def wake(self) -> None:
        self._busy.set()

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        heartbeat = min(HEARTBEAT_SECONDS, self._lease_seconds / 4)
        while True:
            await self._busy.wait()
            next_heartbeat = loop.time() + heartbeat
            while next_heartbeat - loop.time() > WATCHED_SECONDS:
                await asyncio.sleep(WATCHED_SECONDS)
                await self._write([each for each in self._running if _is_awaited_elsewhere(each)])
            await asyncio.sleep(next_heartbeat - loop.time())
            await self._write(list(self._running))
            if not self._running:
                self._busy.clear()

    async def _write(self, running: Sequence[Generation]) -> None:
        if not running:
            return
        try:
            await self._store(running)
        except Unavailable:
            pass
        except Exception:
            logger.exception("Could not write the running replies' checkpoints")

    async def _store(self, running: Sequence[Generation]) -> None:
        checkpoints = [_checkpoint_of(generation) for generation in running]
        watched = {each.feed.reply.id for each in running if each.feed.is_watched_elsewhere}
        result = await self._upkeep.checkpoint(checkpoints, self._lease_seconds, watched)
        for generation, checkpoint in zip(running, checkpoints, strict=True):
            if checkpoint.reply_id in result.written:
                generation.checkpointed = max(generation.checkpointed, checkpoint.chunk.stop)
            if checkpoint.reply_id in result.must_stop:
                generation.stop()


def _is_awaited_elsewhere(generation: Generation) -> bool:
    return generation.feed.is_watched_elsewhere and generation.feed.progress.size > generation.checkpointed


def _checkpoint_of(generation: Generation) -> Checkpoint:
    feed, attempt = generation.feed, generation.attempt
    used = attempt.tokens_used if attempt else TokenCount()
    return Checkpoint(
        feed.workspace_id,
        feed.reply.id,
        feed.progress.since(generation.checkpointed),
        attempt.call.request_id if attempt else "",
        used.input,
        used.output,
    )
