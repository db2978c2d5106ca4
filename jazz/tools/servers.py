"""The operator's MCP servers, as each person may use them."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.replies.tools import Tool, ToolResult
from jazz.tools.config import ServerConfig
from jazz.tools.session import Session
from jazz.tools.transport import ServerTransport, SessionLost

# A little under the two seconds that a server may cost a question.
LISTING_SECONDS = 1.9
MAX_KEPT_SESSIONS = 256

logger = logging.getLogger(__name__)


class McpServers:
    def __init__(self, configs: dict[str, ServerConfig]) -> None:
        self._configs = configs
        self._transports = {server: ServerTransport(config) for server, config in configs.items()}
        # A caller includes their permissions, so a change of those gets a new list. The oldest is first.
        self._kept: dict[tuple[Caller, str], Session] = {}
        self._open: set[Session] = set()

    def allows(self, caller: Caller, server: str) -> bool:
        return server in self._configs and self._configs[server].allows(caller)

    async def tools_for(self, caller: Caller) -> Sequence[Tool]:
        servers = [server for server in self._configs if self.allows(caller, server)]
        lists = await asyncio.gather(*(self._tools_in_time(caller, server) for server in servers))
        return [tool for tools in lists for tool in tools]

    async def tools_of(self, caller: Caller, server: str) -> list[Tool]:
        """Raises ToolFailure, with the reason why there are none."""
        return list((await self._session(caller, server).tools()).values())

    async def call(
        self, caller: Caller, server: str, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        if not (self.allows(caller, server) and self._configs[server].offers(name)):
            raise ToolFailure("this tool is not available to this person", may_have_run=False)
        kept = self._kept.get((caller, server))
        if kept and kept.can_read_with(name):
            with suppress(SessionLost):  # The server turned the call away unread.
                return await kept.call(name, arguments)
        # A write has only one try, so it gets a session that has just been seen to work.
        try:
            return await self._new_session(caller, server).call(
                name, arguments, must_only_read=must_only_read
            )
        except SessionLost as lost:
            raise ToolFailure(str(lost), may_have_run=False) from None

    async def aclose(self) -> None:
        for session in self._open:
            session.abort()
        await asyncio.gather(*(session.task for session in self._open))
        for transport in self._transports.values():
            await transport.aclose()

    async def _tools_in_time(self, caller: Caller, server: str) -> list[Tool]:
        """A slow server's session goes on opening, so that the next question may have its tools."""
        try:
            async with asyncio.timeout(LISTING_SECONDS):
                return await self.tools_of(caller, server)
        except TimeoutError:
            reason = "the server did not answer in time"
        except ToolFailure as failure:
            reason = failure.reason
        logger.warning("A tool server's tools are left out", extra={"server": server, "reason": reason})
        return []

    def _session(self, caller: Caller, server: str) -> Session:
        kept = self._kept.get((caller, server))
        return kept if kept and kept.is_fresh else self._new_session(caller, server)

    def _new_session(self, caller: Caller, server: str) -> Session:
        key = caller, server
        if replaced := self._kept.pop(key, None):
            replaced.retire()
        if len(self._kept) >= MAX_KEPT_SESSIONS:
            self._kept.pop(next(iter(self._kept))).retire()
        session = Session(server, self._configs[server], self._transports[server].client_for(caller))
        self._kept[key] = session
        self._open.add(session)

        def forget(_: object) -> None:
            self._open.discard(session)
            if self._kept.get(key) is session:
                del self._kept[key]

        session.task.add_done_callback(forget)
        return session
