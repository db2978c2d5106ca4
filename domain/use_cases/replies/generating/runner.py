"""The replies that this instance runs. Each has a task of its own, so it outlives its caller's connection."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import ExitStack
from typing import TypeVar

from domain.ports.telemetry import Record
from domain.records.callers import Caller
from domain.records.errors import JazzError, Unavailable, restarting
from domain.records.replies.parts import calls_in
from domain.records.replies.reply import Lease, Reply
from domain.records.signals import ReplyMustStop, Signal
from domain.use_cases.replies.admitting import admission, preparation
from domain.use_cases.replies.admitting.admission import Request
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating.checkpoints import Checkpointer
from domain.use_cases.replies.generating.generation import Generation
from domain.use_cases.replies.generating.planner import CallPlanner, PlannedCall
from domain.use_cases.replies.tools import verdicts
from domain.use_cases.replies.tools.tool_calls import Batch
from domain.use_cases.replies.tools.verdicts import Answered, Verdict
from domain.use_cases.replies.watching.feeds import Feeds

logger = logging.getLogger("jazz.replies")

Result = TypeVar("Result")

_LAST_WRITES_SECONDS = 3


class Runner:
    def __init__(self, dependencies: Dependencies, feeds: Feeds) -> None:
        self.draining = False
        self._dependencies = dependencies
        self._tracer = dependencies.telemetry.tracer
        self._feeds = feeds
        self._running: dict[str, Generation] = {}
        self._tasks: set[asyncio.Task[object]] = set()
        self._drain_deadline: float | None = None
        self.checkpointer = Checkpointer(
            dependencies.store.upkeep, dependencies.policy.lease_seconds, self._running.values()
        )

    async def start(self, caller: Caller, request: Request, key: str | None) -> Reply:
        try:
            return await self._shielded(self._admit(caller, request, key))
        except JazzError as refusal:
            self._dependencies.telemetry.reply_refused(refusal.code)
            raise

    async def answer(self, caller: Caller, call_id: str, verdict: Verdict) -> Answered:
        return await self._shielded(self._answer(caller, call_id, verdict))

    def runs(self, reply_id: str) -> bool:
        return reply_id in self._running

    def on_signal(self, signal: Signal) -> None:
        if isinstance(signal, ReplyMustStop) and (generation := self._running.get(signal.id)):
            generation.stop()

    async def drain(self) -> None:
        """Refuses new replies, gives running ones time to finish, and ends the rest as interrupted."""
        self.draining = True
        if self._drain_deadline is None:
            self._drain_deadline = asyncio.get_running_loop().time() + self._dependencies.policy.drain_seconds
        await self._wait_for_tasks(self._drain_deadline)
        for generation in self._running.values():
            generation.stop()
        await self._wait_for_tasks(self._drain_deadline + _LAST_WRITES_SECONDS)
        for task in self._tasks:
            task.cancel()

    async def _shielded(self, work: Coroutine[None, None, Result]) -> Result:
        """Runs on if its caller hangs up, which could otherwise leave a reply leased and never run."""
        if self.draining:
            work.close()
            raise restarting()
        return await asyncio.shield(self._spawn(work))

    async def _admit(self, caller: Caller, request: Request, key: str | None) -> Reply:
        store, policy = self._dependencies.store, self._dependencies.policy
        with ExitStack() as opened:
            record = opened.enter_context(self._tracer.reply())
            await self._dependencies.gateway.wait_to_start(caller)
            while True:
                found = await store.read(caller, admission.draft, request, key, policy)
                if isinstance(found, Reply):
                    return found
                drafted, supersedes = found
                planner = await preparation.plan_new(self._dependencies, drafted)
                reply, call = drafted.draft.reply, planner.next_step((), ())
                reply.traceparent = self._tracer.traceparent()
                if supersedes:
                    await store.write(
                        caller, admission.supersede, reply.conversation_id, call.prompt.tokens, policy
                    )
                elif admitted := await store.write(
                    caller, admission.admit, request, key, reply, call, policy
                ):
                    break
            if isinstance(admitted, Reply):
                return admitted
            generation = self._begin(caller, admitted.reply, admitted.lease, planner, opened)
            self._spawn(self._run(generation, admitted.first_call, opened.pop_all(), record))
            return admitted.reply

    async def _answer(self, caller: Caller, call_id: str, verdict: Verdict) -> Answered:
        store, policy = self._dependencies.store, self._dependencies.policy
        drafted = await store.read(caller, verdicts.draft, call_id, policy)
        reply = drafted.draft.reply
        with ExitStack() as opened:
            record = opened.enter_context(self._tracer.reply(reply.traceparent))
            planner = await preparation.plan_rest(self._dependencies, drafted)
            tokens = planner.next_step(reply.progress.parts(), reply.provider_states).prompt.tokens
            answered = await store.write(
                caller, verdicts.answer, call_id, verdict, tokens, planner.toolbox, policy
            )
            if record:
                record(answered.reply)
                self._trace_if_ended(answered, call_id)
            if answered.lease:
                generation = self._begin(caller, answered.reply, answered.lease, planner, opened)
                self._spawn(self._run(generation, {}, opened.pop_all(), record))
            return answered

    def _trace_if_ended(self, answered: Answered, call_id: str) -> None:
        """A call that is denied, or that the client runs, is never sent from here."""
        for call in calls_in(answered.reply.progress.parts()).values():
            if call.id == call_id and not call.is_open and answered.effect is verdicts.Effect.RECORDED:
                with self._tracer.tool_call(call) as record:
                    if record:
                        record(call)

    def _begin(
        self, caller: Caller, reply: Reply, lease: Lease, planner: CallPlanner, opened: ExitStack
    ) -> Generation:
        feed = opened.enter_context(self._feeds.follow(caller.workspace_id, reply, runs_here=True))
        generation = self._running[reply.id] = Generation(self._dependencies, caller, feed, lease, planner)
        self.checkpointer.wake()
        if self._drain_deadline is not None and asyncio.get_running_loop().time() >= self._drain_deadline:
            generation.stop()  # It was still being admitted when `drain` stopped the others.
        return generation

    async def _run(
        self, generation: Generation, work: PlannedCall | Batch, opened: ExitStack, record: Record[Reply]
    ) -> None:
        feed, reply = generation.feed, None
        with opened:
            try:
                reply = await generation.run(work)
                if reply.state.has_ended:
                    self._dependencies.telemetry.reply_ended(reply.error.code if reply.error else reply.state)
            except Unavailable:
                logger.error("Reply %s could not be stored before its lease ran out", feed.reply.id)
            except Exception:
                logger.exception("Reply %s could not be stored", feed.reply.id)
            finally:
                # After a wait, the reply may already be running again under another lease.
                if self._running.get(feed.reply.id) is generation:
                    del self._running[feed.reply.id]
                if reply:
                    feed.update(reply)
                else:
                    feed.end(Unavailable("The answer could not be stored. Try again."))
                if record:
                    record(reply or feed.reply)

    def _spawn(self, work: Coroutine[None, None, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _wait_for_tasks(self, deadline: float) -> None:
        loop = asyncio.get_running_loop()
        while self._tasks and loop.time() < deadline:
            await asyncio.wait(self._tasks, timeout=deadline - loop.time())
