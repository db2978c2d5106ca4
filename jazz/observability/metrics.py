"""Prometheus metrics. Every label comes from a fixed set, or is a configured model's name."""

import hmac
import os
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from jazz.storage.errors import Cause

# prometheus_client reads this when it is imported, and then keeps each process's values in a file there.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

# Prometheus sees no increase in a series that first appears at 1, so an alert would miss the first failure.
_OUTCOMES_FROM_ZERO = ("COMPLETED", "MODEL_UNAVAILABLE", "INTERRUPTED")
_REQUEST_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)
_FIRST_TOKEN_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)


class Metrics:
    def __init__(self, token: str | None) -> None:
        self._token = token
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "jazz_http_requests", "HTTP requests.", ["route", "method", "status"], registry=registry
        )
        self.request_seconds = Histogram(
            "jazz_http_request_seconds",
            "Time until a response began.",
            ["route"],
            buckets=_REQUEST_BUCKETS,
            registry=registry,
        )
        self.open_requests = Gauge(
            "jazz_open_requests",
            "Requests, event streams and WebSockets that are open.",
            multiprocess_mode="livesum",
            registry=registry,
        )
        self.replies = Counter("jazz_replies", "Replies that ended.", ["outcome"], registry=registry)
        for outcome in _OUTCOMES_FROM_ZERO:
            self.replies.labels(outcome)
        self.refusals = Counter(
            "jazz_reply_refusals", "Replies refused before any model call.", ["code"], registry=registry
        )
        self.first_token_seconds = Histogram(
            "jazz_first_token_seconds",
            "Time to a model's first token.",
            ["model"],
            buckets=_FIRST_TOKEN_BUCKETS,
            registry=registry,
        )
        self.tokens = Counter("jazz_tokens", "Tokens used.", ["model", "kind"], registry=registry)
        self.database_errors = Counter(
            "jazz_database_errors", "Work that the database refused.", ["cause"], registry=registry
        )
        for cause in Cause:
            self.database_errors.labels(cause)
        self.connections_in_use = Gauge(
            "jazz_database_connections_in_use",
            "Pooled database connections that are in use.",
            multiprocess_mode="livesum",
            registry=registry,
        )

    def endpoint(self, request: Request) -> Response:
        """Synchronous, so that Starlette reads the workers' files in a thread."""
        if self._token is None:
            return PlainTextResponse("Metrics are off. Set JAZZ_METRICS_TOKEN to turn them on.\n", 404)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
        if scheme.lower() != "bearer" or not matches:
            message = "Send JAZZ_METRICS_TOKEN as a bearer token.\n"
            return PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})
        folder = os.environ.get(SHARED_FOLDER_VARIABLE)
        registry = _all_workers(folder) if folder else self._registry
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _all_workers(folder: str) -> CollectorRegistry:
    # A worker that was killed leaves its gauges behind, where they would be counted for ever.
    for gauges in Path(folder).glob("gauge_livesum_*.db"):
        if not _is_alive(int(gauges.stem.rpartition("_")[2])):
            gauges.unlink(missing_ok=True)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry, folder)  # type: ignore[no-untyped-call]
    return registry


def _is_alive(pid: int) -> bool:
    if os.name != "posix":  # On Windows, `os.kill` with 0 would interrupt the process.
        return True
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
