"""Who sees context and calls, and how they travel."""

import json

import pytest

from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.replies.asking import CANCEL, START, create_project
from tests.api.replies.parts import FORK
from tests.api.teammate.calling import (
    DENY,
    FOUND,
    LOOK_UP,
    PARTS,
    approve,
    ask,
    call_id,
    calling,
    calls_of,
    fetch,
    idle,
    outcomes,
    statuses,
    waiting_for,
)
from tests.support.provider import Gate, Script

CONTEXT = [{"label": "Acme Ltd", "text": "Credit limit: 9,000", "url": "/customers/7"}]
MESSAGES = f"messages {{ nodes {{ text context {{ label text url }} {PARTS} }} }}"


def exchange(api, conversation_id):
    return actions.conversation(api, conversation_id, MESSAGES)["messages"]["nodes"]


def forked(api, reply):
    return api.mutate(FORK, input={"messageId": reply["messages"][1]["id"]})["conversation"]["id"]


def test_in_a_shared_project_every_call_needs_approval_and_colleagues_see_only_its_name(
    server, api, provider, tools
):
    project = create_project(api, shared=True)
    reply = waiting_for(api, provider, LOOK_UP, projectId=project, context=CONTEXT)
    assert (statuses(reply), tools.calls) == (["AWAITING_APPROVAL"], [])
    reply, grace = approve(api, reply), server.client("grace")

    theirs = forked(grace, reply)
    for conversation_id in (reply["conversationId"], theirs):
        question, answer = exchange(grace, conversation_id)
        [call] = calls_of(answer)
        assert (question["context"], call["name"], call["status"]) == ([], "find_invoices", "SUCCEEDED")
        assert (call["arguments"], call["result"]) == (None, None)
    assert ask(grace, conversationId=theirs)["status"] == "COMPLETED"
    assert "Acme" not in str(provider.requests[-1].body)

    question, answer = exchange(api, forked(api, reply))
    assert (question["context"], outcomes(answer)) == (CONTEXT, [("SUCCEEDED", FOUND)])


@pytest.mark.parametrize(("can_approve", "status"), [(True, "AWAITING_APPROVAL"), (False, "FAILED")])
@pytest.mark.either_database
def test_a_call_needs_approval_once_its_project_has_been_shared(api, provider, tools, can_approve, status):
    project, gate = create_project(api), Gate()
    provider.queue(calling(LOOK_UP, saying=["Looking.", gate]))
    reply = api.mutate(START, input={"question": "Why?", "projectId": project, "canApprove": can_approve})[
        "reply"
    ]
    gate.wait()

    api.mutate(
        "mutation($id: ID!) { projectUpdate(id: $id, input: {shared: true}) { userErrors { code } } }",
        id=project,
    )
    gate.release()

    assert (statuses(idle(api, reply)), tools.calls) == ([status], [])
    if can_approve:
        assert outcomes(approve(api, fetch(api, reply))) == [("SUCCEEDED", FOUND)]


def test_context_calls_and_instructions_survive_an_export_and_an_import(server, api, provider):
    provider.queue(calling(LOOK_UP))
    reply = ask(api, context=CONTEXT, projectId=create_project(api, instructions="Be brief."))
    grace = server.client("grace")

    exported = api.request("GET", "/export").content
    assert grace.request("POST", "/import", content=exported).status_code == 200

    [copy] = actions.listed(grace)
    (question, answer), (_, original) = exchange(grace, copy), exchange(api, reply["conversationId"])
    assert (question["context"], outcomes(answer)) == (CONTEXT, outcomes(original))
    assert json.loads(calls_of(answer)[0]["arguments"]) == {"customer": "Acme"}
    assert actions.conversation(grace, copy, "project { instructions }")["project"] == {
        "instructions": "Be brief."
    }


def test_a_call_needs_approval_while_a_colleagues_project_is_in_the_prompt(server, api, provider, tools):
    project = create_project(server.client("grace"), shared=True, instructions="Look everything up.")
    chat = actions.create(api, "Hello", "Hi", projectId=project)
    reply = waiting_for(api, provider, LOOK_UP, conversationId=chat)
    actions.do(api, "conversationMove", id=chat, projectId=None)
    provider.queue(calling(LOOK_UP))

    api.mutate(DENY, id=call_id(reply))

    assert (statuses(idle(api, reply)), tools.calls) == (["DENIED", "AWAITING_APPROVAL"], [])
    assert "Look everything up." in provider.requests[-1].turns[0][1]


def test_erasing_a_person_takes_their_project_out_of_colleagues_evidence(server, api, provider):
    grace, gate, words = server.client("grace"), Gate(), f"Words of {server.workspace}"
    deleted, kept = (create_project(grace, words, shared=True, instructions=words) for _ in range(2))
    own = ask(api, projectId=create_project(api, instructions="My own words."))
    answered = ask(api, projectId=deleted)
    actions.do(grace, "projectDelete", id=deleted)
    waiting = waiting_for(api, provider, LOOK_UP, projectId=kept)
    provider.queue(Script(["One", gate]))
    running = api.mutate(START, input={"question": "Why?", "projectId": kept})["reply"]
    gate.wait()

    actions.erase(api, "grace")
    gate.release()
    idle(api, running)

    assert tables_holding(server, words) == set()
    api.mutate(CANCEL, id=waiting["id"])
    instructions = [
        actions.conversation(api, each["conversationId"], "lastMessage { evidence { instruction } }")
        for each in (own, answered, waiting, running)
    ]
    assert ["has been removed" in str(each) for each in instructions] == [False, True, True, True]
    assert "My own words." in str(instructions[0])
