"""Spans sent over OTLP. Needs the `otel` extra."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode


class Tracing:
    def __init__(self) -> None:
        resource = Resource.create()
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: "jazz"}))
        # Not made the global provider: libraries would add spans of their own, with prompts in them.
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("jazz")

    @contextmanager
    def request(
        self, method: str, route: str, request_id: str, headers: Mapping[str, str]
    ) -> Iterator[Callable[[int], None]]:
        """Gives a function that records the response's status."""
        attributes = {"http.request.method": method, "http.route": route, "jazz.request_id": request_id}
        with self._span(f"{method} {route}", SpanKind.SERVER, attributes, extract(headers)) as span:

            def record_status(status: int) -> None:
                span.set_attribute("http.response.status_code", status)
                if status >= 500:
                    span.set_status(StatusCode.ERROR)

            yield record_status

    def model_call(self, model: str) -> AbstractContextManager[object]:
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
        return self._span(f"chat {model}", SpanKind.CLIENT, attributes)

    def close(self) -> None:
        self._provider.shutdown()

    @contextmanager
    def _span(
        self, name: str, kind: SpanKind, attributes: Mapping[str, str], parent: Context | None = None
    ) -> Iterator[Span]:
        # The SDK's own record of an exception includes its message, which can quote text.
        with self._tracer.start_as_current_span(
            name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield span
            except Exception as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(StatusCode.ERROR)
                raise
