"""What Strawberry's view knows of a connection, and what each operation on it is given."""

from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass, field
from typing import Any

from starlette.requests import HTTPConnection
from strawberry.types.graphql import OperationType

from jazz.web.errors import Json
from jazz.web.sign_in.auth import Session
from schema.context import Context


@dataclass(slots=True)
class ConnectionContext:
    """One HTTP request, or one WebSocket for its whole life."""

    request: HTTPConnection
    # None on a WebSocket until `connection_init`, whose payload Strawberry puts in `connection_params`.
    session: Session | None = None
    connection_params: Json = field(default_factory=dict)
    # Set when the answer to an HTTP request is an event stream.
    results: AsyncGenerator[Any, None] | None = None


class OperationContext(Context):
    """New for each operation, so that those on one socket share no loader."""

    def __init__(
        self,
        connection: ConnectionContext,
        operation_name: str | None,
        allowed_types: Collection[OperationType],
        *,
        streamed: bool,
    ) -> None:
        assert connection.session is not None
        super().__init__(connection.session.caller, connection.request.state.services)
        self.request = connection.request
        self.operation_name = operation_name
        self.allowed_types = allowed_types
        self.streamed = streamed
