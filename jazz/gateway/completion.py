"""One streamed call through LiteLLM."""

from collections.abc import Mapping
from typing import Any

from domain.model import FailureKind, ModelCall, ModelFailure, ModelListener, TokenCount
from jazz.gateway.failures import failure_from, response_headers
from jazz.gateway.library import load_litellm

_REQUEST_ID_HEADERS = ("x-request-id", "request-id", "x-amzn-requestid")


async def complete(call: ModelCall, arguments: Mapping[str, Any], listener: ModelListener) -> bool:
    """Says whether the answer hit its output limit."""
    try:
        stream = await load_litellm().acompletion(
            messages=[{"role": turn.role, "content": turn.text} for turn in call.turns],
            max_tokens=call.max_output_tokens,
            stream=True,
            stream_options={"include_usage": True},
            max_retries=0,
            **arguments,
        )
        async with stream:
            _report_request_id(
                stream.hidden_params.get("additional_headers") or {}, listener, "llm_provider-"
            )
            try:
                finish = await _relay(stream, listener)
            finally:
                _report_usage(stream.final_usage(), listener)
    except Exception as error:
        _report_request_id(response_headers(error), listener)
        raise failure_from(error) from None
    if finish == "content_filter":
        raise ModelFailure(FailureKind.REFUSED, "the provider's content filter stopped the answer")
    # LiteLLM makes up a "stop" for a stream that merely ended, even for a web page.
    if not (stream.received_finish_reason or stream.received_any_finish_reason):
        raise ModelFailure(FailureKind.TRANSIENT, "the response was not a finished completion")
    return finish == "length"


async def _relay(stream: Any, listener: ModelListener) -> str | None:
    finish: str | None = None
    async for chunk in stream:
        for choice in chunk.choices:
            if reasoning := getattr(choice.delta, "reasoning_content", None):
                listener.on_reasoning(reasoning)
            if text := choice.delta.content:
                listener.on_text(text)
            finish = choice.finish_reason or finish
        # The usage comes last. Reading on would have LiteLLM assemble the answer a second time, for its logs.
        if finish and getattr(chunk, "usage", None):
            break
    return finish


def _report_request_id(headers: Mapping[str, Any], listener: ModelListener, prefix: str = "") -> None:
    for name in _REQUEST_ID_HEADERS:
        if request_id := headers.get(prefix + name):
            listener.on_request_id(str(request_id))
            return


def _report_usage(usage: Any, listener: ModelListener) -> None:
    """LiteLLM gives every provider's count in OpenAI's form, where the details are parts of the totals."""
    if usage is None:
        return
    prompt, answer = usage.prompt_tokens_details, usage.completion_tokens_details
    listener.on_usage(
        TokenCount(
            input=usage.prompt_tokens,
            output=usage.completion_tokens,
            cache_read=getattr(prompt, "cached_tokens", None) or 0,
            cache_write=getattr(prompt, "cache_creation_tokens", None) or 0,
            reasoning=getattr(answer, "reasoning_tokens", None) or 0,
        )
    )
