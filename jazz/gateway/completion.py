"""One streamed call. LiteLLM chooses the provider, and builds, signs and sends the request."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any

from domain.ports.model import Accepted, ModelCall, ModelEvent, ModelFailure
from jazz.gateway.failures import ReportedError, failure_from, request_id_in
from jazz.gateway.library import load_litellm
from jazz.gateway.prompts import Dialect, prompt_arguments
from jazz.gateway.streams.ending import Ending
from jazz.gateway.streams.framing import IdleLimit
from jazz.gateway.streams.internals import OpenStream
from jazz.gateway.streams.pace import Pace
from jazz.gateway.streams.readers import read_directly, read_through_wrapper
from jazz.gateway.thinking import BoundThinking

# A proxy's sign-in page, or a server's complaint, can come with the status 200.
_DOUBTFUL_CONTENT_TYPES = ("text/html", "application/json")
_PLAIN = Dialect()


async def complete(
    call: ModelCall,
    arguments: Mapping[str, Any],
    pace: Pace,
    dialect: Dialect = _PLAIN,
    *,
    allow_direct: bool = True,
) -> AsyncGenerator[ModelEvent, None]:
    thinking = BoundThinking(call) if call.tools and dialect.takes_thinking_blocks else None
    stream = await _send(
        call, {**arguments, **prompt_arguments(thinking.call if thinking else call, dialect)}
    )
    request_id, ending, idle = request_id_in(stream.headers), Ending(), IdleLimit(call.max_output_tokens)
    read = read_directly if allow_direct and stream.format else read_through_wrapper
    try:
        async with aclosing(stream), aclosing(read(stream, ending, idle, pace)) as events:
            accepted = not stream.headers.get("content-type", "").startswith(_DOUBTFUL_CONTENT_TYPES)
            if accepted:
                yield Accepted(request_id)
            try:
                async for event in events:
                    if not accepted:
                        accepted = True
                        yield Accepted(request_id)
                    idle.reset()
                    yield thinking.stamped(event) if thinking else event
            except Exception as error:
                failure = failure_from(error)
                # If the connection breaks after the answer's end, only the token count is lost.
                if not ending.reached or isinstance(failure, ReportedError):
                    raise failure from None
        finished = ending.finished()
    except ModelFailure as failure:
        failure.request_id = request_id
        raise
    if not accepted:
        yield Accepted(request_id)
    yield finished


async def _send(call: ModelCall, arguments: Mapping[str, Any]) -> OpenStream:
    try:
        wrapper = await load_litellm().acompletion(
            max_tokens=call.max_output_tokens,
            stream=True,
            stream_options={"include_usage": True},
            max_retries=0,
            **arguments,
        )
        return await OpenStream.open(wrapper)
    except Exception as error:
        raise failure_from(error, sent_images=any(turn.images for turn in call.turns)) from None
