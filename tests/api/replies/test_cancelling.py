"""Stopping a reply."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.replies.asking import (
    CANCEL,
    SCOPE,
    SET_SCOPE,
    WATCH,
    create,
    ended,
    error_code,
    fetch,
    joined,
    outcome,
    send,
    start,
    start_halfway,
    stored,
    wait_for_text,
)
from tests.support.provider import Gate, Script
from tests.support.server import eventually


@pytest.mark.either_database
def test_a_cancel_that_keeps_the_text_stores_the_exchange_as_truncated(api, provider, transport):
    provider.queue(Script(["One \ud83c", Gate()]))
    reply = start(api)

    with api.stream(transport, WATCH, id=reply["id"]) as stream:
        events = [stream.event()]
        cancelled = api.mutate(CANCEL, id=reply["id"])["reply"]
        events += stream.events()

    assert (outcome(cancelled), joined(events), events[-1]["reply"]) == (
        ("CANCELLED", None),
        "One",
        cancelled,
    )
    assert [(each["text"], each["truncated"]) for each in cancelled["messages"]] == [
        ("Why?", False),
        ("One", True),
    ]
    assert stored(api, reply["conversationId"]) == ["Why?", "One"]
    assert provider.requests[0].wait_closed()


def test_a_cancel_that_does_not_keep_the_text_stores_nothing(api, provider):
    reply, _ = start_halfway(api, provider)

    cancelled = api.mutate(CANCEL, id=reply["id"], keep=False)["reply"]

    assert (cancelled["status"], cancelled["text"], cancelled["messages"]) == ("CANCELLED", "One", [])
    assert stored(api, reply["conversationId"]) is None
    assert provider.requests[0].wait_closed()


@pytest.mark.either_database
def test_a_cancel_before_any_text_stores_nothing(api, provider):
    gate, conversation = Gate(), create(api)
    provider.queue(Script([" \n", gate], reasoning=["Hmm"]))
    reply = start(api, conversationId=conversation)
    gate.wait()

    cancelled = api.mutate(CANCEL, id=reply["id"])["reply"]

    assert (cancelled["status"], cancelled["text"], stored(api, conversation)) == ("CANCELLED", "", [])
    assert provider.requests[0].wait_closed()


def test_a_cancel_straight_after_the_start_leaves_no_call_open(api, provider):
    provider.default = Script([], fault="stall")

    for _ in range(10):
        assert api.mutate(CANCEL, id=start(api)["id"])["reply"]["status"] == "CANCELLED"

    assert all(request.wait_closed() for request in provider.requests)


@pytest.mark.parametrize("script", [Script(), Script(status=401)], ids=["completed", "failed"])
@pytest.mark.either_database
def test_cancelling_an_ended_reply_changes_nothing(api, provider, script):
    provider.queue(script)
    payload = send(api)
    messages = stored(api, payload["reply"]["conversationId"])

    assert api.one(CANCEL, id=payload["reply"]["id"], keep=False) == payload
    assert stored(api, payload["reply"]["conversationId"]) == messages


def test_simultaneous_cancels_agree_and_store_the_exchange_at_most_once(api, provider):
    conversation = create(api)
    reply, _ = start_halfway(api, provider, conversationId=conversation)

    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(
            lambda keep: api.mutate(CANCEL, id=reply["id"], keep=keep), [True, False] * 2
        )

    assert others == [first] * 3
    assert stored(api, conversation) == [message["text"] for message in first["reply"]["messages"]]


@pytest.mark.slow
def test_a_cancel_that_meets_the_end_of_the_answer_reports_what_was_stored(api, provider):
    for keep in (True, False) * 3:
        reply, gate = start_halfway(api, provider)

        gate.release()
        result = api.mutate(CANCEL, id=reply["id"], keep=keep)["reply"]

        was_kept = keep or result["status"] == "COMPLETED"
        assert stored(api, reply["conversationId"]) == (["Why?", result["text"]] if was_kept else None)
        assert fetch(api, reply) == result


@pytest.mark.either_database
def test_a_cancel_ends_the_wait_of_reply_generate(api, provider):
    provider.queue(Script(["One", Gate()]))

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(send, api)
        (reply,) = eventually(lambda: api.one("{ replies(status: RUNNING) { nodes { id } } }")["nodes"])
        wait_for_text(api, reply, "One")

        assert api.mutate(CANCEL, id=reply["id"]) == waiting.result()


def test_a_cancel_cannot_keep_text_in_a_conversation_that_was_scoped_meanwhile(api, provider):
    conversation = create(api)
    reply, _ = start_halfway(api, provider, conversationId=conversation)
    api.mutate(SET_SCOPE, id=conversation, scope=SCOPE)

    assert error_code(api.one(CANCEL, id=reply["id"])) == "SCOPED_CONVERSATION"
    assert stored(api, conversation) == []


def test_nobody_else_can_cancel_a_reply(server, api, provider):
    reply, gate = start_halfway(api, provider)

    for stranger in (server.client("bob"), server.client(workspace="elsewhere")):
        assert error_code(stranger.one(CANCEL, id=reply["id"])) == "NOT_FOUND"
    gate.release()

    assert ended(api, reply)["status"] == "COMPLETED"


@pytest.mark.parametrize("cancelled", [True, False], ids=["cancelled", "running"])
@pytest.mark.either_database
def test_a_first_question_can_be_deleted_before_its_conversation_exists(server, api, provider, cancelled):
    reply, _ = start_halfway(api, provider)
    if cancelled:
        api.mutate(CANCEL, id=reply["id"], keep=False)
    delete = "mutation($id: ID!) { conversationDelete(id: $id) { userErrors { code } } }"

    assert error_code(server.client("grace").one(delete, id=reply["conversationId"])) == "NOT_FOUND"
    api.mutate(delete, id=reply["conversationId"])

    assert (fetch(api, reply), provider.requests[0].wait_closed()) == (None, True)
    assert error_code(api.one(delete, id=reply["conversationId"])) == "NOT_FOUND"
