"""Splitting a response into lines, and its lines into JSON chunks."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from time import perf_counter
from typing import Any, cast

import orjson

from domain.ports.model import FailureKind, ModelFailure

Chunk = dict[str, Any]

MAX_LINE_BYTES = 4 * 2**20
_TIME_SLICE_SECONDS = 0.001
_SPLIT_BYTES = 2**12  # A decompressed read can be very large, so it is split this much at a time.
_LINE_ENDS = (b"\n", b"\r")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_IDLE_LINES = 15_000


class IdleLimit:
    """Ends a stream that sends empty chunks without end."""

    def __init__(self, output_tokens: int) -> None:
        # A model that hides its reasoning may send an empty chunk for each token: three lines, and itself.
        self._lines_left = self._lines = _IDLE_LINES + 4 * output_tokens

    def count(self, lines: int) -> None:
        self._lines_left -= lines
        if self._lines_left < 0:
            raise ModelFailure(FailureKind.PERMANENT, "the response went on without any content")

    def reset(self) -> None:
        self._lines_left = self._lines


async def read_lines(body: AsyncGenerator[bytes, None], idle: IdleLimit) -> AsyncGenerator[list[bytes], None]:
    """The lines that came together, with their endings.

    Reading buffered data never suspends, so this yields to the event loop whenever its consumer has used
    up a time slice, whatever the lines held.
    """
    splitter, busy_seconds = _LineSplitter(), 0.0
    async with aclosing(body):
        async for data in body:
            for start in range(0, len(data), _SPLIT_BYTES):
                started = perf_counter()
                if lines := splitter.feed(data[start : start + _SPLIT_BYTES]):
                    idle.count(len(lines))
                    yield lines
                busy_seconds += perf_counter() - started
                if busy_seconds > _TIME_SLICE_SECONDS:
                    busy_seconds = 0
                    await asyncio.sleep(0)
    if splitter.unfinished:
        yield [bytes(splitter.unfinished)]


class _LineSplitter:
    def __init__(self) -> None:
        self.unfinished = bytearray()
        self._after_carriage_return = False

    def feed(self, piece: bytes) -> list[bytes]:
        if self._after_carriage_return:
            piece = piece.removeprefix(b"\n")
        self._after_carriage_return = piece.endswith(b"\r")
        lines = piece.splitlines(keepends=True)
        rest = lines.pop() if lines and not piece.endswith(_LINE_ENDS) else b""
        if lines and self.unfinished:
            _extend(self.unfinished, lines[0])
            lines[0] = bytes(self.unfinished)
            self.unfinished.clear()
        _extend(self.unfinished, rest)
        return lines


class ChunkParser:
    """Reads server-sent events, and JSON lines too. A chunk needs no blank line after it."""

    def __init__(self) -> None:
        self.done = False  # OpenAI's end marker has come.
        self._unfinished = bytearray()  # An event's data may span lines.

    def feed(self, line: bytes) -> Chunk | None:
        line = line.strip().removeprefix(_BYTE_ORDER_MARK)
        if not line:
            return self._end_event() if self._unfinished else None
        if line.startswith(b"data:"):
            line = line[5:].lstrip()
        elif not line.startswith(b"{"):
            return None
        if not self._unfinished:
            if not line.startswith(b"{"):
                self.done |= line == b"[DONE]"
                return None
            if (chunk := _parse(line)) is not None:
                return chunk
        _extend(self._unfinished, line + b"\n")
        return None

    def _end_event(self) -> Chunk:
        chunk = _parse(bytes(self._unfinished))
        self._unfinished.clear()
        if chunk is None:  # To skip it would leave a hole in the answer.
            raise ModelFailure(FailureKind.TRANSIENT, "the response held a chunk that is not JSON")
        return chunk


def _extend(buffer: bytearray, more: bytes) -> None:
    if len(buffer) + len(more) > MAX_LINE_BYTES:
        raise ModelFailure(FailureKind.PERMANENT, f"the response held a chunk of over {MAX_LINE_BYTES} bytes")
    buffer += more


def _parse(data: bytes) -> Chunk | None:
    try:
        return cast(Chunk, orjson.loads(data))
    except ValueError:
        try:  # orjson refuses half of a surrogate pair, which the next chunk may complete.
            return cast(Chunk, json.loads(data.decode(errors="replace")))
        except ValueError:
            return None
