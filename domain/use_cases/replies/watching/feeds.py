"""Running replies' progress in memory. Watchers read it at their own pace, so none has a queue."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from domain.ports import Upkeep
from domain.records.errors import Unavailable
from domain.records.replies.reply import Bookmark, Reply
from domain.records.signals import ReplyWatched, Signal
from domain.use_cases.replies.failures import as_deleted

logger = logging.getLogger("jazz.replies")

# A lost signal costs a watcher this long.
_POLL_SECONDS = 0.5
# An instance says this often that it still watches a reply, and is believed for two and a half times as long.
_ANNOUNCE_SECONDS = 1.0
_WATCHED_FOR_SECONDS = 2.5
# Twenty events a second look smooth, and one costs several times as much as reading a token.
_THROTTLE_SECONDS = 0.05
# The next token usually comes just after the throttle ends, which spares waking up for a timer.
_GRACE_SECONDS = 0.025


async def _wait(event: asyncio.Event, seconds: float) -> None:
    # Not asyncio.wait_for, which on Python 3.11 swallows a cancel that comes as the event is set.
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class Feed:
    def __init__(self, workspace_id: str, reply: Reply) -> None:
        self.workspace_id = workspace_id
        self.reply = reply
        self.progress = reply.progress
        # A count, since a reply can go on here just before its earlier run has let go.
        self.runs_here = 0
        self.watchers = 0
        self.ending: Reply | Unavailable | None = None
        # When it was last said that an instance other than the reply's own is watching.
        self.announced_at = -math.inf
        self._changed = asyncio.Event()
        self._ended = asyncio.Event()
        self._throttled_until = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_watched_elsewhere(self) -> bool:
        return time.monotonic() - self.announced_at < _WATCHED_FOR_SECONDS

    def notify(self) -> None:
        """Says that the progress has grown. Watchers are woken at most about twenty times a second."""
        if self._changed.is_set():  # Nobody has begun to wait since the last time.
            return
        seconds_left = self._throttled_until - time.monotonic()
        if seconds_left <= 0:
            self._wake_watchers()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(
                seconds_left + _GRACE_SECONDS, self._wake_watchers
            )

    def _wake_watchers(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._throttled_until = None, time.monotonic() + _THROTTLE_SECONDS
        self._changed.set()

    def update(self, stored: Reply) -> None:
        """Takes in the reply as a transaction left it, unless the feed has gone past that."""
        if stored.state.has_ended:
            self.end(stored)
        elif stored.progress.size >= self.progress.size:
            self.progress.extend([stored.progress.since(self.progress.size)])
            self.reply = replace(stored, progress=self.progress)
            self._wake_watchers()

    def end(self, ending: Reply | Unavailable) -> None:
        self.ending = ending
        self._changed.set()
        self._ended.set()

    async def wait_until(self, condition: Callable[[], bool]) -> bool:
        """Gives False if the reply has ended instead."""
        while self.ending is None and not condition():
            self._changed.clear()
            await self._changed.wait()
        return self.ending is None

    async def pause(self, seconds: float) -> None:
        await _wait(self._ended, seconds)

    async def result(self) -> Reply:
        await self._ended.wait()
        if isinstance(self.ending, Reply):
            return self.ending
        raise Unavailable(self.ending.message if self.ending else "")


def _bookmarks(feeds: list[Feed]) -> list[Bookmark]:
    return [Bookmark(feed.workspace_id, feed.reply.id, feed.progress.size) for feed in feeds]


class Feeds:
    """A feed for each reply that runs here, and a mirror of each other one that is watched here."""

    def __init__(self, upkeep: Upkeep) -> None:
        self._upkeep = upkeep
        self._feeds: dict[str, Feed] = {}
        self._stale = asyncio.Event()

    def find(self, workspace_id: str, owner_id: str, reply_id: str) -> Feed | None:
        feed = self._feeds.get(reply_id)
        return feed if feed and (feed.workspace_id, feed.reply.owner_id) == (workspace_id, owner_id) else None

    @contextmanager
    def follow(self, workspace_id: str, reply: Reply, *, runs_here: bool = False) -> Iterator[Feed]:
        feed = self._feeds.get(reply.id)
        if feed is None or feed.ending is not None:
            feed = self._feeds[reply.id] = Feed(workspace_id, reply)
        elif runs_here:
            feed.update(reply)
        feed.runs_here += runs_here
        feed.watchers += 1
        if not feed.runs_here:
            self._stale.set()
        try:
            yield feed
        finally:
            feed.watchers -= 1
            feed.runs_here -= runs_here
            if (feed.ending or not feed.watchers) and self._feeds.get(reply.id) is feed:
                del self._feeds[reply.id]
            elif runs_here:
                self._stale.set()

    def on_signal(self, signal: Signal) -> None:
        feed = self._feeds.get(signal.id or "")
        if feed is None:
            return
        if isinstance(signal, ReplyWatched):
            if feed.runs_here:
                feed.announced_at = time.monotonic()
        elif not feed.runs_here:
            self._stale.set()

    async def keep_mirrors_current(self, give_up_seconds: float) -> None:
        """One query serves every mirror, however many watch each."""
        loop = asyncio.get_running_loop()
        last_read = loop.time()
        while True:
            await _wait(self._stale, _POLL_SECONDS)
            self._stale.clear()
            mirrors = [feed for feed in self._feeds.values() if not feed.runs_here and feed.ending is None]
            try:
                if mirrors:
                    await self._catch_up(mirrors)
                    await self._announce(mirrors)
                last_read = loop.time()
            except Unavailable as error:
                if loop.time() - last_read > give_up_seconds:
                    for feed in mirrors:
                        feed.end(error)
            except Exception:
                logger.exception("Could not read the replies that run on other instances")

    async def _announce(self, mirrors: list[Feed]) -> None:
        now, running = time.monotonic(), [feed for feed in mirrors if feed.ending is None]
        # Those that are nearly due go along, so that there are few statements.
        if any(now - feed.announced_at >= _ANNOUNCE_SECONDS for feed in running):
            due = [feed for feed in running if now - feed.announced_at >= _ANNOUNCE_SECONDS / 2]
            for feed in due:
                feed.announced_at = now
            await self._upkeep.announce_watching(_bookmarks(due))

    async def _catch_up(self, mirrors: list[Feed]) -> None:
        found = await self._upkeep.catch_up(_bookmarks(mirrors))
        for feed in mirrors:
            if feed.runs_here:
                continue
            if feed.reply.id not in found:
                feed.end(as_deleted(feed.reply))
                continue
            reply, chunks = found[feed.reply.id]
            feed.progress.extend(chunks)
            if reply.state is not feed.reply.state:
                feed.update(replace(reply, progress=feed.progress))
            elif chunks:
                feed.notify()
