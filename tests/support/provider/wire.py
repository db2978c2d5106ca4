"""What the scripted provider says, in OpenAI's, Anthropic's, Gemini's and Ollama's formats."""

import itertools
import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """Cached tokens are part of `input`, and reasoning tokens part of `output`, in every format."""

    input: int = 11
    output: int = 7
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass(frozen=True)
class Call:
    """Arguments that are text are sent as they are. An id is made up, unless it is given or None."""

    name: str
    arguments: dict | str = ""
    id: str | None = ""

    def id_in(self, request_id, number):
        return f"call_{request_id}_{number}" if self.id == "" else self.id

    @property
    def pieces(self):
        text = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)
        size = len(text) // 3 + 1
        return [text[start : start + size] for start in range(0, len(text), size)]


class OpenAIWire:
    name = "openai"

    def __init__(self, request_id, body, usage):
        self.head = {"id": request_id, "created": 1, "model": body.get("model")}
        self.usage = usage
        self.streams_usage = (body.get("stream_options") or {}).get("include_usage")

    def _event(self, **fields):
        return f"data: {json.dumps({**self.head, 'object': 'chat.completion.chunk', **fields})}\n\n"

    def _delta(self, delta, finish=None):
        return self._event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def _usage(self):
        return {
            "prompt_tokens": self.usage.input,
            "completion_tokens": self.usage.output,
            "total_tokens": self.usage.input + self.usage.output,
            "prompt_tokens_details": {
                "cached_tokens": self.usage.cache_read,
                "cache_write_tokens": self.usage.cache_write,
            },
            "completion_tokens_details": {"reasoning_tokens": self.usage.reasoning},
        }

    def start(self):
        return self._delta({"role": "assistant", "content": ""})

    def reasoning(self, text):
        return self._delta({"reasoning_content": text})

    def text(self, text):
        return self._delta({"content": text})

    def signature(self, _signature):
        return ""

    def calls(self, calls):
        def deltas(index, call):
            call_id = call.id_in(self.head["id"], index)
            opening = {"index": index, "type": "function", "function": {"name": call.name, "arguments": ""}}
            yield opening | ({"id": call_id} if call_id else {})
            yield from ({"index": index, "function": {"arguments": piece}} for piece in call.pieces)

        interleaved = itertools.zip_longest(*itertools.starmap(deltas, enumerate(calls)))
        return "".join(self._delta({"tool_calls": [each]}) for row in interleaved for each in row if each)

    def finish(self, reason):
        usage = self._event(choices=[], usage=self._usage()) if self.usage and self.streams_usage else ""
        return self._delta({}, reason) + usage + "data: [DONE]\n\n"

    def stream_error(self, message):
        return f"data: {json.dumps(self.error(500, message, None))}\n\n"

    def whole(self, text, reason):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": reason}
        usage = {"usage": self._usage()} if self.usage else {}
        return {**self.head, "object": "chat.completion", "choices": [choice], **usage}

    def error(self, status, message, code):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def too_long(self):
        message = (
            "This model's maximum context length is 4096 tokens. Please reduce the length of the messages."
        )
        return self.error(400, message, "context_length_exceeded")


class ResponsesWire(OpenAIWire):
    """OpenAI's Responses API. Streams only."""

    name = "responses"

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    def _response(self, status, **fields):
        response = {"id": self.head["id"], "object": "response", "status": status, "output": [], **fields}
        return self._event(
            "response.created" if status == "in_progress" else f"response.{status}", response=response
        )

    def start(self):
        return self._response("in_progress")

    def reasoning(self, text):
        return self._event("response.reasoning_summary_text.delta", output_index=0, delta=text)

    def text(self, text):
        return self._event("response.output_text.delta", output_index=1, delta=text)

    def calls(self, calls):
        events = ""
        for place, call in enumerate(calls, 2):
            item = {"type": "function_call", "call_id": call.id_in(self.head["id"], place), "name": call.name}
            events += self._event("response.output_item.added", output_index=place, item=item)
            for piece in call.pieces:
                events += self._event(
                    "response.function_call_arguments.delta", output_index=place, delta=piece
                )
            whole = item | {"arguments": "".join(call.pieces)}
            events += self._event("response.output_item.done", output_index=place, item=whole)
        return events

    def finish(self, reason):
        usage = self.usage and {
            "input_tokens": self.usage.input,
            "output_tokens": self.usage.output,
            "total_tokens": self.usage.input + self.usage.output,
            "input_tokens_details": {"cached_tokens": self.usage.cache_read},
            "output_tokens_details": {"reasoning_tokens": self.usage.reasoning},
        }
        if cause := {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reason):
            return self._response("incomplete", incomplete_details={"reason": cause}, usage=usage)
        return self._response("completed", usage=usage)

    def stream_error(self, message):
        return self._response("failed", error={"code": "server_error", "message": message})


ANTHROPIC_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "content_filter": "refusal",
    "tool_calls": "tool_use",
}
ANTHROPIC_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class AnthropicWire:
    name = "anthropic"

    def __init__(self, request_id, body, usage):
        self.head = {"id": request_id, "type": "message", "role": "assistant", "model": body.get("model")}
        self.usage = usage
        self.block = None
        self.index = -1

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    def _usage(self, *, final):
        if not self.usage:
            return {}
        counts = {
            "input_tokens": self.usage.input - self.usage.cache_read - self.usage.cache_write,
            "cache_read_input_tokens": self.usage.cache_read,
            "cache_creation_input_tokens": self.usage.cache_write,
            "output_tokens": self.usage.output if final else 1,
        }
        if final and self.usage.reasoning:
            counts["output_tokens_details"] = {"thinking_tokens": self.usage.reasoning}
        return {"usage": counts}

    def _close_block(self):
        return self._event("content_block_stop", index=self.index) if self.block else ""

    def _delta(self, block, text):
        events = ""
        if block != self.block:
            events = self._close_block()
            self.block, self.index = block, self.index + 1
            opened = {"type": block, block: ""}
            events += self._event("content_block_start", index=self.index, content_block=opened)
        delta = {"type": f"{block}_delta", block: text}
        return events + self._event("content_block_delta", index=self.index, delta=delta)

    def start(self):
        message = {**self.head, "content": [], "stop_reason": None, **self._usage(final=False)}
        return self._event("message_start", message=message)

    def reasoning(self, text):
        return self._delta("thinking", text)

    def text(self, text):
        return self._delta("text", text)

    def signature(self, signature):
        opening = "" if self.block == "thinking" else self.reasoning("")
        delta = {"type": "signature_delta", "signature": signature}
        return opening + self._event("content_block_delta", index=self.index, delta=delta)

    def calls(self, calls):
        """This format's blocks never interleave."""
        events = ""
        for number, call in enumerate(calls):
            events += self._close_block()
            self.block, self.index = "tool_use", self.index + 1
            call_id = call.id_in(self.head["id"], number) or ""
            opened = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
            events += self._event("content_block_start", index=self.index, content_block=opened)
            for piece in ["", *call.pieces]:
                delta = {"type": "input_json_delta", "partial_json": piece}
                events += self._event("content_block_delta", index=self.index, delta=delta)
        return events

    def finish(self, reason):
        delta = {"stop_reason": ANTHROPIC_STOP_REASONS.get(reason, reason), "stop_sequence": None}
        ending = self._event("message_delta", delta=delta, **self._usage(final=True))
        return self._close_block() + ending + self._event("message_stop")

    def stream_error(self, message):
        return self._event("error", error=self.error(529, message, None)["error"])

    def whole(self, text, reason):
        content = [{"type": "text", "text": text}]
        stop_reason = ANTHROPIC_STOP_REASONS.get(reason, reason)
        return {**self.head, "content": content, "stop_reason": stop_reason, **self._usage(final=True)}

    def error(self, status, message, code):
        kind = ANTHROPIC_ERROR_TYPES.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def too_long(self):
        return self.error(400, "prompt is too long: 5000 tokens > 4096 maximum", None)


class GeminiWire:
    """Streams only."""

    name = "gemini"

    def __init__(self, _request_id, _body, usage):
        self.usage = usage
        self.signed = {}

    def _event(self, part, usage=None, **candidate):
        candidates = [{"content": {"role": "model", "parts": [part]}, "index": 0, **candidate}]
        return f"data: {json.dumps({'candidates': candidates, **(usage or {})})}\r\n\r\n"

    def start(self):
        return ""

    def reasoning(self, text):
        return self._event({"text": text, "thought": True})

    def text(self, text):
        return self._event({"text": text})

    def signature(self, signature):
        self.signed = {"thoughtSignature": signature}
        return ""

    def calls(self, calls):
        parts = [{"functionCall": {"name": call.name, "args": call.arguments or {}}} for call in calls]
        parts[0] |= self.signed
        return "".join(map(self._event, parts))

    def finish(self, reason):
        usage = self.usage and {
            "usageMetadata": {
                "promptTokenCount": self.usage.input,
                "candidatesTokenCount": self.usage.output - self.usage.reasoning,
                "thoughtsTokenCount": self.usage.reasoning,
                "totalTokenCount": self.usage.input + self.usage.output,
            }
        }
        reasons = {"stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}
        return self._event({"text": ""}, usage, finishReason=reasons.get(reason, reason))

    def stream_error(self, message):
        return f"data: {json.dumps(self.error(503, message, None))}\r\n\r\n"

    def error(self, status, message, code):
        return {"error": {"code": status, "message": message, "status": code or "UNAVAILABLE"}}


class OllamaWire:
    """Streams only."""

    name = "ollama"

    def __init__(self, _request_id, body, usage):
        self.model = body.get("model")
        self.usage = usage

    def _line(self, message, **fields):
        message = {"role": "assistant", "content": "", **message}
        return json.dumps({"model": self.model, "message": message, "done": False, **fields}) + "\n"

    def start(self):
        return self._line({})

    def reasoning(self, text):
        return self._line({"thinking": text})

    def text(self, text):
        return self._line({"content": text})

    def signature(self, _signature):
        return ""

    def calls(self, calls):
        functions = [
            {"index": index, "name": call.name, "arguments": call.arguments or {}}
            for index, call in enumerate(calls)
        ]
        return "".join(self._line({"tool_calls": [{"function": each}]}) for each in functions)

    def finish(self, reason):
        reason = "stop" if reason == "tool_calls" else reason
        counts = (
            {"prompt_eval_count": self.usage.input, "eval_count": self.usage.output} if self.usage else {}
        )
        return self._line({}, done=True, done_reason=reason, **counts)

    def stream_error(self, message):
        return json.dumps(self.error(500, message, None)) + "\n"

    def error(self, status, message, code):
        return {"error": message}
