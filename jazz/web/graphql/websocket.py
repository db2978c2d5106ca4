"""What Jazz adds to Strawberry's graphql-transport-ws: checks on messages, heartbeats and token expiry."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from enum import IntEnum
from typing import Any

from starlette.websockets import WebSocketDisconnect
from strawberry.asgi import ASGIWebSocketAdapter
from strawberry.http.exceptions import WebSocketDisconnected
from strawberry.subscriptions.protocols.graphql_transport_ws.handlers import BaseGraphQLTransportWSHandler

from domain.records.errors import Unavailable
from jazz.web.errors import HttpError, Unauthenticated, malformed, over_limit, present
from jazz.web.graphql.context import ConnectionContext
from jazz.web.limits import HEARTBEAT_SECONDS, MAX_OPERATIONS_PER_SOCKET
from jazz.web.sign_in.auth import Session
from jazz.web.tasks import cancel_and_wait
from jazz.web.wire import decode, graphql_request

_MAX_REASON_BYTES = 123


class CloseCode(IntEnum):
    TRY_AGAIN_LATER = 1013
    BAD_REQUEST = 4400
    FORBIDDEN = 4403  # graphql-ws connects again after this one, with a fresh token.


class SocketAdapter(ASGIWebSocketAdapter):
    """A RuntimeError is how Starlette and uvicorn say that the socket has been closed from this side."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._sending = asyncio.Lock()

    async def iter_json(self, *, ignore_parsing_errors: bool = False) -> AsyncGenerator[object, None]:
        try:
            async for text in self.ws.iter_text():
                yield decode(text)
        except KeyError:
            await self.close(CloseCode.BAD_REQUEST, "Messages must be text.")
        except HttpError as error:
            await self.close(CloseCode.BAD_REQUEST, error.message)
        except RuntimeError:
            return

    async def send_json(self, message: Mapping[str, object]) -> None:
        # One at a time, or each operation would hold an encoded result for a client that is not reading.
        async with self._sending:
            try:
                await super().send_json(message)
            except RuntimeError:
                raise WebSocketDisconnected from None

    async def close(self, code: int, reason: str) -> None:
        fitted = reason.encode(errors="replace")[:_MAX_REASON_BYTES].decode(errors="ignore")
        with suppress(RuntimeError, WebSocketDisconnect):
            await super().close(code, fitted)


class SocketHandler(BaseGraphQLTransportWSHandler[ConnectionContext, None]):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        # Unlike `operations`, this keeps a mutation that the client has completed and that is still running.
        self._operation_tasks: set[asyncio.Task[None]] = set()
        self._heartbeat: asyncio.Task[None] | None = None

    async def handle_message(self, message: Any) -> None:
        try:
            await super().handle_message(_checked(message))
        except Unauthenticated as error:
            await self.websocket.close(CloseCode.FORBIDDEN, error.message)
        except Unavailable as error:
            await self.websocket.close(CloseCode.TRY_AGAIN_LATER, error.message)
        except HttpError as error:
            await self.websocket.close(CloseCode.BAD_REQUEST, error.message)

    async def handle_connection_init(self, message: Any) -> None:
        await super().handle_connection_init(message)
        if self.context.session and not self._heartbeat:
            self._heartbeat = asyncio.create_task(self._beat_until_expiry(self.context.session))

    async def handle_subscribe(self, message: Any) -> None:
        if len(self._operation_tasks) >= MAX_OPERATIONS_PER_SOCKET and message["id"] not in self.operations:
            error = over_limit(f"The limit is {MAX_OPERATIONS_PER_SOCKET} operations at once on a socket.")
            await self.send_message({"id": message["id"], "type": "error", "payload": [present(error)]})
            return
        await super().handle_subscribe(message)
        if (operation := self.operations.get(message["id"])) and operation.task:
            self._operation_tasks.add(operation.task)
            operation.task.add_done_callback(self._operation_tasks.discard)

    async def send_message(self, message: Any) -> None:
        if message["type"] == "next" and _is_failure(message["payload"]):
            # Strawberry would follow it with `complete`, as if the subscription had run its course.
            failure: Any = {"id": message["id"], "type": "error", "payload": message["payload"]["errors"]}
            await self.operations[message["id"]].send_operation_message(failure)
        else:
            await super().send_message(message)

    async def handle_task_exception(self, error: Exception) -> None:
        if not isinstance(error, WebSocketDisconnected):
            await super().handle_task_exception(error)

    async def shutdown(self) -> None:
        if self._heartbeat:
            await cancel_and_wait([self._heartbeat])
        await super().shutdown()
        await cancel_and_wait(self._operation_tasks)

    async def _beat_until_expiry(self, session: Session) -> None:
        with suppress(TimeoutError, WebSocketDisconnected):
            async with asyncio.timeout(session.seconds_left()):
                while True:
                    await asyncio.sleep(HEARTBEAT_SECONDS)
                    await self.send_message({"type": "ping"})
        # Closing waits for a client that has stopped reading, and meanwhile nothing may run for it.
        self.connection_acknowledged = False
        for operation_id in list(self.operations):
            await self.cleanup_operation(operation_id)
        await self.websocket.close(CloseCode.FORBIDDEN, "The token has expired.")


def _checked(message: Any) -> Any:
    """Strawberry takes a message's shape on trust."""
    match message:
        case {"type": "subscribe", "id": str(), "payload": payload}:
            request = graphql_request(payload)
            fields = {"query": request.query, "variables": request.variables}
            return {**message, "payload": {**fields, "operationName": request.operation_name}}
        case {"type": "connection_init"}:
            return {**message, "payload": message.get("payload") or {}}
        case {"type": "complete", "id": str()} | {"type": "ping" | "pong"}:
            return message
    raise malformed("That is not a graphql-transport-ws message.")


def _is_failure(result: Mapping[str, Any]) -> bool:
    return result["data"] is None and not any("path" in error for error in result["errors"])
