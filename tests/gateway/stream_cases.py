"""Streams as providers send them, each with the events that it must give."""

from decimal import Decimal

from domain.ports.model import (
    FailureKind,
    Finished,
    FinishReason,
    ReasoningDelta,
    ReasoningRedacted,
    ReasoningSigned,
    TextDelta,
    TokenCount,
    ToolCallDelta,
    UsageReported,
)
from tests.gateway.streams import (
    DONE,
    block,
    block_delta,
    choice,
    event,
    message_end,
    message_start,
    tool_call,
    usage,
)

OPENAI, VLLM, ANTHROPIC = "openai/a", "hosted_vllm/a", "anthropic/a"
COMPLETE, AT_LIMIT = Finished(FinishReason.COMPLETE), Finished(FinishReason.OUTPUT_LIMIT)
TRANSIENT, PERMANENT, TOO_LONG, REFUSED = FailureKind
HI, STOP = choice(content="Hi"), choice("stop")
ANTHROPIC_HI = message_start() + block("text", block_delta("text_delta", text="Hi"), text="")


def counted(*numbers, cost=None):
    return UsageReported(TokenCount(*numbers), cost and Decimal(cost))


OPENAI_STREAMS = {
    "text": (
        choice(role="assistant", content="") + HI + choice("length", content="\u2028é") + usage(5, 2) + DONE,
        [TextDelta("Hi\u2028é"), counted(5, 2), AT_LIMIT],
    ),
    "no end marker": (HI + STOP, [TextDelta("Hi"), COMPLETE]),
    "an unknown finish": (HI + choice("end_of_turn") + DONE, [TextDelta("Hi"), COMPLETE]),
    "no choices at first": (event({"choices": []}) + HI + STOP + DONE, [TextDelta("Hi"), COMPLETE]),
    "reasoning under either name, or both": (
        choice(reasoning_content="a")
        + choice(reasoning="b")
        + choice(reasoning="c", reasoning_content="c")
        + STOP,
        [*map(ReasoningDelta, "abc"), COMPLETE],
    ),
    "reasoning details": (
        choice(reasoning="a", reasoning_details=[{"type": "reasoning.text", "text": "a"}])
        + choice(reasoning_details=[{"type": "reasoning.text", "text": "b", "signature": "s"}])
        + choice(reasoning_details=[{"type": "reasoning.encrypted", "data": "d"}])
        + STOP,
        [ReasoningDelta("a"), ReasoningDelta("b"), ReasoningSigned("s"), ReasoningRedacted("d"), COMPLETE],
    ),
    "interleaved calls": (
        tool_call(0, "x", "find", "")
        + tool_call(1, "y", "open", "{")
        + tool_call(0, arguments="{}")
        + tool_call(1, arguments="}")
        + choice("tool_calls"),
        [
            ToolCallDelta(0, "x", "find"),
            ToolCallDelta(1, "y", "open", "{"),
            ToolCallDelta(0, arguments="{}"),
            ToolCallDelta(1, arguments="}"),
            COMPLETE,
        ],
    ),
    "calls that share an index": (
        tool_call(0, "x", "find", "{}") + tool_call(0, "y", "open", "{}") + STOP,
        [ToolCallDelta(0, "x", "find", "{}"), ToolCallDelta(1, "y", "open", "{}"), COMPLETE],
    ),
    "a refusal": (choice(refusal="No.") + STOP + usage(5, 2) + DONE, [counted(5, 2), REFUSED]),
    "an empty refusal": (choice(content="Hi", refusal="") + STOP, [TextDelta("Hi"), COMPLETE]),
    "a verdict after stop": (HI + STOP + choice("content_filter") + DONE, [TextDelta("Hi"), REFUSED]),
    **{
        reason: (HI + choice(reason) + DONE, [TextDelta("Hi"), TRANSIENT])
        for reason in (
            "error",
            "abort",
            "insufficient_system_resource",
            "MALFORMED_RESPONSE",
            "network_error",
        )
    },
    "an error": (HI + event({"error": {"message": "x"}}) + DONE, [TextDelta("Hi"), TRANSIENT]),
    "an error after stop": (HI + STOP + event({"error": "x"}), [TextDelta("Hi"), TRANSIENT]),
    "an error with a status": (event({"error": {"code": 400, "message": "x"}}), [PERMANENT]),
    "an error with a code": (event({"error": {"code": "context_length_exceeded"}}), [TOO_LONG]),
    "a broken chunk": (HI + 'data: {"choices":[\n\n' + HI + STOP, [TextDelta("Hi"), TRANSIENT]),
    "reasoning outside the completion": (
        STOP + usage(20, 10, total_tokens=530, completion_tokens_details={"reasoning_tokens": 500}),
        [counted(20, 510, 0, 0, 500), COMPLETE],
    ),
    "reasoning only in the total": (
        STOP + usage(20, 10, total_tokens=530),
        [counted(20, 510, 0, 0, 500), COMPLETE],
    ),
    "more cached than sent": (
        STOP + usage(100, 1, total_tokens=9101, prompt_tokens_details={"cached_tokens": 9000}),
        [counted(100, 1, 100), COMPLETE],
    ),
    "DeepSeek's cache": (STOP + usage(9, 1, prompt_cache_hit_tokens=4), [counted(9, 1, 4), COMPLETE]),
    "a cost": (STOP + usage(5, 2, cost=0.00012), [counted(5, 2, cost="0.00012"), COMPLETE]),
    "a negative cost": (STOP + usage(5, 2, cost=-1), [counted(5, 2), COMPLETE]),
}
ANTHROPIC_STREAMS = {
    "text": (
        message_start(input_tokens=5, cache_read_input_tokens=3, output_tokens=1)
        + event({"type": "ping"})
        + block("text", block_delta("text_delta", text="\u2028é"), text="Hi")
        + message_end("max_tokens", output_tokens=9),
        [counted(8, 1, 3), TextDelta("Hi\u2028é"), counted(8, 9, 3), AT_LIMIT],
    ),
    "signed and redacted thinking": (
        message_start()
        + block(
            "thinking",
            block_delta("thinking_delta", thinking="Hm"),
            block_delta("signature_delta", signature="s"),
            thinking="",
        )
        + block("redacted_thinking", data="d")
        + message_end("end_turn"),
        [ReasoningDelta("Hm"), ReasoningSigned("s"), ReasoningRedacted("d"), COMPLETE],
    ),
    "calls, but not the provider's own": (
        message_start()
        + block("server_tool_use", block_delta("input_json_delta", partial_json="{}"), id="w", name="s")
        + block("tool_use", block_delta("input_json_delta", partial_json='{"a":1}'), id="x", name="find")
        + block("tool_use", block_delta("input_json_delta", partial_json=""), id="y", name="now")
        + message_end("tool_use"),
        [
            ToolCallDelta(0, "x", "find"),
            ToolCallDelta(0, arguments='{"a":1}'),
            ToolCallDelta(1, "y", "now"),
            ToolCallDelta(1, arguments="{}"),
            COMPLETE,
        ],
    ),
    "an unknown event": (
        ANTHROPIC_HI + event({"type": "new"}) + message_end("end_turn"),
        [TextDelta("Hi"), COMPLETE],
    ),
    "a refusal": (ANTHROPIC_HI + message_end("refusal"), [TextDelta("Hi"), REFUSED]),
    "a full context": (
        ANTHROPIC_HI + message_end("model_context_window_exceeded"),
        [TextDelta("Hi"), AT_LIMIT],
    ),
    "an error": (
        ANTHROPIC_HI + event({"type": "error", "error": {"type": "overloaded_error", "message": "x"}}),
        [TextDelta("Hi"), TRANSIENT],
    ),
}
FRAMINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no space": lambda text: text.replace("data: ", "data:"),
    "other fields": lambda text: text.replace("data: ", ": alive\nid: 1\nretry: 5\nevent: message\ndata: "),
    "more blank lines": lambda text: text.replace("\n\n", "\n\n\n\n"),
    "several data lines": lambda text: text.replace('"delta":', '"delta":\ndata: '),
}
