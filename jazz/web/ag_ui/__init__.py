"""`POST /ag-ui`: the AG-UI protocol, over the same use cases as GraphQL."""

import asyncio

from ag_ui.encoder import EventEncoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from strawberry.http.streaming import merge_stream_with_heartbeat

from domain.records.errors import restarting
from jazz.web.ag_ui.events import error_event
from jazz.web.ag_ui.inputs import read_input
from jazz.web.ag_ui.runs import Run
from jazz.web.at_once import AtOnce
from jazz.web.errors import Unauthenticated
from jazz.web.graphql.request import RequestReader
from jazz.web.graphql.sse import HEARTBEAT, EventFormat, EventStreamResponse
from jazz.web.limits import HEARTBEAT_SECONDS
from jazz.web.sign_in.auth import SignIn

_ENCODER = EventEncoder()


def ag_ui_route(sign_in: SignIn, streams: AtOnce, closing: asyncio.Event) -> Route:
    async def run(request: Request) -> Response:
        session = await sign_in(request.headers.get("authorization"))
        given = read_input(await RequestReader(request).payload())
        events = Run(request.state.services, session.caller, given).events(streams)
        stream = merge_stream_with_heartbeat(
            lambda: (_ENCODER.encode(event) async for event in events),
            lambda: HEARTBEAT,
            HEARTBEAT_SECONDS,
            send_initial_heartbeat=False,
        )
        return EventStreamResponse(stream(), EventFormat.headers, session, closing, events, cut_off)

    def cut_off() -> str:
        """Without an error event, a client would take a partial answer for a complete one."""
        cause = restarting() if closing.is_set() else Unauthenticated("The token has expired.")
        return _ENCODER.encode(error_event(cause))

    return Route("/ag-ui", run, methods=["POST"])
