"""What a reply stores, and what happens when its conversation changes under it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jazz.storage.databases.pools import connections_needed
from jazz.storage.databases.postgres import Postgres
from tests.api.replies.asking import (
    APPEND,
    EMPTY_ANSWER,
    SCOPE,
    SET_SCOPE,
    WATCH,
    act,
    ask,
    conversation_ids,
    create,
    create_project,
    ended,
    error_code,
    fetch,
    joined,
    outcome,
    send,
    start,
    start_halfway,
    stored,
    turns,
)
from tests.support.provider import Gate, Script
from tests.support.server import eventually

CONVERSATION = "query($id: ID!) { conversation(id: $id) { title state updatedAt project { id } } }"


def test_the_trimmed_question_and_answer_are_stored_together_in_a_new_conversation(api, provider):
    provider.queue(Script(["\n Because", " it is. \n"]))
    project = create_project(api)

    reply = ask(api, "  Why  is it?\n", projectId=project)

    assert (reply["status"], reply["question"], reply["text"]) == (
        "COMPLETED",
        "Why  is it?",
        "Because it is.",
    )
    assert [(each["role"], each["text"], each["truncated"]) for each in reply["messages"]] == [
        ("USER", "Why  is it?", False),
        ("ASSISTANT", "Because it is.", False),
    ]
    conversation = api.one(CONVERSATION, id=reply["conversationId"])
    assert (conversation["title"], conversation["project"]) == ("Why is it?", {"id": project})


def test_nothing_is_stored_until_the_answer_is_whole(api, provider):
    reply, gate = start_halfway(api, provider)
    assert stored(api, reply["conversationId"]) is None

    gate.release()

    assert ended(api, reply)["status"] == "COMPLETED"
    assert stored(api, reply["conversationId"]) == ["Why?", "One two."]


def test_a_reply_advances_updated_at_and_leaves_an_archived_conversation_archived(api):
    conversation = create(api, "Hi", "Hello")
    act(api, "conversationArchive", conversation)
    before = api.one(CONVERSATION, id=conversation)

    ask(api, conversationId=conversation)

    after = api.one(CONVERSATION, id=conversation)
    assert after["state"] == "ARCHIVED"
    assert after["updatedAt"] > before["updatedAt"]
    assert stored(api, conversation) == ["Hi", "Hello", "Why?", "Hello there."]


@pytest.mark.parametrize("chunks", [[], [""], ["  ", "\n\t", "\u3000"]])
@pytest.mark.either_database
def test_an_empty_answer_is_stored_and_streamed_as_the_fallback_sentence(api, provider, chunks):
    provider.queue(Script(chunks))
    reply = start(api)

    with api.sse(WATCH, id=reply["id"]) as stream:
        assert joined(stream.events()) == EMPTY_ANSWER
    assert stored(api, reply["conversationId"]) == ["Why?", EMPTY_ANSWER]


def test_an_answer_is_stored_whole_however_long(api, provider):
    script = Script([" ".join(f"w{part}x{word}" for word in range(3_000)) + "." for part in range(12)])
    provider.queue(script)

    reply = ask(api)

    assert len(script.text) > 250_000
    assert stored(api, reply["conversationId"]) == ["Why?", script.text]


@pytest.mark.either_database
def test_an_answer_that_hit_the_output_limit_is_truncated(api, provider):
    provider.queue(Script(["As far as"], finish="length"))

    reply = ask(api)

    assert provider.requests[0].max_tokens == 4096
    assert reply["status"] == "COMPLETED"
    assert [message["truncated"] for message in reply["messages"]] == [False, True]


@pytest.mark.either_database
def test_reasoning_is_no_part_of_the_answer(api, provider):
    provider.queue(Script(["Yes."], reasoning=["Let me think."]))
    assert ask(api)["text"] == "Yes."


@pytest.mark.parametrize(
    "question", ["", " \n", "x" * 4001, "a\0b", "a\ud83d"], ids=lambda text: ascii(text[:3])
)
@pytest.mark.either_database
def test_a_bad_question_is_refused_before_the_model_is_called(api, provider, question):
    payload = send(api, question)

    assert (error_code(payload), payload["reply"]) == ("INVALID_INPUT", None)
    assert payload["userErrors"][0]["field"] == ["input", "question"]
    assert (provider.requests, api.one("{ replies { nodes { id } } }")["nodes"]) == ([], [])


@pytest.mark.either_database
def test_a_question_has_up_to_4000_characters_after_trimming(api):
    assert ask(api, f" {'🎷' * 4000} ")["question"] == "🎷" * 4000


@pytest.mark.either_database
def test_a_question_goes_to_a_conversation_or_a_project_but_not_both(api):
    payload = send(api, conversationId=create(api), projectId=create_project(api))
    assert error_code(payload) == "INVALID_INPUT"


def test_another_persons_conversation_and_project_are_as_if_they_did_not_exist(server, api, provider):
    bob = server.client("bob")
    conversation, project = create(bob, "Private"), create_project(bob, "Private")

    assert send(api, conversationId=conversation) == send(api, conversationId="conv_none")
    assert error_code(send(api, conversationId=conversation)) == "NOT_FOUND"
    reply = ask(api, projectId=project)

    assert api.one(CONVERSATION, id=reply["conversationId"])["project"] is None
    assert ["Private" in str(request.body) for request in provider.requests] == [False]


@pytest.mark.parametrize(("kind", "place"), [("QUERY", "query"), ("DIRECTORY", "directory")])
@pytest.mark.either_database
def test_a_reply_in_a_scoped_conversation_is_refused_before_any_model_call(api, provider, kind, place):
    payload = send(api, conversationId=create(api, scope={**SCOPE, "kind": kind}))

    (error,) = payload["userErrors"]
    assert (error["code"], error["returnUrl"]) == ("SCOPED_CONVERSATION", "/queries/q1")
    assert error["message"] == f"Open the {place} to continue this conversation"
    assert (payload["reply"], provider.requests) == (None, [])


@pytest.mark.either_database
def test_without_a_key_every_send_asks_again(api, provider):
    conversation = create(api)

    first, second = ask(api, conversationId=conversation), ask(api, conversationId=conversation)

    assert first["id"] != second["id"]
    assert len(provider.requests) == 2
    assert stored(api, conversation) == ["Why?", "Hello there."] * 2


def test_simultaneous_replies_are_stored_in_the_order_they_finish(api, provider):
    conversation = create(api)
    slow, gate = start_halfway(api, provider, "Slow?", conversationId=conversation)

    ask(api, "Quick?", conversationId=conversation)
    api.mutate(APPEND, id=conversation, messages=turns("A note"))
    gate.release()

    assert [message["text"] for message in ended(api, slow)["messages"]] == ["Slow?", "One two."]
    assert stored(api, conversation) == ["Quick?", "Hello there.", "A note", "Slow?", "One two."]


def test_replies_that_finish_at_one_moment_keep_each_answer_next_to_its_question(api, provider):
    conversation, gate = create(api), Gate()
    provider.default = lambda request: Script([gate, f"Answer to {request.question}"])
    replies = [start(api, str(number), conversationId=conversation) for number in range(4)]
    gate.wait(4)

    gate.release()

    assert [ended(api, reply)["status"] for reply in replies] == ["COMPLETED"] * 4
    texts = stored(api, conversation)
    assert sorted(zip(texts[::2], texts[1::2], strict=True)) == [(str(n), f"Answer to {n}") for n in range(4)]


@pytest.mark.either_database
def test_deleting_the_conversation_in_mid_answer_closes_the_stream_and_tells_watchers(
    api, provider, transport
):
    conversation = create(api, "Hi", "Hello")
    reply, _ = start_halfway(api, provider, conversationId=conversation)

    with api.stream(transport, WATCH, id=reply["id"]) as stream:
        stream.event()
        act(api, "conversationDelete", conversation)
        last = stream.events()[-1]["reply"]

    assert (outcome(last), last["messages"]) == (("FAILED", "NOT_FOUND"), [])
    assert provider.requests[0].wait_closed()
    assert (stored(api, conversation), fetch(api, reply)) == (None, None)


def test_an_answer_that_ends_as_its_conversation_is_deleted_never_brings_it_back(api, provider):
    with ThreadPoolExecutor() as pool:
        for _ in range(5):
            conversation, gate = create(api), Gate()
            provider.queue(Script(["One", gate]))
            waiting = pool.submit(send, api, conversationId=conversation)
            gate.wait()

            deleting = pool.submit(act, api, "conversationDelete", conversation)
            gate.release()
            deleting.result()

            assert outcome(waiting.result()["reply"]) in [("COMPLETED", None), ("FAILED", "NOT_FOUND")]
    assert (conversation_ids(api), api.one("{ replies { nodes { id } } }")["nodes"]) == ([], [])


def test_a_conversation_scoped_in_mid_answer_fails_the_reply_and_gets_no_message(api, provider):
    conversation = create(api, "Hi", "Hello")
    reply, gate = start_halfway(api, provider, conversationId=conversation)

    api.mutate(SET_SCOPE, id=conversation, scope=SCOPE)
    gate.release()

    last = ended(api, reply)
    assert (outcome(last), last["error"]["returnUrl"]) == (("FAILED", "SCOPED_CONVERSATION"), "/queries/q1")
    assert stored(api, conversation) == ["Hi", "Hello"]


def test_changes_made_in_mid_answer_are_not_undone_by_it(api, provider):
    conversation, project = create(api), create_project(api)
    reply, gate = start_halfway(api, provider, conversationId=conversation)

    act(api, "conversationRename", conversation, 'title: "Chosen"')
    act(api, "conversationMove", conversation, f'projectId: "{project}"')
    gate.release()

    assert ended(api, reply)["status"] == "COMPLETED"
    after = api.one(CONVERSATION, id=conversation)
    assert (after["title"], after["project"]) == ("Chosen", {"id": project})


def test_a_project_deleted_in_mid_answer_leaves_the_new_conversation_unfiled(api, provider):
    project = create_project(api)
    reply, gate = start_halfway(api, provider, projectId=project)

    act(api, "projectDelete", project)
    gate.release()

    assert ended(api, reply)["status"] == "COMPLETED"
    assert conversation_ids(api, unfiled=True) == [reply["conversationId"]]


@pytest.mark.slow
def test_more_slow_replies_than_the_pool_has_connections_hold_no_connection_or_lock(server, provider):
    gate, count = Gate(), connections_needed(Postgres.writers) + 4
    provider.default = Script(["One", gate, " two."])
    people = [server.client(f"person-{number}") for number in range(count)]

    with ThreadPoolExecutor(count) as pool:
        waiting = [pool.submit(ask, person, conversationId=create(person)) for person in people]
        gate.wait(count)

        (conversation,) = conversation_ids(people[0])
        people[0].mutate(APPEND, id=conversation, messages=turns("Still here"))
        eventually(lambda: server.services.store.database.engine.pool.checkedout() == 0)
        gate.release()

        assert [each.result()["text"] for each in waiting] == ["One two."] * count
