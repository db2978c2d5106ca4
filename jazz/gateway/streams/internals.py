"""Everything that Jazz uses of LiteLLM's streams and clients and that LiteLLM does not document.

Its transport also gives the bytes that came before a connection broke, which a paced reader has yet to read.
tests/gateway/test_readers.py fails when an upgrade changes any of it.
"""

import asyncio
import sys
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from inspect import iscoroutinefunction
from typing import Any, Literal

import httpx

Format = Literal["openai", "responses", "anthropic", "ollama"]

# LiteLLM's stream classes whose responses Jazz's own decoders can read, and the format of each.
_FORMATS: dict[str, Format] = {
    "openai.AsyncStream": "openai",
    "litellm.llms.openai.chat.gpt_transformation.OpenAIChatCompletionStreamingHandler": "openai",
    "litellm.llms.azure_ai.chat.transformation.AzureAIChatCompletionResponseIterator": "openai",
    "litellm.llms.fireworks_ai.chat.transformation.FireworksAIChatCompletionStreamingHandler": "openai",
    "litellm.llms.groq.chat.transformation.GroqChatCompletionStreamingHandler": "openai",
    "litellm.llms.mistral.chat.transformation.MistralChatResponseIterator": "openai",
    "litellm.llms.openrouter.chat.transformation.OpenRouterChatCompletionStreamingHandler": "openai",
    "litellm.llms.xai.chat.transformation.XAIChatCompletionStreamingHandler": "openai",
    "litellm.llms.anthropic.chat.handler.ModelResponseIterator": "anthropic",
    "litellm.llms.ollama.chat.transformation.OllamaChatCompletionResponseIterator": "ollama",
    "litellm.responses.streaming_iterator.ResponsesAPIStreamingIterator": "responses",
}
# What turns a stream of the Responses API into chat completion chunks.
_RESPONSES_BRIDGE = "OpenAiResponsesToChatCompletionStreamIterator"
_RESPONSE_ATTRIBUTES = ("response", "http_response", "_response")


class OpenStream:
    """The stream that `acompletion` returned, once the provider has answered with its headers."""

    def __init__(self, wrapper: Any) -> None:
        self._wrapper = wrapper
        self._source = wrapper.completion_stream
        is_bridged = type(self._source).__name__ == _RESPONSES_BRIDGE
        self._origin = self._source.streaming_response if is_bridged else self._source
        found = (getattr(self._origin, name, None) for name in _RESPONSE_ATTRIBUTES)
        self.response = next((each for each in found if isinstance(each, httpx.Response)), None)

    @classmethod
    async def open(cls, wrapper: Any) -> "OpenStream":
        await wrapper.fetch_stream()  # For Gemini, nothing has been sent until now.
        return cls(wrapper)

    async def aclose(self) -> None:
        self._wrapper.completion_stream = self._source
        await self._wrapper.aclose()
        if self.response:
            await self.response.aclose()  # The Responses bridge leaves it open.

    @property
    def headers(self) -> Mapping[str, Any]:
        if self.response:
            return self.response.headers
        headers = self._wrapper.hidden_params.get("additional_headers") or {}
        return {name.removeprefix("llm_provider-"): value for name, value in headers.items()}

    @property
    def format(self) -> Format | None:
        """What the response's body holds, where Jazz can read that by itself."""
        found = _FORMATS.get(f"{type(self._origin).__module__}.{type(self._origin).__name__}")
        if not self.response or (found == "openai" and "/chat/completions" not in self.response.url.path):
            return None
        return found

    def filter_body(self, through: Callable[[AsyncIterator[bytes]], AsyncIterator[bytes]]) -> None:
        """Passes the body through this function before the wrapper reads it, where the body is text."""
        if self.response and "amazon.eventstream" not in self.response.headers.get("content-type", ""):
            body = self.response.aiter_bytes()
            self.response.aiter_bytes = lambda *_, **__: through(body)  # type: ignore[method-assign]

    def wrapper_chunks(self, count: Callable[[int], None]) -> AsyncIterable[Any]:
        """The wrapper skips empty chunks, so its source has to count them, and yield to the event loop."""
        if isinstance(self._source, AsyncIterable):
            self._wrapper.completion_stream = _with_pauses(self._source, count)
        chunks: AsyncIterable[Any] = self._wrapper
        return chunks

    def take_usages(self) -> list[Any]:
        """The provider's counts since the last call. The wrapper strips them from the chunks that it gives.

        Emptying its list also saves it from assembling the whole answer again, for its logs.
        """
        usages = [usage for chunk in self._wrapper.chunks if (usage := getattr(chunk, "usage", None))]
        self._wrapper.chunks.clear()
        return usages

    @property
    def finish_reason(self) -> str | None:
        """None until the provider gives one. In its chunks, the wrapper makes one up for any ending."""
        fallback = "stop" if self._wrapper.received_any_finish_reason else None
        return self._wrapper.received_finish_reason or self._wrapper.intermittent_finish_reason or fallback


def openai_finish_reason(reason: str) -> str:
    """OpenAI's word for any provider's finish reason. Failures and unknown words become "stop"."""
    from litellm.litellm_core_utils.core_helpers import map_finish_reason

    return str(map_finish_reason(reason))


async def close_connections() -> None:
    """Closes LiteLLM's clients for this event loop. LiteLLM's own function would close every loop's."""
    # The cache is missing while LiteLLM is still being imported, when no client exists yet.
    if cache := getattr(sys.modules.get("litellm"), "__dict__", {}).get("in_memory_llm_clients_cache"):
        this_loop = cache.update_cache_key_with_event_loop("")
        for key in [key for key in cache.cache_dict if key.endswith(this_loop)]:
            client = cache.cache_dict.pop(key)
            if iscoroutinefunction(close := getattr(client, "close", None)):
                await close()


async def _with_pauses(chunks: AsyncIterable[Any], count: Callable[[int], None]) -> AsyncIterator[Any]:
    async for chunk in chunks:
        count(1)
        await asyncio.sleep(0)
        yield chunk
