"""`POST /ag-ui`: the AG-UI protocol, over the same use cases as GraphQL."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from ag_ui.core import BaseEvent
from ag_ui.encoder import EventEncoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from domain.records.errors import restarting
from jazz.web.ag_ui.events import error_event
from jazz.web.ag_ui.inputs import read_input
from jazz.web.ag_ui.runs import Run
from jazz.web.errors import Unauthenticated
from jazz.web.graphql.request import RequestReader
from jazz.web.graphql.sse import HEARTBEAT, EventFormat, EventStreamResponse
from jazz.web.limits import HEARTBEAT_SECONDS
from jazz.web.sign_in.auth import SignIn
from jazz.web.subscriptions import OpenStreams

_ENCODER = EventEncoder()


def ag_ui_route(sign_in: SignIn, streams: OpenStreams, closing: asyncio.Event) -> Route:
    async def run(request: Request) -> Response:
        session = await sign_in(request.headers.get("authorization"))
        given = read_input(await RequestReader(request).payload())
        events = Run(request.state.services, session.caller, given).events(streams)
        return EventStreamResponse(_encoded(events), EventFormat.headers, session, closing, events, cut_off)

    def cut_off() -> str:
        """Without it, a client takes the part of the answer that it has for the whole."""
        cause = restarting() if closing.is_set() else Unauthenticated("The token has expired.")
        return _ENCODER.encode(error_event(cause))

    return Route("/ag-ui", run, methods=["POST"])


async def _encoded(events: AsyncGenerator[BaseEvent, None]) -> AsyncGenerator[str, None]:
    """With a comment now and then, so that a proxy keeps a quiet stream open."""
    async with aclosing(events):
        while True:
            coming = asyncio.ensure_future(anext(events, None))
            try:
                while not (await asyncio.wait([coming], timeout=HEARTBEAT_SECONDS))[0]:
                    yield HEARTBEAT
            finally:
                coming.cancel()
                with suppress(asyncio.CancelledError):
                    await coming
            if (event := coming.result()) is None:
                return
            yield _ENCODER.encode(event)
