"""Asking for, waiting for, watching, answering and cancelling replies, wherever they run."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from functools import partial

from domain.ports import Transaction
from domain.ports.model import ModelProfile
from domain.records.callers import Caller
from domain.records.errors import not_found
from domain.records.paging import Page, newest_first
from domain.records.replies.assistant import offered_to
from domain.records.replies.reply import Reply
from domain.records.replies.states import ReplyStatus
from domain.records.replies.tools import Tool
from domain.records.signals import SignalHub
from domain.use_cases.replies.admitting.admission import Request
from domain.use_cases.replies.admitting.preparation import choices_in
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating import steps
from domain.use_cases.replies.generating.runner import Runner
from domain.use_cases.replies.tools import toolbox, verdicts
from domain.use_cases.replies.tools.verdicts import Answered, Effect, Verdict
from domain.use_cases.replies.watching.feeds import Feeds
from domain.use_cases.replies.watching.watchers import Event, Watcher


def select(tx: Transaction, status: ReplyStatus | None, first: int, after: str | None) -> Page[Reply]:
    return newest_first("reply", first, after, partial(tx.replies.select, status))


class ReplyService:
    def __init__(self, dependencies: Dependencies, signals: SignalHub) -> None:
        self.policy = dependencies.policy
        self._dependencies = dependencies
        self._store = dependencies.store
        self._feeds = Feeds(dependencies.store.upkeep)
        self.runner = Runner(dependencies, self._feeds)
        signals.listen(self._feeds.on_signal)
        signals.listen(self.runner.on_signal)

    async def serve(self) -> None:
        await asyncio.gather(
            self.runner.checkpointer.serve(), self._feeds.keep_mirrors_current(self.policy.lease_seconds)
        )

    async def generate(self, caller: Caller, request: Request, key: str | None = None) -> Reply:
        return await self._until_idle(caller, await self.runner.start(caller, request, key))

    async def cancel(self, caller: Caller, reply_id: str, *, keep_partial: bool) -> Reply:
        reply = await self._store.write_urgent(
            caller, steps.request_cancel, reply_id, keep_partial=keep_partial
        )
        return await self._until_idle(caller, reply)

    async def answer_call(self, caller: Caller, call_id: str, verdict: Verdict) -> Answered:
        while (answered := await self.runner.answer(caller, call_id, verdict)).effect is Effect.TOO_EARLY:
            await self._until_idle(caller, answered.reply)
        if answered.effect is Effect.CONFLICT:
            raise verdicts.conflict()
        return answered

    async def models(self, caller: Caller) -> Sequence[ModelProfile]:
        """Those that the caller's questions can name, the default first."""
        settings = await self._store.read(caller, lambda tx: tx.workspace.settings())
        return await choices_in(settings.plan, self._dependencies.gateway)

    async def model_names(self) -> list[str]:
        """All that the server has, fallbacks included."""
        gateway = self._dependencies.gateway
        return list(
            dict.fromkeys(each.name for each in (*await gateway.choices(), *await gateway.profiles()))
        )

    async def tools(self, caller: Caller) -> Sequence[Tool]:
        settings = await self._store.read(caller, lambda tx: tx.workspace.settings())
        assistants = offered_to(caller, self.policy.assistants)
        servers = toolbox.usable(self._dependencies.toolsets, caller, settings, *assistants)
        tools, _ = await toolbox.tools_of(servers, caller)
        return tools[: toolbox.MAX_TOOLS]

    def with_latest_progress(self, caller: Caller, reply: Reply) -> Reply:
        """With what has arrived since its last checkpoint, where this instance has that."""
        feed = self._feeds.find(caller.workspace_id, caller.person_id, reply.id)
        if feed and reply.state.status is ReplyStatus.RUNNING and feed.progress.size > reply.progress.size:
            return replace(reply, progress=feed.progress)
        return reply

    async def watch(
        self, caller: Caller, reply_id: str, watcher: Watcher[Event], spacing_seconds: float = 0
    ) -> AsyncGenerator[Event, None]:
        reply = await self._find(caller, reply_id)
        if not reply.state.has_ended:
            with self._feeds.follow(caller.workspace_id, reply) as feed:
                while await feed.wait_until(lambda: watcher.is_behind(feed.reply)):
                    for event in watcher.catch_up(feed.reply):
                        yield event
                    if spacing_seconds:
                        await feed.pause(spacing_seconds)
                reply = await feed.result()
        for event in watcher.finish(reply):
            yield event

    async def _find(self, caller: Caller, reply_id: str) -> Reply:
        feed = self._feeds.find(caller.workspace_id, caller.person_id, reply_id)
        if feed and feed.runs_here:
            return feed.reply
        for reply in (await self._store.read(caller, lambda tx: tx.replies.get([reply_id]))).values():
            return reply
        raise not_found("reply", ["id"])

    async def _until_idle(self, caller: Caller, reply: Reply) -> Reply:
        """Until it has ended, or waits."""
        if reply.state.status is not ReplyStatus.RUNNING:
            return reply
        size = reply.progress.size
        with self._feeds.follow(caller.workspace_id, reply) as feed:
            # A mirror may still show an earlier wait.
            if await feed.wait_until(lambda: feed.reply.waits and feed.progress.size >= size):
                return replace(feed.reply, progress=feed.progress.copy())
            return await feed.result()
