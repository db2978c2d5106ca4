"""A scripted model provider on loopback, for OpenAI (both APIs), Anthropic, Gemini and Ollama clients.

    with Provider() as provider:
        gate = Gate()
        provider.queue(Script(status=503), Script(["Half", gate, " and the rest."]))
        settings = Settings(**provider.settings())

As a process, `python -m tests.support.provider [--port N] [--script JSON]` prints its address. Either way, a
question that holds `Script(...).directive()` chooses its own script.
"""

import asyncio
import itertools
import json
import re
import threading
import zlib
from collections import deque
from concurrent.futures import Future
from http.client import responses

from tests.support.provider.prompt import objection, prefix_of
from tests.support.provider.script import DIRECTIVE, PATIENCE_SECONDS, Gate, Request, Script
from tests.support.provider.wire import (
    AnthropicWire,
    Call,
    GeminiWire,
    OllamaWire,
    OpenAIWire,
    ResponsesWire,
    Usage,
)

__all__ = ["Call", "Gate", "Provider", "Request", "Script", "Usage"]

_WIRES = {
    "/chat/completions": OpenAIWire,
    "/responses": ResponsesWire,
    "/messages": AnthropicWire,
    "/api/chat": OllamaWire,
    ":streamGenerateContent": GeminiWire,
}


# The scripted embedding model takes the words of each line to mean the same.
_SYNONYMS = ("holiday leave vacation", "refund reimbursement", "car automobile")
_DIMENSIONS = 384


def scripted_vector(text, model=""):
    """Texts are near where they share long words, or synonyms. Each model has dimensions of its own."""
    vector = [0.0] * _DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        synonyms = next((line for line in _SYNONYMS if word in line.split()), None)
        vector[zlib.crc32(f"{model} {synonyms or word}".encode()) % _DIMENSIONS] += (
            3 if synonyms else len(word) > 4
        )
    return vector


class Provider:
    """Answers from the queue, else the question's directive, else `default`: a Script or its maker."""

    def __init__(self, default=None, *, port=0, alternation=False, max_prompt_characters=None, record=True):
        self.default = default or Script()
        self.alternation = alternation
        self.max_prompt_characters = max_prompt_characters
        self.port = port
        self.requests = []
        self.unknown_paths = []
        # The texts of each call for vectors, and its script, of which `delay` and `status` count.
        self.embedded = []
        self.embedding = Script()
        self._record = record
        self._queue = deque()
        self._numbers = itertools.count(1)
        self._calls = 0
        self._open = 0
        self._signed = set()

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        self._stop = started.result(PATIENCE_SECONDS)
        return self

    def __exit__(self, *_):
        self._stop()
        self._thread.join()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def settings(self, model="openai/scripted"):
        """Keywords for Settings. The model's prefix chooses the format."""
        base = self.url if model.startswith(("anthropic/", "azure/", "ollama_chat/")) else f"{self.url}/v1"
        return {"model": model, "model_api_base": base, "model_api_key": "scripted-key"}

    def queue(self, *scripts):
        self._queue.extend(scripts)

    def reset(self):
        self.default, self.alternation, self.max_prompt_characters = Script(), False, None
        self._queue.clear()
        self.requests.clear()
        self.unknown_paths.clear()
        self.embedded.clear()
        self.embedding = Script()

    async def _serve(self, started):
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        server = await loop.create_server(lambda: _Connection(self), "127.0.0.1", self.port, backlog=2048)
        self._transports = set()
        self.port = server.sockets[0].getsockname()[1]
        started.set_result(lambda: loop.call_soon_threadsafe(stopped.set))
        await stopped.wait()
        server.close()
        for transport in list(self._transports):
            transport.abort()

    def _script_for(self, request):
        if reason := objection(request.wire, request.body, self._signed):
            request.objection = reason
            return Script(status=400, error_message=reason)
        if self.alternation and not request.alternates:
            return Script(status=400, error_message="Conversation roles must alternate user/assistant.")
        limit = self.max_prompt_characters
        if limit is not None and sum(len(text) for _, text in request.turns) > limit:
            return Script(fault="too_long")
        if self._queue:
            return self._queue.popleft()
        if DIRECTIVE in request.question:
            return Script.parse(request.question.rpartition(DIRECTIVE)[2])
        return self.default(request) if callable(self.default) else self.default

    async def _embed(self, out, body):
        texts, model = body["input"], body["model"]
        if self._record:
            self.embedded.append(texts)
        script = self.embedding(texts) if callable(self.embedding) else self.embedding
        await asyncio.sleep(script.delay)
        if script.status != 200:
            return out.whole(script.status, {"error": {"message": script.error_message}})
        data = [
            {"object": "embedding", "index": at, "embedding": scripted_vector(text, model)}
            for at, text in enumerate(texts)
        ]
        usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(len(text.split()) for text in texts))
        return out.whole(200, {"object": "list", "model": model, "data": data, "usage": usage})

    async def respond(self, out, path, headers, content):
        if path.endswith("/models"):
            model = {"id": "scripted", "object": "model", "created": 1, "owned_by": "jazz"}
            return out.whole(200, {"object": "list", "data": [model]})
        if path == "/stats":
            return out.whole(200, {"calls": self._calls, "open": self._open})
        if path.endswith("/embeddings"):
            return await self._embed(out, json.loads(content))
        speak = next((wire for ending, wire in _WIRES.items() if path.endswith(ending)), None)
        if speak is None:
            self.unknown_paths.append(path)
            return out.whole(404, {"error": {"message": "No such route."}})
        request = Request(f"scripted-{next(self._numbers)}", speak.name, headers, json.loads(content))
        request.client_port = out.client_port
        self._calls += 1
        self._open += 1
        if self._record:
            self.requests.append(request)
        try:
            script = self._script_for(request)
            if script.signature:
                thinking = "".join(piece for piece in script.reasoning if isinstance(piece, str))
                self._signed.add((script.signature, thinking, prefix_of(request.body)))
            await _play(script, speak(request.id, request.body, script.usage), request, out)
        except asyncio.CancelledError:
            request.closed_early = True
            raise
        finally:
            self._open -= 1
            request.ended.set()
        return None


async def _play(script, wire, request, out):
    if script.delay:
        await asyncio.sleep(script.delay)
    headers = {"request-id" if wire.name == "anthropic" else "x-request-id": request.id, **script.headers}
    if script.retry_after is not None:
        headers["retry-after"] = script.retry_after
    if script.status != 200:
        error = script.body or wire.error(script.status, script.error_message, script.error_code)
        out.whole(script.status, error, headers)
    elif script.fault == "too_long":
        out.whole(400, wire.too_long(), headers)
    elif script.fault == "html":
        out.whole(200, "<!doctype html>\n<title>Sign in</title>\n", {"content-type": "text/html"})
    elif script.fault == "json":
        out.whole(200, {"status": "ok"})
    elif request.body.get("stream") or wire.name == "gemini":
        await _stream(script, wire, headers, out)
    else:
        out.whole(200, wire.whole(script.text, script.finish_reason), headers)


async def _stream(script, wire, headers, out):
    out.head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked", **headers})
    if script.raw is None:
        out.chunk(wire.start())
        steps = [(wire.reasoning, piece) for piece in script.reasoning]
        steps += [(wire.signature, script.signature)] if script.signature else []
        steps += [(wire.text, piece) for piece in script.chunks] * script.repeat
        steps += [(None, gate) for gate in script.calls if isinstance(gate, Gate)]
        calls = [call for call in script.calls if isinstance(call, Call)]
        steps += [(wire.calls, calls)] if calls else []
    else:
        steps = [(lambda piece: piece, piece) for piece in script.raw] * script.repeat
    for number, (encode, piece) in enumerate(steps):
        if isinstance(piece, Gate):
            await piece.hold()
            continue
        if number and script.pace:
            await asyncio.sleep(script.pace)
        out.chunk(encode(piece))
    if script.fault == "stall":
        await asyncio.Event().wait()
    if script.fault == "drop":
        out.transport.close()
        return
    if script.fault != "eof" and script.raw is None:
        out.chunk(
            wire.stream_error(script.error_message) if script.fault else wire.finish(script.finish_reason)
        )
    out.end()


class _Connection(asyncio.Protocol):
    """Just enough HTTP/1.1: a framework would not let a script break the protocol, and costs more CPU."""

    def __init__(self, provider):
        self.provider = provider
        self.received = bytearray()
        self.response = None

    def connection_made(self, transport):
        self.transport = transport
        self.client_port = transport.get_extra_info("peername")[1]
        self.provider._transports.add(transport)

    def connection_lost(self, _error):
        self.provider._transports.discard(self.transport)
        if self.response:
            self.response.cancel()

    def data_received(self, data):
        self.received += data
        end = self.received.find(b"\r\n\r\n")
        if end < 0:
            return
        first, *lines = self.received[:end].decode("latin-1").split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        size = end + 4 + int(headers.get("content-length", 0))
        if len(self.received) >= size:
            content, self.received = self.received[end + 4 : size], self.received[size:]
            path = first.split()[1].partition("?")[0]
            self.response = asyncio.create_task(self.provider.respond(self, path, headers, content))

    def _write(self, data):
        if not self.transport.is_closing():
            self.transport.write(data)

    def head(self, status, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._write(f"HTTP/1.1 {status} {responses.get(status, 'Error')}\r\n{lines}\r\n".encode())

    def whole(self, status, body, headers=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.head(
            status, {"content-type": "application/json", "content-length": len(content), **(headers or {})}
        )
        self._write(content)

    def chunk(self, text):
        if content := text.encode() if isinstance(text, str) else text:
            self._write(b"%x\r\n%b\r\n" % (len(content), content))

    def end(self):
        self._write(b"0\r\n\r\n")
