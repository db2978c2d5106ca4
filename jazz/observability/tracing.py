"""Optional traces, turned on by OpenTelemetry's own variables."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from jazz.settings import SettingsError

_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")


class Tracing(Protocol):
    def request(
        self, method: str, route: str, request_id: str, headers: Mapping[str, str]
    ) -> AbstractContextManager[Callable[[int], None]]:
        """Gives a function that records the response's status."""

    def model_call(self, model: str) -> AbstractContextManager[object]: ...

    def close(self) -> None: ...


def start_tracing() -> Tracing | None:
    endpoint_variable = next((name for name in _ENDPOINT_VARIABLES if os.environ.get(name)), None)
    if endpoint_variable is None or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return None
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get(
        "OTEL_EXPORTER_OTLP_PROTOCOL"
    )
    if protocol and protocol != "http/protobuf":
        raise SettingsError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, the one that Jazz sends.")
    try:
        from jazz.observability.otlp import OtlpTracing
    except ModuleNotFoundError:
        message = f'{endpoint_variable} is set, but traces need an extra: pip install ".[otel]"'
        raise SettingsError(message) from None
    return OtlpTracing()
