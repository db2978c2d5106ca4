"""What a provider is sent, and what is made of its answer, in each wire format."""

import pytest

from tests.api.replies.asking import ask
from tests.gateway.asking import WATCH, cancel, conversation_with, ledger, start
from tests.support.provider import Gate, Script
from tests.support.server import eventually


@pytest.mark.slow
def test_the_provider_gets_the_instruction_the_history_and_the_question(api, provider, wire):
    conversation = conversation_with(api, "First?", "First.")
    reply = ask(api, "Second? 👋", conversationId=conversation)

    assert (reply["status"], reply["text"]) == ("COMPLETED", "Hello there.")
    (request,) = provider.requests
    (role, instruction), *turns = request.turns
    assert (request.wire, role) == (wire, "system")
    assert instruction.startswith("You are Jazz")
    assert turns == [("user", "First?"), ("assistant", "First."), ("user", "Second? 👋")]


@pytest.mark.slow
def test_the_provider_gets_its_key_and_nothing_about_the_person(api, provider, wire):
    ask(api)

    (request,) = provider.requests
    settings = {name: value for name, value in request.body.items() if name not in ("messages", "system")}
    if wire == "openai":
        assert request.headers["authorization"] == "Bearer scripted-key"
        assert settings.pop("stream_options") == {"include_usage": True}
        assert settings == {"model": "gpt-4o", "max_tokens": 4096, "stream": True}
    else:
        assert request.headers["x-api-key"] == "scripted-key"
        assert settings == {"model": "claude-sonnet-4-5", "max_tokens": 4096, "stream": True}
    assert api.workspace not in repr(request)


def test_text_is_passed_on_before_the_provider_has_finished(api, provider):
    gate = Gate()
    provider.queue(Script(["Half", gate, " and the rest."]))
    with api.sse(WATCH, id=start(api)) as stream:
        assert stream.event()["delta"] == "Half"
        gate.release()
        assert stream.events()[-1]["reply"]["text"] == "Half and the rest."


def test_reasoning_is_not_part_of_the_answer(api, provider):
    provider.queue(Script(["Four."], reasoning=["Two and", " two."]))
    assert ask(api)["text"] == "Four."


@pytest.mark.parametrize(
    "chunks",
    [
        ["0"] * 150,
        ["Zero"] * 150,
        ["a", "\n", "\n", " ", "b"],
        ["a", "[DONE]", "b", "data: [DONE]", "c"],
        ["a", "None", "null", "<s>", "</s>", "<|im_end|>", "b"],
        ["a\u2028b\u0085c\r\nd"],
        ["Use ", "<think>", "tags", "</think>", " so."],
    ],
    ids=["digits", "repeats", "whitespace", "end marker", "special words", "line ends", "tags"],
)
def test_an_answer_that_looks_like_protocol_is_kept_whole(api, provider, chunks):
    provider.queue(Script(chunks))
    reply = ask(api)
    assert (reply["status"], reply["text"]) == ("COMPLETED", "".join(chunks))


def test_a_surrogate_pair_split_between_chunks_is_joined(api, provider):
    provider.queue(Script(["a\ud83d", "\ude00b\ud83d", "\0"]))
    assert ask(api)["text"] == "a😀b\ufffd\ufffd"


def test_a_finished_answer_with_no_text_is_not_a_failure(api, provider):
    provider.queue(Script([]))
    assert ask(api)["text"].startswith("I don't have an answer")
    assert len(provider.requests) == 1


@pytest.mark.parametrize(("finish", "truncated"), [("stop", False), ("length", True)])
def test_an_answer_is_truncated_when_it_hit_the_output_limit(api, provider, finish, truncated):
    provider.queue(Script(finish=finish))
    answer = ask(api)["messages"][-1]
    assert (answer["text"], answer["truncated"]) == ("Hello there.", truncated)


@pytest.mark.parametrize("chunks", [[], ["Begun"]], ids=["at once", "after text"])
def test_a_content_filter_ending_is_a_refusal(api, provider, chunks):
    provider.queue(Script(chunks, finish="content_filter"))
    reply = ask(api, failing=True)
    assert (reply["error"]["code"], reply["messages"]) == ("MODEL_REFUSED", [])
    assert len(provider.requests) == 1


def test_the_ledger_has_the_providers_request_id_for_failures_too(api, provider):
    provider.queue(Script(status=503))
    ask(api)
    failed, completed = provider.requests
    assert [(row["status"], row["providerRequestId"]) for row in ledger(api)] == [
        ("FAILED", failed.id),
        ("COMPLETED", completed.id),
    ]


@pytest.mark.parametrize("before", [[], ["Half"]], ids=["before text", "after text"])
def test_a_cancel_closes_the_providers_connection(api, provider, before):
    gate = Gate()
    provider.queue(Script([*before, gate, " never sent"]))
    reply_id = start(api)
    gate.wait()

    assert cancel(api, reply_id)["status"] == "CANCELLED"
    assert provider.requests[0].wait_closed()
    assert ask(api)["text"] == "Hello there."


def test_a_cancel_closes_a_connection_that_has_had_no_response(api, provider):
    provider.queue(Script(delay=600))
    reply_id = start(api)
    eventually(lambda: provider.requests)

    assert cancel(api, reply_id)["status"] == "CANCELLED"
    assert provider.requests[0].wait_closed()


def test_replies_in_a_row_share_one_connection(api, provider):
    for _ in range(4):
        ask(api)
    assert len({request.client_port for request in provider.requests}) == 1
