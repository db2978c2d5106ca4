"""Large bodies, in and out. A client that is too slow with one is dropped."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, aclosing, asynccontextmanager, suppress
from typing import IO
from urllib.parse import quote

from anyio import to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError, Unavailable
from domain.use_cases.jobs import until_erased
from jazz.transfer.exporter import Download
from jazz.transfer.limits import Limits
from jazz.web.at_once import AtOnce
from jazz.web.errors import HttpError, malformed

_RETRY_SECONDS = 10


class Uploads:
    """Keeps requests' bodies on disk, up to a total, and only so many of one person's at once."""

    def __init__(self, limits: Limits, at_once: AtOnce, too_large: Callable[[], JazzError]) -> None:
        self._limits = limits
        self._at_once = at_once
        self._too_large = too_large
        self._sizes: dict[IO[bytes], int] = {}

    @asynccontextmanager
    async def receiving(self, request: Request, caller: Caller) -> AsyncIterator[tuple[Caller, IO[bytes]]]:
        """Gives the caller, whose writes stop once the person is erased, and the body."""
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise malformed("Send the file itself as the request's body, not in a form.")
        if int(request.headers.get("content-length", 0)) > self._limits.upload_bytes:
            raise self._too_large()
        # The file has no name, so that not even a killed process leaves it behind.
        with self._at_once.one_more(caller), tempfile.TemporaryFile() as file:
            async with until_erased(request.state.services.store, caller) as caller:
                self._sizes[file] = 0
                try:
                    await self._fill(file, request)
                    yield caller, file
                finally:
                    del self._sizes[file]

    async def _fill(self, file: IO[bytes], request: Request) -> None:
        limits, pace = self._limits, _Pace(self._limits)
        async with aclosing(request.stream()) as body:
            while chunk := await pace.receive(body):
                size = self._sizes[file] = self._sizes[file] + len(chunk)
                if size > limits.upload_bytes:
                    raise self._too_large()
                if size > limits.small_upload_bytes and sum(self._sizes.values()) > limits.spooled_bytes:
                    raise busy("The server holds too many large uploads. Try again shortly.")
                try:
                    await to_thread.run_sync(file.write, chunk)
                except OSError:
                    raise Unavailable("The server has no room for the upload at the moment.") from None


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

    async def receive(self, body: AsyncIterator[bytes]) -> bytes:
        """Empty at the end."""
        try:
            async with self.waiting():
                chunk = await anext(body)
        except TimeoutError:
            message = (
                f"The upload stood still for {self._limits.stall_seconds:g} seconds, or stayed under"
                f" {self._limits.min_bytes_per_second / 1000:g} kB a second."
            )
            raise HttpError(408, ErrorCode.LIMIT_EXCEEDED, message, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise malformed("The upload was broken off.") from None
        self.moved(len(chunk))
        return chunk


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
