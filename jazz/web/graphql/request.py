"""Reads a GraphQL request from HTTP, and the media types that its answer may have."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl

from cross_web import StarletteRequestAdapter
from starlette.requests import Request
from strawberry.http.types import HTTPMethod

from domain.records.errors import ErrorCode
from jazz.web.errors import HttpError, Json, malformed, over_limit
from jazz.web.limits import MAX_BODY_BYTES
from jazz.web.wire import decode

JSON = "application/json"
GRAPHQL_JSON = "application/graphql-response+json"
EVENT_STREAM = "text/event-stream"

_QUALITY = re.compile(r";\s*q=([01](?:\.\d*)?)")


class Accepted(NamedTuple):
    json_type: str | None
    event_stream: bool
    html: bool


class RequestReader(StarletteRequestAdapter):
    """Strawberry's own reading has no limits, and answers some malformed bodies with a 500."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.request = request
        self.accepted = parse_accept(request.headers.get("accept"))

    @property
    def method(self) -> HTTPMethod:
        return "POST" if self.request.method == "POST" else "GET"  # HEAD is treated as GET.

    async def payload(self) -> object:
        return await self._read_body() if self.method == "POST" else self._read_query_string()

    async def _read_body(self) -> object:
        # A page on another site can post a form or plain text without a CORS check, but not JSON.
        if (self.content_type or "").partition(";")[0].strip().lower() != JSON:
            raise HttpError(415, ErrorCode.INVALID_INPUT, f"Send the request with `Content-Type: {JSON}`.")
        _check_size(int(self.headers.get("content-length", 0)))
        body = bytearray()
        async for chunk in self.request.stream():
            body += chunk
            _check_size(len(body))
        try:
            return decode(body.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise malformed("The body is not valid UTF-8.") from None

    def _read_query_string(self) -> Json:
        try:
            parameters = parse_qsl(self.request.scope["query_string"].decode(), errors="strict")
        except UnicodeDecodeError:
            raise malformed("The query string is not valid UTF-8.") from None
        return {
            name: decode(text) if name in ("variables", "extensions") else text for name, text in parameters
        }


@lru_cache(maxsize=32)
def parse_accept(header: str | None) -> Accepted:
    qualities = {}
    for entry in (header or "*/*").lower().split(","):
        quality = _QUALITY.search(entry)
        qualities[entry.partition(";")[0].strip()] = float(quality[1]) if quality else 1.0
    best_first = sorted(
        (name for name in qualities if qualities[name] > 0), key=lambda name: -qualities[name]
    )
    json_types = {GRAPHQL_JSON: GRAPHQL_JSON, JSON: JSON, "application/*": JSON, "*/*": JSON}
    json_type = next((json_types[name] for name in best_first if name in json_types), None)
    return Accepted(json_type, EVENT_STREAM in best_first, "text/html" in best_first)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise over_limit(f"The body is larger than the limit of {MAX_BODY_BYTES // 2**20} MB.", status=413)
