"""The loop that runs one reply under one lease, a step at a time, until it ends or has to wait."""

import asyncio
import logging
import math
from collections.abc import Coroutine
from contextlib import suppress

from domain.ports.model import FailureKind, FinishReason, ModelFailure
from domain.records.callers import Caller
from domain.records.errors import JazzError, Unavailable
from domain.records.ids import call_id
from domain.records.replies.parts import ToolCall, ToolCallStatus, calls_in
from domain.records.replies.reply import Lease, Reply, with_images
from domain.use_cases.replies import failures
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating import steps
from domain.use_cases.replies.generating.attempt import Attempt
from domain.use_cases.replies.generating.planner import CallPlanner, PlannedCall
from domain.use_cases.replies.generating.steps import Committed, ModelOutcome, Step
from domain.use_cases.replies.tools import tool_calls, tool_requests
from domain.use_cases.replies.tools.tool_calls import Batch
from domain.use_cases.replies.watching.feeds import Feed

logger = logging.getLogger("jazz.replies")

_COMMIT_RETRY_SECONDS = 0.25


class Generation:
    def __init__(
        self, dependencies: Dependencies, caller: Caller, feed: Feed, lease: Lease, planner: CallPlanner
    ) -> None:
        self.feed = feed
        # The model call under way.
        self.attempt: Attempt | None = None
        # How much of the feed's progress is stored.
        self.checkpointed = feed.progress.size
        self._dependencies = dependencies
        self._caller = caller
        self._lease = lease
        self._planner = planner
        self._provider_states = feed.reply.provider_states
        self._deadline = math.inf
        self._stopped = False
        self._stop_scope: asyncio.Timeout | None = None

    async def run(self, work: PlannedCall | Batch) -> Reply:
        """A step calls a model or tools. Its commit gives the next step's work, or ends the lease."""
        while True:
            step = await (self._model_step(work) if isinstance(work, PlannedCall) else self._tool_step(work))
            reply, next_work = await self._commit(step)
            if reply is None:
                return failures.as_deleted(self.feed.reply)
            if next_work is None:
                return reply
            self.feed.update(reply)
            self.attempt, self.checkpointed, work = None, reply.progress.size, next_work

    def stop(self) -> None:
        """Cuts off the call under way. What that means for the reply depends on its stored state."""
        if self._stop_scope and not self._stopped:
            self._stop_scope.reschedule(0)
        self._stopped = True

    async def _model_step(self, call: PlannedCall) -> Step:
        earlier_parts = self.feed.progress.part_count
        attempt = self.attempt = Attempt(self._dependencies, call, self.feed)
        try:
            error = await self._unless_stopped(self._call_model(attempt))
        except ModelFailure as failure:
            logger.warning("Model %s failed on %s: %s", call.model, self.feed.reply.id, failure.reason)
            seconds_left = self._deadline - asyncio.get_running_loop().time()
            may_try_again = seconds_left > 0 and not attempt.output.has_text
            retry = self._planner.after(call, failure, seconds_left) if may_try_again else None
            if retry:
                self.feed.progress.take_back(earlier_parts)
                self.feed.notify()
                await self._unless_stopped(asyncio.sleep(retry.delay_seconds))
            return self._step(error=failures.from_model(failure), goes_on=bool(retry), next_call=retry)
        if attempt.tool_requests.requests or error:
            return self._after_calls(error)
        return self._step(finish=attempt.finish_reason)

    async def _tool_step(self, batch: Batch) -> Step:
        async def send(index: int, call: ToolCall) -> None:
            toolset = self._planner.toolbox.toolsets.get(call.server)
            seconds = self._dependencies.policy.tool_seconds
            with self._dependencies.telemetry.tracer.tool_call(call) as record:
                ended, result = await tool_calls.send(toolset, self._caller, call, seconds)
                if record:
                    record(ended)
            self._provider_states = with_images(self._provider_states, call, result.images)
            try:
                if whole := ended.json_to_keep(result):
                    # It is stored first, since a watcher on any instance may ask for it at once.
                    with suppress(Unavailable):
                        store = self._dependencies.store
                        ended = await store.write_urgent(self._caller, tool_calls.keep_json, ended, whole)
            finally:
                self.feed.progress.update(index, ended)
                self.feed.notify()

        async def send_all() -> None:
            async with asyncio.TaskGroup() as together:
                for index, call in batch.items():
                    together.create_task(send(index, call))

        return self._after_calls(await self._unless_stopped(send_all()))

    async def _call_model(self, attempt: Attempt) -> None:
        await self._dependencies.gateway.prepare(attempt.call.model)
        # The deadline starts here, because the first use of a local model may have to download it.
        now = asyncio.get_running_loop().time()
        self._deadline = min(self._deadline, now + self._dependencies.policy.answer_seconds)
        try:
            async with asyncio.timeout_at(self._deadline):
                await attempt.run()
        except TimeoutError:
            self._deadline = now
            raise ModelFailure(FailureKind.TRANSIENT, "it passed the deadline for a whole answer") from None
        if attempt.tool_requests.requests:
            await self._add_calls(attempt)

    async def _add_calls(self, attempt: Attempt) -> None:
        progress, states, toolbox = self.feed.progress, self._provider_states, self._planner.toolbox
        self._provider_states += (attempt.tool_requests.provider_state(attempt.call.model, states),)
        earlier, schemas = calls_in(progress.parts()).values(), self._dependencies.schemas
        for number, request in enumerate(attempt.tool_requests.requests, 1):
            tool, new_id = toolbox.find(request.name), call_id(self.feed.reply.id, progress.part_count)
            call = tool_requests.new_call(request, toolbox, new_id, len(states))
            if attempt.finish_reason is FinishReason.OUTPUT_LIMIT:
                progress.begin(call.ended(ToolCallStatus.FAILED, "The output limit cut this call off."))
            elif number > tool_requests.MAX_CALLS_PER_STEP:
                progress.begin(call.ended(ToolCallStatus.FAILED, tool_requests.TOO_MANY))
            else:
                progress.begin(await tool_requests.checked(call, tool, earlier, self._caller, schemas))
        self.feed.notify()

    def _after_calls(self, error: JazzError | None) -> Step:
        parts = self.feed.progress.parts()
        if error or self._stopped or any(call.is_open for call in calls_in(parts).values()):
            return self._step(error=error, goes_on=not error)
        return self._step(goes_on=True, next_call=self._planner.next_step(parts, self._provider_states))

    def _step(
        self,
        *,
        finish: FinishReason | None = None,
        error: JazzError | None = None,
        goes_on: bool = False,
        next_call: PlannedCall | None = None,
    ) -> Step:
        outcome = None
        if attempt := self.attempt:
            outcome = ModelOutcome(attempt.call, attempt.spending, attempt.finish_reason)
            self._dependencies.telemetry.tokens_used(attempt.call.model, outcome.spending.count)
        progress, goes_on = self.feed.progress.since(0), goes_on and not self._stopped
        return Step(progress, self._provider_states, outcome, finish, error, goes_on, next_call)

    async def _unless_stopped(self, work: Coroutine[None, None, None]) -> JazzError | None:
        """Lets a ModelFailure through, and gives an error for anything unexpected."""
        if self._stopped:
            work.close()
            return None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._stop_scope:
                    await work
        except ModelFailure:
            raise
        except Exception:
            logger.exception("Reply %s failed unexpectedly", self.feed.reply.id)
            return failures.internal()
        finally:
            self._stop_scope = None
        return None

    async def _commit(self, step: Step) -> Committed:
        """Outlasts a short outage of the database: until the lease ends, the step can still be stored."""
        dependencies, loop = self._dependencies, asyncio.get_running_loop()
        give_up = loop.time() + dependencies.policy.lease_seconds
        while True:
            try:
                return await dependencies.store.write_urgent(self._caller, steps.commit, self._lease, step)
            except Unavailable:
                if loop.time() >= give_up:
                    raise
                await asyncio.sleep(_COMMIT_RETRY_SECONDS)
