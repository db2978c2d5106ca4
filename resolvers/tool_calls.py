"""Answering a tool call that a reply waits for."""

from typing import Annotated

import strawberry
from strawberry import ID

from domain.records.replies.tools import ToolResult
from domain.use_cases.replies.tools.verdicts import Approval, Denial, Effect, Verdict
from schema.context import Info
from schema.describing import argument
from schema.payloads import ReplyPayload, mutation

CallId = Annotated[ID, argument("The tool call's id.")]

_GOES_ON = " The reply goes on once none of its calls awaits. Sending it again changes nothing."


async def _answer(info: Info, call_id: str, verdict: Verdict) -> ReplyPayload:
    context = info.context
    answered = await context.services.replies.answer_call(context.caller, call_id, verdict)
    return ReplyPayload.of(context, answered.reply, already_answered=answered.effect is Effect.REPEATED)


@strawberry.type
class ToolCallMutations:
    @mutation(ReplyPayload, "Lets a call run, at most once, with the arguments that it shows." + _GOES_ON)
    async def tool_call_approve(
        self,
        info: Info,
        id: CallId,
        idempotency_key: Annotated[
            str | None, argument("With the key of the first approval, `alreadyAnswered` stays false.")
        ] = None,
    ) -> ReplyPayload | None:
        return await _answer(info, id, Approval(idempotency_key))

    @mutation(ReplyPayload, "Refuses a call that awaits approval, and tells the model so." + _GOES_ON)
    async def tool_call_deny(
        self,
        info: Info,
        id: CallId,
        reason: Annotated[str | None, argument("For the model. Up to 2,000 characters.")] = None,
    ) -> ReplyPayload | None:
        return await _answer(info, id, Denial(reason))

    @mutation(ReplyPayload, "Gives the result of a tool that this client ran." + _GOES_ON)
    async def tool_call_complete(
        self,
        info: Info,
        id: CallId,
        result: Annotated[str, argument("For the model. It is cut to 32,000 characters.")],
        is_error: Annotated[bool, argument("The tool failed, and `result` says how.")] = False,
    ) -> ReplyPayload | None:
        return await _answer(info, id, ToolResult(result, is_error))
