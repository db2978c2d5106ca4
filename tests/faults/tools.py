"""Replies that read and write with tools, and what must hold of them, by the tool server's own log."""

import asyncio
import json
import random
import re
from collections import Counter

from tests.faults.people import CANCEL, Tab
from tests.support.provider import Call, Script, Usage

_ERRORS = "userErrors { code }"
START = f"mutation($input: ReplyInput!) {{ replyStart(input: $input) {{ reply {{ id }} {_ERRORS} }} }}"
APPROVE = f"mutation($id: ID!) {{ toolCallApprove(id: $id) {{ {_ERRORS} }} }}"
DENY = APPROVE.replace("toolCallApprove", "toolCallDeny")
READ = "query($id: ID!) { reply(id: $id) { status parts { ... on ToolCall { id name status } } } }"


def task_script(request, choose):
    """A read, a write, at times the same write again, and an answer. None if the question is no task."""
    task = next((text for _, text in request.turns if re.fullmatch(r"task \d+", text)), None)
    if task is None:
        return None
    conduct = random.Random(task)
    faults = conduct.choices([{}, {"fault": "drop"}, {"fault": "error"}], [85, 10, 5], k=2)
    read = Call("echo", {"text": task, "delay": conduct.uniform(0, 0.3), **faults[0]})
    write = Call("send_reminder", {"invoice": task, "delay": conduct.uniform(0, 0.3), **faults[1]})
    plan = [read, write, write] if conduct.random() < 0.3 else [read, write]
    if choose.random() < 0.1:
        return Script(status=choose.choice([401, 503]))
    calls = plan[len(request.results) :][:1]
    return Script(() if calls else ["Done."], calls=calls, pace=0.02, usage=Usage(input=40, output=5))


class Approver(Tab):
    """Approves at most one write of a task. It also denies, cancels, and leaves replies waiting."""

    async def act(self):
        task = f"task {next(self._journal.numbers)}"
        asking = {"question": task, "canApprove": True, "idempotencyKey": task}
        for _ in range(3):  # FAILED tells a client that it may ask again.
            reply = (await self.send("task", START, input=asking))["reply"]
            if reply is None or await self._see_through(task, reply["id"]) != "FAILED":
                return

    async def _see_through(self, task, reply_id):
        while (reply := await self._once_idle(reply_id))["status"] == "WAITING":
            call = reply["parts"][-1]["id"]
            [choice] = self._random.choices(["approve", "deny", "cancel", "linger"], [60, 15, 5, 20])
            if choice == "linger":
                await asyncio.sleep(self._random.uniform(0, 2))
            elif choice == "cancel":
                await self.send("cancel", CANCEL, id=reply_id, keep=False)
            elif choice == "deny" or self._journal.approved.get(task, call) != call:
                await self.send("denial", DENY, id=call)
            else:
                self._journal.approved[task] = call
                await asyncio.gather(*(self.send("approval", APPROVE, id=call) for _ in range(2)))
                if self._random.random() < 0.15:
                    await self.send("cancel", CANCEL, id=reply_id, keep=False)
        self._journal.task_endings[reply_id] = reply["status"]
        return reply["status"]

    async def _once_idle(self, reply_id):
        while (reply := await self.send(None, READ, id=reply_id))["status"] == "RUNNING":  # noqa: ASYNC110
            await asyncio.sleep(0.25)
        return reply


def violations(sql, journal, tool_server):
    ran = Counter(call.arguments["invoice"] for call in tool_server.calls if call.name == "send_reminder")
    writes = [
        part
        for row in sql("SELECT parts FROM answers WHERE has_calls")
        for part in json.loads(row.parts)
        if part.get("name") == "send_reminder"
    ]
    recorded = {_task_of(part): part["id"] for part in writes if part["may_have_written"]}
    events = sql("SELECT detail FROM audit_events WHERE action = 'TOOL_CALLED'")
    audited = {json.loads(row.detail)["callId"] for row in events}
    for task, times in ran.items():
        if times > 1:
            yield f"the write of {task} ran {times} times"
        if task not in journal.approved:
            yield f"the write of {task} ran without its approval"
        if task not in recorded:
            yield f"the write of {task} ran, and is in no conversation"
        elif recorded[task] not in audited:
            yield f"the write of {task} ran, and is not in the audit log"
    for part in writes:
        if part["status"] == "SUCCEEDED" and _task_of(part) not in ran:
            yield f"the write of {_task_of(part)} is said to have succeeded, and never ran"
        if part["status"] in ("RUNNING", "AWAITING_APPROVAL"):
            yield f"the write of {_task_of(part)} is stored as {part['status']}"


def _task_of(part):
    return json.loads(part["arguments"])["invoice"]
