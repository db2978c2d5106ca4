"""An answer's parts: reasoning is kept apart from the text, wherever the answer goes."""

import random

import pytest

from tests.api.replies.asking import (
    CANCEL,
    EMPTY_ANSWER,
    REGENERATE,
    WATCH,
    act,
    ask,
    conversation_ids,
    create,
    create_project,
    ended,
    joined,
    outcome,
    send,
    start,
    stored,
)
from tests.api.replies.parts import EVENTS, FORK, PART, assembled, pairs, watch
from tests.support.client import GraphQLFailure
from tests.support.provider import Gate, Script
from tests.support.server import eventually

THOUGHT = Script(["Four."], reasoning=["Plan."])
PLAN_AND_FOUR = [("ReasoningPart", "Plan."), ("TextPart", "Four.")]


def node(api, node_id, selection):
    kind = "Reply" if node_id.startswith("reply_") else "Message"
    return api.one(f"query($id: ID!) {{ node(id: $id) {{ ... on {kind} {{ {selection} }} }} }}", id=node_id)


def parts_of(api, node_id):
    return pairs(node(api, node_id, f"parts {PART}")["parts"])


def read_until(stream, parts, earlier=()):
    events = [*earlier]
    while assembled(events) != parts:
        events.append(stream.event())
    return events


@pytest.mark.parametrize("script", [THOUGHT, Script(["<think>Plan.</think>Four."])], ids=["field", "tags"])
@pytest.mark.either_database
def test_reasoning_is_a_part_that_is_never_shown_as_text_searched_or_sent_again(api, provider, script):
    provider.queue(script)
    reply = ask(api)
    question, answer = reply["messages"]

    assert parts_of(api, reply["id"]) == parts_of(api, answer["id"]) == PLAN_AND_FOUR
    assert parts_of(api, question["id"]) == [("TextPart", "Why?")]
    assert (reply["text"], answer["text"], node(api, answer["id"], "html")["html"].strip()) == (
        "Four.",
        "Four.",
        "<p>Four.</p>",
    )
    with api.sse(WATCH, id=reply["id"]) as stream:
        assert joined(stream.events()) == "Four."
    assert conversation_ids(api, search="Plan") == []
    assert conversation_ids(api, search="Four") == [reply["conversationId"]]
    ask(api, "Sure?", conversationId=reply["conversationId"])
    assert "Plan" not in str(provider.requests[-1].body["messages"][1:])


@pytest.mark.parametrize(
    ("raw", "reasoning", "text"),
    [
        (
            "\n <think>\n a < b </thin 🎷\n</think>\n\nSo <think>x</think>.",
            "a < b </thin 🎷",
            "So <think>x</think>.",
        ),
        ("<think>\n\n</think>\n\nFour.", None, "Four."),
        ("<think>Never closed </th", "Never closed </th", EMPTY_ANSWER),
        ("Write <think>a</think> first.", None, "Write <think>a</think> first."),
        ("<thinker> is no tag", None, "<thinker> is no tag"),
        ("<thi", None, "<thi"),
    ],
)
def test_think_tags_count_only_at_the_start_and_can_be_cut_anywhere(
    sqlite_server, provider, raw, reasoning, text
):
    api, chance = sqlite_server.client(), random.Random(raw)
    cuts = sorted(chance.sample(range(1, len(raw)), 3))
    uneven = [raw[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]

    for chunks in ([raw], list(raw), uneven):
        provider.queue(Script(chunks))
        expected = [*[("ReasoningPart", reasoning)] * bool(reasoning), ("TextPart", text)]
        assert parts_of(api, ask(api)["messages"][1]["id"]) == expected


@pytest.mark.either_database
def test_parts_stream_and_resume_exactly_from_any_cursor_during_the_reply_and_after(api, provider, transport):
    thinking, answering = Gate(), Gate()
    provider.queue(Script(["Fo", answering, "ur 🎷."], reasoning=["Pl", thinking, "an."]))
    reply = start(api)
    whole = [("ReasoningPart", "Plan."), ("TextPart", "Four 🎷.")]

    with api.stream(transport, EVENTS, id=reply["id"]) as stream:
        events = read_until(stream, [("ReasoningPart", "Pl")])
    assert parts_of(api, reply["id"]) == [("ReasoningPart", "Pl")]
    with api.stream(transport, EVENTS, id=reply["id"], after=events[-1]["cursor"]) as stream:
        thinking.release()
        events = read_until(stream, [whole[0], ("TextPart", "Fo")], events)
        answering.release()
        events += stream.events()

    assert assembled(events) == pairs(events[-1]["reply"]["parts"]) == whole
    assert [event["reply"] for event in events[:-1]] == [None] * (len(events) - 1)
    for seen in range(1, len(events) + 1):
        assert assembled(events[:seen] + watch(api, reply, after=events[seen - 1]["cursor"])) == whole


def test_a_cursor_from_one_instance_is_good_on_another(start_server, postgresql_url, provider):
    instances = [start_server(postgresql_url).client() for _ in range(2)]
    thoughts = [f" 🎹{number}" for number in range(60)]
    provider.queue(script := Script([f" 🎷{number}" for number in range(60)], reasoning=thoughts, pace=0.004))
    reply, events = start(instances[0]), []

    while not (events and events[-1]["reply"]):
        after = events[-1]["cursor"] if events else None
        with instances[len(events) % 2].sse(EVENTS, id=reply["id"], after=after) as stream:
            events.append(stream.event())

    assert assembled(events) == [
        ("ReasoningPart", "".join(thoughts).strip()),
        ("TextPart", script.text.strip()),
    ]


@pytest.mark.either_database
def test_part_count_takes_back_the_reasoning_of_a_call_that_is_tried_again(api, provider):
    failing, retrying = Gate(), Gate()
    provider.queue(Script([failing], reasoning=["Dead end"], fault="eof"), Script([retrying, "Four."]))
    reply = start(api)

    with api.sse(EVENTS, id=reply["id"]) as stream:
        seen = read_until(stream, [("ReasoningPart", "Dead end")])
        failing.release()
        assert read_until(stream, [], seen)[-1]["partCount"] == 0
        retrying.release()

    assert assembled(seen + watch(api, reply, after=seen[-1]["cursor"])) == [("TextPart", "Four.")]
    assert parts_of(api, ended(api, reply)["messages"][1]["id"]) == [("TextPart", "Four.")]


@pytest.mark.either_database
def test_an_events_html_is_its_text_part_so_far_and_never_reasoning(api, provider):
    provider.queue(Script(["**Four**"], reasoning=["*Plan*"]))
    with api.sse("subscription($id: ID!) { replyEvents(id: $id) { html } }", id=ask(api)["id"]) as stream:
        html = [event["html"] and event["html"].strip() for event in stream.events()]
    assert html == [None, None, "", "<p><strong>Four</strong></p>", None]


@pytest.mark.either_database
def test_a_cursor_of_another_reply_is_refused(api):
    one, other = ask(api), ask(api)
    for cursor in (watch(api, one)[0]["cursor"], "nonsense"):
        with pytest.raises(GraphQLFailure) as failure:
            watch(api, other, after=cursor)
        assert failure.value.code == "INVALID_INPUT"


@pytest.mark.parametrize(
    "script",
    [Script([], reasoning=["Hmm"], finish="length"), Script(["<think>Hmm"], finish="length")],
    ids=["field", "tags"],
)
@pytest.mark.either_database
def test_reasoning_that_uses_up_the_output_limit_is_a_failure_that_says_so(api, provider, script, caplog):
    provider.queue(script)
    reply = send(api)["reply"]

    assert (outcome(reply), len(provider.requests)) == (("FAILED", "MODEL_UNAVAILABLE"), 1)
    assert "ran out of room" in reply["error"]["message"]
    assert "JAZZ_MAX_OUTPUT_TOKENS" in caplog.text
    assert "Hmm" not in caplog.text
    assert conversation_ids(api) == []


def test_a_cancel_with_nothing_but_reasoning_stores_nothing(api, provider):
    provider.queue(Script([Gate()], reasoning=["Plan."]))
    reply = start(api)
    eventually(lambda: parts_of(api, reply["id"]))

    assert api.mutate(CANCEL, id=reply["id"])["reply"]["status"] == "CANCELLED"
    assert stored(api, reply["conversationId"]) is None


def test_each_version_owns_its_parts_and_a_message_without_any_reads_as_one_text_part(api, provider):
    conversation = create(api, "Sum?", "Five.")
    answer = api.one("query($id: ID!) { conversation(id: $id) { lastMessage { id } } }", id=conversation)
    answer_id, five = answer["lastMessage"]["id"], [("TextPart", "Five.")]
    assert parts_of(api, answer_id) == five
    provider.queue(THOUGHT)
    ended(api, api.mutate(REGENERATE, input={"messageId": answer_id})["reply"])

    for version, parts in [(1, five), (2, PLAN_AND_FOUR)]:
        act(api, "messageVersionChoose", answer_id, f"version: {version}")
        versions = node(api, answer_id, f"versions {{ parts {PART} }}")["versions"]
        assert [pairs(each["parts"]) for each in versions] == [five, PLAN_AND_FOUR]
        assert parts_of(api, answer_id) == parts


def test_a_fork_and_feedback_can_name_a_version_that_is_not_the_chosen_one(api, provider):
    provider.queue(THOUGHT, Script(["Five."]))
    answer_id = ask(api)["messages"][1]["id"]
    ended(api, api.mutate(REGENERATE, input={"messageId": answer_id})["reply"])

    copy = api.mutate(FORK, input={"messageId": answer_id, "version": 1})["conversation"]["lastMessage"]
    rate = (
        "mutation($id: ID!) { messageFeedbackSet(id: $id, rating: UP, version: 1) { userErrors { code } } }"
    )
    api.mutate(rate, id=answer_id)

    assert (copy["text"], pairs(copy["parts"])) == ("Four.", PLAN_AND_FOUR)
    assert node(api, answer_id, "text feedback { rating } versions { feedback { rating } }") == {
        "text": "Five.",
        "feedback": None,
        "versions": [{"feedback": {"rating": "UP"}}, {"feedback": None}],
    }
    (error,) = api.one(FORK, input={"messageId": answer_id, "version": 3})["userErrors"]
    assert (error["code"], error["field"]) == ("INVALID_INPUT", ["input", "version"])


def test_reasoning_stays_its_owners_in_a_shared_project_a_fork_and_an_export(server, api, provider):
    provider.queue(THOUGHT)
    reply = ask(api, projectId=create_project(api, shared=True))
    answer_id, grace = reply["messages"][1]["id"], server.client("grace")

    def forked_by(person):
        return pairs(
            person.mutate(FORK, input={"messageId": answer_id})["conversation"]["lastMessage"]["parts"]
        )

    def exported_by(person, **parameters):
        headers = {"Authorization": f"Bearer {person.token}"}
        return server.http.get("/export", params=parameters, headers=headers).raise_for_status().content

    assert parts_of(grace, answer_id) == forked_by(grace) == [("TextPart", "Four.")]
    assert "Plan." not in str(node(grace, answer_id, f"versions {{ parts {PART} }}"))
    assert b"Plan." not in exported_by(grace, conversation=reply["conversationId"])
    assert forked_by(api) == PLAN_AND_FOUR

    mary = server.client("mary")
    upload = {"content": exported_by(api), "headers": {"Authorization": f"Bearer {mary.token}"}}
    server.http.post("/import", **upload).raise_for_status()
    copies = mary.one(f"{{ conversations {{ nodes {{ lastMessage {{ parts {PART} }} }} }} }}")["nodes"]
    assert [pairs(copy["lastMessage"]["parts"]) for copy in copies] == [PLAN_AND_FOUR] * 2


@pytest.mark.either_database
def test_an_answer_far_past_its_output_limit_is_cut_and_its_stream_is_closed(api, provider):
    provider.queue(Script(["word " * 2_000], repeat=60, fault="stall"))
    reply = ask(api)

    assert (reply["status"], reply["messages"][1]["truncated"]) == ("COMPLETED", True)
    assert len(reply["text"]) == 4096 * 128
    assert provider.requests[0].wait_closed()
