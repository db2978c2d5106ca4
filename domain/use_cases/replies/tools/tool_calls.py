"""Sending calls to tool servers. One that can write is recorded first, and so is sent at most once."""

import asyncio
import json
import logging
from dataclasses import replace

from domain.ports import Transaction
from domain.ports.tools import ToolFailure, Toolset
from domain.records.callers import Caller
from domain.records.governance import AuditAction, AuditEvent
from domain.records.ids import IdKind, reply_id_of
from domain.records.replies.parts import ToolCall, ToolCallStatus, calls_in
from domain.records.replies.reply import Reply
from domain.records.replies.tools import OWN_SERVER, ToolResult
from domain.use_cases.replies.tools.tool_requests import NOT_REPEATED

logger = logging.getLogger("jazz.tools")

# Calls to send together, by their index among the reply's parts.
Batch = dict[int, ToolCall]


def next_batch(tx: Transaction, reply: Reply) -> Batch | None:
    """One write, or all the reads. None where the reply has to wait, and empty if every call has ended."""
    _check_again(tx, reply)
    calls = calls_in(reply.progress.parts())
    ready = _ready(calls)
    if not ready:
        return None if any(call.awaits for call in calls.values()) else {}
    index, first = next(iter(ready.items()))
    if first.read_only:
        return {index: call for index, call in ready.items() if call.read_only}
    if not first.may_have_written:
        first = record_write(tx, reply, first)
        reply.progress.update(index, first)
    return {index: first}


def _ready(calls: dict[int, ToolCall]) -> Batch:
    return {index: call for index, call in calls.items() if call.status is ToolCallStatus.RUNNING}


def _check_again(tx: Transaction, reply: Reply) -> None:
    """Just before sending, for what can have changed since the model asked."""
    calls = calls_in(reply.progress.parts())
    ready = {index: call for index, call in _ready(calls).items() if call.server != OWN_SERVER}
    switched_off = ready and not tx.workspace.settings().tools_enabled
    shared = any(not call.approved for call in ready.values()) and in_shared_project(tx, reply)
    for index, call in ready.items():
        if switched_off and call.may_have_written:  # Recorded by a commit that went unconfirmed.
            call = call.abandoned()
        elif switched_off:
            call = call.ended(ToolCallStatus.FAILED, "Tools were switched off.")
        elif call.repeats_a_lost_write(calls.values()):
            call = call.ended(ToolCallStatus.FAILED, NOT_REPEATED)
        elif not shared or call.approved or call.may_have_written:
            continue
        elif reply.options.can_approve:
            call = replace(call, status=ToolCallStatus.AWAITING_APPROVAL)
        else:
            call = call.ended(
                ToolCallStatus.FAILED, "In a shared project it needs approval, so it did not run."
            )
        reply.progress.update(index, call)


def in_shared_project(tx: Transaction, reply: Reply) -> bool:
    """Whether the project in its prompt, or the one that its conversation has been moved to since, is shared.

    Every call then needs approval, or a project's instructions could make use of a colleague's access.
    """
    conversation = tx.conversations.get([reply.conversation_id]).get(reply.conversation_id)
    project_ids = {reply.project_id, conversation.project_id if conversation else None}
    return any(project.shared for project in tx.projects.get(list(filter(None, project_ids))).values())


def record_write(tx: Transaction, reply: Reply, call: ToolCall) -> ToolCall:
    action, caller_id = AuditAction.TOOL_CALLED, tx.caller.person_id
    tx.audit_log.add(
        [AuditEvent(_event_id(call), action, caller_id, reply.conversation_id, _detail(call), tx.now)]
    )
    return replace(call, may_have_written=True)


def audit_outcome(tx: Transaction, call: ToolCall) -> None:
    """Adds it to the event that `record_write` made, if there is one."""
    if not call.read_only:
        tx.audit_log.set_detail(_event_id(call), _detail(call, status=call.status))


def _event_id(call: ToolCall) -> str:
    return IdKind.AUDIT_EVENT + call.id.removeprefix(IdKind.TOOL_CALL)


def _detail(call: ToolCall, **more: str) -> str:
    return json.dumps(
        {"server": call.server, "tool": call.name, "callId": call.id, **more}, ensure_ascii=False
    )


def keep_json(tx: Transaction, call: ToolCall, whole: str | None) -> ToolCall:
    return replace(call, result_id=whole and tx.answers.add_result(reply_id_of(call.id), whole))


async def send(
    toolset: Toolset | None, caller: Caller, call: ToolCall, seconds: float
) -> tuple[ToolCall, ToolResult]:
    """Gives the call with its outcome, and the whole result, which is empty if there was none."""
    try:
        if toolset is None:
            raise ToolFailure("this tool is not available to this person", may_have_run=False)
        async with asyncio.timeout(seconds):
            result = await toolset.call(
                caller, call.name, call.arguments or "", must_only_read=call.read_only
            )
    except TimeoutError:
        failure = ToolFailure(f"it gave no result in {seconds:g} seconds", may_have_run=True)
    except ToolFailure as error:
        failure = error
    else:
        return call.completed(result), result
    logger.warning("Call %s to the tool server %s failed: %s", call.id, call.server, failure.reason)
    cause = f"The call failed: {failure.reason}."
    if call.may_have_written and failure.may_have_run:
        return call.lost(cause), ToolResult("")
    return replace(call, may_have_written=False).ended(ToolCallStatus.FAILED, cause), ToolResult("")
