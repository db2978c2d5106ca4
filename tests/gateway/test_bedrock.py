"""Bedrock's stream is binary, so Jazz sees only the chunks that LiteLLM makes of it."""

import asyncio
import json
import struct
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from domain.ports.model import ModelCall, ModelFailure, PromptTurn, TextDelta
from jazz.gateway.completion import complete
from jazz.gateway.streams.internals import close_connections
from jazz.gateway.streams.pace import Pace


def frame(kind, **fields):
    """A message of Amazon's event stream encoding."""
    names = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    body = json.dumps(fields).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def text(delta):
    return frame("contentBlockDelta", contentBlockIndex=0, delta={"text": delta})


def read_from(body):
    class Bedrock(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("content-type", "application/vnd.amazon.eventstream")
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

    async def events(port):
        # With a key, LiteLLM looks for no credentials of AWS's.
        arguments = {"api_base": f"http://127.0.0.1:{port}", "api_key": "key", "aws_region_name": "us-east-1"}
        # This output limit brings the limit on empty chunks down to 200. The usual 15,000 take ten seconds.
        call = ModelCall("a", [PromptTurn("user", "?")], -3_700)
        try:
            return [
                each async for each in complete(call, {"model": "bedrock/converse/a", **arguments}, Pace())
            ]
        finally:
            await close_connections()

    with HTTPServer(("127.0.0.1", 0), Bedrock) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        return asyncio.run(events(server.server_port))


@pytest.mark.slow
def test_a_stream_of_empty_chunks_is_cut_early():
    end = frame("messageStop", stopReason="end_turn")
    assert TextDelta("Hi") in read_from(text("") * 10 + text("Hi") + end)
    with pytest.raises(ModelFailure, match="without any content"):
        read_from(text("Hi") + text("") * 300 + end)
