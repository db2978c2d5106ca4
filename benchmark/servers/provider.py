"""The tests' scripted provider, with more kinds of answer: a look-up, and one that keeps time."""

import argparse
import asyncio
import json
import re
import threading
import time
from contextlib import suppress
from typing import Any

from tests.support.provider import Call, Provider, Request, Script
from tests.support.provider.wire import OpenAIWire, Usage

PACE_SECONDS = 0.02
# An answer that keeps time begins with its start, by a clock that all of a machine's processes share.
STAMP_LENGTH = 16
TICK = " tick"
STOP_CLOCKS_PATH = "/stop-clocks"
# The model calls the echo tool, and then answers with its result.
LOOK_UP_DIRECTIVE = "@look-up"
LOOKED_UP = "Invoice 1042 is overdue."


def clock_directive(chunks: int) -> str:
    return f"@clock {chunks}"


def _script(request: Request) -> Script:
    last = request.body["messages"][-1]
    if last["role"] == "tool":
        return Script([last["content"]])
    if LOOK_UP_DIRECTIVE in request.question:
        return Script((), calls=[Call("echo", {"text": LOOKED_UP})])
    return Script()


class BenchmarkProvider(Provider):
    def __init__(self, port: int) -> None:
        super().__init__(_script, port=port, record=False)  # type: ignore[no-untyped-call]
        self._clocks: set[asyncio.Event] = set()

    async def respond(self, out: Any, path: str, headers: dict[str, str], content: bytes) -> None:
        if path == STOP_CLOCKS_PATH:
            for ended in self._clocks:
                ended.set()
            out.whole(200, {})
        elif asked := re.search(rb"@clock (\d+)", content):
            await self._keep_time(out, OpenAIWire("clock", json.loads(content), Usage()), int(asked[1]))
        else:
            await super().respond(out, path, headers, content)  # type: ignore[no-untyped-call]

    async def _keep_time(self, out: Any, wire: OpenAIWire, chunks: int) -> None:
        """Chunk n is due n paces after the first, however late the one before it was."""
        loop, ended, start = asyncio.get_running_loop(), asyncio.Event(), time.perf_counter()
        tick = wire.text(TICK).encode()

        def send(number: int, chunk: bytes) -> None:
            if ended.is_set():
                return
            out.chunk(chunk)
            if number == chunks:
                ended.set()
            else:
                loop.call_later(start + number * PACE_SECONDS - time.perf_counter(), send, number + 1, tick)

        out.head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self._clocks.add(ended)
        try:
            send(1, (wire.start() + wire.text(f"{start:0{STAMP_LENGTH}.4f}")).encode())
            await ended.wait()
        finally:
            ended.set()
            self._clocks.remove(ended)
        out.chunk(wire.finish("stop"))
        out.end()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    with BenchmarkProvider(parser.parse_args().port), suppress(KeyboardInterrupt):
        threading.Event().wait()


if __name__ == "__main__":
    main()
