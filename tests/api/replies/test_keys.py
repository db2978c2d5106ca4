"""Idempotency keys, and how long they and replies' records last."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.governance.backstage import key_rows
from tests.api.replies.asking import (
    APPEND,
    CANCEL,
    CREATE,
    CREATE_PROJECT,
    SCOPE,
    SET_SCOPE,
    act,
    ask,
    conversation_ids,
    create,
    create_project,
    ended,
    error_code,
    fetch,
    send,
    start,
    start_halfway,
    stored,
    turns,
)
from tests.support.provider import Script
from tests.support.server import eventually

KEY = {"idempotencyKey": "press-1"}


def reply_with_key(api, conversation, text, key):
    return send(api, text, conversationId=conversation, idempotencyKey=key)


def append_with_key(api, conversation, text, key):
    return api.one(APPEND, id=conversation, messages=turns(text, "Noted"), key=key)


def create_with_key(api, _conversation, text, key):
    return api.one(CREATE, input={"messages": turns(text), "idempotencyKey": key})


def create_project_with_key(api, _conversation, text, key):
    return api.one(CREATE_PROJECT, input={"name": text, "idempotencyKey": key})


each_keyed_mutation = pytest.mark.parametrize(
    "call", [reply_with_key, append_with_key, create_with_key, create_project_with_key]
)


def everything(api):
    return api.data("{ conversations { nodes { id messageCount updatedAt } } projects { nodes { id } } }")


@each_keyed_mutation
@pytest.mark.either_database
def test_the_same_key_and_input_give_the_same_result_and_other_input_is_a_conflict(api, provider, call):
    conversation = create(api)
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(lambda _: call(api, conversation, "One", "k"), range(3))
    before = everything(api)

    assert first["userErrors"] == []
    assert [*others, call(api, conversation, "One", "k")] == [first] * 3
    conflict = call(api, conversation, "Two", "k")
    assert (error_code(conflict), conflict["userErrors"][0]["field"][-1]) == (
        "IDEMPOTENCY_CONFLICT",
        "idempotencyKey",
    )
    assert everything(api) == before
    assert len(provider.requests) == (call is reply_with_key)


@each_keyed_mutation
@pytest.mark.either_database
def test_a_key_has_1_to_200_storable_characters_and_a_refused_call_does_not_use_it(api, call):
    conversation = create(api)
    before = everything(api)

    for key in ("", "  ", "k" * 201, "k\0", "k\ud83d"):
        assert error_code(call(api, conversation, "One", key)) == "INVALID_INPUT"
    assert error_code(call(api, conversation, " ", "🎷" * 200)) == "INVALID_INPUT"

    assert everything(api) == before
    assert call(api, conversation, "One", "🎷" * 200)["userErrors"] == []


def test_a_key_used_for_another_place_or_another_mutation_is_a_conflict(api):
    conversation = create(api)
    ask(api, "One", conversationId=conversation, idempotencyKey="k")

    for payload in (
        send(api, "One", idempotencyKey="k"),
        reply_with_key(api, create(api), "One", "k"),
        append_with_key(api, conversation, "One", "k"),
    ):
        assert error_code(payload) == "IDEMPOTENCY_CONFLICT"


def test_a_key_is_the_callers_own(server, api, provider):
    callers = [api, server.client("bob"), server.client(workspace=f"{server.workspace}-2")]

    assert len({ask(caller, **KEY)["id"] for caller in callers}) == len(provider.requests) == 3


def test_a_send_repeated_in_mid_answer_joins_the_running_reply(api, provider):
    reply, gate = start_halfway(api, provider, **KEY)

    assert start(api, **KEY) == {**reply, "text": "One"}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, api, **KEY)
        gate.release()
        assert waiting.result() == ended(api, reply) == start(api, **KEY)

    assert (len(provider.requests), stored(api, reply["conversationId"])) == (1, ["Why?", "One two."])


def test_a_replay_comes_before_every_check(server, api):
    reply = ask(api, **KEY)
    api.mutate(SET_SCOPE, id=reply["conversationId"], scope=SCOPE)
    api.mutate(
        "mutation { workspaceUpdate(input: {aiEnabled: false, monthlyTokens: 1}) { userErrors { code } } }"
    )

    assert ask(server.client(permissions=[]), **KEY) == reply


def test_a_failed_reply_frees_its_key_for_any_input(api, provider):
    provider.queue(Script(status=401), Script(status=401))

    replies = [send(api, question, **KEY)["reply"] for question in ("One", "One", "Two")]

    assert [reply["status"] for reply in replies] == ["FAILED", "FAILED", "COMPLETED"]
    assert len({reply["id"] for reply in replies}) == len(provider.requests) == 3


@pytest.mark.parametrize("keep", [True, False])
def test_a_cancelled_reply_keeps_its_key(api, provider, keep):
    reply, _ = start_halfway(api, provider, **KEY)
    cancelled = api.mutate(CANCEL, id=reply["id"], keep=keep)["reply"]

    assert (ask(api, **KEY), len(provider.requests)) == (cancelled, 1)


@each_keyed_mutation
@pytest.mark.either_database
def test_a_key_holds_no_text_and_outlives_a_delete_after_which_its_replay_is_not_found(server, api, call):
    conversation = create(api)
    call(api, conversation, "Confidential", "a telling key")
    for each in conversation_ids(api):
        act(api, "conversationDelete", each)
    for project in everything(api)["projects"]["nodes"]:
        act(api, "projectDelete", project["id"])

    assert error_code(call(api, conversation, "Confidential", "a telling key")) == "NOT_FOUND"
    assert everything(api) == {"conversations": {"nodes": []}, "projects": {"nodes": []}}
    (row,) = key_rows(server)
    assert not any(word in str(row) for word in ("Confidential", "telling", "Hello"))


def test_a_key_outlives_a_delete_in_mid_answer(api, provider):
    place = {"conversationId": create(api), **KEY}
    start_halfway(api, provider, **place)

    act(api, "conversationDelete", place["conversationId"])
    eventually(lambda: api.one("{ viewer { usage { heldTokens } } }")["usage"]["heldTokens"] == 0)

    (error,) = send(api, **place)["userErrors"]
    assert (error["code"], error["field"]) == ("NOT_FOUND", ["input", "idempotencyKey"])


def test_a_replys_record_goes_with_its_conversation_whether_it_failed_or_not(api, provider):
    provider.queue(Script(), Script(status=401))
    conversation = create(api)
    replies = [send(api, conversationId=conversation)["reply"] for _ in range(2)]
    elsewhere = ask(api)

    act(api, "conversationDelete", conversation)

    assert [fetch(api, reply) for reply in [*replies, elsewhere]] == [None, None, elsewhere]


def test_keys_and_replies_records_last_24_hours_and_the_messages_stay(start_server, database_url):
    server = start_server(database_url)
    api = server.client()
    server.clock.freeze()
    older, project = ask(api), create_project(api, idempotencyKey="older")
    server.clock.advance(seconds=1)
    reply = ask(api, **KEY)

    server.clock.advance(hours=24, seconds=-1)
    assert create_project(api, idempotencyKey="older") != project
    eventually(lambda: fetch(api, older) is None)
    assert ask(api, **KEY) == reply

    server.clock.advance(minutes=1)
    eventually(lambda: fetch(api, reply) is None and len(key_rows(server)) == 1)
    assert ask(api, "Another question", **KEY)["id"] != reply["id"]
    assert stored(api, reply["conversationId"]) == ["Why?", "Hello there."]
