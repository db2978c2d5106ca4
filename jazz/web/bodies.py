"""Large bodies, in and out. A client that is too slow with one is dropped."""

import asyncio
import re
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import ExitStack, aclosing, asynccontextmanager, suppress
from typing import IO
from urllib.parse import quote

from anyio import to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from domain.records.errors import ErrorCode, JazzError, Unavailable
from jazz.transfer.exporter import Download
from jazz.transfer.limits import Limits
from jazz.web.errors import HttpError, malformed

_RETRY_SECONDS = 10


class Spool:
    """Keeps uploads on disk, up to a total."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._bytes = 0

    @asynccontextmanager
    async def body_of(self, request: Request, check_size: Callable[[int], None]) -> AsyncIterator[IO[bytes]]:
        """In a file without a name, so that not even a killed process leaves it behind."""
        size = 0
        with tempfile.TemporaryFile() as file:
            try:
                async with aclosing(_paced_body(request, self._limits)) as body:
                    async for chunk in body:
                        size += len(chunk)
                        self._bytes += len(chunk)
                        check_size(size)
                        self._check_room(size)
                        await to_thread.run_sync(_write, file, chunk)
                yield file
            finally:
                self._bytes -= size

    def _check_room(self, size: int) -> None:
        if self._bytes > self._limits.spooled_bytes and size > self._limits.small_upload_bytes:
            raise busy("The server holds too many large uploads. Try again shortly.")


def busy(message: str) -> JazzError:
    return JazzError(ErrorCode.RATE_LIMITED, message, retryable=True, retry_after_seconds=_RETRY_SECONDS)


class _Pace:
    """Enforces a minimum rate. Waiting for the client uses up a time allowance, and each byte adds to it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seconds_left = limits.stall_seconds

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the seconds run out."""
        deadline = asyncio.get_running_loop().time() + self._seconds_left
        async with asyncio.timeout_at(deadline):
            yield
        self._seconds_left = deadline - asyncio.get_running_loop().time()

    def moved(self, size: int) -> None:
        earned = size / self._limits.min_bytes_per_second
        self._seconds_left = min(self._seconds_left + earned, self._limits.stall_seconds)


async def _paced_body(request: Request, limits: Limits) -> AsyncGenerator[bytes, None]:
    pace = _Pace(limits)
    try:
        async with aclosing(request.stream()) as body:
            while True:
                async with pace.waiting():
                    chunk = await anext(body)
                if not chunk:
                    return
                pace.moved(len(chunk))
                yield chunk
    except TimeoutError:
        message = (
            f"The upload stood still for {limits.stall_seconds:g} seconds, or stayed under"
            f" {limits.min_bytes_per_second / 1000:g} kB a second."
        )
        raise HttpError(408, ErrorCode.LIMIT_EXCEEDED, message, {"Connection": "close"}) from None
    except ClientDisconnect:
        raise malformed("The upload was broken off.") from None


def _write(file: IO[bytes], chunk: bytes) -> None:
    try:
        file.write(chunk)
    except OSError:
        raise Unavailable("The server has no room for the upload at the moment.") from None


class Attachment(StreamingResponse):
    """Releases what it holds however the download ends, also when the client is too slow."""

    def __init__(self, download: Download, limits: Limits, held: ExitStack | None = None) -> None:
        # The plain name is for clients that do not read the encoded one.
        plain = re.sub(r'[^ -~]|["\\/?%;]', "_", download.name)
        encoded = quote(download.name, safe="")
        headers = {
            "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{encoded}",
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "Content-Security-Policy": "sandbox; default-src 'none'",
            **({} if download.size is None else {"Content-Length": str(download.size)}),
        }
        super().__init__(download.chunks, media_type=download.media_type, headers=headers)
        self._chunks = download.chunks
        self._pace = _Pace(limits)
        self._held = held or ExitStack()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def paced_send(message: Message) -> None:
            if message["type"] == "http.response.body" and not message.get("more_body"):
                self._held.close()  # A client that has the last byte may ask again at once.
            async with self._pace.waiting():
                await send(message)
            self._pace.moved(len(message.get("body", b"")))

        with self._held, suppress(TimeoutError):
            async with aclosing(self._chunks):
                await super().__call__(scope, receive, paced_send)
