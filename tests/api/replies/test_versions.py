"""Regenerating an answer, going back to a version of it, and rating it."""

from typing import NamedTuple

import pytest

from domain.use_cases.conversations.answers import MAX_VERSIONS
from tests.api.replies.asking import (
    APPEND,
    CANCEL,
    ERROR,
    REGENERATE,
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
    joined,
    outcome,
    stored,
    turns,
    wait_for_text,
)
from tests.support.provider import Gate, Script

MESSAGE = """{
  id text truncated version versionCount versions { version text truncated }
  feedback { rating comment } evidence { model messageIds }
}"""
PAYLOAD = f"{{ message {MESSAGE} userErrors {ERROR} }}"
CHOOSE = (
    f"mutation($id: ID!, $version: Int!) {{ messageVersionChoose(id: $id, version: $version) {PAYLOAD} }}"
)
RATE = f"""mutation($id: ID!, $rating: Rating, $comment: String) {{
  messageFeedbackSet(id: $id, rating: $rating, comment: $comment) {PAYLOAD}
}}"""


class Exchange(NamedTuple):
    conversation: str
    question: str
    answer: str


@pytest.fixture
def last(api, provider):
    """The end of: Hi, Hello, Which fruit?, Apples."""
    provider.queue(Script(["Apples."]))
    reply = ask(api, "Which fruit?", conversationId=create(api, "Hi", "Hello"))
    provider.requests.clear()
    return Exchange(reply["conversationId"], *(message["id"] for message in reply["messages"]))


def message(api, message_id):
    return api.one(f"query($id: ID!) {{ node(id: $id) {{ ... on Message {MESSAGE} }} }}", id=message_id)


def versions(api, message_id):
    return [version["text"] for version in message(api, message_id)["versions"]]


def begin(api, provider, message_id, *chunks, **options):
    provider.queue(Script(chunks, **options))
    return api.mutate(REGENERATE, input={"messageId": message_id})["reply"]


def regenerate(api, provider, message_id, *chunks, **options):
    return ended(api, begin(api, provider, message_id, *chunks, **options))


def refusal(api, message_id):
    return error_code(api.one(REGENERATE, input={"messageId": message_id}))


@pytest.mark.either_database
def test_a_regenerated_answer_streams_and_keeps_its_id_its_place_and_its_old_version(
    api, provider, last, transport
):
    gate = Gate()
    reply = begin(api, provider, last.answer, "Pe", gate, "ars.")
    assert (reply["question"], reply["regeneratedMessageId"]) == ("Which fruit?", last.answer)

    with api.stream(transport, WATCH, id=reply["id"]) as stream:
        events = [stream.event()]
        assert stored(api, last.conversation)[-1] == "Apples."
        gate.release()
        events += stream.events()

    assert joined(events) == "Pears."
    assert [each["id"] for each in events[-1]["reply"]["messages"]] == [last.question, last.answer]
    assert stored(api, last.conversation) == ["Hi", "Hello", "Which fruit?", "Pears."]
    answer = message(api, last.answer)
    assert (answer["version"], answer["versionCount"], versions(api, last.answer)) == (
        2,
        2,
        ["Apples.", "Pears."],
    )


def test_the_prompt_is_the_original_one_without_the_old_answer(api, provider):
    reply = ask(api, conversationId=create(api, *(f"Message {number}" for number in range(40))))

    regenerate(api, provider, reply["messages"][1]["id"], "Again.")

    original, again = provider.requests
    assert again.turns == original.turns


def test_prompts_search_and_forks_use_the_chosen_version(api, provider, last):
    def found():
        return [word for word in ("apples", "pears") if conversation_ids(api, search=word)]

    regenerate(api, provider, last.answer, "Pears.", finish="length")
    assert (found(), message(api, last.answer)["truncated"]) == (["pears"], True)

    chosen = api.mutate(CHOOSE, id=last.answer, version=1)["message"]
    assert (chosen["text"], chosen["version"], chosen["truncated"], found()) == (
        "Apples.",
        1,
        False,
        ["apples"],
    )
    assert chosen["versions"][1] == {"version": 2, "text": "Pears.", "truncated": True}

    fork = """mutation($id: ID!) {
      conversationFork(input: {messageId: $id}) { conversation { lastMessage { id } } }
    }"""
    assert versions(api, api.mutate(fork, id=last.answer)["conversation"]["lastMessage"]["id"]) == ["Apples."]
    ask(api, conversationId=last.conversation)
    assert provider.requests[-1].turns[-2] == ("assistant", "Apples.")


def test_a_version_is_added_after_the_highest_whichever_is_chosen_meanwhile(api, provider, last):
    regenerate(api, provider, last.answer, "Pears.")
    gate = Gate()
    reply = begin(api, provider, last.answer, gate, "Plums.")

    api.mutate(CHOOSE, id=last.answer, version=1)
    gate.release()

    assert ended(api, reply)["status"] == "COMPLETED"
    assert (message(api, last.answer)["version"], versions(api, last.answer)) == (
        3,
        ["Apples.", "Pears.", "Plums."],
    )


def test_an_answer_that_the_host_stored_can_be_regenerated_and_has_evidence_only_for_jazzs_version(
    api, provider
):
    history = [*turns("Hi", "Hello", "Which fruit?", "Let me see."), {"role": "ASSISTANT", "text": "Apples."}]
    ids = [each["id"] for each in api.mutate(APPEND, id=create(api), messages=history)["messages"]]

    reply = regenerate(api, provider, ids[-1], "Pears.")

    assert [each["text"] for each in reply["messages"]] == ["Which fruit?", "Pears."]
    assert message(api, ids[-1])["evidence"] == {"model": "openai/scripted", "messageIds": ids[:2]}
    original = api.mutate(CHOOSE, id=ids[-1], version=1)["message"]
    assert (original["text"], original["evidence"]) == ("Apples.", None)


def test_only_the_last_answer_can_change_version(api, provider, last):
    regenerate(api, provider, last.answer, "Pears.")
    (note,) = api.mutate(APPEND, id=last.conversation, messages=turns("Thanks"))["messages"]

    assert refusal(api, last.answer) == error_code(api.one(CHOOSE, id=last.answer, version=1)) == "CONFLICT"
    assert (
        refusal(api, note["id"]) == error_code(api.one(CHOOSE, id=note["id"], version=1)) == "INVALID_INPUT"
    )
    assert (versions(api, last.answer), len(provider.requests)) == (["Apples.", "Pears."], 1)


def test_a_version_that_does_not_exist_cannot_be_chosen(api, last):
    for version in (0, 2, -1):
        assert error_code(api.one(CHOOSE, id=last.answer, version=version)) == "INVALID_INPUT"
    assert api.mutate(CHOOSE, id=last.answer, version=1)["message"]["text"] == "Apples."


def test_an_answer_with_no_question_or_in_a_scoped_conversation_is_not_regenerated(api, provider, last):
    (greeting,) = api.mutate(APPEND, id=create(api), messages=[{"role": "ASSISTANT", "text": "Hi"}])[
        "messages"
    ]
    api.mutate(SET_SCOPE, id=last.conversation, scope=SCOPE)

    assert (refusal(api, greeting["id"]), refusal(api, last.answer)) == (
        "INVALID_INPUT",
        "SCOPED_CONVERSATION",
    )
    assert provider.requests == []


def test_a_failure_leaves_the_old_answer_in_place(api, provider, last):
    before = message(api, last.answer)

    reply = regenerate(api, provider, last.answer, "Pe", fault="eof")

    assert (outcome(reply), reply["messages"]) == (("FAILED", "MODEL_UNAVAILABLE"), [])
    assert message(api, last.answer) == before


@pytest.mark.parametrize("code", ["CONFLICT", "SCOPED_CONVERSATION", "NOT_FOUND"])
def test_a_message_a_scope_or_a_delete_that_arrived_meanwhile_fails_the_new_version(
    api, provider, last, code
):
    gate, before = Gate(), message(api, last.answer)
    reply = begin(api, provider, last.answer, "Pe", gate, "ars.")

    with api.sse(WATCH, id=reply["id"]) as stream:
        stream.event()
        if code == "CONFLICT":
            api.mutate(APPEND, id=last.conversation, messages=turns("Thanks"))
        elif code == "SCOPED_CONVERSATION":
            api.mutate(SET_SCOPE, id=last.conversation, scope=SCOPE)
        else:
            act(api, "conversationDelete", last.conversation)
        gate.release()
        assert outcome(stream.events()[-1]["reply"]) == ("FAILED", code)

    assert message(api, last.answer) == (None if code == "NOT_FOUND" else before)


@pytest.mark.parametrize(("keep", "expected"), [(True, ["Apples.", "Pe"]), (False, ["Apples."])])
@pytest.mark.either_database
def test_a_cancelled_regeneration_is_a_truncated_version_only_if_it_is_kept(
    api, provider, last, keep, expected
):
    reply = begin(api, provider, last.answer, "Pe", Gate())
    wait_for_text(api, reply, "Pe")

    api.mutate(CANCEL, id=reply["id"], keep=keep)

    assert (versions(api, last.answer), message(api, last.answer)["truncated"]) == (expected, keep)


def test_a_regeneration_repeated_with_its_key_adds_one_version(api, provider, last):
    request = {"messageId": last.answer, "idempotencyKey": "again"}
    reply = ended(api, api.mutate(REGENERATE, input=request)["reply"])

    assert api.mutate(REGENERATE, input=request)["reply"] == reply
    assert (len(versions(api, last.answer)), len(provider.requests)) == (2, 1)


@pytest.mark.slow
def test_simultaneous_regenerations_lose_no_version_and_cannot_pass_the_limit(api, provider, last):
    for _ in range(MAX_VERSIONS - 3):
        regenerate(api, provider, last.answer, "Again.")
    gate = Gate()
    replies = [begin(api, provider, last.answer, gate, text) for text in ("A", "B", "C")]
    gate.wait(3)

    gate.release()

    replies = sorted((ended(api, reply) for reply in replies), key=lambda reply: reply["status"])
    assert list(map(outcome, replies)) == [("COMPLETED", None)] * 2 + [("FAILED", "LIMIT_EXCEEDED")]
    assert sorted(versions(api, last.answer)[18:]) == sorted(reply["text"] for reply in replies[:2])
    assert refusal(api, last.answer) == "LIMIT_EXCEEDED"


def test_feedback_replaces_earlier_feedback_and_can_be_cleared_without_reordering_the_list(api, last):
    newer = create(api)

    def rate(rating, comment=None):
        return api.mutate(RATE, id=last.answer, rating=rating, comment=comment)["message"]["feedback"]

    assert rate("DOWN", " Too short. ") == {"rating": "DOWN", "comment": "Too short."}
    assert rate("UP", " ") == {"rating": "UP", "comment": None}
    assert rate(None) is None
    answer = message(api, last.answer)
    assert (answer["text"], answer["evidence"]["model"]) == ("Apples.", "openai/scripted")
    assert conversation_ids(api) == [newer, last.conversation]


def test_bad_feedback_is_refused_and_leaves_the_earlier_feedback(api, last):
    api.mutate(RATE, id=last.answer, rating="UP", comment="🎷" * 2_000)

    for arguments in (
        {"id": last.answer},
        {"id": last.answer, "rating": None, "comment": "No rating"},
        {"id": last.answer, "rating": "DOWN", "comment": "x" * 2_001},
        {"id": last.answer, "rating": "DOWN", "comment": "a\0"},
        {"id": last.question, "rating": "DOWN"},
    ):
        assert error_code(api.one(RATE, **arguments)) == "INVALID_INPUT"
    assert message(api, last.answer)["feedback"] == {"rating": "UP", "comment": "🎷" * 2_000}


def test_feedback_belongs_to_a_version_and_admins_see_totals_by_model(server, api, provider, last):
    api.mutate(RATE, id=last.answer, rating="DOWN", comment="Wrong fruit")
    regenerate(api, provider, last.answer, "Pears.")
    assert message(api, last.answer)["feedback"] is None
    api.mutate(RATE, id=last.answer, rating="UP")
    assert api.mutate(CHOOSE, id=last.answer, version=1)["message"]["feedback"]["comment"] == "Wrong fruit"
    _, hosts = api.mutate(APPEND, id=last.conversation, messages=turns("Hi", "Hello"))["messages"]
    api.mutate(RATE, id=hosts["id"], rating="UP")

    totals = "{ workspace { feedbackTotals { model up down } } }"
    assert server.client("admin").one(totals)["feedbackTotals"] == [
        {"model": "openai/scripted", "up": 1, "down": 1},
        {"model": None, "up": 1, "down": 0},
    ]
    assert "openai" not in str(server.client(permissions=[]).execute(totals))


def test_a_colleague_sees_only_the_chosen_version_and_changes_nothing(server, api, provider, last):
    regenerate(api, provider, last.answer, "Pears.")
    api.mutate(RATE, id=last.answer, rating="UP")
    bob = server.client("bob")

    def attempts():
        choice, rating = (
            bob.one(CHOOSE, id=last.answer, version=1),
            bob.one(RATE, id=last.answer, rating="DOWN"),
        )
        return {refusal(bob, last.answer), error_code(choice), error_code(rating)}

    assert attempts() == {"NOT_FOUND"}
    act(api, "conversationMove", last.conversation, f'projectId: "{create_project(api, shared=True)}"')
    assert attempts() == {"FORBIDDEN"}
    seen = message(bob, last.answer)
    assert (versions(bob, last.answer), seen["feedback"], seen["evidence"]) == (["Pears."], None, None)
