"""One run: it starts or continues a reply, and follows it until it ends or waits."""

from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from dataclasses import replace
from typing import NamedTuple

from ag_ui import core

from domain.records.callers import Caller
from domain.records.errors import JazzError, invalid, not_found
from domain.records.ids import IdKind
from domain.records.replies.parts import ToolCall, ToolCallStatus, calls_in
from domain.records.replies.reply import Reply
from domain.use_cases import idempotency
from domain.use_cases.replies.admitting import threads
from domain.use_cases.replies.admitting.admission import Question
from domain.use_cases.replies.watching import restoring
from domain.use_cases.replies.watching.watchers import PartWatcher
from domain.use_cases.services import Services
from jazz.web.ag_ui.events import Translator, awaiting_approval, error_event, outcome_of
from jazz.web.ag_ui.inputs import decisions_in, question_in, repeatable_tools, results_in
from jazz.web.ag_ui.snapshot import about, messages_of
from jazz.web.at_once import AtOnce

EventStream = AsyncGenerator[core.BaseEvent, None]


class _Opening(NamedTuple):
    """The reply to follow, and what the client already has of it."""

    reply: Reply | None
    known_parts: int = 0
    known_results: Collection[str] = ()
    history: list[core.Message] | None = None


class Run:
    def __init__(self, services: Services, caller: Caller, given: core.RunAgentInput) -> None:
        self._store, self._replies = services.store, services.replies
        self._caller = caller
        self._given = given
        self._thread_id = given.thread_id

    async def events(self, streams: AtOnce) -> EventStream:
        yield core.RunStartedEvent(
            thread_id=self._thread_id, run_id=self._given.run_id, protocol_version=core.PROTOCOL_VERSION
        )
        try:
            with streams.one_more(self._caller):
                opening = await self._open()
                if opening.history is not None:
                    yield core.MessagesSnapshotEvent(messages=opening.history)
                async with aclosing(self._follow(opening)) as events:
                    async for event in events:
                        yield event
        except Exception as error:
            yield error_event(error)

    async def _open(self) -> _Opening:
        given = self._given
        # A client that holds a snapshot sends back its results, which answer nothing.
        last = given.messages[-1] if given.messages else None
        if last and last.role != "user" and last.id.startswith(IdKind.MESSAGE) and not given.resume:
            return await self._restore()
        question, answered = question_in(given), [*decisions_in(given), *results_in(given)]
        if answered:
            reply = await self._store.read(
                self._caller, threads.reply_that_called, self._thread_id, answered[0]
            )
            # A front end cancels the open interrupts when the person asks something else instead.
            all_cancelled = all(entry.status == "cancelled" for entry in given.resume or ())
            if question and all_cancelled and (reply is None or question.text.strip() != reply.question):
                return await self._ask(question)
            if reply is None:
                raise not_found("tool call", ["call_id"])
            return await self._continue(reply, answered[0])
        if question:
            return await self._ask(question)
        # A client whose run was cut off holds the start of Jazz's answer.
        if given.messages and not given.messages[-1].id.startswith(IdKind.REPLY):
            raise invalid("A run ends in a user's message or a tool's result, or has `resume`.", ["messages"])
        return await self._restore()

    async def _ask(self, question: Question) -> _Opening:
        store, caller, thread_id = self._store, self._caller, self._thread_id
        found = await store.read(caller, threads.find, thread_id)
        conversation = found or await store.write(
            caller, threads.find_or_create, thread_id, question, self._replies.policy
        )
        question = replace(question, conversation_id=conversation.id, project_id=None)
        try:
            return _Opening(await self._replies.runner.start(caller, question, self._given.run_id))
        except JazzError:
            if not found:
                await store.write(caller, threads.discard_if_unused, thread_id)
            raise

    async def _continue(self, reply: Reply, call_id: str) -> _Opening:
        calls = calls_in(reply.progress.parts())
        by_id = {call.id: call for call in calls.values()}
        decisions, results = decisions_in(self._given), results_in(self._given)
        if not by_id.keys() >= {call_id, *decisions}:
            raise not_found("tool call", ["call_id"])
        for decided_id, decision in decisions.items():
            reply = (await self._replies.answer_call(self._caller, decided_id, decision)).reply
        # Front ends also send back the results that Jazz gave them.
        for call in calls_in(reply.progress.parts()).values():
            if call.status is ToolCallStatus.AWAITING_RESULT and call.id in results:
                reply = (await self._replies.answer_call(self._caller, call.id, results[call.id])).reply
        step = by_id[call_id].step
        known_parts = 1 + max(index for index, call in calls.items() if call.step == step)
        known_results = {*results, *(call.id for call in by_id.values() if call.step < step)}
        return _Opening(reply, known_parts, known_results)

    async def _restore(self) -> _Opening:
        messages, reply = await self._store.read(self._caller, threads.history, self._thread_id)
        restored = await self._store.read(self._caller, restoring.restore, messages)
        history = [message for each in restored for message in messages_of(each)]
        if reply:
            history.append(core.UserMessage(id=f"{reply.id}-question", content=reply.question))
        return _Opening(reply, history=history)

    async def _follow(self, opening: _Opening) -> EventStream:
        if (reply := opening.reply) is None:
            yield core.RunFinishedEvent(thread_id=self._thread_id, run_id=self._given.run_id)
            return
        translator = Translator(reply.id, opening.known_parts, opening.known_results)
        at_start = calls_in(reply.progress.parts())
        # Whether this run shows each call. It does not ask again about those that the client already has.
        shown = {call.id: True for index, call in at_start.items() if index < opening.known_parts}
        size = reply.progress.size
        async with aclosing(
            self._replies.watch(self._caller, reply.id, PartWatcher(reply.id, None))
        ) as watch:
            async for progress in watch:
                call = progress.entry.part
                if isinstance(call, ToolCall) and call.id not in shown:
                    shown[call.id] = await self._may_show(at_start.get(progress.entry.index or 0, call))
                if not isinstance(call, ToolCall) or shown[call.id]:
                    for event in translator.translate(progress):
                        yield event
                # Another instance's copy may still show the wait that this run has answered.
                if progress.reply and (progress.offset >= size or not progress.reply.waits):
                    reply = progress.reply
                    break
        if reply.error:
            raise reply.error
        answer = await self._store.read(self._caller, restoring.answer_of, reply)
        yield core.RunFinishedEvent(
            thread_id=self._thread_id,
            run_id=self._given.run_id,
            result={"conversationId": reply.conversation_id, "replyId": reply.id, **about(answer)},
            outcome=outcome_of(reply, await self._pending_calls(reply, shown)),
        )

    async def _may_show(self, call: ToolCall) -> bool:
        """A front end may run one of its own tools as soon as it sees the call."""
        if call.server or call.status is ToolCallStatus.AWAITING_APPROVAL:
            return True
        if call.approved and not self._is_repeatable(call):  # It was shown when it awaited approval.
            return False
        return await self._hand_out(call, "shown")

    async def _pending_calls(self, reply: Reply, shown: dict[str, bool]) -> list[str]:
        if awaiting_approval(reply):
            return []
        awaiting = [call for call in calls_in(reply.progress.parts()).values() if call.awaits]
        return [call.id for call in awaiting if shown.get(call.id) and await self._hand_out(call, "pending")]

    async def _hand_out(self, call: ToolCall, how: str) -> bool:
        """A call that might write is shown once, and listed as pending once, over all runs and instances."""
        if self._is_repeatable(call):
            return True
        key = f"ag-ui:{how}:{call.id}"
        return call.awaits and await self._store.write(self._caller, idempotency.is_first_use, key)

    def _is_repeatable(self, call: ToolCall) -> bool:
        return call.read_only and call.name in repeatable_tools(self._given)
