"""One of the operator's MCP servers, as a toolset. Each person has a session of their own."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from mcp import types

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.replies.tools import Tool, ToolResult
from jazz.files.reader import ProcessFileReader
from jazz.tools.config import ServerConfig
from jazz.tools.listing import Listing
from jazz.tools.results import result_of
from jazz.tools.session import Session
from jazz.tools.transport import McpTransport, SessionLost

MAX_KEPT_SESSIONS = 256


class McpServer:
    def __init__(self, name: str, config: ServerConfig) -> None:
        self.name = name
        self._config = config
        self._transport = McpTransport(config)
        self._reader = ProcessFileReader()  # Not the uploads' own, so that a call never waits behind them.
        # A caller includes their permissions, so a change of those gets a new list. The oldest is first.
        self._kept: dict[Caller, Session] = {}
        self._open: set[Session] = set()

    def allows(self, caller: Caller) -> bool:
        return self._config.allows(caller)

    async def tools(self, caller: Caller) -> Sequence[Tool]:
        return list((await self.listing(caller)).tools.values())

    async def listing(self, caller: Caller) -> Listing:
        """If this is cancelled, the session goes on opening, so that the next question may have the tools."""
        kept = self._kept.get(caller)
        session = kept if kept and kept.is_fresh else self._new_session(caller)
        return await session.listing()

    async def call(
        self, caller: Caller, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        return await result_of(
            await self._send(caller, name, arguments, must_only_read), self._reader, caller
        )

    async def _send(
        self, caller: Caller, name: str, arguments: str, must_only_read: bool
    ) -> types.CallToolResult:
        if not (self.allows(caller) and self._config.offers(name)):
            raise ToolFailure("this tool is not available to this person", may_have_run=False)
        kept = self._kept.get(caller)
        if kept and kept.can_read_with(name):
            with suppress(SessionLost):  # The server turned the call away unread.
                return await kept.call(name, arguments)
        # A write has only one try, so it gets a session that has just been seen to work.
        try:
            return await self._new_session(caller).call(name, arguments, must_only_read=must_only_read)
        except SessionLost as lost:
            raise ToolFailure(str(lost), may_have_run=False) from None

    async def aclose(self) -> None:
        for session in self._open:
            session.abort()
        await asyncio.gather(*(session.task for session in self._open))
        await self._transport.aclose()
        self._reader.close()

    def _new_session(self, caller: Caller) -> Session:
        if replaced := self._kept.pop(caller, None):
            replaced.retire()
        if len(self._kept) >= MAX_KEPT_SESSIONS:
            self._kept.pop(next(iter(self._kept))).retire()
        session = self._kept[caller] = Session(self.name, self._config, self._transport.client_for(caller))
        self._open.add(session)

        def forget(_: object) -> None:
            self._open.discard(session)
            if self._kept.get(caller) is session:
                del self._kept[caller]

        session.task.add_done_callback(forget)
        return session
