"""The two ways to read a stream. They give the same events.

LiteLLM's wrapper around a stream takes most of a call's CPU time, so the common formats bypass it.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, suppress

from domain.ports.model import ModelEvent, TextDelta
from jazz.gateway.failures import raise_reported_error
from jazz.gateway.streams.decoders import DECODERS, OpenAIDecoder
from jazz.gateway.streams.ending import Ending
from jazz.gateway.streams.framing import Chunk, ChunkParser, IdleLimit, read_lines
from jazz.gateway.streams.internals import OpenStream
from jazz.gateway.streams.pace import Pace

# A connection is reused only if its response was read to the end, which should follow the last chunk at once.
_DRAIN_SECONDS = 0.25


async def read_directly(
    stream: OpenStream, ending: Ending, idle: IdleLimit, pace: Pace
) -> AsyncGenerator[ModelEvent, None]:
    assert stream.response and stream.format
    parser, decoder = ChunkParser(), DECODERS[stream.format](ending)

    def decode(lines: list[bytes]) -> Iterator[ModelEvent]:
        for line in lines:
            if chunk := parser.feed(line):
                raise_reported_error(chunk)
                yield from decoder.decode(chunk)
            if parser.done or decoder.done:
                return

    async with aclosing(read_lines(pace.gathered(stream.response.aiter_bytes()), idle)) as batches:
        async for lines in batches:
            for event in _with_text_joined(decode(lines)):
                yield event
            if parser.done or decoder.done:
                break
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in batches:
                    pass


def _with_text_joined(events: Iterator[ModelEvent]) -> Iterator[ModelEvent]:
    """The text that came before a failure is still given."""
    joined: list[ModelEvent] = []
    try:
        for event in events:
            if isinstance(event, TextDelta) and joined and isinstance(last := joined[-1], TextDelta):
                joined[-1] = TextDelta(last.text + event.text)
            else:
                joined.append(event)
    finally:
        yield from joined


async def read_through_wrapper(
    stream: OpenStream, ending: Ending, idle: IdleLimit, pace: Pace
) -> AsyncGenerator[ModelEvent, None]:
    decoder = OpenAIDecoder(ending)

    def usage_events() -> list[ModelEvent]:
        usages = [usage.model_dump(warnings=False) for usage in stream.take_usages()]
        return [event for usage in usages for event in decoder.decode_usage(usage)]

    stream.filter_body(lambda body: _watch_body(pace.gathered(body), ending, idle))
    failure = None
    try:
        async for chunk in stream.wrapper_chunks(idle.count):
            for event in usage_events():
                yield event
            for choice in chunk.choices:
                for event in decoder.decode_delta(choice.delta.model_dump(warnings=False)):
                    yield event
    except Exception as error:
        failure = error
    for event in usage_events():
        yield event
    if reason := stream.finish_reason:
        ending.reach(reason)
    if failure:
        raise failure


async def _watch_body(
    body: AsyncGenerator[bytes, None], ending: Ending, idle: IdleLimit
) -> AsyncIterator[bytes]:
    """Passes the body on, and notes the errors, refusals and finish reasons that the wrapper would lose."""
    parser = ChunkParser()
    async with aclosing(read_lines(body, idle)) as batches:
        async for lines in batches:
            for line in lines:
                if chunk := parser.feed(line):
                    raise_reported_error(chunk)
                    if reason := _native_finish_reason(chunk):
                        ending.note(reason)
                yield line


def _native_finish_reason(chunk: Chunk) -> str | None:
    match chunk:
        case {"choices": [{"delta": {"refusal": str(refusal)}}]} if refusal:
            return "refusal"
        case (
            {"choices": [{"finish_reason": str(reason)}]}
            | {"candidates": [{"finishReason": str(reason)}]}  # Gemini.
            | {"delta": {"finish_reason": str(reason)}}  # Cohere.
            | {"done_reason": str(reason)}  # Ollama's `ollama/` route.
        ):
            return reason
    return None
