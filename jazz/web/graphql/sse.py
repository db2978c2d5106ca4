"""What Jazz adds to Strawberry's server-sent events: their exact bytes, and when a stream ends."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing
from typing import Any, ClassVar, cast

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send
from strawberry.http.streaming import JSONEncoder, SSETransport

from jazz.web.limits import HEARTBEAT_SECONDS
from jazz.web.sign_in.auth import Session
from jazz.web.tasks import first_of

HEARTBEAT = ":\n\n"


class EventFormat(SSETransport):
    """Lines end in a bare line feed, which clients that split the stream themselves rely on."""

    headers: ClassVar[Mapping[str, str]] = {
        **SSETransport.headers,
        "Content-Type": "text/event-stream; charset=utf-8",
        "Cache-Control": "no-store, no-transform",
    }

    def __init__(self) -> None:
        super().__init__(heartbeat_interval=HEARTBEAT_SECONDS)

    def encode_event(self, event: str, data: str | None = None) -> str:
        return f"event: {event}\ndata: {data}\n\n" if data else f"event: {event}\ndata:\n\n"

    def heartbeat_message(self, encode_json: JSONEncoder) -> str:
        return HEARTBEAT


class EventStreamResponse(StreamingResponse):
    """When the token expires or the server stops, it ends with no last event, so that clients reconnect."""

    def __init__(
        self,
        events: AsyncIterator[str],
        headers: Mapping[str, str],
        session: Session,
        closing: asyncio.Event,
        source: AsyncGenerator[Any, None],
        if_cut_off: Callable[[], str] | None = None,
    ) -> None:
        """`source` feeds `events`. `if_cut_off` gives a last event, for clients that do not reconnect."""
        super().__init__(events, headers=headers)
        self._session = session
        self._closing = closing
        self._source = source
        self._if_cut_off = if_cut_off

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        finished = False

        async def send_events() -> None:
            nonlocal finished
            # Strawberry leaves the source open if it is cancelled between two events.
            async with aclosing(self._source), aclosing(cast(Any, self.body_iterator)) as events:
                async for event in events:
                    await send({"type": "http.response.body", "body": event.encode(), "more_body": True})
            finished = True

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await first_of(
            send_events(),
            self.listen_for_disconnect(receive),
            self._closing.wait(),
            seconds=self._session.seconds_left(),
        )
        last = self._if_cut_off() if self._if_cut_off and not finished else ""
        await send({"type": "http.response.body", "body": last.encode()})
