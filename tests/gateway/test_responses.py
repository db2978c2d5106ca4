"""OpenAI's Responses API, which GPT-5.6 and later need for tools."""

import asyncio
import json

import pytest

from domain.ports.model import (
    Accepted,
    FailureKind,
    Finished,
    FinishReason,
    PromptTurn,
    ReasoningDelta,
    TextDelta,
    TokenCount,
    ToolCallDelta,
    ToolDefinition,
    UsageReported,
)
from tests.gateway.asking import route_of
from tests.gateway.streams import event
from tests.support.provider import Gate, Script, Usage

MODEL = "openai/responses/gpt-5.6"
QUESTION = [PromptTurn("system", "Help."), PromptTurn("user", "Why?")]
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}, "note": {"type": "string"}}}
TOOLS = [ToolDefinition("update", "Changes the given fields.", json.dumps(SCHEMA))]
HI, COUNT = TextDelta("Hi"), UsageReported(TokenCount(11, 7))
COMPLETE = Finished(FinishReason.COMPLETE)


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ({"model": "azure/gpt5_series/prod-chat"}, "prod-chat"),
        ({"model": "azure/responses/another"}, "another"),
        ({"model": "azure/based", "base_model": "azure/gpt-5.6"}, "based"),
        ({"model": "azure/gpt-5.6"}, "gpt-5.6"),
        ({"model": "openai/responses/unlisted"}, "unlisted"),
    ],
)
def test_tools_go_there_streaming_with_optional_arguments_and_nothing_stored(
    call_model, provider, tmp_path, parameters, name
):
    config = tmp_path / "models.yaml"
    config.write_text(json.dumps([{"model_name": parameters["model"], "litellm_params": parameters}]))

    events = call_model(parameters["model"], QUESTION, TOOLS, models_config=config)

    (request,) = provider.requests
    body = request.body
    assert (request.wire, body["model"], body["stream"], body["store"]) == ("responses", name, True, False)
    assert [(tool["strict"], tool["parameters"]) for tool in body["tools"]] == [(False, SCHEMA)]
    assert (request.turns, request.max_tokens) == ([("system", "Help."), ("user", "Why?")], 2000)
    assert events[0] == Accepted(request.id)
    assert "".join(each.text for each in events if isinstance(each, TextDelta)) == "Hello there."


def test_tools_are_not_strict_where_litellm_itself_chooses_that_api(call_model, provider, tmp_path):
    config, parameters = tmp_path / "models.yaml", {"model": "openai/gpt-5.6", "reasoning_effort": "low"}
    config.write_text(json.dumps([{"model_name": "openai/gpt-5.6", "litellm_params": parameters}]))

    call_model("openai/gpt-5.6", QUESTION, TOOLS, models_config=config)
    call_model("openai/local", QUESTION, TOOLS)

    bridged, compatible = provider.requests
    assert (bridged.wire, bridged.body["tools"][0]["strict"]) == ("responses", False)
    assert "strict" not in compatible.body["tools"][0]["function"]


def test_a_route_in_a_name_changes_neither_a_known_price_nor_an_unknown_one():
    assert route_of("azure/responses/gpt-5.6").catalog_entry["input_cost_per_token"] > 0
    for _ in range(2):
        assert route_of("azure/responses/unpriced").catalog_entry.get("input_cost_per_token") is None


CALL = {"type": "function_call", "call_id": "x", "name": "find"}
ENDED = event({"type": "response.completed", "response": {"status": "completed"}})
STREAMS = {
    "reasoning, text and counts": (
        Script(["Hi"], reasoning=["Hm"], usage=Usage(11, 7, cache_read=4, reasoning=3)),
        [ReasoningDelta("Hm"), HI, UsageReported(TokenCount(11, 7, 4, 0, 3)), COMPLETE],
    ),
    "the output limit": (Script(["Hi"], finish="length"), [HI, COUNT, Finished(FinishReason.OUTPUT_LIMIT)]),
    "a filter": (Script(["Hi"], finish="content_filter"), [HI, COUNT, FailureKind.REFUSED]),
    "a refusal": (event({"type": "response.refusal.delta", "delta": "No."}) + ENDED, [FailureKind.REFUSED]),
    "a failure": (Script(["Hi"], fault="error"), [HI, FailureKind.TRANSIENT]),
    "no end": (Script(["Hi"], fault="eof"), [HI, FailureKind.TRANSIENT]),
    "an error": (event({"type": "error", "code": "context_length_exceeded"}), [FailureKind.PROMPT_TOO_LONG]),
    "arguments that come whole": (
        event({"type": "response.output_item.added", "output_index": 3, "item": CALL})
        + event({"type": "response.output_item.done", "output_index": 3, "item": CALL | {"arguments": "{}"}})
        + ENDED,
        [ToolCallDelta(0, "x", "find"), ToolCallDelta(0, arguments="{}"), COMPLETE],
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_its_streams_give_the_right_events(reader, name):
    script, events = STREAMS[name]
    assert reader.read(MODEL, script) == [Accepted(), *events]


@pytest.mark.parametrize(
    ("script", "kind"),
    [(Script(status=503), FailureKind.TRANSIENT), (Script(fault="too_long"), FailureKind.PROMPT_TOO_LONG)],
)
def test_a_refused_request_is_sent_once_and_classified(reader, provider, script, kind):
    assert (reader.read(MODEL, script), len(provider.requests)) == ([kind], 1)


@pytest.mark.parametrize("last", [Accepted, TextDelta])
def test_closing_its_events_closes_the_connection(reader, provider, last):
    async def close_early():
        events = reader.stream(MODEL, Script(["a", Gate()]))
        while not isinstance(await anext(events), last):
            pass
        await events.aclose()
        return await asyncio.to_thread(provider.requests[0].wait_closed)

    assert reader.runner.run(close_early())
