"""GraphQL over server-sent events, in the distinct-connections mode of the graphql-sse protocol."""

import asyncio
from contextlib import aclosing

from starlette.types import Receive, Scope, Send

from jazz.web.auth import Session
from jazz.web.operations import Results
from jazz.web.streams import first_of, heartbeat
from jazz.web.wire import encode

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),  # nginx would hold events back.
]
_COMMENT = b":\n\n"


class EventStream:
    """An ASGI response. When the token expires or the server stops, it ends without `complete`,
    which tells a client to connect again."""

    def __init__(self, results: Results, session: Session, closing: asyncio.Event) -> None:
        self._results = results
        self._session = session
        self._closing = closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(chunk: bytes) -> None:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})

        async def write_events() -> None:
            async with aclosing(self._results) as results:
                async for result in results:
                    await write(b"event: next\ndata: %b\n\n" % encode(result))
            await write(b"event: complete\ndata:\n\n")

        async def disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
        await first_of(
            write_events(),
            disconnect(),
            heartbeat(lambda: write(_COMMENT)),
            self._closing.wait(),
            seconds=self._session.seconds_left(),
        )
        await send({"type": "http.response.body", "body": b""})
