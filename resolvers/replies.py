"""Asking Jazz, following its answers, and answering the tool calls that they wait for."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from functools import partial
from typing import Annotated

import strawberry
from strawberry import ID
from strawberry.types.nodes import SelectedField, Selection

from domain.records.replies.states import ReplyStatus
from domain.records.replies.tools import ToolResult
from domain.use_cases.replies import service
from domain.use_cases.replies.tools.verdicts import Approval, Denial, Effect, Verdict
from domain.use_cases.replies.watching.html_patches import HtmlPatcher
from domain.use_cases.replies.watching.watchers import Event, PartWatcher, TextWatcher, Watcher
from schema.common import After, Connection, First, connection
from schema.context import Info
from schema.describing import argument, resolved, subscription
from schema.events import ReplyEvent, ReplyPartEvent
from schema.history import Reply
from schema.inputs import ReplyInput, ReplyRegenerateInput
from schema.payloads import ReplyPayload, mutation

# Each event with HTML takes a rendering, so those come less often.
_HTML_SPACING_SECONDS = 0.2

ReplyId = Annotated[ID, argument("The reply's id.")]
Asking = Annotated[ReplyInput, argument("The question, and where it goes.")]


CallId = Annotated[ID, argument("The tool call's id.")]

_GOES_ON = " The reply goes on once none of its calls awaits. Sending it again changes nothing."


def _selects(info: Info, *names: str) -> bool:
    def is_among(selections: Iterable[Selection]) -> bool:
        return any(
            each.name in names if isinstance(each, SelectedField) else is_among(each.selections)
            for each in selections
        )

    return any(is_among(root.selections) for root in info.selected_fields)


def _watch(info: Info, reply_id: str, watcher: Watcher[Event]) -> AsyncGenerator[Event, None]:
    spacing = _HTML_SPACING_SECONDS if _selects(info, "html", "htmlPatches") else 0
    return info.context.services.replies.watch(info.context.caller, reply_id, watcher, spacing)


async def _start(info: Info, asked: ReplyInput | ReplyRegenerateInput) -> ReplyPayload:
    runner, caller = info.context.services.replies.runner, info.context.caller
    return ReplyPayload.of(info.context, await runner.start(caller, asked.to_domain(), asked.idempotency_key))


async def _answer(info: Info, call_id: str, verdict: Verdict) -> ReplyPayload:
    context = info.context
    answered = await context.services.replies.answer_call(context.caller, call_id, verdict)
    return ReplyPayload.of(context, answered.reply, already_answered=answered.effect is Effect.REPEATED)


@strawberry.type
class ReplyQueries:
    @resolved("One of your replies, while it runs and for 24 hours after.")
    async def reply(self, info: Info, id: ReplyId) -> Reply | None:
        return await Reply.find(info.context, id)

    @resolved("Your replies, newest first. After a reload, ask for the RUNNING and WAITING ones.")
    async def replies(
        self,
        info: Info,
        status: Annotated[ReplyStatus | None, argument("Only those with this status.")] = None,
        first: First = 30,
        after: After = None,
    ) -> Connection[Reply]:
        page = await info.context.read(service.select, status, first, after)
        return connection(page, partial(Reply.of, info.context))


@strawberry.type
class ReplyMutations:
    @mutation("Lets a call run, at most once, with the arguments that it shows." + _GOES_ON)
    async def tool_call_approve(
        self,
        info: Info,
        id: CallId,
        idempotency_key: Annotated[
            str | None, argument("With the key of the first approval, `alreadyAnswered` stays false.")
        ] = None,
    ) -> ReplyPayload | None:
        return await _answer(info, id, Approval(idempotency_key))

    @mutation("Refuses a call that awaits approval, and tells the model so." + _GOES_ON)
    async def tool_call_deny(
        self,
        info: Info,
        id: CallId,
        reason: Annotated[str | None, argument("For the model. Up to 2,000 characters.")] = None,
    ) -> ReplyPayload | None:
        return await _answer(info, id, Denial(reason))

    @mutation("Gives the result of a tool that this client ran." + _GOES_ON)
    async def tool_call_complete(
        self,
        info: Info,
        id: CallId,
        result: Annotated[str, argument("For the model. It is cut to 32,000 characters.")],
        is_error: Annotated[bool, argument("The tool failed, and `result` says how.")] = False,
    ) -> ReplyPayload | None:
        return await _answer(info, id, ToolResult(result, is_error))

    @mutation("Asks Jazz, and answers when the reply ends or waits. It runs on if you disconnect.")
    async def reply_generate(self, info: Info, input: Asking) -> ReplyPayload | None:
        replies, caller = info.context.services.replies, info.context.caller
        reply = await replies.generate(caller, input.to_domain(), input.idempotency_key)
        return ReplyPayload.of(info.context, reply)

    @mutation("Asks Jazz, and answers at once with the running reply. Watch it with `replyStream`.")
    async def reply_start(self, info: Info, input: Asking) -> ReplyPayload | None:
        return await _start(info, input)

    @mutation("Starts a new version of the last answer, like `replyStart`. The old version is kept.")
    async def reply_regenerate(
        self, info: Info, input: Annotated[ReplyRegenerateInput, argument("The answer to write again.")]
    ) -> ReplyPayload | None:
        return await _start(info, input)

    @mutation("Stops a reply, and answers when it has ended. An ended reply is left as it is.")
    async def reply_cancel(
        self,
        info: Info,
        id: ReplyId,
        keep_partial: Annotated[bool, argument("Stores the question with the answer so far, if any.")] = True,
    ) -> ReplyPayload | None:
        replies, caller = info.context.services.replies, info.context.caller
        return ReplyPayload.of(info.context, await replies.cancel(caller, id, keep_partial=keep_partial))


@strawberry.type
class ReplySubscriptions:
    @subscription("Watches a reply's text, during it or after. It starts nothing and costs nothing.")
    async def reply_stream(
        self,
        info: Info,
        id: ReplyId,
        after: Annotated[int, argument("The last `position` that you received.")] = 0,
    ) -> AsyncGenerator[ReplyEvent, None]:
        async with aclosing(_watch(info, id, TextWatcher(after))) as events:
            async for event in events:
                yield ReplyEvent.of(info.context, event)

    @subscription("Like `replyStream`, but with all of the reply's parts, reasoning and tool calls included.")
    async def reply_events(
        self,
        info: Info,
        id: ReplyId,
        after: Annotated[str | None, argument("The last `cursor` that you received.")] = None,
    ) -> AsyncGenerator[ReplyPartEvent, None]:
        context = info.context
        patcher = (
            HtmlPatcher(context.services.renderer, context.caller) if _selects(info, "htmlPatches") else None
        )
        async with aclosing(_watch(info, id, PartWatcher(id, after))) as events:
            async for event in events:
                yield ReplyPartEvent.of(context, event, await patcher.patches(event) if patcher else ())
