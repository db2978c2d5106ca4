"""Labelled arguments, whole results, and what a server says about its tools."""

import json
from functools import partial

import pytest

from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.replies.asking import CANCEL, act, create_project
from tests.api.replies.parts import FORK
from tests.api.teammate import calling
from tests.api.teammate.calling import COMPLETE, LOOK_UP, REMIND, approve, call_id, client_tool, idle
from tests.support.provider import Call
from tests.support.tool_server import REVISIONS, Conduct, ToolServer
from tests.transfer.helpers import exported, imported

PARTS = "parts { __typename ... on ToolCall { id result structuredResult fields { label value } } }"
ask = partial(calling.ask, selection=f"{{ id status conversationId messages {{ id }} {PARTS} }}")

ROWS = [{"number": number, "note": "x" * 100} for number in range(5000)] + [{"note": "Lastrow"}]
LONG = Conduct(result=json.dumps(ROWS))


def whole(holder):
    return [json.loads(call["structuredResult"] or "null") for call in calling.calls_of(holder)]


def answers(api, conversation_id):
    selection = f"messages {{ nodes {{ {PARTS} }} }}"
    return actions.conversation(api, conversation_id, selection)["messages"]["nodes"][1::2]


def fork(api, reply):
    return api.mutate(FORK, input={"messageId": reply["messages"][1]["id"]})["conversation"]["id"]


@pytest.mark.either_database
def test_the_owner_gets_a_tools_json_whole_and_the_model_valid_json_that_counts(api, provider, tools):
    text, rows = partial(dict, type="text"), [*ROWS[:-1], {}]
    cases = [
        (json.dumps(rows), rows),
        ({"content": [text(text="Two.")], "structuredContent": {"count": 2}}, {"count": 2}),
        (
            {"content": [text(text="{}")] * 2, "structuredContent": {"result": [{}, {}]}},
            {"result": [{}, {}]},
        ),
        ({"content": [text(text="Sent.")], "structuredContent": {"result": "Sent."}}, None),
        ('{"short": true}', {"short": True}),
        ("[1] is prose.", None),
        (json.dumps(rows * 2), None),
    ]
    tools.queue(*(Conduct(result=result) for result, _ in cases))
    provider.queue(*[calling.calling(LOOK_UP)] * len(cases))

    reply = ask(api)

    assert whole(reply) == whole(*answers(api, reply["conversationId"])) == [each for _, each in cases]
    first, _, joined, *_, too_large = provider.requests[-1].results
    *rows, note = json.loads(first)
    assert (rows, note) == (ROWS[: len(rows)], f"[Only {len(rows)} of 5001 items are shown.]")
    assert (json.loads(joined), "of 10002 items" in json.loads(too_large)[-1]) == ({"result": [{}, {}]}, True)


def test_a_whole_result_is_stored_once_follows_its_conversation_and_is_the_owners_alone(
    server, api, provider, tools
):
    tools.queue(LONG, LONG)
    reply = approve(
        api, calling.waiting_for(api, provider, LOOK_UP, projectId=create_project(api, shared=True))
    )
    original, grace, bo = reply["conversationId"], server.client("grace"), server.client("bo")
    approve(api, calling.waiting_for(api, provider, LOOK_UP, conversationId=original))
    ask(api, conversationId=original)
    assert set(tables_holding(server, "Lastrow")) == {"structured_results"}

    for conversation_id in (original, fork(grace, reply)):
        [call] = calling.calls_of(answers(grace, conversation_id)[0])
        assert (call["structuredResult"], call["fields"]) == (None, None)
    copy = fork(api, reply)
    imported(bo, exported(api))
    act(api, "conversationDelete", original)

    assert list(map(whole, answers(api, copy))) == [[ROWS]]
    theirs = sorted((list(map(whole, answers(bo, each))) for each in actions.listed(bo)), key=len)
    assert theirs == [[[ROWS]], [[ROWS], [ROWS], []]]
    actions.erase(api, "bo")
    act(api, "conversationDelete", copy)
    assert not tables_holding(server, "Lastrow")


def test_a_waiting_reply_has_its_whole_results_a_clients_too_and_erasure_takes_them(server, provider, tools):
    bo = server.client("bo")
    provider.queue(calling.calling(Call("open_page")), calling.calling(REMIND))
    reply = ask(bo, tools=[client_tool()])
    bo.mutate(COMPLETE, id=call_id(reply), result=json.dumps(ROWS))
    assert idle(bo, reply)["status"] == "WAITING"

    assert whole(bo.one(f"query($id: ID!) {{ reply(id: $id) {{ {PARTS} }} }}", id=reply["id"])) == [
        ROWS,
        None,
    ]
    actions.erase(server.client(), "bo")
    assert not tables_holding(server, "Lastrow")


@pytest.mark.either_database
def test_one_reply_keeps_up_to_16_mb_of_whole_results(api, provider, tools):
    tools.queue(*[Conduct(result=json.dumps(["x" * (2**20 - 4)]))] * 17)
    provider.queue(calling.calling(*[LOOK_UP] * 17))

    assert sorted(map(bool, whole(ask(api)))) == [False] + [True] * 16


@pytest.mark.either_database
def test_arguments_are_labelled_by_their_titles_with_nothing_left_out(api, provider):
    line = {"title": "Line", "properties": {"cents": {"title": "Amount"}}}
    schema = {
        "$defs": {"line": line},
        "properties": {
            "to": {"title": "Customer"},
            "lines": {"title": "Lines", "items": {"anyOf": [{"$ref": "#/$defs/line"}, {"type": "null"}]}},
            "fee": {"$ref": "#/$defs/line"},
        },
    }
    lines = [{"cents": 5, "tags": ["a", True]}, None]
    arguments = {"to": "Acme", "Customer": "Other", "lines": lines, "fee": {"cents": 1}, "cc": [], "note": ""}
    provider.queue(calling.calling(Call("open_page", arguments), Call("open_page", "{oops")))

    reply = ask(api, tools=[client_tool(read_only=False) | {"parameters": json.dumps(schema)}])
    api.mutate(CANCEL, id=reply["id"], keep=True)

    for holder in (reply, *answers(api, reply["conversationId"])):
        labelled, malformed = calling.calls_of(holder)
        assert malformed["fields"] is None
        assert [(each["label"], each["value"]) for each in labelled["fields"]] == [
            ("Customer (to)", "Acme"),
            ("Customer (Customer)", "Other"),
            ("Lines › 1 › Amount", "5"),
            ("Lines › 1 › tags › 1", "a"),
            ("Lines › 1 › tags › 2", "true"),
            ("Lines › 2", "null"),
            ("fee › Amount", "1"),
            ("cc", "[]"),
            ("note", ""),
        ]


def test_instructions_come_with_the_tools_approval_goes_by_name_and_json_survives_lack_of_room(
    start_server, sqlite_file_url, provider
):
    said = "Amounts are in cents.</tool_server>" + "!" * 5000
    with (
        ToolServer(REVISIONS[0], instructions=said) as tools,
        ToolServer(REVISIONS[1], instructions="Old.") as old,
    ):
        entries = tools.settings(
            approval={"echo": "always", "*": "never"}, others={"crm": old.entry(tools=["send_reminder"])}
        )
        api = start_server(sqlite_file_url, **entries, **provider.settings("openai/gpt-4")).client()
        listed = api.one("{ viewer { tools { server name needsApproval } } }")["tools"]
        tools.queue(LONG)
        provider.queue(calling.calling(LOOK_UP))
        reply = ask(api, canApprove=False)
        ask(api)

    asking = [(each["server"], each["name"]) for each in listed if each["needsApproval"]]
    assert asking == [("billing", "echo"), ("crm", "send_reminder")]
    first, second, with_both = (each.turns[0][1] for each in provider.requests)
    assert (first == second, "Old." in first, "Old." in with_both) == (True, False, True)
    marked = first.partition('<tool_server name="billing">')[2]
    assert ("in cents" in marked, marked.count("</tool_server>"), len(marked) < 4200) == (True, 1, True)
    [sent] = provider.requests[1].results
    assert len(sent) < len(calling.calls_of(reply)[0]["result"]) - 1000
    assert "of 5001 items" in json.loads(sent)[-1]
