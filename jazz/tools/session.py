"""One person's session with one server. It stays open for a little while, so that a call is one request."""

import asyncio
import contextvars
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from domain.ports.tools import ToolFailure
from jazz.tools.config import ServerConfig
from jazz.tools.listing import Listing
from jazz.tools.results import NOTHING_RAN, failure_of, is_the_servers_answer
from jazz.tools.transport import SessionLost

OPENING_SECONDS = 10
FRESH_SECONDS = 30
_CLOSING_SECONDS = 2
_JAZZ = types.Implementation(name="jazz", version="1")


class Session:
    """Runs in a task of its own, because the SDK's client must be opened and closed by the same task."""

    def __init__(self, server: str, config: ServerConfig, http: httpx2.AsyncClient) -> None:
        self._listing = Listing(server, config)
        self._client = Client(
            streamable_http_client(
                config.url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ),
            client_info=_JAZZ,
            middleware=[self._listing.screen],
            cache=None,
            validate_tool_results=False,
        )
        self._failure: ToolFailure | None = ToolFailure("Jazz is stopping", may_have_run=False)
        self._opened = asyncio.Event()
        self._retired = asyncio.Event()
        self._unused = asyncio.Event()
        self._unused.set()
        self._users = 0
        self._scope = anyio.CancelScope()
        # It outlives the request that opens it, so it takes none of that request's context.
        self.task = asyncio.create_task(self._run(), context=contextvars.Context())

    @property
    def is_fresh(self) -> bool:
        return not self._retired.is_set()

    def can_read_with(self, name: str) -> bool:
        tool = self._listing.tools.get(name)
        return self.is_fresh and tool is not None and tool.read_only

    async def listing(self) -> Listing:
        """Waits until it is open. Raises ToolFailure."""
        await self._opened.wait()
        if self._failure:
            raise ToolFailure(self._failure.reason, may_have_run=False)
        return self._listing

    async def call(self, name: str, arguments: str, *, must_only_read: bool = False) -> types.CallToolResult:
        """Sends one request. Raises SessionLost if the server had ended the session, or ToolFailure."""
        with self._in_use():
            tool = (await self.listing()).tools.get(name)
            if tool is None or (must_only_read and not tool.read_only):
                raise ToolFailure("the server no longer offers this tool", may_have_run=False)
            try:
                # Not the client's own `call_tool`, which sends a call again when the server asks it to.
                result = await self._client.session.call_tool(
                    name, json.loads(arguments), allow_input_required=True
                )
            except Exception as error:
                if isinstance(error, MCPError) and is_the_servers_answer(error):
                    if not (tool.read_only or error.code in NOTHING_RAN):
                        raise failure_of(error) from None
                    return types.CallToolResult(
                        content=[types.TextContent(text=error.message)], is_error=True
                    )
                self.retire()
                if isinstance(error.__cause__, SessionLost):
                    raise error.__cause__ from None
                raise failure_of(error) from None
        if isinstance(result, types.InputRequiredResult):
            raise ToolFailure("the tool asked for more input, which Jazz cannot give", may_have_run=True)
        return result

    def retire(self) -> None:
        """It closes once its running calls have ended."""
        self._retired.set()

    def abort(self) -> None:
        self.retire()
        self._unused.set()
        self._scope.deadline = anyio.current_time() + (_CLOSING_SECONDS if self._opened.is_set() else 0)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        self._users += 1
        self._unused.clear()
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                self._unused.set()

    async def _run(self) -> None:
        try:
            self._scope.deadline = min(self._scope.deadline, anyio.current_time() + OPENING_SECONDS)
            with self._scope:
                async with self._client:
                    await self._serve()
            if not self._opened.is_set():
                raise TimeoutError
        except Exception as error:
            if not self._opened.is_set():
                self._failure = failure_of(error)
        finally:
            self.retire()
            self._opened.set()

    async def _serve(self) -> None:
        await self._listing.read(self._client)
        self._failure = None
        self._scope.deadline = math.inf
        self._opened.set()
        with anyio.move_on_after(FRESH_SECONDS):
            await self._retired.wait()
        self.retire()
        await self._unused.wait()
        self._scope.deadline = anyio.current_time() + _CLOSING_SECONDS
