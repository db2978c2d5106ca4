"""The HTTP and WebSocket edge: sign-in, limits, error masking and the GraphQL transports."""

from typing import Any

from jazz.web.limits import MAX_SOCKET_MESSAGE_BYTES

UVICORN_OPTIONS: dict[str, Any] = {
    "http": "jazz.web.connections:WatchedConnection",
    "ws_max_size": MAX_SOCKET_MESSAGE_BYTES,
    # Compression keeps a window in memory for every idle socket, and deltas are a few bytes.
    "ws_per_message_deflate": False,
}
