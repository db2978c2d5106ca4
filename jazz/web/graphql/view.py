"""Strawberry's ASGI view, with sign-in, and the statuses and media types of GraphQL over HTTP."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from datetime import timedelta
from typing import Any

import strawberry
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket
from strawberry.asgi import GraphQL
from strawberry.http import GraphQLHTTPResponse, GraphQLRequestData, process_result
from strawberry.subscriptions import GRAPHQL_SSE_PROTOCOL, GRAPHQL_TRANSPORT_WS_PROTOCOL
from strawberry.types import ExecutionResult
from strawberry.types.execution import PreExecutionError
from strawberry.types.graphql import OperationType
from strawberry.types.unset import UNSET, UnsetType

from domain.records.errors import ErrorCode
from jazz.web.errors import HttpError
from jazz.web.graphql.context import ConnectionContext
from jazz.web.graphql.execution import WrongTransport
from jazz.web.graphql.request import EVENT_STREAM, GRAPHQL_JSON, JSON, RequestReader, parse_accept
from jazz.web.graphql.sse import EventFormat, EventStreamResponse
from jazz.web.graphql.websocket import SocketAdapter, SocketHandler
from jazz.web.limits import SOCKET_SIGN_IN_SECONDS
from jazz.web.sign_in.auth import SignIn
from jazz.web.wire import encode, graphql_request, json_response


class GraphQLView(GraphQL[ConnectionContext, None]):
    request_adapter_class = RequestReader
    websocket_adapter_class = SocketAdapter  # type: ignore[assignment]
    graphql_transport_ws_handler_class = SocketHandler
    stream_transport_classes_by_protocol = {GRAPHQL_SSE_PROTOCOL: EventFormat}  # noqa: RUF012

    def __init__(
        self, schema: strawberry.Schema, sign_in: SignIn, closing: asyncio.Event, graphiql: Response | None
    ) -> None:
        super().__init__(
            schema,
            subscription_protocols=[GRAPHQL_TRANSPORT_WS_PROTOCOL, GRAPHQL_SSE_PROTOCOL],
            connection_init_wait_timeout=timedelta(seconds=SOCKET_SIGN_IN_SECONDS),
            max_subscriptions_per_connection=None,  # SocketHandler has its own count.
            allowed_origins=["*"],  # A socket signs in with a token, never with a cookie.
        )
        self._sign_in = sign_in
        self._closing = closing
        self._graphiql = graphiql

    async def get_context(
        self, request: Request | WebSocket, response: Response | WebSocket
    ) -> ConnectionContext:
        context = request.state.graphql = ConnectionContext(request)
        if isinstance(request, Request) and not self._asks_for_graphiql(request):
            # Before the body is read, so that a stranger cannot make the server hold or parse one.
            context.session = await self._sign_in(request.headers.get("authorization"))
        return context

    async def on_ws_connect(self, context: ConnectionContext) -> UnsetType:
        by_lower_name = {name.lower(): value for name, value in context.connection_params.items()}
        context.session = await self._sign_in(by_lower_name.get("authorization"))
        return UNSET  # type: ignore[no-any-return]

    def should_render_graphql_ide(self, request: Any) -> bool:
        return self._asks_for_graphiql(request.request)

    async def render_graphql_ide(self, request: Request) -> Response:
        assert self._graphiql is not None
        return self._graphiql

    async def get_sub_response(self, request: Request | WebSocket) -> Response:
        """Carries the media type to `create_response`."""
        return Response(media_type=parse_accept(request.headers.get("accept")).json_type)

    async def parse_http_body(self, request: Any) -> GraphQLRequestData:
        reader: RequestReader = request
        wants_json = reader.accepted.json_type is not None
        if not wants_json and not reader.accepted.event_stream:
            raise HttpError(406, ErrorCode.INVALID_INPUT, f"Accept {GRAPHQL_JSON}, {JSON} or {EVENT_STREAM}.")
        if not wants_json and reader.method != "POST":
            raise _post_only("An event stream")
        request_data = graphql_request(await reader.payload())
        request_data.protocol = "http" if wants_json else "sse"
        return request_data

    async def execute_operation(self, **arguments: Any) -> Any:  # type: ignore[override]
        """A client that accepts both JSON and an event stream gets the stream only for a subscription."""
        reader: RequestReader = arguments["request_adapter"]
        request_data: GraphQLRequestData = arguments["request_data"]
        if request_data.protocol == "http":
            try:
                return await super().execute_operation(**arguments)
            except WrongTransport as wrong:
                _check_can_stream(wrong.operation_type, reader)
                request_data.protocol = "sse"
        results = arguments["context"].results = await super().execute_operation(**arguments)
        return results

    async def process_result(self, request: Request, result: ExecutionResult) -> GraphQLHTTPResponse:
        response = process_result(result)
        if isinstance(result, PreExecutionError):
            del response["data"]
        return response

    def encode_json(self, data: object) -> str:
        return encode(data).decode()

    def create_response(self, response_data: Any, sub_response: Response) -> Response:
        media_type = sub_response.media_type or JSON
        refused = "data" not in response_data and media_type == GRAPHQL_JSON
        return json_response(response_data, 400 if refused else 200, media_type=media_type)

    async def create_streaming_response(
        self,
        request: Request | WebSocket,
        stream: Callable[[], AsyncIterator[str]],
        sub_response: Response,
        headers: Mapping[str, str],
    ) -> Response:
        context = request.state.graphql
        return EventStreamResponse(stream(), headers, context.session, self._closing, context.results)

    def _asks_for_graphiql(self, request: Request) -> bool:
        return (
            self._graphiql is not None
            and request.method != "POST"
            and parse_accept(request.headers.get("accept")).html
            and "query" not in request.query_params
        )


def _check_can_stream(operation_type: OperationType, reader: RequestReader) -> None:
    if reader.method != "POST":
        raise _post_only(f"A {operation_type.value}")
    if not reader.accepted.event_stream:
        message = f"A subscription needs `Accept: {EVENT_STREAM}`, or a WebSocket."
        raise HttpError(406, ErrorCode.INVALID_INPUT, message)


def _post_only(subject: str) -> HttpError:
    return HttpError(405, ErrorCode.INVALID_INPUT, f"{subject} must be sent with POST.", {"Allow": "POST"})
