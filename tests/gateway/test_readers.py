"""The direct reader and LiteLLM's wrapper give the same events for the same stream."""

import asyncio
import gc
import itertools

import pytest

from domain.ports.model import (
    Accepted,
    ReasoningDelta,
    TextDelta,
)
from jazz.gateway.library import load_litellm
from jazz.gateway.streams.framing import MAX_LINE_BYTES, ChunkParser, IdleLimit, read_lines
from jazz.gateway.streams.internals import OpenStream
from tests.gateway.stream_cases import (
    ANTHROPIC,
    ANTHROPIC_STREAMS,
    AT_LIMIT,
    COMPLETE,
    FRAMINGS,
    HI,
    OPENAI,
    OPENAI_STREAMS,
    PERMANENT,
    REFUSED,
    STOP,
    TRANSIENT,
    VLLM,
    counted,
)
from tests.gateway.streams import (
    DONE,
    block_delta,
    choice,
    message_end,
)
from tests.support.provider import Gate, Script

both_readers = pytest.mark.parametrize("direct", [True, False], ids=["direct", "wrapper"])


@pytest.mark.parametrize(
    ("model", "stream", "events"),
    [pytest.param(OPENAI, *case, id=f"openai: {name}") for name, case in OPENAI_STREAMS.items()]
    + [pytest.param(VLLM, *case, id=f"vllm: {name}") for name, case in OPENAI_STREAMS.items()]
    + [pytest.param(ANTHROPIC, *case, id=f"anthropic: {name}") for name, case in ANTHROPIC_STREAMS.items()],
)
def test_both_readers_give_the_right_events(reader, model, stream, events):
    assert reader.read(model, stream) == [Accepted(), *events]
    assert reader.read(model, stream, direct=False) == [Accepted(), *events]


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize(
    ("model", "streams"),
    [(OPENAI, OPENAI_STREAMS), (ANTHROPIC, ANTHROPIC_STREAMS)],
    ids=["openai", "anthropic"],
)
def test_framing_changes_nothing(reader, model, streams, framing):
    stream, events = streams["text"]
    assert reader.read(model, FRAMINGS[framing](stream)) == [Accepted(), *events]
    assert reader.read(model, FRAMINGS[framing](stream), direct=False) == [Accepted(), *events]


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_stream_that_arrives_in_two_pieces_gives_the_same_chunks_wherever_it_is_split(reader, framing):
    async def chunks(*pieces):
        async def body():
            for piece in pieces:
                yield piece

        parser = ChunkParser()
        lines = [line async for batch in read_lines(body(), IdleLimit(1)) for line in batch]
        return list(filter(None, map(parser.feed, lines)))

    async def compare():
        plain = OPENAI_STREAMS["text"][0]
        expected, framed = await chunks(plain.encode()), ("\ufeff" + FRAMINGS[framing](plain)).encode()
        assert len(expected) == 4
        for cut in range(len(framed)):
            assert await chunks(framed[:cut], framed[cut:]) == expected, cut
        assert await chunks(*(bytes([byte]) for byte in framed)) == expected

    reader.runner.run(compare())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "stream"),
    [
        (OPENAI, choice(content="é") + STOP + DONE),
        (ANTHROPIC, block_delta("text_delta", text="é") + message_end("end_turn")),
    ],
    ids=["openai", "anthropic"],
)
def test_both_readers_agree_on_a_stream_that_breaks_off_at_any_byte(reader, model, stream):
    whole, endings = stream.encode(), set()
    for cut, fault in zip(range(len(whole) + 1), itertools.cycle(["eof", "drop"])):
        # Whether a chunk counts before the blank line after it has come is a reader's own choice.
        if whole[cut : cut + 1] != b"\n":
            script = Script(raw=[whole[:cut]], fault=fault)
            events = reader.read(model, script)
            assert events == reader.read(model, script, direct=False), (cut, fault)
            assert events[-1] is TRANSIENT or events == [Accepted(), TextDelta("é"), COMPLETE]
            endings.add(events[-1])
    assert endings == {TRANSIENT, COMPLETE}


@pytest.mark.parametrize(
    "provider_name",
    [
        "openai",
        "azure",
        "azure_ai",
        "hosted_vllm",
        "deepseek",
        "fireworks_ai",
        "groq",
        "mistral",
        "openrouter",
        "xai",
        "anthropic",
    ],
)
def test_the_installed_litellm_lets_jazz_read_these_providers_directly(reader, provider, provider_name):
    provider.queue(Script([Gate()]))

    async def open_format():
        model, question = f"{provider_name}/a", [{"role": "user", "content": "?"}]
        wrapper = await load_litellm().acompletion(
            model, question, stream=True, api_base=provider.url, api_key="key"
        )
        stream = await OpenStream.open(wrapper)
        await stream.aclose()
        return stream.format

    assert reader.runner.run(open_format()) == ("anthropic" if provider_name == "anthropic" else "openai")


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
@both_readers
def test_only_the_wrapper_builds_an_object_for_each_chunk(reader, model, direct):
    async def wrapper_was_read():
        events = reader.stream(model, Script(["a", Gate()]), direct=direct)
        while not isinstance(await anext(events), TextDelta):
            pass
        wrappers = [each for each in gc.get_objects() if type(each) is load_litellm().CustomStreamWrapper]
        (wrapper,) = [each for each in wrappers if each.completion_stream is not None]
        await events.aclose()
        return wrapper.sent_first_chunk

    assert reader.runner.run(wrapper_was_read()) is not direct


@pytest.mark.parametrize("model", [OPENAI, VLLM])
def test_an_end_marker_does_not_make_up_for_a_missing_finish_reason(reader, model):
    assert reader.read(model, HI + DONE) == [Accepted(), TextDelta("Hi"), TRANSIENT]


def test_mistrals_typed_content_is_reasoning_and_text(reader):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "Hi"},
    ]
    events = reader.read("mistral/a", choice(content=parts) + STOP)
    assert events == [Accepted(), ReasoningDelta("Hm"), TextDelta("Hi"), COMPLETE]


@pytest.mark.parametrize("model", ["gemini/a", "ollama_chat/llama3"])
def test_other_formats_give_reasoning_text_and_usage(reader, model):
    events = reader.read(model, Script(["Hi"], reasoning=["Hm"]))
    assert events == [Accepted(), ReasoningDelta("Hm"), TextDelta("Hi"), counted(11, 7), COMPLETE]


@pytest.mark.parametrize(
    ("finish", "ending"),
    [("MALFORMED_RESPONSE", TRANSIENT), ("RECITATION", REFUSED), ("MAX_TOKENS", AT_LIMIT)],
)
def test_geminis_own_finish_reason_decides(reader, finish, ending):
    assert reader.read("gemini/a", Script(finish=finish))[-1] == ending


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, "gemini/a"])
@pytest.mark.parametrize(
    "script", [Script(status=503), Script(fault="html"), Script(fault="json")], ids=["503", "html", "json"]
)
def test_a_request_that_no_model_took_is_not_accepted(reader, model, script):
    assert reader.read(model, script) == [TRANSIENT]


@pytest.mark.parametrize("model", [OPENAI, VLLM, ANTHROPIC, "gemini/a"])
@both_readers
@pytest.mark.parametrize("last", [Accepted, TextDelta])
def test_closing_the_events_closes_the_connection(reader, provider, model, direct, last):
    async def close_early():
        events = reader.stream(model, Script(["a", Gate()]), direct=direct)
        while not isinstance(await anext(events), last):
            pass
        await events.aclose()
        return await asyncio.to_thread(provider.requests[0].wait_closed)

    assert reader.runner.run(close_early())


def test_a_connection_is_reused_when_the_responses_end_comes_after_the_last_chunk(reader, provider):
    for _ in range(2):
        assert reader.read(OPENAI, Script(raw=[STOP + DONE, ": bye\n\n"], pace=0.005))[-1] == COMPLETE
    assert len({request.client_port for request in provider.requests}) == 1


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
def test_a_stream_that_drips_loses_no_text_when_it_breaks(reader, model):
    events = reader.read(model, Script(["la"], repeat=80, pace=0.005, fault="drop"))
    assert (events.count(TextDelta("la" * 80)), events[-1]) == (1, TRANSIENT)


def test_a_response_that_stays_open_after_its_last_chunk_is_complete(reader):
    assert reader.read(OPENAI, Script(raw=[STOP + DONE], fault="stall")) == [Accepted(), COMPLETE]


@both_readers
@pytest.mark.parametrize("filler", [HI, choice(), ": alive\n\n"], ids=["text", "empty chunks", "comments"])
def test_other_tasks_run_during_a_burst(reader, direct, filler):
    """The burst is small enough for one read of the socket, so only the gateway's own pauses count."""
    count = 60_000 // len(filler)

    async def turns_taken():
        turns = 0

        async def neighbour():
            nonlocal turns
            while True:
                turns += 1
                await asyncio.sleep(0)

        events = reader.stream(OPENAI, HI + filler * count + STOP + DONE, direct=direct)
        while not isinstance(await anext(events), TextDelta):
            pass
        task = asyncio.create_task(neighbour())
        rest = [each async for each in events]
        task.cancel()
        assert rest[-1] == COMPLETE
        return turns

    assert reader.runner.run(turns_taken()) > 0


@pytest.mark.parametrize(
    ("direct", "filler"),
    [(True, choice()), (True, "\n"), (False, ": alive\n\n")],
    ids=["empty chunks", "blank lines", "comments, in the wrapper"],
)
def test_a_stream_without_content_is_cut_early_but_not_one_with_long_gaps(reader, direct, filler):
    flood = Script(raw=[HI, filler * 20_000, STOP + DONE])
    assert reader.read(OPENAI, flood, direct=direct) == [Accepted(), TextDelta("Hi"), PERMANENT]
    assert reader.read(OPENAI, (HI + filler * 5000) * 4 + STOP, direct=direct)[-1] == COMPLETE


@both_readers
@pytest.mark.parametrize("piece", ["x" * 2**16, "x" * 2**16 + "\ndata: "], ids=["one line", "one event"])
def test_a_chunk_past_the_limit_ends_the_call(reader, provider, direct, piece):
    script = Script(raw=['data: {"a":"', *[piece] * (MAX_LINE_BYTES // 2**16 + 1)], fault="stall")
    assert reader.read(OPENAI, script, direct=direct) == [Accepted(), PERMANENT]
