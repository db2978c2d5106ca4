"""The HTTP beneath a toolset: one pool of connections for a server, with bounds on what comes back."""

import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import anyio
import httpx2
import jwt

from domain.records.callers import Caller
from jazz.tools.config import ServerConfig

MAX_RESPONSE_BYTES = 8 * 2**20
TOKEN_SECONDS = 60
_CONNECT_SECONDS = 10
# Shorter than servers' usual 5 s, so that no call is sent on a connection that is being closed.
_KEEP_ALIVE_SECONDS = 4
_END_SECONDS = 0.1
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
REDIRECTS_THAT_REPEAT = (307, 308)


class BadResponse(httpx2.RequestError):
    """The SDK hands it on as the cause of a call's failure. The message quotes nothing."""

    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        # The server turned the request away without acting on it.
        self.refused = refused


class SessionLost(BadResponse):
    def __init__(self) -> None:
        super().__init__("the server has ended the session", refused=True)


class ServerTransport(httpx2.AsyncBaseTransport):
    """It never repeats a request. People share its connections, which carry no state."""

    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        url = httpx2.URL(config.url)
        direct = url.host in _LOOPBACK or proxy_bypass(url.host)
        self._pool = httpx2.AsyncHTTPTransport(
            proxy=None if direct else getproxies().get(url.scheme),
            limits=httpx2.Limits(max_keepalive_connections=20, keepalive_expiry=_KEEP_ALIVE_SECONDS),
        )

    def client_for(self, caller: Caller) -> httpx2.AsyncClient:
        """A client with its own cookies. Do not close it: that would close the shared pool."""
        return httpx2.AsyncClient(
            transport=self,
            # A compressed response could grow past any bound.
            headers={"User-Agent": "jazz", **self._config.headers, "Accept-Encoding": "identity"},
            auth=_signing(self._config.secret, self._config.url, caller) if self._config.secret else None,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            max_redirects=2,
            trust_env=False,
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._pool.handle_async_request(request)
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            await response.aclose()
            raise BadResponse("the server compressed its answer, though asked not to")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Body(response.stream)
        return response

    async def aclose(self) -> None:
        await self._pool.aclose()


class McpTransport(ServerTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            # The SDK is asking for the server's notifications, which Jazz does not use. 405 stops it.
            return httpx2.Response(405)
        response = await super().handle_async_request(request)
        if problem := _problem(request, response):
            await response.aclose()
            raise problem
        return response


def _signing(secret: str, audience: str, caller: Caller) -> Callable[[httpx2.Request], httpx2.Request]:
    claims = {
        "sub": caller.person_id,
        "workspace": caller.workspace_id,
        "scope": " ".join(sorted(caller.permissions)),
        "aud": audience,
    }

    def sign(request: httpx2.Request) -> httpx2.Request:
        # No `iat`: a server whose clock is a moment behind would refuse the token.
        token = jwt.encode({**claims, "exp": int(time.time()) + TOKEN_SECONDS}, secret, algorithm="HS256")
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    return sign


def _problem(request: httpx2.Request, response: httpx2.Response) -> BadResponse | None:
    """The SDK turns every status into one vague error, which would not say whether a call can have run."""
    status = response.status_code
    if status < 300 or request.method != "POST":
        return None
    if status in (400, 404) and "mcp-session-id" in request.headers:
        return SessionLost()
    if status in REDIRECTS_THAT_REPEAT and _stays_on_host(request, response):
        return None
    if status < 400:
        refused = status in REDIRECTS_THAT_REPEAT
        return BadResponse(f"the server redirects elsewhere (HTTP {status})", refused=refused)
    # The SDK handles these: a 400 holds a JSON-RPC error, and an older server refuses `server/discover`.
    if status == 400 or json.loads(request.read()).get("method") == "server/discover":
        return None
    if status in (401, 403):
        return BadResponse(f"the server refused the credentials (HTTP {status})", refused=True)
    return BadResponse(f"the server answered HTTP {status}", refused=status < 500)


def _stays_on_host(request: httpx2.Request, response: httpx2.Response) -> bool:
    """Whether a redirect keeps the host, as from /mcp to /mcp/. The SDK follows only those."""
    try:
        target = request.url.join(response.headers.get("location", ""))
    except httpx2.InvalidURL:
        return False
    return (target.scheme, target.netloc) == (request.url.scheme, request.url.netloc)


class _Body(httpx2.AsyncByteStream):
    """A response's body, up to MAX_RESPONSE_BYTES."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream
        self._chunks = aiter(stream)
        self._bytes = 0

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        chunk = await anext(self._chunks)
        self._bytes += len(chunk)
        if self._bytes > MAX_RESPONSE_BYTES:
            raise BadResponse(f"the server's answer is over {MAX_RESPONSE_BYTES // 2**20} MB")
        return chunk

    async def aclose(self) -> None:
        """The SDK stops reading at the result. Only a response read to its end keeps its connection."""
        try:
            with anyio.move_on_after(_END_SECONDS), suppress(httpx2.RequestError):
                async for _ in self:
                    pass
        finally:
            await self._stream.aclose()
