"""Deltas, positions, and picking a reply up again."""

import json
import random
import socket
import time
from contextlib import ExitStack

import pytest

from tests.api.replies.asking import (
    EMPTY_ANSWER,
    GENERATE,
    WATCH,
    ask,
    create,
    ended,
    joined,
    read_to,
    send,
    start,
    start_halfway,
    stored,
)
from tests.support.client import GraphQLFailure
from tests.support.provider import Gate, Script

REPLIES = """query($status: ReplyStatus, $after: String) {
  replies(status: $status, first: 2, after: $after) { nodes { id question text } pageInfo { endCursor } }
}"""


def deltas_one_by_one(api, provider, transport, steps):
    """Each step's chunks are sent only once the event of the step before has arrived."""
    gates = [Gate() for _ in steps]
    provider.queue(
        Script([piece for step, gate in zip(steps, gates, strict=True) for piece in (*step, gate)])
    )
    reply, events = start(api), []
    with api.stream(transport, WATCH, id=reply["id"]) as stream:
        for gate in gates:
            events.append(stream.event())
            gate.release()
        events += stream.events()
        assert stream.completed
    assert [event["reply"] is not None for event in events] == [False] * (len(events) - 1) + [True]
    assert joined(events) == events[-1]["reply"]["text"] == stored(api, reply["conversationId"])[1]
    return [(event["delta"], event["position"]) for event in events]


@pytest.mark.either_database
def test_leading_whitespace_is_dropped_and_trailing_whitespace_waits_for_more_text(api, provider, transport):
    steps = [["\n", " \tOne \n"], [" ", "two\r\n"], ["\u2028three  ", "\n"]]

    assert deltas_one_by_one(api, provider, transport, steps) == [
        ("One", 3),
        (" \n two", 9),
        ("\r\n\u2028three", 17),
        ("", 17),
    ]


@pytest.mark.either_database
def test_positions_count_code_points_and_a_pair_split_over_chunks_is_one(api, provider, transport):
    steps = [["🎷"], ["a\ud83c"], ["\udfb9"], ["\ud83c", "\udfbae\u0301"]]

    assert deltas_one_by_one(api, provider, transport, steps) == [
        ("🎷", 1),
        ("a", 2),
        ("🎹", 3),
        ("🎺e\u0301", 6),
        ("", 6),
    ]


def test_nul_and_lone_halves_of_pairs_in_an_answer_become_replacement_characters(api, provider):
    provider.queue(Script(["a\0b", "\udc00c\ud83d", "d \ud83d"]))

    reply = ask(api)

    assert stored(api, reply["conversationId"]) == ["Why?", "a\ufffdb\ufffdc\ufffdd \ufffd"]


@pytest.mark.slow
@pytest.mark.either_database
def test_however_an_answer_is_cut_into_chunks_the_deltas_joined_are_the_stored_answer(api, provider):
    chance = random.Random(7)
    pieces = [" ", "\n", "\r", "\u00a0", "a", "é", "\\", '"', "\0", "\ud83c", "\udfb7", "data: "]
    for _ in range(15):
        chunks = [
            "".join(chance.choices(pieces, k=chance.randint(0, 3))) for _ in range(chance.randint(1, 12))
        ]
        whole = "".join(chunks).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        expected = whole.replace("\0", "\ufffd").strip() or EMPTY_ANSWER
        provider.queue(Script(chunks, pace=0.003))

        reply = start(api)
        with api.sse(WATCH, id=reply["id"]) as stream:
            events = stream.events()

        assert (joined(events), events[-1]["position"]) == (expected, len(expected)), ascii(chunks)
        assert stored(api, reply["conversationId"]) == ["Why?", expected]


@pytest.mark.either_database
def test_any_number_of_watchers_each_get_exactly_the_rest_during_the_reply_and_after(
    api, provider, transport
):
    gate, answer = Gate(), "🎷 One two."
    provider.queue(Script(["🎷 One", gate, " two."]))
    reply = start(api)

    with ExitStack() as opened:

        def watch(after):
            return opened.enter_context(api.stream(transport, WATCH, id=reply["id"], after=after))

        during = {after: watch(after) for after in (0, 1, 4, 5, 7, 10)}
        early = {after: read_to(during[after], 5) for after in (0, 1, 4)}
        gate.release()

        for after, stream in during.items():
            assert joined(early.get(after, []) + stream.events()) == answer[after:]
            (event,) = watch(after).events()
            assert (event["delta"], event["position"], event["reply"]["text"]) == (answer[after:], 10, answer)
    assert len(provider.requests) == 1


@pytest.mark.either_database
def test_an_after_past_the_end_gets_only_the_last_event(api, provider, transport):
    reply, gate = start_halfway(api, provider)

    with api.stream(transport, WATCH, id=reply["id"], after=2**31 - 1) as stream:
        gate.release()
        (event,) = stream.events()

    assert (event["delta"], event["position"], event["reply"]["text"]) == ("", 8, "One two.")


@pytest.mark.either_database
def test_a_negative_after_is_invalid(api, transport):
    with (
        api.stream(transport, WATCH, id=ask(api)["id"], after=-1) as stream,
        pytest.raises(GraphQLFailure) as error,
    ):
        stream.event()
    assert error.value.code == "INVALID_INPUT"


@pytest.mark.either_database
def test_nobody_else_can_watch_a_running_reply(server, api, provider, transport):
    reply, gate = start_halfway(api, provider)

    for stranger in (server.client("bob"), server.client(workspace="elsewhere")):
        with (
            stranger.stream(transport, WATCH, id=reply["id"]) as stream,
            pytest.raises(GraphQLFailure) as error,
        ):
            stream.event()
        assert error.value.code == "NOT_FOUND"
        assert stranger.one(REPLIES, status="RUNNING")["nodes"] == []
    gate.release()
    ended(api, reply)


@pytest.mark.either_database
def test_after_a_reload_in_mid_answer_there_is_the_text_so_far_and_then_the_rest(api, provider, transport):
    conversation = create(api)
    reply, gate = start_halfway(api, provider, conversationId=conversation)
    with api.stream(transport, WATCH, id=reply["id"]) as before_reload:
        before_reload.event()

    (running,) = api.one(REPLIES, status="RUNNING")["nodes"]
    assert running == {"id": reply["id"], "question": "Why?", "text": "One"}
    here = "query($id: ID!) { conversation(id: $id) { runningReplies { id question text } } }"
    assert api.one(here, id=conversation)["runningReplies"] == [running]
    assert api.one(here, id=create(api))["runningReplies"] == []

    with api.stream(transport, WATCH, id=running["id"], after=len(running["text"])) as stream:
        gate.release()
        assert joined(stream.events()) == " two."
    assert (
        api.one(REPLIES, status="RUNNING")["nodes"] == api.one(here, id=conversation)["runningReplies"] == []
    )


@pytest.mark.either_database
def test_a_reply_runs_on_when_the_caller_of_reply_generate_hangs_up(server, api, provider):
    gate = Gate()
    provider.queue(Script(["One", gate, " two."]))
    body = json.dumps({"query": GENERATE, "variables": {"input": {"question": "Why?"}}})
    headers = f"Host: localhost\r\nAuthorization: Bearer {api.token}\r\nContent-Type: application/json"

    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            f"POST /graphql HTTP/1.1\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        gate.wait()
    (running,) = api.one(REPLIES, status="RUNNING")["nodes"]
    gate.release()

    assert stored(api, ended(api, running)["conversationId"]) == ["Why?", "One two."]


def test_replies_are_listed_newest_first_in_pages_and_by_status(api, provider):
    provider.queue(Script(), Script(status=401), Script())
    first, failed, last = (send(api)["reply"]["id"] for _ in range(3))

    def ids(**arguments):
        return [node["id"] for node in api.one(REPLIES, **arguments)["nodes"]]

    assert (ids(), ids(after=api.one(REPLIES)["pageInfo"]["endCursor"])) == ([last, failed], [first])
    assert (ids(status="COMPLETED"), ids(status="FAILED"), ids(status="CANCELLED")) == (
        [last, first],
        [failed],
        [],
    )


@pytest.mark.either_database
def test_html_is_the_whole_answer_so_far_even_for_a_watcher_that_resumed(api, provider, transport):
    gate = Gate()
    provider.queue(Script(["**One**", gate, " <b>two</b>"]))
    watch = "subscription($id: ID!) { replyStream(id: $id, after: 3) { delta html } }"

    with api.stream(transport, watch, id=start(api)["id"]) as stream:
        first = stream.event()
        gate.release()
        last = stream.events()[-1]

    assert (first["delta"], first["html"].strip()) == ("ne**", "<p><strong>One</strong></p>")
    assert last["html"].strip() == "<p><strong>One</strong> &lt;b&gt;two&lt;/b&gt;</p>"


def test_quick_tokens_share_events_and_the_last_of_them_does_not_wait_for_another(sqlite_server, provider):
    api, watching, silence = sqlite_server.client(), Gate(), Gate()
    provider.queue(Script(["a", watching, *"b" * 100, silence, "c"], pace=0.003))

    with api.sse(WATCH, id=start(api)["id"]) as stream:
        events, began = [stream.event()], time.monotonic()
        watching.release()
        while events[-1]["position"] < 101:
            events.append(stream.event())
        seconds = time.monotonic() - began
        silence.release()

    assert joined(events) == "a" + "b" * 100
    assert len(events) <= 20 * seconds + 5
