"""The events in each format's chunks. A decoder serves one stream."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from domain.ports.model import (
    ModelEvent,
    ReasoningDelta,
    ReasoningRedacted,
    ReasoningSigned,
    TextDelta,
    TokenCount,
    ToolCallDelta,
    UsageReported,
)
from jazz.gateway.failures import raise_reported_error
from jazz.gateway.streams.ending import Ending
from jazz.gateway.streams.framing import Chunk
from jazz.gateway.streams.usage import Usage, anthropic_usage, openai_usage, responses_usage

_MAY_BE_ZERO = ("output_tokens", "completion_tokens", "cost")


class Decoder(ABC):
    def __init__(self, ending: Ending, read_usage: Callable[[Usage], UsageReported]) -> None:
        self.done = False  # The format's last chunk has come.
        self._ending = ending
        self._read_usage = read_usage
        self._usage: dict[str, Any] = {}
        self._reported = UsageReported(TokenCount())

    @abstractmethod
    def decode(self, chunk: Chunk) -> Iterator[ModelEvent]: ...

    def decode_usage(self, usage: object) -> Iterator[ModelEvent]:
        """Counts are running totals, but a later one may leave the prompt's out, or give them as zero."""
        if isinstance(usage, dict):
            self._usage |= {
                name: value for name, value in usage.items() if value or (value == 0 and name in _MAY_BE_ZERO)
            }
            if (reported := self._read_usage(self._usage)) != self._reported:
                self._reported = reported
                yield reported


class OpenAIDecoder(Decoder):
    """Chat completions, with the fields that compatible servers and LiteLLM have added."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending, openai_usage)
        self._calls = 0
        self._call_at: dict[object, tuple[int, str]] = {}  # Our index and the id, by the provider's index.

    def decode(self, chunk: Chunk) -> Iterator[ModelEvent]:
        if usage := chunk.get("usage"):
            yield from self.decode_usage(usage)
        for choice in chunk.get("choices") or ():
            # A server that cannot stream sends the whole message.
            if delta := choice.get("delta", choice.get("message")):
                yield from self.decode_delta(delta)
            if reason := _text(choice, "finish_reason"):
                self._ending.reach(reason)
                self._ending.note(_text(choice, "native_finish_reason") or reason)

    def decode_delta(self, delta: Chunk) -> Iterator[ModelEvent]:
        # Servers send the same reasoning under several names at once.
        if reasoning := _text(delta, "reasoning_content", "reasoning", "reasoning_text", "thinking"):
            yield ReasoningDelta(reasoning)
        for block in delta.get("thinking_blocks") or delta.get("reasoning_details") or ():
            yield from _reasoning_block(block, with_text=not reasoning)
        if content := delta.get("content"):
            yield from _content(content)
        for call in delta.get("tool_calls") or ():
            yield from self._tool_call(call)
        if delta.get("refusal"):
            self._ending.note("refusal")

    def _tool_call(self, call: Chunk) -> Iterator[ModelEvent]:
        position, call_id = call.get("index") or 0, _text(call, "id")
        index, known_id = self._call_at.get(position, (None, ""))
        # Some servers give every call the index 0, or none. A new id still marks a new call.
        if index is None or (call_id and known_id and call_id != known_id):
            index, self._calls = self._calls, self._calls + 1
        self._call_at[position] = index, call_id or known_id
        function = call.get("function") or {}
        extra = (call.get("extra_content") or {}).get("google") or call.get("provider_specific_fields") or {}
        fields = call_id, _text(function, "name"), _text(function, "arguments")
        signature = _text(extra, "thought_signature")
        if any(fields) or signature:
            yield ToolCallDelta(index, *fields, signature)


class AnthropicDecoder(Decoder):
    def __init__(self, ending: Ending) -> None:
        super().__init__(ending, anthropic_usage)
        self._calls = 0
        self._in_call = self._has_arguments = False

    def decode(self, chunk: Chunk) -> Iterator[ModelEvent]:
        match chunk.get("type"):
            case "content_block_delta":
                yield from self._block_content(chunk["delta"])
            case "content_block_start":
                yield from self._start_block(chunk["content_block"])
            case "content_block_stop":
                if self._in_call and not self._has_arguments:
                    yield ToolCallDelta(self._calls - 1, arguments="{}")
                self._in_call = False
            case "message_start":
                yield from self.decode_usage(chunk["message"].get("usage"))
            case "message_delta":
                yield from self.decode_usage(chunk.get("usage"))
                if reason := _text(chunk["delta"], "stop_reason"):
                    self._ending.reach(reason)
            case "message_stop":
                self.done = True

    def _start_block(self, block: Chunk) -> Iterator[ModelEvent]:
        # A tool that the provider runs by itself has another type of block, which Jazz ignores.
        self._in_call, self._has_arguments = block.get("type") == "tool_use", False
        if self._in_call:
            self._calls += 1
            yield ToolCallDelta(self._calls - 1, _text(block, "id"), _text(block, "name"))
        else:
            yield from self._block_content(block)

    def _block_content(self, content: Chunk) -> Iterator[ModelEvent]:
        if text := _text(content, "text"):
            yield TextDelta(text)
        elif arguments := _text(content, "partial_json"):
            if self._in_call:
                self._has_arguments = True
                yield ToolCallDelta(self._calls - 1, arguments=arguments)
        else:
            yield from _reasoning_block(content, with_text=True)


class ResponsesDecoder(Decoder):
    """OpenAI's Responses API."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending, responses_usage)
        self._call_at: dict[int, int] = {}  # Our index of a call, by its place among the output's items.
        self._with_arguments: set[int] = set()

    def decode(self, chunk: Chunk) -> Iterator[ModelEvent]:
        place, delta = chunk.get("output_index", 0), _text(chunk, "delta")
        match chunk:
            case {"type": "response.output_text.delta"} if delta:
                yield TextDelta(delta)
            case {"type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta"} if delta:
                yield ReasoningDelta(delta)
            case {"type": "response.refusal.delta"}:
                self._ending.note("refusal")
            case {"type": "response.output_item.added", "item": {"type": "function_call"} as item}:
                index = self._call_at[place] = len(self._call_at)
                yield ToolCallDelta(index, _text(item, "call_id"), _text(item, "name"))
            case {"type": "response.function_call_arguments.delta"} if delta:
                self._with_arguments.add(place)
                yield ToolCallDelta(self._call_at[place], arguments=delta)
            case {"type": "response.output_item.done", "item": {"type": "function_call"} as item}:
                if place not in self._with_arguments:  # They are not always streamed.
                    yield ToolCallDelta(self._call_at[place], arguments=_text(item, "arguments"))
            case {"type": "response.completed" | "response.incomplete" | "response.failed", "response": end}:
                yield from self._end(end)
            case {"type": "error"}:
                raise_reported_error({"error": chunk})

    def _end(self, response: Chunk) -> Iterator[ModelEvent]:
        yield from self.decode_usage(response.get("usage"))
        raise_reported_error(response)
        reason = _text(response.get("incomplete_details") or {}, "reason") or _text(response, "status")
        self._ending.reach("length" if reason == "max_output_tokens" else reason)
        self.done = True


class OllamaDecoder(OpenAIDecoder):
    """Ollama's chat format. LiteLLM's own reader would remove <think> tags from the middle of an answer."""

    def decode(self, chunk: Chunk) -> Iterator[ModelEvent]:
        message = chunk.get("message") or {}
        yield from self.decode_delta({**message, "tool_calls": ()})
        for call in message.get("tool_calls") or ():  # Each comes whole.
            name, arguments = call["function"]["name"], call["function"].get("arguments") or {}
            yield ToolCallDelta(self._calls, _text(call, "id"), name, json.dumps(arguments))
            self._calls += 1
        if chunk.get("done"):
            counts = {
                "prompt_tokens": chunk.get("prompt_eval_count"),
                "completion_tokens": chunk.get("eval_count"),
            }
            yield from self.decode_usage(counts)
            self._ending.reach(_text(chunk, "done_reason") or "stop")
            self.done = True


DECODERS: dict[str, Callable[[Ending], Decoder]] = {
    "openai": OpenAIDecoder,
    "responses": ResponsesDecoder,
    "anthropic": AnthropicDecoder,
    "ollama": OllamaDecoder,
}


def _content(content: str | list[Chunk]) -> Iterator[ModelEvent]:
    if isinstance(content, str):
        yield TextDelta(content)
        return
    for part in content:  # Mistral's reasoning models send typed parts.
        if part.get("type") == "thinking":
            thinking = part.get("thinking") or ""
            if not isinstance(thinking, str):
                thinking = "".join(_text(each, "text") for each in thinking)
            if thinking:
                yield ReasoningDelta(thinking)
        elif text := _text(part, "text"):
            yield TextDelta(text)


def _reasoning_block(block: Chunk, *, with_text: bool) -> Iterator[ModelEvent]:
    """One of Anthropic's thinking blocks, or of OpenRouter's reasoning details."""
    if with_text and (text := _text(block, "thinking", "text", "summary")):
        yield ReasoningDelta(text)
    if signature := _text(block, "signature"):
        yield ReasoningSigned(signature)
    if data := _text(block, "data"):
        yield ReasoningRedacted(data)


def _text(fields: Chunk, *names: str) -> str:
    """The text of the first of these fields that has any."""
    for name in names:
        if (value := fields.get(name)) and isinstance(value, str):
            return str(value)
    return ""
