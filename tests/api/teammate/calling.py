"""The operations that the tests of tools share."""

import json
from functools import partial

from tests.api.replies import asking
from tests.api.replies.asking import ERROR
from tests.support.provider import Call, Script
from tests.support.server import eventually

CALL = "id server name title status arguments result"
PARTS = f"parts {{ __typename index ... on TextPart {{ text }} ... on ToolCall {{ {CALL} }} }}"
REPLY = f"{{ id status text conversationId error {ERROR} {PARTS} messages {{ id text truncated }} }}"
PAYLOAD = f"{{ reply {REPLY} alreadyAnswered userErrors {ERROR} }}"
APPROVE = f"mutation($id: ID!) {{ toolCallApprove(id: $id) {PAYLOAD} }}"
DENY = f"mutation($id: ID!, $reason: String) {{ toolCallDeny(id: $id, reason: $reason) {PAYLOAD} }}"
COMPLETE = f"""mutation($id: ID!, $result: String!, $isError: Boolean! = false) {{
  toolCallComplete(id: $id, result: $result, isError: $isError) {PAYLOAD}
}}"""

# As a client that shows calls, and can approve them.
ask = partial(asking.ask, selection=REPLY, canApprove=True)

LOOK_UP = Call("find_invoices", {"customer": "Acme"})
FOUND = "Invoice 1042 of Acme is overdue."
REMIND = Call("send_reminder", {"invoice": "1042"})
SENT = "Sent a reminder for invoice 1042."


def calling(*calls, saying=(), **options):
    return Script(saying, calls=calls, **options)


def client_tool(name="open_page", *, read_only=True):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    return {"name": name, "description": "Opens it.", "parameters": json.dumps(schema), "readOnly": read_only}


def waiting_for(api, provider, *calls, **fields):
    provider.queue(calling(*calls))
    reply = ask(api, **fields)
    assert reply["status"] == "WAITING", reply
    return reply


def waiting_call(api):
    """The id of a call of a client's tool, which awaits approval."""
    return call_id(ask(api, calling(Call("open_page")).directive(), tools=[client_tool(read_only=False)]))


def fetch(api, reply):
    return api.one(f"query($id: ID!) {{ reply(id: $id) {REPLY} }}", id=reply["id"])


def idle(api, reply):
    """Once it has ended or waits."""
    return eventually(lambda: (found := fetch(api, reply))["status"] != "RUNNING" and found)


def calls_of(holder):
    return [part for part in holder["parts"] if part["__typename"] == "ToolCall"]


def call_id(reply, index=-1):
    return calls_of(reply)[index]["id"]


def outcomes(holder):
    return [(call["status"], call["result"]) for call in calls_of(holder)]


def statuses(holder):
    return [call["status"] for call in calls_of(holder)]


def approve(api, reply, index=-1):
    api.mutate(APPROVE, id=call_id(reply, index))
    return idle(api, reply)


def names_run(tools):
    return [call.name for call in tools.calls]
