"""What the scripted provider is told to answer, and what it records of a request."""

import asyncio
import dataclasses
import json
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from tests.support.provider.prompt import tools_in, turns_in
from tests.support.provider.wire import (
    Call,
    Usage,
)

DIRECTIVE = "@script"
PATIENCE_SECONDS = 60


class Gate:
    """Put among a script's chunks, it holds every stream that reaches it until `release`."""

    def __init__(self):
        self._reached = threading.Semaphore(0)
        self._released = Future()
        self._released.set_running_or_notify_cancel()  # One stream's hang-up must not cancel it for all.

    def wait(self, streams=1):
        """Blocks until that many more streams have arrived."""
        for _ in range(streams):
            assert self._reached.acquire(timeout=PATIENCE_SECONDS), "no stream reached the gate"

    def release(self):
        if not self._released.done():
            self._released.set_result(None)

    async def hold(self):
        self._reached.release()
        await asyncio.wrap_future(self._released)


@dataclass(frozen=True)
class Script:
    chunks: Sequence[str | Gate] = ("Hello", " there.")
    repeat: int = 1  # Times that `chunks`, or `raw`, is sent.
    reasoning: Sequence[str | Gate] = ()
    signature: str = ""  # Of the reasoning; with Gemini, of the first call.
    calls: Sequence[Call | Gate] = ()  # After the chunks. A gate here holds them all.
    delay: float = 0  # Seconds before the response's headers.
    pace: float = 0  # Seconds between chunks.
    usage: Usage | None = field(default_factory=Usage)
    finish: str | None = None  # "stop", "length" or "content_filter". By default, what suits the script.
    # After the chunks: "stall", "drop" (the connection), "eof" (an end with no finish) or "error" (an event).
    # In place of them: "html" (a 200 page), "json" (a 200 that is no completion) or "too_long".
    fault: str | None = None
    status: int = 200
    retry_after: float | str | None = None
    error_message: str = "The scripted provider's own words."
    error_code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # In place of what the format would send: an error's JSON, or the pieces of a stream (text or bytes).
    body: dict | list | None = None
    raw: Sequence[str | bytes | Gate] | None = None

    @property
    def text(self):
        return "".join(chunk for chunk in self.chunks if isinstance(chunk, str)) * self.repeat

    @property
    def finish_reason(self):
        return self.finish or ("tool_calls" if self.calls else "stop")

    def directive(self):
        plain = dataclasses.asdict(Script())
        return DIRECTIVE + json.dumps({k: v for k, v in dataclasses.asdict(self).items() if v != plain[k]})

    @classmethod
    def parse(cls, text):
        fields, _ = json.JSONDecoder().raw_decode(text)
        if fields.get("usage"):
            fields["usage"] = Usage(**fields["usage"])
        fields["calls"] = [Call(**call) for call in fields.get("calls", ())] or ()
        return cls(**fields)


@dataclass
class Request:
    id: str
    wire: str
    headers: dict[str, str]
    body: dict
    client_port: int = 0
    closed_early: bool = False
    objection: str | None = None  # Why it was refused as malformed.
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def turns(self):
        """(role, text) pairs, the instruction first, in any format. A step's results are one "tool" turn."""
        return [
            (turn.role, turn.text or "\n".join(text for _, text in turn.results))
            for turn in turns_in(self.body)
        ]

    @property
    def tools(self):
        """{name: {description, parameters}}"""
        return tools_in(self.body)

    @property
    def calls(self):
        """The prompt's earlier calls, as (id, name, arguments). Any that are written out as text are not."""
        return [call for turn in turns_in(self.body) for call in turn.calls]

    @property
    def results(self):
        return [text for turn in turns_in(self.body) for _, text in turn.results]

    @property
    def question(self):
        """The last turn: after a call, its results."""
        return self.turns[-1][1]

    @property
    def max_tokens(self):
        names = ("max_completion_tokens", "max_output_tokens", "max_tokens")
        return next((self.body[name] for name in names if name in self.body), None)

    @property
    def alternates(self):
        roles = ["user" if role == "tool" else role for role, _ in self.turns if role != "system"]
        return roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]

    def wait_closed(self):
        """Blocks until the response is over, and says whether the client hung up first."""
        assert self.ended.wait(PATIENCE_SECONDS), "the response is still open"
        return self.closed_early
