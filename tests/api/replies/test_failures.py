"""A provider that fails: what is tried again, where, for how long, and what the person is told."""

import time

import pytest

from tests.api.replies.asking import (
    CANCEL,
    WATCH,
    ask,
    conversation_ids,
    create,
    ended,
    fetch,
    joined,
    outcome,
    send,
    start,
    stored,
)
from tests.support.migrated import migrated_postgresql_url
from tests.support.provider import Gate, Script
from tests.support.server import Server, eventually

UNAVAILABLE = ("FAILED", "MODEL_UNAVAILABLE")
FALLBACKS = ["openai/second", "openai/third"]


@pytest.fixture(scope="module")
def server_with_fallbacks(postgres, shared_provider):
    with Server(migrated_postgresql_url(postgres), shared_provider, model_fallbacks=FALLBACKS) as server:
        yield server


@pytest.fixture
def with_fallbacks(server_with_fallbacks, provider):
    return server_with_fallbacks.client()


def models(provider):
    return [request.body["model"] for request in provider.requests]


def test_a_failed_reply_keeps_its_question_and_stores_no_message_or_conversation(api, provider):
    provider.default = Script(status=401, error_message="Key sk-secret is wrong.")
    conversation = create(api, "Hi", "Hello")

    for payload in (send(api, "New?"), send(api, "New?", conversationId=conversation)):
        reply = payload["reply"]
        assert (outcome(reply), reply["question"], reply["messages"]) == (UNAVAILABLE, "New?", [])
        assert payload["userErrors"] == [reply["error"]]
        assert reply["error"]["retryable"]
        assert "try again" in reply["error"]["message"]
        assert "sk-secret" not in str(payload)
        assert fetch(api, reply) == reply

    assert (conversation_ids(api), stored(api, conversation)) == ([conversation], ["Hi", "Hello"])
    assert len(provider.requests) == 2


@pytest.mark.slow
@pytest.mark.either_database
def test_a_transient_failure_is_tried_twice_more_with_a_growing_backoff(api, provider):
    arrivals, scripts = [], iter([Script(status=503), Script([], fault="drop"), Script()])
    provider.default = lambda _: arrivals.append(time.monotonic()) or next(scripts)

    reply = ask(api)

    assert stored(api, reply["conversationId"]) == ["Why?", "Hello there."]
    assert arrivals[1] - arrivals[0] >= 0.25
    assert arrivals[2] - arrivals[1] >= 0.5


@pytest.mark.slow
@pytest.mark.either_database
def test_a_200_that_is_not_a_completion_is_a_failure_and_there_is_no_fourth_try(api, provider):
    provider.queue(Script(fault="html"), Script(fault="json"), Script([], fault="eof"))

    assert outcome(send(api)["reply"]) == UNAVAILABLE
    assert (len(provider.requests), conversation_ids(api)) == (3, [])


@pytest.mark.slow
def test_a_retry_waits_for_as_long_as_retry_after_says(sqlite_server, provider):
    arrivals, scripts = [], iter([Script(status=429, retry_after=1), Script()])
    provider.default = lambda _: arrivals.append(time.monotonic()) or next(scripts)

    ask(sqlite_server.client())

    assert arrivals[1] - arrivals[0] >= 1


@pytest.mark.either_database
def test_a_retry_after_too_long_to_wait_for_is_passed_on_to_the_person(api, provider):
    provider.default = Script(status=429, retry_after=120)

    reply = send(api)["reply"]

    assert (outcome(reply), reply["error"]["retryAfterSeconds"], len(provider.requests)) == (
        UNAVAILABLE,
        120,
        1,
    )


@pytest.mark.parametrize("fault", ["drop", "eof", "error"])
@pytest.mark.either_database
def test_a_stream_that_breaks_off_after_text_fails_and_is_not_tried_again(api, provider, fault):
    gate = Gate()
    provider.queue(Script(["Half", gate], fault=fault))
    reply = start(api)

    with api.sse(WATCH, id=reply["id"]) as stream:
        events = [stream.event()]
        gate.release()
        events += stream.events()

    assert (outcome(events[-1]["reply"]), events[-1]["reply"]["text"]) == (UNAVAILABLE, "Half")
    assert (joined(events), len(provider.requests), conversation_ids(api)) == ("Half", 1, [])


@pytest.mark.either_database
def test_whitespace_and_reasoning_from_a_failed_try_are_not_text(api, provider):
    provider.queue(Script([" \n", "\ud83c"], reasoning=["Hmm"], fault="eof"), Script(["\udfb7Yes"]))
    assert ask(api)["text"] == "\ufffdYes"


@pytest.mark.parametrize(
    "script",
    [Script(["Well"], finish="content_filter"), Script(status=400, error_code="content_policy_violation")],
    ids=["in the stream", "before it"],
)
def test_a_content_filter_is_a_refusal_that_no_fallback_is_asked_about(with_fallbacks, provider, script):
    provider.queue(script)

    reply = send(with_fallbacks)["reply"]

    assert (outcome(reply), reply["error"]["retryable"]) == (("FAILED", "MODEL_REFUSED"), False)
    assert (models(provider), stored(with_fallbacks, reply["conversationId"])) == (["scripted"], None)


def test_fallbacks_are_tried_in_order_each_with_retries_of_its_own(with_fallbacks, provider):
    provider.queue(*[Script(status=500)] * 3, Script(status=503), Script(status=404))

    reply = ask(with_fallbacks)

    assert models(provider) == ["scripted"] * 3 + ["second"] * 2 + ["third"]
    evidence = "query($id: ID!) { reply(id: $id) { messages { evidence { model } } } }"
    assert with_fallbacks.one(evidence, id=reply["id"])["messages"][1] == {
        "evidence": {"model": "openai/third"}
    }


@pytest.mark.parametrize(
    "script",
    [Script(status=401), Script(status=429, retry_after=120), Script(fault="too_long")],
    ids=["permanent", "a long wait", "too long"],
)
def test_a_failure_that_a_retry_would_not_cure_goes_straight_to_the_fallbacks(
    with_fallbacks, provider, script
):
    provider.default = script

    assert outcome(send(with_fallbacks)["reply"]) == UNAVAILABLE
    assert models(provider) == ["scripted", "second", "third"]


def test_no_fallback_is_asked_once_there_is_text(with_fallbacks, provider):
    provider.queue(Script(["Half"], fault="eof"))

    assert outcome(send(with_fallbacks)["reply"]) == UNAVAILABLE
    assert models(provider) == ["scripted"]


def test_a_wait_that_would_outlast_the_whole_answers_deadline_goes_to_the_fallback(
    start_server, sqlite_file_url, provider
):
    api = start_server(sqlite_file_url, answer_seconds=20, model_fallbacks=FALLBACKS).client()
    provider.queue(Script(status=429, retry_after=25))

    assert ask(api)["text"] == "Hello there."
    assert models(provider) == ["scripted", "second"]


@pytest.mark.either_database
def test_a_reply_cancelled_while_it_waits_to_retry_is_not_tried_again(api, provider):
    provider.queue(Script(status=429, retry_after=29))
    reply = start(api)
    eventually(lambda: provider.requests)[0].wait_closed()

    assert api.mutate(CANCEL, id=reply["id"])["reply"]["status"] == "CANCELLED"
    assert len(provider.requests) == 1


def test_a_call_with_no_first_token_by_the_deadline_is_closed_and_tried_again_but_reasoning_counts(
    start_server, sqlite_file_url, provider
):
    api = start_server(sqlite_file_url, first_token_seconds=1.5).client()
    thinking = Gate()
    provider.queue(Script(["Thought through."], reasoning=["Hmm", thinking]), Script([], fault="stall"))
    thoughtful = start(api)
    thinking.wait()

    # This one passes the deadline, so by then the earlier one has passed it too.
    assert ask(api)["text"] == "Hello there."
    thinking.release()

    assert ended(api, thoughtful)["text"] == "Thought through."
    assert [request.wait_closed() for request in provider.requests] == [False, True, False]


@pytest.mark.either_database
def test_an_answer_that_is_not_whole_by_its_deadline_fails_and_is_closed(
    start_server, database_url, provider
):
    api = start_server(database_url, answer_seconds=1.5).client()
    provider.default = Script(["On and on "], repeat=10_000, pace=0.05)

    reply = send(api)["reply"]

    assert outcome(reply) == UNAVAILABLE
    assert ([request.wait_closed() for request in provider.requests], conversation_ids(api)) == ([True], [])
