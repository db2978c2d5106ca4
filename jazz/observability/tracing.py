"""Spans sent over OTLP, by OpenTelemetry's GenAI conventions. Needs the `otel` extra."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from opentelemetry.context import attach
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import (
    Link,
    Span,
    SpanKind,
    StatusCode,
    get_current_span,
    set_span_in_context,
    use_span,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from domain.ports.model import FinishReason, ModelCall, ModelFailure, PromptTurn
from domain.ports.telemetry import ModelResult, Record, Tracer
from domain.records.errors import JazzError
from domain.records.library.files import Found, Query
from domain.records.replies.parts import ToolCall, ToolCallStatus
from domain.records.replies.reply import Reply
from domain.records.text import repair
from jazz.gateway.lineup import read_lineup
from jazz.settings import Settings

_W3C = TraceContextTextMapPropagator()
# The SDK's own record of an exception includes its message, which can quote text.
_current = partial(use_span, record_exception=False, set_status_on_exception=False)
# LiteLLM's names that differ from the conventions'.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}


class Tracing(Tracer):
    """`input.value`, `output.value` and `retrieval.documents` are OpenInference's, which Phoenix shows."""

    def __init__(self, settings: Settings) -> None:
        self._with_text = settings.trace_content
        self._models = {entry.name: entry.model for entry in read_lineup(settings).entries}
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
        span = self._tracer.start_span(f"{method} {route}", extract(headers), SpanKind.SERVER, attributes)
        with _ending(span), _current(span):

            def record_status(status: int) -> None:
                span.set_attribute("http.response.status_code", status)
                if status >= 500:
                    span.set_status(StatusCode.ERROR)

            yield record_status

    @contextmanager
    def reply(self, traceparent: str | None = None) -> Iterator[Record[Reply]]:
        # After a wait it goes on under its first span, with a link to the request that ended the wait.
        parent = _W3C.extract({"traceparent": traceparent}) if traceparent else None
        links = [Link(get_current_span().get_span_context())] if traceparent else []
        attributes = {"gen_ai.operation.name": "invoke_agent"}
        span = self._tracer.start_span("invoke_agent", parent, attributes=attributes, links=links)
        attach(set_span_in_context(span))  # Never detached: that must happen in the same task.

        def record(reply: Reply) -> None:
            agent = reply.assistant_key or "jazz"
            span.update_name(f"invoke_agent {agent}")
            span.set_attributes({"gen_ai.agent.name": agent, "gen_ai.conversation.id": reply.conversation_id})
            span.set_attributes({"jazz.reply.id": reply.id, "jazz.reply.status": reply.state.status.name})
            self._add_text(span, {"input.value": reply.question, "output.value": reply.progress.text()})
            if reply.error:
                _fail(span, reply.error.code.name)

        with _ending(span):
            yield record

    def traceparent(self) -> str | None:
        headers: dict[str, str] = {}
        _W3C.inject(headers)
        return headers.get("traceparent")

    @contextmanager
    def search(self, source: str, queries: Sequence[Query]) -> Iterator[Record[Sequence[Found]]]:
        def record(found: Sequence[Found]) -> None:
            ids = [f"{each.file.id}#{each.passage.number}" for each in found]
            span.set_attribute("gen_ai.retrieval.documents", json.dumps([{"id": each} for each in ids]))
            for index, (file, passage) in enumerate(found):
                key = f"retrieval.documents.{index}.document"
                span.set_attribute(f"{key}.id", ids[index])
                self._add_text(span, {f"{key}.content": f"{file.name}\n\n{passage.body}"})

        with self._operation("retrieval", "gen_ai.data_source.id", source) as span:
            self._add_text(span, {"gen_ai.retrieval.query.text": "\n".join(queries[-1])})
            yield record

    @contextmanager
    def model_call(self, call: ModelCall) -> Iterator[Record[ModelResult]]:
        def record(result: ModelResult) -> None:
            turn, tokens, reason = result
            finish = "tool_call" if turn.calls else "stop"
            finish = {None: "error", FinishReason.OUTPUT_LIMIT: "length"}.get(reason, finish)
            span.set_attributes(
                {
                    "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
                    "gen_ai.request.max_tokens": call.max_output_tokens,
                    "gen_ai.request.stream": True,
                    "gen_ai.response.finish_reasons": [finish],
                    "gen_ai.usage.input_tokens": tokens.input,
                    "gen_ai.usage.output_tokens": tokens.output,
                    "gen_ai.usage.cache_read.input_tokens": tokens.cache_read,
                    "gen_ai.usage.cache_write.input_tokens": tokens.cache_write,
                    "gen_ai.usage.reasoning.output_tokens": tokens.reasoning,
                }
            )
            if self._with_text:
                asked, said = _messages(call.turns), _messages([turn], finish_reason=finish)
                self._add_text(span, {"gen_ai.input.messages": asked, "gen_ai.output.messages": said})

        name = self._models.get(call.model, call.model)  # `jazz eval` can add models.
        provider, model = name.split("/", 1) if "/" in name else ("litellm", name)
        with self._operation("chat", "gen_ai.request.model", model, SpanKind.CLIENT) as span:
            yield record

    @contextmanager
    def tool_call(self, call: ToolCall) -> Iterator[Record[ToolCall]]:
        def record(ended: ToolCall) -> None:
            self._add_text(span, {"gen_ai.tool.call.result": ended.result})
            if ended.status is not ToolCallStatus.SUCCEEDED:
                _fail(span, ended.status.name)

        with self._operation("execute_tool", "gen_ai.tool.name", call.name) as span:
            span.set_attributes({"gen_ai.tool.call.id": call.id, "jazz.tool.server": call.server or "client"})
            self._add_text(span, dict.fromkeys(["gen_ai.tool.call.arguments", "input.value"], call.arguments))
            yield record

    def close(self) -> None:
        self._provider.shutdown()

    @contextmanager
    def _operation(
        self, operation: str, key: str, subject: str, kind: SpanKind = SpanKind.INTERNAL
    ) -> Iterator[Span]:
        attributes = {"gen_ai.operation.name": operation, key: subject}
        span = self._tracer.start_span(f"{operation} {subject}", None, kind, attributes)
        with _ending(span), _current(span):
            yield span

    def _add_text(self, span: Span, texts: Mapping[str, str | None]) -> None:
        """The only way for text into a span."""
        if self._with_text:
            span.set_attributes({key: repair(text) for key, text in texts.items() if text})


@contextmanager
def _ending(span: Span) -> Iterator[None]:
    try:
        yield
    except JazzError as error:
        _fail(span, error.code.name)
        raise
    except Exception as error:
        _fail(span, error.kind.name if isinstance(error, ModelFailure) else type(error).__name__)
        raise
    finally:
        span.end()


def _fail(span: Span, error_type: str) -> None:
    span.set_attribute("error.type", error_type)
    span.set_status(StatusCode.ERROR)


def _messages(turns: Iterable[PromptTurn], **more: str) -> str:
    return json.dumps(
        [{"role": turn.role, "parts": _parts(turn), **more} for turn in turns], ensure_ascii=False
    )


def _parts(turn: PromptTurn) -> list[dict[str, str]]:
    if turn.role == "tool":
        return [{"type": "tool_call_response", "id": turn.call_id, "response": turn.text}]
    text = [{"type": "text", "content": turn.text}] if turn.text else []
    return text + [
        {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
        for call in turn.calls
    ]
