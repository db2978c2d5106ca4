"""Logs, metrics and traces. None holds a key, and only traces, where asked to, hold text."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING

from domain.ports.model import TokenCount
from domain.ports.telemetry import Tracer
from jazz.observability.metrics import Metrics
from jazz.settings import Settings, SettingsError
from jazz.storage.errors import Cause

if TYPE_CHECKING:
    from jazz.observability.tracing import Tracing

_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")


class Observability:
    """Implements the domain's telemetry port."""

    def __init__(self, settings: Settings) -> None:
        self.metrics = Metrics(settings.metrics_token)
        self.tracing = _start_tracing(settings)
        self.tracer = self.tracing or Tracer()

    def reply_ended(self, outcome: str) -> None:
        self.metrics.replies.labels(outcome).inc()

    def reply_refused(self, code: str) -> None:
        self.metrics.refusals.labels(code).inc()

    def first_token(self, model: str, seconds: float) -> None:
        self.metrics.first_token_seconds.labels(model).observe(seconds)

    def tokens_used(self, model: str, count: TokenCount) -> None:
        for kind, tokens in asdict(count).items():
            self.metrics.tokens.labels(model, kind).inc(tokens)

    def pool_changed(self, in_use: int) -> None:
        self.metrics.connections_in_use.set(in_use)

    def database_failed(self, cause: Cause) -> None:
        self.metrics.database_errors.labels(cause).inc()

    def close(self) -> None:
        """Sends the spans that are still waiting."""
        if self.tracing:
            self.tracing.close()


def _start_tracing(settings: Settings) -> "Tracing | None":
    """Traces are optional, and turned on by OpenTelemetry's own variables."""
    variable = next(filter(os.getenv, _ENDPOINT_VARIABLES), None)
    if variable is None or os.getenv("OTEL_TRACES_EXPORTER") == "none":
        return None
    protocol = os.getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.getenv("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol != "http/protobuf":
        raise SettingsError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, the one that Jazz sends.")
    try:
        from jazz.observability.tracing import Tracing
    except ModuleNotFoundError:
        raise SettingsError(f'{variable} is set, but traces need an extra: pip install ".[otel]"') from None
    return Tracing(settings)
