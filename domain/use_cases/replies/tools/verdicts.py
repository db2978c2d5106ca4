"""The owner's answer to a call that awaits. With the last one of a step, the reply goes on."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from domain.ports import Transaction
from domain.records.errors import ErrorCode, JazzError, forbidden, not_found
from domain.records.ids import reply_id_of
from domain.records.inputs import MAX_COMMENT_LENGTH
from domain.records.replies.assistant import require_assistant
from domain.records.replies.parts import ToolCall, ToolCallStatus, calls_in
from domain.records.replies.reply import Lease, Reply
from domain.records.replies.states import ReplyStatus, Trigger
from domain.records.replies.tools import ToolResult
from domain.records.text import trimmed_or_none
from domain.use_cases.conversations.answers import require_no_write
from domain.use_cases.idempotency import Idempotency
from domain.use_cases.replies.admitting import admission, preparation
from domain.use_cases.replies.admitting.preparation import Drafted
from domain.use_cases.replies.dependencies import ReplyPolicy
from domain.use_cases.replies.generating.endings import conclude, place_for, save_and_announce
from domain.use_cases.replies.tools import tool_calls, waiting
from domain.use_cases.replies.tools.toolbox import Toolbox

_FIELD = ["call_id"]


@dataclass(frozen=True, slots=True)
class Approval:
    # Tells a client whose response was lost that its own approval was the first.
    idempotency_key: str | None = None


@dataclass(frozen=True, slots=True)
class Denial:
    reason: str | None = None


Verdict = Approval | Denial | ToolResult


class Effect(Enum):
    RECORDED = auto()
    REPEATED = auto()
    # The step's other calls are still running, and only their instance may change the reply.
    TOO_EARLY = auto()
    CONFLICT = auto()


class Answered(NamedTuple):
    reply: Reply
    effect: Effect
    # Set where the reply goes on.
    lease: Lease | None = None


def conflict() -> JazzError:
    message = "That call does not await this: it was answered otherwise, or its reply has ended."
    return JazzError(ErrorCode.CONFLICT, message, field=_FIELD)


def draft(tx: Transaction, call_id: str, policy: ReplyPolicy) -> Drafted:
    reply = _find_reply(tx, call_id)
    is_shared = tool_calls.in_shared_project(tx, reply)
    return preparation.draft(tx, reply, policy)._replace(approves_every_call=is_shared)


def _find_reply(tx: Transaction, call_id: str) -> Reply:
    for reply in tx.replies.get([reply_id_of(call_id)]).values():
        return reply
    raise not_found("tool call", _FIELD)


def answer(
    tx: Transaction,
    call_id: str,
    verdict: Verdict,
    prompt_tokens: int,
    toolbox: Toolbox,
    policy: ReplyPolicy,
) -> Answered:
    reply = _find_reply(tx, call_id)
    waiting.give_up_if_overdue(tx, reply)
    is_running = reply.state.status is ReplyStatus.RUNNING
    calls = calls_in(reply.progress.parts())
    index, call = next(((index, call) for index, call in calls.items() if call.id == call_id), (0, None))
    if is_running and (call is None or call.awaits):
        return Answered(reply, Effect.TOO_EARLY)
    if call is None:
        raise not_found("tool call", _FIELD)
    key = Idempotency(tx, verdict.idempotency_key if isinstance(verdict, Approval) else None, call_id)
    is_resent = key.earlier_result() is not None
    if _repeats(verdict, call):
        return Answered(reply, Effect.RECORDED if is_resent else Effect.REPEATED)
    if not call.awaits or isinstance(verdict, ToolResult) != (call.status is ToolCallStatus.AWAITING_RESULT):
        return Answered(reply, Effect.CONFLICT)

    refusal = _refusal(tx, reply, prompt_tokens, policy)
    # A refused approval loses nothing, as the call still awaits. A denial or a result is kept.
    if isinstance(verdict, Approval) and (refusal := refusal or _tool_refusal(tx, call, toolbox)):
        raise refusal
    if isinstance(verdict, Approval) and reply.regenerated_message_id:
        # Another regeneration of that answer can have run an action meanwhile.
        for regenerated in tx.messages.get([reply.regenerated_message_id]).values():
            require_no_write(tx, regenerated, _FIELD)
    calls[index] = _applied(tx, reply, call, verdict)
    reply.progress.update(index, calls[index])
    key.remember(call_id)
    if any(each.awaits for each in calls.values()):
        save_and_announce(tx, reply)
        return Answered(reply, Effect.RECORDED)
    return Answered(reply, Effect.RECORDED, _go_on(tx, reply, refusal, policy))


def _go_on(tx: Transaction, reply: Reply, refusal: JazzError | None, policy: ReplyPolicy) -> Lease | None:
    if refusal and refusal.retryable:
        raise refusal
    if refusal:
        conclude(tx, reply, Trigger.STEP_REFUSED, refusal)
        return None
    admission.check_running_limit(tx, policy)
    reply.state, reply.admitted_at, reply.waits_until = (
        reply.state.after(Trigger.CALLS_ANSWERED),
        tx.now,
        None,
    )
    save_and_announce(tx, reply)
    return admission.take_lease(tx, reply, policy)


def _refusal(tx: Transaction, reply: Reply, prompt_tokens: int, policy: ReplyPolicy) -> JazzError | None:
    try:
        admission.check_may_ask(tx, prompt_tokens, policy)
        require_assistant(tx.caller, policy.assistants, reply.assistant_key)
        place_for(tx, reply, must_store=True)
    except JazzError as refusal:
        return refusal
    return None


def _tool_refusal(tx: Transaction, call: ToolCall, toolbox: Toolbox) -> JazzError | None:
    if call.server is None:
        return None
    if not tx.workspace.settings().tools_enabled:
        return forbidden("Tools are switched off for this workspace. An administrator can turn them on.")
    return None if call.server in toolbox.toolsets else forbidden("You can no longer use this tool.")


def _repeats(verdict: Verdict, call: ToolCall) -> bool:
    match verdict:
        case Approval():
            return call.approved is True
        case Denial():
            return call.status is ToolCallStatus.DENIED
        case ToolResult():
            return call.server is None and call == call.completed(verdict)


def _applied(tx: Transaction, reply: Reply, call: ToolCall, verdict: Verdict) -> ToolCall:
    match verdict:
        case Approval() if call.server:
            return replace(call, status=ToolCallStatus.RUNNING, approved=True)
        case Approval():
            # The client may run it as soon as this commits.
            call = replace(call, status=ToolCallStatus.AWAITING_RESULT, approved=True)
            return call if call.read_only else tool_calls.record_write(tx, reply, call)
        case Denial(reason):
            result = "The person denied this call, so it did not run."
            if reason := trimmed_or_none(reason, "A reason", MAX_COMMENT_LENGTH, ["reason"]):
                result += f" They said: {reason}"
            return replace(call.ended(ToolCallStatus.DENIED, result), approved=False)
        case ToolResult():
            call = call.completed(verdict)
            return tool_calls.keep_json(tx, call, call.json_to_keep(verdict))
