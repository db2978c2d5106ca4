"""The HTTP and WebSocket edge: sign-in, limits, error masking and the GraphQL transports."""

from typing import TYPE_CHECKING, Any

from jazz.web.limits import MAX_SOCKET_MESSAGE_BYTES

if TYPE_CHECKING:
    from jazz.web.app import create_web_app

__all__ = ["UVICORN_OPTIONS", "create_web_app"]

UVICORN_OPTIONS: dict[str, Any] = {
    "http": "jazz.web.connections:WatchedConnection",
    "ws_max_size": MAX_SOCKET_MESSAGE_BYTES,
    # Compression keeps a window in memory for every idle socket, and deltas are a few bytes.
    "ws_per_message_deflate": False,
}


def __getattr__(name: str) -> object:
    # Lazy, so that `jazz token` can import jazz.web.sign_in.auth without building the schema.
    if name == "create_web_app":
        from jazz.web.app import create_web_app

        return create_web_app
    raise AttributeError(name)
