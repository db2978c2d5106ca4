"""Making one model call: its deadlines, its output, and what it used."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import astuple, replace

from domain.ports.model import (
    Accepted,
    FailureKind,
    Finished,
    FinishReason,
    ModelCall,
    ModelEvent,
    ModelFailure,
    PromptCall,
    PromptTurn,
    ReasoningDelta,
    ReasoningRedacted,
    ReasoningSigned,
    TextDelta,
    TokenCount,
    ToolCallDelta,
    UsageReported,
)
from domain.ports.telemetry import ModelResult
from domain.records.inputs import MAX_ANSWER_LENGTH
from domain.records.replies.parts import text_of
from domain.records.text import cut, repair
from domain.use_cases.governance.metering import Spending
from domain.use_cases.replies import failures
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating.output import CallOutput
from domain.use_cases.replies.generating.planner import PlannedCall
from domain.use_cases.replies.prompting.tokens import estimate_tokens
from domain.use_cases.replies.tools.tool_requests import ToolRequests
from domain.use_cases.replies.watching.feeds import Feed

# A model that asks for more in one step has run away, and is cut off as if at its output limit.
_MAX_CALLS_READ = 256
_MAX_COUNT = 2**31 - 1
_MAX_REQUEST_ID_LENGTH = 200
# About as long as any token gets, so only a provider that ignores the output limit is cut.
_MAX_CHARACTERS_PER_TOKEN = 128


class Attempt:
    """What is known of the call stays here, however it ends."""

    def __init__(self, dependencies: Dependencies, call: PlannedCall, feed: Feed) -> None:
        self.call = call
        self.output = CallOutput(feed.progress)
        self.tool_requests = ToolRequests()
        self.finish_reason: FinishReason | None = None
        self._dependencies = dependencies
        self._feed = feed
        self._room = min(call.max_output_tokens * _MAX_CHARACTERS_PER_TOKEN, MAX_ANSWER_LENGTH)
        self._accepted = False
        self._output_bytes = 0
        self._reported = UsageReported(TokenCount())
        self._count_is_final = False
        self._provider_request_id: str | None = None
        self._seconds = 0.0

    async def run(self) -> None:
        """Sets `finish_reason`, or raises ModelFailure. Cancelling it closes the provider's stream."""
        planned, progress = self.call, self._feed.progress
        call = ModelCall(planned.model, planned.prompt.turns, planned.max_output_tokens, planned.prompt.tools)
        earlier_parts = progress.part_count
        with self._dependencies.telemetry.tracer.model_call(call) as record:
            try:
                await self._run(call)
            finally:
                if record:
                    requests = self.tool_requests.requests
                    calls = [PromptCall(each.id, each.name, "".join(each.pieces)) for each in requests]
                    turn = PromptTurn("assistant", text_of(progress.parts()[earlier_parts:]), calls)
                    record(ModelResult(turn, self.tokens_used, self.finish_reason))

    async def _run(self, call: ModelCall) -> None:
        started = time.monotonic()
        try:
            reason = await self._read_stream(call, started)
        except TimeoutError:
            raise ModelFailure(FailureKind.TRANSIENT, "no first token before the deadline") from None
        except ModelFailure as failure:
            self._note_request_id(failure.request_id)
            raise
        finally:
            self._seconds = time.monotonic() - started
        self.output.flush()
        if reason is FinishReason.OUTPUT_LIMIT and not (self.output.has_text or self.tool_requests.requests):
            raise failures.out_of_room()
        self.finish_reason = reason

    @property
    def tokens_used(self) -> TokenCount:
        """The provider's count, with an estimate for whatever it left out or never got to."""
        reported = self._reported.count
        if not (self._accepted or self._output_bytes):
            return reported
        output = reported.output
        if not (self._count_is_final and output):
            output = max(output, min(estimate_tokens(self._output_bytes), self.call.max_output_tokens))
        return replace(reported, input=reported.input or self.call.prompt.tokens, output=output)

    @property
    def spending(self) -> Spending:
        count, cost = self.tokens_used, self._reported.cost_usd
        return Spending(
            count,
            estimated=count != self._reported.count,
            cost_usd=self._dependencies.gateway.price(self.call.model, count) if cost is None else cost,
            latency_ms=round(self._seconds * 1000),
            provider_request_id=self._provider_request_id,
        )

    async def _read_stream(self, call: ModelCall, started: float) -> FinishReason:
        dependencies = self._dependencies
        stream = dependencies.gateway.stream(call)
        async with asyncio.timeout(dependencies.policy.first_token_seconds) as first_token, aclosing(stream):
            async for event in stream:
                if isinstance(event, Finished):
                    self._count_is_final = True
                    return event.reason
                self._apply(event)
                if self._output_bytes and first_token.when() is not None and not first_token.expired():
                    first_token.reschedule(None)
                    dependencies.telemetry.first_token(call.model, time.monotonic() - started)
                if self._room < 0:
                    return FinishReason.OUTPUT_LIMIT
        raise ModelFailure(FailureKind.TRANSIENT, "the stream ended without a finish")

    def _apply(self, event: ModelEvent) -> None:
        match event:
            case TextDelta(text):
                self.output.add_text(self._take(text))
                self._feed.notify()
            case ReasoningDelta(text):
                text = self._take(text)
                self.output.add_reasoning(text)
                self.tool_requests.add_reasoning(text)
                self._feed.notify()
            case ReasoningSigned(signature):
                self._room -= len(signature) + 1
                self.tool_requests.end_reasoning(signature=signature)
            case ReasoningRedacted(data):
                self._room -= len(data) + 1
                self.tool_requests.end_reasoning(data=data)
            case ToolCallDelta() if self.call.prompt.tools:
                self._take(event.arguments or event.name or " ")
                self.tool_requests.add(event)
                if len(self.tool_requests) > _MAX_CALLS_READ:
                    self._room = -1
            case Accepted(request_id):
                self._accepted = True
                self._note_request_id(request_id)
            case UsageReported(count) if all(0 <= tokens <= _MAX_COUNT for tokens in astuple(count)):
                self._reported = event

    def _take(self, text: str) -> str:
        """As much of it as there is room for."""
        fitting, self._room = text[: self._room], self._room - len(text)
        self._output_bytes += len(fitting.encode(errors="surrogatepass"))
        return fitting

    def _note_request_id(self, request_id: str | None) -> None:
        if request_id:
            self._provider_request_id = cut(repair(request_id), _MAX_REQUEST_ID_LENGTH)
